//! Previews, from the person's side: starting one, stopping it, and reading its address and log.

use itertools::Itertools;

use super::error::{refuse, refuse_with};
use super::{Error, ReadTx, Result, WriteTx};
use crate::engine::admit::{self, ClaimObstacle};
use crate::model::api::views::{LogText, PreviewView};
use crate::model::card::Card;
use crate::model::ids::{CommitId, JobId};
use crate::model::preview::{self, Preview};
use crate::model::protocol::{Capacity, JobKind};
use crate::model::refusal::{Refusal, RefusalCode};
use crate::model::remedy::Remedy;
use crate::model::run::job::{Job, Work};

impl WriteTx<'_> {
    /// Queues a preview of a card's commit, unless there is one already.
    pub fn start_preview(&self, card_ref: &str) -> Result<PreviewView> {
        let card = self.card_on_the_board(card_ref)?;
        self.revoke_unwanted_jobs()?;
        if let Some(live) = self.live_preview(&card)? {
            return self.preview_view(live);
        }
        let git_sha = self.commit_to_preview(&card)?;
        let mut job = Job::queued(&card.workspace, Work::Preview);
        job.claim_by = Some(self.now + job.work.lease_length(&self.board.settings));
        self.db.insert_job(&job)?;
        let preview = Preview {
            job_id: job.id,
            card_id: card.id,
            git_sha,
            author: self.author().name,
            url: None,
            ending: None,
            detail: None,
        };
        self.db.insert_preview(&preview)?;
        self.preview_view(preview)
    }

    /// Stops a card's preview, unless it has ended.
    pub fn stop_preview(&self, card_ref: &str) -> Result<PreviewView> {
        if let Some(live) = self.live_preview(&self.card(card_ref)?)?
            && let Some(job) = self.db.job(&live.job_id)?
        {
            self.revoke_job(job)?;
        }
        self.required_preview(card_ref)
    }
}

impl ReadTx<'_> {
    /// A card's latest preview, if it has had one.
    pub fn preview(&self, card_ref: &str) -> Result<Option<PreviewView>> {
        let latest = self.db.latest_preview(self.card(card_ref)?.id)?;
        latest.map(|preview| self.preview_view(preview)).transpose()
    }

    pub fn required_preview(&self, card_ref: &str) -> Result<PreviewView> {
        Ok(self.preview(card_ref)?.ok_or_else(|| no_preview(card_ref))?)
    }

    /// A stretch of the log of one of a card's previews, by default its latest.
    pub fn preview_log(
        &self,
        card_ref: &str,
        id: Option<&JobId>,
        offset: u64,
        limit: usize,
    ) -> Result<LogText> {
        let card = self.card(card_ref)?;
        let found = match id {
            Some(id) => self.db.find_preview(id)?.filter(|preview| preview.card_id == card.id),
            None => self.db.latest_preview(card.id)?,
        };
        let preview = found.ok_or_else(|| no_preview(card_ref))?;
        self.log_text(&preview.job_id, offset, limit)
    }

    /// The refusal that a request for a preview would get now, if any.
    pub fn why_no_preview(&self, card_ref: &str) -> Result<Option<Refusal>> {
        match self.card_on_the_board(card_ref).and_then(|card| self.commit_to_preview(&card)) {
            Ok(_) => Ok(None),
            Err(Error::Refused(refusal)) => Ok(Some(refusal)),
            Err(fault) => Err(fault),
        }
    }

    fn live_preview(&self, card: &Card) -> Result<Option<Preview>> {
        Ok(self.db.latest_preview(card.id)?.filter(|preview| preview.ending.is_none()))
    }

    /// The card's commit. It is refused if no runner would start a preview of that now.
    fn commit_to_preview(&self, card: &Card) -> Result<CommitId> {
        let name = self.ref_of(card.id);
        let repo = self.repository(card.workspace.repo_id)?;
        if repo.commands.preview_command.is_none() {
            return refuse(RefusalCode::Invalid, preview::no_command(repo.name_unless_first()));
        }
        let Some(commit) = card.workspace.unlanded_commit() else {
            return refuse(RefusalCode::Conflict, format!("{name} has no commit to preview."));
        };
        if !self.is_up_for_review(card)? {
            let cause = "Runners preview only cards that are in review.";
            let command = format!("relay preview {name}");
            return refuse_with(RefusalCode::Conflict, cause, Remedy::RunInATerminal { command });
        }
        if self.board.paused {
            let cause = "The board is paused, so no runner starts a preview.";
            return refuse_with(RefusalCode::RunnerUnavailable, cause, Remedy::ResumeBoard);
        }
        self.refuse_if_no_runner_would_preview(card)?;
        Ok(commit.clone())
    }

    /// Asks of a preview what a claim would ask.
    fn refuse_if_no_runner_would_preview(&self, card: &Card) -> Result<()> {
        let queued = self.prospective_job(&card.workspace, Work::Preview)?;
        let live = self.live_jobs()?;
        let allowance = self.allowance()?;
        let mut cause = "No runner that could start this preview is connected.".to_owned();
        for runner in self.connected_runners()?.iter() {
            let name = &runner.name;
            cause = match admit::obstacle(&queued, &live, runner, Capacity::default(), &allowance) {
                None => return Ok(()),
                Some(ClaimObstacle::NoSlot) => {
                    let cards = admit::claimed_by(&live, runner.id)
                        .filter(|other| other.job.work.kind() == JobKind::Preview)
                        .map(|other| self.ref_of(other.job.card_id))
                        .join(", ");
                    format!("{name} has no room for another preview. Stop one of {cards}.")
                }
                Some(ClaimObstacle::Outdated) => format!("{name} is too old to run previews."),
                Some(ClaimObstacle::SandboxBroken) => {
                    format!("The sandbox on {name} does not work.")
                }
                Some(ClaimObstacle::Short(_)) => format!("{name} is short of disk or memory."),
                Some(ClaimObstacle::CommandsCannotRun) => {
                    format!("The board's commands cannot run on {name}.")
                }
                Some(_) => continue,
            };
        }
        refuse(RefusalCode::RunnerUnavailable, cause)
    }

    fn preview_view(&self, preview: Preview) -> Result<PreviewView> {
        let job = self.db.job(&preview.job_id)?.expect("a preview's job is never removed");
        let runners = self.all_runners()?;
        let runner = runners.iter().find(|runner| Some(runner.id) == job.runner_id);
        let is_live = preview.ending.is_none();
        Ok(PreviewView {
            status: preview.status(job.claimed_at.is_some()),
            id: preview.job_id,
            git_sha: preview.git_sha,
            author: preview.author,
            runner: runner.map(|runner| runner.name.clone()),
            url: if is_live { preview.url } else { None },
            stops_at: if is_live { job.claimed_at.map(|at| at + preview::LIFETIME) } else { None },
            detail: preview.detail,
        })
    }
}

fn no_preview(card_ref: &str) -> Refusal {
    RefusalCode::NotFound.because(format!("The card {card_ref} has had no such preview."))
}
