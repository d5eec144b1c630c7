//! Cards as the API shows them: one, or the whole board.

use crate::board::{ReadTx, Result};
use crate::model::api::views::{
    BoardName, BoardView, CardSummary, CardView, Dependency, EntryView, Owner, SteerReceipt,
    TaskProgress,
};
use crate::model::card::timeline::{self, Author, AuthorType, Entry};
use crate::model::card::{Card, OwnerKind, Status};
use crate::model::run::Run;
use crate::model::run::job::JobState;

impl ReadTx<'_> {
    pub fn board_view(&self, include_done: bool) -> Result<BoardView> {
        let mut cards = Vec::new();
        for stage in
            self.stages().iter().filter(|stage| include_done || stage.id != self.columns.last().id)
        {
            for card in self.db.cards_in(stage.id, false)? {
                cards.push(self.summary(&card)?);
            }
        }
        let needs_you = self.count_waiting()?;
        Ok(BoardView { board: self.board_name(), stages: self.stages().to_vec(), cards, needs_you })
    }

    pub fn card_view(&self, card_ref: &str) -> Result<CardView> {
        self.view(&self.card(card_ref)?)
    }

    /// Whether Relay has done all that it can for this card.
    pub fn is_at_rest(&self, card_ref: &str) -> Result<bool> {
        let card = self.card(card_ref)?;
        let needs_a_person = card.status.needs_you() || self.db.has_an_open_alarm(card.id)?;
        Ok(card.archived || needs_a_person || self.is_done(&card))
    }

    pub(in crate::board) fn board_name(&self) -> BoardName {
        let board = &self.board;
        BoardName {
            id: board.id.clone(),
            name: board.name.clone(),
            key: board.key.clone(),
            paused: board.paused,
        }
    }

    pub(in crate::board) fn view(&self, card: &Card) -> Result<CardView> {
        let link = |other: &Card, blocker: &Card| Dependency {
            card_ref: self.ref_of(other.id),
            title: other.title.clone(),
            satisfied: self.is_finished(blocker),
        };
        let attachments = self.db.attachments(card.id)?;
        let timeline = self.db.timeline(card.id)?;
        let mut unanswered = Vec::new();
        if card.status == Status::NeedsInput {
            unanswered.extend(timeline::unanswered(&timeline).map(|entry| entry.id));
        }
        let mut view = CardView {
            summary: self.summary(card)?,
            fingerprint: String::new(),
            has_a_diff: self.has_a_diff(card.id, card.workspace.head_sha.as_ref())?,
            question_id: unanswered.last().copied(),
            unanswered,
            text: self.db.card_text(card.id)?,
            sub_tasks: self.db.tasks(card.id)?,
            depends_on: self
                .db
                .blockers(card.id)?
                .iter()
                .map(|blocker| link(blocker, blocker))
                .collect(),
            blocks: self
                .db
                .blocked_by(card.id)?
                .iter()
                .map(|blocked| link(blocked, card))
                .collect(),
            mockups: attachments.iter().filter(|attachment| attachment.mockup).cloned().collect(),
            attachments,
            overlaps: self.overlaps(card)?,
            alarms: self.db.alarms(card.id)?,
            timeline: timeline
                .into_iter()
                .map(|entry| self.entry_view(entry))
                .collect::<Result<_>>()?,
        };
        view.fingerprint = view.subject().fingerprint();
        Ok(view)
    }

    pub(in crate::board) fn summary(&self, card: &Card) -> Result<CardSummary> {
        let owners = match card.active_owner {
            None => Vec::new(),
            Some(OwnerKind::Ai) => {
                vec![Owner { kind: AuthorType::Agent, name: Author::agent().name, id: None }]
            }
            Some(OwnerKind::Human) => {
                let people = self.db.owners(card.id)?.into_iter();
                people
                    .map(|(id, name)| Owner { kind: AuthorType::User, name, id: Some(id) })
                    .collect()
            }
        };
        let run = self.db.active_run(card.id)?;
        let has_an_alarm = self.db.has_an_open_alarm(card.id)?;
        let (done, total) = self.db.task_progress(card.id)?;
        let Card { id, title, tag, status, status_since, stage_id, archived, active_owner, .. } =
            card.clone();
        Ok(CardSummary {
            id,
            card_ref: self.ref_of(id),
            title,
            tag,
            status,
            status_since,
            stage_id,
            stage: self.columns.get(stage_id).name.clone(),
            done: self.is_done(card),
            archived,
            needs_you: (status.needs_you() || has_an_alarm) && !archived,
            has_an_alarm,
            branch: card.workspace.branch.clone(),
            git_sha: card.workspace.head_sha.clone(),
            approved_sha: card.workspace.approved_sha.clone(),
            reviewed_sha: card.workspace.reviewed_sha.clone(),
            remote_sha: card.workspace.remote_sha.clone(),
            landed_sha: card.workspace.landed_sha.clone(),
            pr_url: card.workspace.pr_url.clone(),
            owners,
            active_owner,
            rejection: card.rejection.clone(),
            sub_task_progress: TaskProgress { done, total },
            gone_quiet: run.as_ref().map_or(Ok(false), |run| self.has_gone_quiet(run))?,
            current_node: run.map(|run| run.current_node),
            cancelled_by: self.cancelled_by(card)?,
        })
    }

    fn cancelled_by(&self, card: &Card) -> Result<Option<String>> {
        if card.status != Status::Failed {
            return Ok(None);
        }
        Ok(self.db.latest_run(card.id)?.and_then(|run| run.cancelled_by))
    }

    fn has_gone_quiet(&self, run: &Run) -> Result<bool> {
        let jobs = self.db.live_jobs_in(run.id)?;
        let holder =
            jobs.iter().find_map(|job| job.runner_id.filter(|_| job.state == JobState::Claimed));
        let holder = holder.map(|id| self.db.runner(id)).transpose()?;
        Ok(run.runner_gone_at.is_some()
            || holder.is_some_and(|runner| !runner.is_connected(&self.board.settings, self.now)))
    }

    fn entry_view(&self, entry: Entry) -> Result<EntryView> {
        let Some(id) = entry.delivered_to else { return Ok(entry.into()) };
        let attempt = self.db.attempt(id)?;
        let earlier =
            self.db.attempts(attempt.run_id)?.into_iter().filter(|earlier| earlier.id < id);
        let receipt = SteerReceipt {
            session_kept: attempt.session_id.is_some()
                && earlier.into_iter().any(|earlier| earlier.session_id == attempt.session_id),
            node: attempt.node_key,
            reply: self.db.attempt_text(id)?.detail,
        };
        Ok(EntryView { receipt: Some(receipt), ..entry.into() })
    }

    pub(in crate::board) fn is_done(&self, card: &Card) -> bool {
        card.status == Status::Ready && card.stage_id == self.columns.last().id
    }
}
