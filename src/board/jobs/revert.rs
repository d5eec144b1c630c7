//! What is particular to the job that makes the commit of a revert.

use super::instructions::JobInstructions;
use crate::board::{ReadTx, Result, WriteTx};
use crate::model::input::limits;
use crate::model::protocol::{AssignedWork, JobReport, ReportReply, RevertAssignment};
use crate::model::revert::Revert;
use crate::model::run::Outcome;
use crate::model::run::job::{Job, JobState};
use crate::model::runner::Runner;
use crate::model::text;

/// It runs only git.
const TIME_LIMIT_S: f64 = 30.0 * 60.0;

impl ReadTx<'_> {
    /// The revert that a job is to make a commit for, unless its card has moved on.
    pub(super) fn wanted_revert(&self, job: &Job) -> Result<Option<Revert>> {
        let card = self.db.card(job.card_id)?;
        let is_as_it_was_made = card.workspace.id == job.workspace_id
            && card.workspace.head_sha.is_none()
            && !card.archived
            && self.db.active_run(card.id)?.is_none();
        Ok(self.db.revert_by(card.id)?.filter(|revert| revert.is_urgent && is_as_it_was_made))
    }
}

impl WriteTx<'_> {
    /// Returns a revert's instructions, or calls its job off if that is no longer wanted.
    pub(super) fn start_a_revert(
        &self,
        job: &Job,
        runner: &Runner,
    ) -> Result<Option<JobInstructions>> {
        let Some(revert) = self.wanted_revert(job)? else {
            self.end_the_lease(job, JobState::Revoked)?;
            return Ok(None);
        };
        let mut card = self.db.card(job.card_id)?;
        self.give_to_a_runner(&mut card.workspace, runner)?;
        let landing = self.landed_change(revert.original_id)?;
        let message = format!(
            "{}\n\n{}\n\nThis reverts commit {}.",
            card.title, revert.reason, landing.landed_sha
        );
        Ok(Some(JobInstructions {
            work: AssignedWork::Revert(Box::new(RevertAssignment { landing })),
            run: message,
            vars: self.card_vars(&card, self.now)?,
            git_sha: None,
            timeout_s: TIME_LIMIT_S,
            log_offset: self.files.log_size(&job.id)?,
        }))
    }

    pub(super) fn report_a_revert(&self, job: &Job, report: JobReport) -> Result<ReportReply> {
        if !job.has_been_reported() {
            match self.wanted_revert(job)? {
                Some(revert) => self.accept_a_revert(job, &revert, &report)?,
                None => self.end_the_lease(job, JobState::Done)?,
            }
        }
        Ok(ReportReply { status: "ok".to_owned(), run_state: None, outcome: None, release: None })
    }

    /// Offers a lost revert again, and in the end leaves it to an agent.
    pub(super) fn take_back_a_revert(&self, job: &Job) -> Result<()> {
        if !self.offer_a_lost_job_again(job)? && self.wanted_revert(job)?.is_some() {
            let note = "Relay could not make the revert: its runner went away each time.";
            self.leave_a_revert_to_an_agent(job.card_id, note.to_owned())?;
        }
        Ok(())
    }

    fn accept_a_revert(&self, job: &Job, revert: &Revert, report: &JobReport) -> Result<()> {
        let detail =
            text::head(report.detail.as_deref().unwrap_or_default(), limits::TEXT_BYTES / 2);
        let has_its_diff = self.has_a_diff(job.card_id, report.git_sha.as_ref())?;
        match (report.outcome.parse(), &report.git_sha) {
            (Ok(Outcome::Succeeded), Some(commit)) if has_its_diff => {
                self.end_the_lease(job, JobState::Done)?;
                self.ship_a_revert(revert, commit)
            }
            (Ok(Outcome::Failed), _) => {
                self.end_the_lease(job, JobState::Done)?;
                self.leave_a_revert_to_an_agent(job.card_id, detail.to_owned())
            }
            _ if self.try_a_blocked_job_later(job, report)? => Ok(()),
            _ => {
                let note = format!("Relay could not make the revert. {detail}");
                self.leave_a_revert_to_an_agent(job.card_id, note)
            }
        }
    }
}
