//! Moves a card's own commits when its parent has changed or landed.
//!
//! A restack changes nothing until its result is accepted here, so its job can be lost, repeated or
//! called off at any moment. The card keeps its stage meanwhile, and can be reviewed.

use crate::board::{ReadTx, Result, WriteTx};
use crate::model::board::stage::Stage;
use crate::model::card::timeline::{Author, EntryType, TimelineEntry};
use crate::model::card::{Card, CardStatus};
use crate::model::evidence::measurement::ReportedCounts;
use crate::model::ids::{CommitId, RunnerId};
use crate::model::run::job::{Job, Work};
use crate::model::stack::{ParentState, Restack, RestackEnding, RestackTarget};

/// How often an agent is asked to make the same move by hand, before that is left to the reviewer.
const FAILURES_MAX: usize = 3;

impl ReadTx<'_> {
    /// Whether a restack's result would still be of use.
    pub(in crate::board) fn is_restack_wanted(&self, restack: &Restack) -> Result<bool> {
        let workspace = self.db.workspace(restack.workspace_id)?;
        let card = self.db.card(workspace.card_id)?;
        let is_for_a_parent_that_it_has =
            restack.onto_sha.is_none() || workspace.parent_id.is_some();
        Ok(card.workspace.id == workspace.id
            && workspace.unlanded_commit() == Some(&restack.old_sha)
            && is_for_a_parent_that_it_has
            && self.is_left_alone(&card)?)
    }

    /// Whether no agent or person is at work on a card, or about to go on with a run.
    fn is_left_alone(&self, card: &Card) -> Result<bool> {
        Ok(matches!(card.status, CardStatus::InReview | CardStatus::Ready | CardStatus::Queued)
            && !card.archived
            && !self.is_finished(card)
            && !card.is_owned_by_a_person()
            && !self.db.has_an_open_alarm(card.id)?
            && !self.has_open_tries(card.id)?
            && self.db.active_run(card.id)?.is_none())
    }

    /// Where a card's commits are to be moved now, if anywhere.
    fn due_restack(&self, card: &Card) -> Result<Option<RestackTarget>> {
        let workspace = &card.workspace;
        let Some(head) = &workspace.head_sha else { return Ok(None) };
        let state = self.parent_of(workspace)?.map_or(ParentState::Landed, |parent| parent.state);
        let Some(target) = state.restack_target(workspace.parent_sha.as_ref()) else {
            return Ok(None);
        };
        if !self.is_left_alone(card)?
            || self.db.is_being_restacked(workspace.id)?
            || !self.has_a_diff(card.id, Some(head))?
        {
            return Ok(None);
        }
        let failures = self.failed_restacks(card, target.commit())?;
        let has_failed_as_it_is = failures.iter().any(|failed| failed.old_sha == *head);
        if has_failed_as_it_is && self.stage_to_go_back_to(card, failures.len()).is_none() {
            return Ok(None);
        }
        Ok(Some(target))
    }

    /// Where a card goes for its agent to make a move that has failed this often. It is `None` for one
    /// that is on its way to its agent anyway, or is left to its reviewer.
    fn stage_to_go_back_to(&self, card: &Card, failures: usize) -> Option<&Stage> {
        let is_in_review = card.status == CardStatus::InReview;
        if card.workspace.approved_sha.is_some() || (is_in_review && failures <= FAILURES_MAX) {
            return self.columns.reject_target(card.stage_id);
        }
        None
    }

    /// The card's restacks to this place that have failed, since one last did anything else.
    fn failed_restacks(&self, card: &Card, onto: Option<&CommitId>) -> Result<Vec<Restack>> {
        let restacks = self.db.restacks(card.workspace.id)?.into_iter();
        let has_failed = |restack: &Restack| {
            restack.ending == Some(RestackEnding::Failed) && restack.onto_sha.as_ref() == onto
        };
        Ok(restacks.filter(|restack| restack.ending.is_some()).take_while(has_failed).collect())
    }

    /// Whether a commit is the card's approved one, or adds nothing to that. A card that has been in
    /// Ship has whatever commit that flow's nodes left.
    fn is_the_approved_change(&self, card: &Card, commit: &CommitId) -> Result<bool> {
        let workspace = &card.workspace;
        let Some(approved) = &workspace.approved_sha else { return Ok(false) };
        let checkpoint = self.db.checkpoint(card.id, commit)?;
        let Some(same) = checkpoint.and_then(|checkpoint| checkpoint.same_change_as) else {
            return Ok(commit == approved);
        };
        Ok(commit == approved || same == *approved || workspace.reviewed_sha == Some(same))
    }

    /// What a restack puts a card on, in words.
    pub(in crate::board) fn describe_target(&self, card: &Card, restack: &Restack) -> String {
        let workspace = &card.workspace;
        match (&restack.onto_sha, workspace.parent_id) {
            (Some(commit), Some(parent)) => {
                format!("{} at {}", self.ref_of(parent), commit.short())
            }
            _ => workspace.base.clone().unwrap_or_else(|| "the base".to_owned()),
        }
    }
}

impl WriteTx<'_> {
    /// Queues a job for each card that is not on its parent's commit, or whose parent has landed.
    /// Returns how many.
    pub(in crate::board) fn queue_restacks(&self) -> Result<usize> {
        let mut count = 0;
        for card in self.db.open_stacked_cards()? {
            let Some(target) = self.due_restack(&card)? else { continue };
            let job = Job::queued(&card.workspace, Work::Restack);
            self.db.insert_job(&job)?;
            self.db.save_restack(&Restack {
                job_id: job.id,
                workspace_id: card.workspace.id,
                old_sha: card.workspace.head_sha.expect("only a card with a commit is due"),
                onto_sha: target.commit().cloned(),
                new_sha: None,
                ending: None,
            })?;
            count += 1;
        }
        Ok(count)
    }

    /// Makes a restack's commit the card's. An approval goes with it, since the change is the same.
    pub(in crate::board) fn take_the_restacked_commit(
        &self,
        card: &mut Card,
        restack: &mut Restack,
        commit: CommitId,
    ) -> Result<()> {
        let was_approved = self.is_the_approved_change(card, &restack.old_sha)?;
        if let Some(mut checkpoint) = self.db.checkpoint(card.id, &commit)?
            && commit != restack.old_sha
        {
            checkpoint.same_change_as.get_or_insert(restack.old_sha.clone());
            self.db.save_checkpoint(&checkpoint)?;
        }
        let workspace = &mut card.workspace;
        if was_approved {
            workspace.approved_sha = Some(commit.clone());
        }
        workspace.parent_sha.clone_from(&restack.onto_sha);
        workspace.head_sha = Some(commit.clone());
        restack.new_sha = Some(commit);
        Ok(self.db.save_workspace(workspace)?)
    }

    /// Ends a restack that merged cleanly. `doubt` says why the tests have not passed, if that is no
    /// fault of the card's.
    pub(in crate::board) fn finish_a_clean_restack(
        &self,
        card: &Card,
        mut restack: Restack,
        runner: Option<RunnerId>,
        counts: Option<&ReportedCounts>,
        doubt: Option<&str>,
    ) -> Result<()> {
        restack.ending = Some(RestackEnding::Clean);
        self.db.save_restack(&restack)?;
        let mut entry = format!(
            "Rebased the card on {}, as {}.",
            self.describe_target(card, &restack),
            restack.new_sha.as_ref().map_or("", CommitId::short)
        );
        match doubt {
            Some(doubt) => entry += &format!(" {doubt}"),
            None => {
                entry += " The tests pass.";
                self.note_green_tests(runner, card, counts)?;
            }
        }
        if card.workspace.approved_sha == restack.new_sha {
            entry += " It keeps its approval.";
        }
        self.record_as(Author::relay(), card.id, EntryType::Restacked, entry)?;
        Ok(())
    }

    /// Ends a restack that leaves work for the card's agent, and gives it that as guidance.
    pub(in crate::board) fn leave_a_restack_to_the_agent(
        &self,
        card: &mut Card,
        mut restack: Restack,
        note: String,
    ) -> Result<()> {
        let has_moved = restack.new_sha.is_some();
        restack.ending = Some(if has_moved { RestackEnding::Red } else { RestackEnding::Failed });
        self.db.save_restack(&restack)?;
        let failures = self.failed_restacks(card, restack.onto_sha.as_ref())?.len();
        let stage = self.stage_to_go_back_to(card, failures);
        if stage.is_none() && failures > FAILURES_MAX {
            let entry = format!(
                "Its agent has been asked {FAILURES_MAX} times, and the card is still not on {}. It \
                 cannot land until it is.\n\n{note}",
                self.describe_target(card, &restack)
            );
            self.record_as(Author::relay(), card.id, EntryType::RunWaiting, entry)?;
            return Ok(());
        }
        let request =
            TimelineEntry::new(EntryType::ChangesRequested, Author::relay(), note, self.now);
        match stage {
            Some(stage) => self.send_back(card, stage, request)?,
            None => self.add_to_the_requested_changes(card, request)?,
        };
        Ok(())
    }
}
