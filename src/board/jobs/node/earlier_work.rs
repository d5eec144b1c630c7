//! What an agent step takes over from the steps before it: their summaries, a reviewer's last look,
//! and the session of work that has been sent back.

use crate::board::runs::RunDriver;
use crate::board::{ReadTx, Result};
use crate::model::card::timeline::{AuthorType, EntryType};
use crate::model::flow::prompts::{Occasion, REQUESTED_CHANGES_TASK};
use crate::model::flow::{Node, NodeRole};
use crate::model::protocol::{CardVariables, LastLook, ReviewScope};
use crate::model::run::output::fenced;
use crate::model::run::{Attempt, Outcome, Run};
use crate::model::runner::Runner;
use crate::model::text;

/// A prompt has the first summary, and this many of the latest.
const LATER_SUMMARIES_MAX: usize = 7;
const SUMMARY_BYTES_MAX: usize = 4 * 1024;

impl ReadTx<'_> {
    /// Adds what came before an agent's attempt to its variables.
    pub(super) fn add_earlier_work(
        &self,
        vars: &mut CardVariables,
        node: &Node,
        attempt: &Attempt,
        run: &Run,
    ) -> Result<()> {
        let is_a_review = node.role == Some(NodeRole::Check);
        if is_a_review {
            vars.review = Some(self.review_scope(attempt, run)?);
        }
        // A task's reviewer has its author's summary, and a checked node has its attempt file.
        let reviews_a_task = is_a_review && attempt.task_id.is_some();
        if !reviews_a_task && node.success_check.is_none() {
            vars.earlier_work = self.earlier_summaries(run)?;
        }
        Ok(())
    }

    /// Whether an attempt is to do the card's work, or to go back to it.
    pub(super) fn occasion(
        &self,
        attempt: &Attempt,
        vars: &CardVariables,
        driver: &RunDriver,
    ) -> Result<Occasion> {
        let has_done_this_task = |earlier: &Attempt| {
            earlier.node_key == attempt.node_key
                && earlier.task_id == attempt.task_id
                && earlier.outcome == Some(Outcome::Succeeded)
        };
        if attempt.task_id.is_some()
            && vars.findings.is_some()
            && self.attempts_leading_through(&driver.run)?.iter().any(has_done_this_task)
        {
            return Ok(Occasion::Revision);
        }
        let Some(rejection) = &driver.card.rejection else { return Ok(Occasion::FirstGo) };
        if vars.task.as_ref().is_some_and(|title| title != REQUESTED_CHANGES_TASK) {
            return Ok(Occasion::FirstGo);
        }
        // A try has had no earlier run, but may have begun at its card's reviewed commit.
        let is_a_try_at_a_rework =
            driver.card.id.is_a_try() && driver.card.workspace.reviewed_sha.is_some();
        let has_succeeded_here = |kept: &Attempt| {
            kept.node_key == attempt.node_key && kept.outcome == Some(Outcome::Succeeded)
        };
        let has_work = is_a_try_at_a_rework
            || self.last_success_in_an_earlier_run(attempt, &driver.run)?.is_some()
            || self.attempts_kept_for(&driver.card.workspace)?.iter().any(has_succeeded_here);
        if !has_work && self.db.revert_by(driver.card.id)?.is_none() {
            return Ok(Occasion::FirstGo);
        }
        let is_from_a_person = self.db.timeline(driver.card.id)?.iter().any(|entry| {
            entry.kind == EntryType::ChangesRequested
                && entry.inserted_at >= rejection.rejected_at
                && entry.author.kind != AuthorType::Relay
        });
        Ok(if is_from_a_person { Occasion::Rework } else { Occasion::SentBack })
    }

    /// Lets the first attempt on a card that was sent back go on in the session that did the work,
    /// if the same CLI is to run it on the same runner.
    pub(super) fn resume_for_a_rework(
        &self,
        attempt: &mut Attempt,
        node: &Node,
        driver: &RunDriver,
        runner: &Runner,
    ) -> Result<()> {
        if driver.card.rejection.is_none()
            || attempt.started_at.is_some()
            || node.success_check.is_some()
            || node.role == Some(NodeRole::Check)
        {
            return Ok(());
        }
        let history = self.db.attempts(attempt.run_id)?;
        if history.iter().any(|earlier| earlier.id != attempt.id && earlier.harness.is_some()) {
            return Ok(());
        }
        if let Some(last) = self.last_success_in_an_earlier_run(attempt, &driver.run)?
            && last.harness == attempt.harness
            && self.db.job_of(last.id)?.runner_id == Some(runner.id)
        {
            attempt.session_id = last.session_id;
            attempt.session_spend = last.session_spend;
        }
        Ok(())
    }

    /// The last time that the attempt's node succeeded in this workspace, before this run.
    fn last_success_in_an_earlier_run(
        &self,
        attempt: &Attempt,
        run: &Run,
    ) -> Result<Option<Attempt>> {
        for earlier in self.db.runs(run.card_id)? {
            if earlier.id == run.id
                || earlier.workspace_id != run.workspace_id
                || earlier.flow_key != run.flow_key
            {
                continue;
            }
            let success = self.db.attempts(earlier.id)?.into_iter().rfind(|other| {
                other.node_key == attempt.node_key && other.outcome == Some(Outcome::Succeeded)
            });
            if success.is_some() {
                return Ok(success);
            }
        }
        Ok(None)
    }

    fn earlier_summaries(&self, run: &Run) -> Result<Option<String>> {
        let mut attempts = self.attempts_behind_the_change(run.card_id)?;
        if attempts.len() > 1 + LATER_SUMMARIES_MAX {
            attempts.drain(1..attempts.len() - LATER_SUMMARIES_MAX);
        }
        let mut summaries = Vec::new();
        for attempt in attempts {
            if let Some(detail) = self.db.attempt_text(attempt.id)?.detail {
                let summary = fenced(text::head(&detail, SUMMARY_BYTES_MAX));
                let mut step = format!("The step `{}`", attempt.node_key);
                if let Some(id) = attempt.task_id
                    && let Some(title) = self.db.title_of_task(id)?
                {
                    step += &format!(", at the task “{title}”,");
                }
                summaries.push(format!("{step} said:\n{summary}"));
            }
        }
        Ok(if summaries.is_empty() { None } else { Some(summaries.join("\n\n")) })
    }

    fn review_scope(&self, attempt: &Attempt, run: &Run) -> Result<ReviewScope> {
        let mut history = self.attempts_leading_through(run)?;
        history.retain(|other| other.task_id == attempt.task_id);
        let mut scope = ReviewScope::default();
        if attempt.task_id.is_some() {
            scope.start_sha = history.first().and_then(|first| first.start_sha.clone());
        }
        let last_look = history.iter().rfind(|other| {
            other.node_key == attempt.node_key
                && (other.run_id, other.visit) < (attempt.run_id, attempt.visit)
                && matches!(other.outcome, Some(Outcome::Succeeded | Outcome::Failed))
        });
        if let Some(look) = last_look {
            let detail = self.db.attempt_text(look.id)?.detail;
            scope.last_look = Some(LastLook { git_sha: look.start_sha.clone(), detail });
        }
        Ok(scope)
    }
}
