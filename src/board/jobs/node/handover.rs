//! What passes from one attempt at an agent's step to the next: its session, or else an account of it.

use crate::board::runs::RunDriver;
use crate::board::{Result, WriteTx};
use crate::model::card::timeline::{Author, EntryType};
use crate::model::harness::ServiceRefusal;
use crate::model::run::agent_choice::{AgentChoice, PastRefusal};
use crate::model::run::job::{Job, NodeWork, Work};
use crate::model::run::spend::Spend;
use crate::model::run::{Attempt, Outcome};
use crate::model::runner::Runner;

impl WriteTx<'_> {
    /// Gives an attempt the session that it is to resume. No session leaves its machine or its CLI.
    /// Returns what its agent must be told instead, if it goes on with another session's work.
    pub(super) fn take_over(
        &self,
        job: &Job,
        attempt: &mut Attempt,
        choice: &AgentChoice,
        runner: &Runner,
    ) -> Result<Option<String>> {
        let history = self.db.attempts(attempt.run_id)?;
        let has_run =
            |earlier: &&Attempt| earlier.node_key == attempt.node_key && earlier.runner.is_some();
        let last = history.iter().rfind(has_run);
        self.note_who_takes_it(job, attempt, last, choice)?;
        let Some(last) = last else { return Ok(None) };

        let is_the_same_runner = self.db.job_of(last.id)?.runner_id == Some(runner.id);
        if is_the_same_runner && last.harness == attempt.harness {
            if last.outcome == Some(Outcome::Steered) {
                // It may have named its session only as it stopped, after this attempt was queued.
                attempt.session_id.clone_from(&last.session_id);
                attempt.session_spend = last.session_spend;
            }
            return Ok(None);
        }
        attempt.session_id = None;
        attempt.session_spend = Spend::default();
        if last.visit != attempt.visit {
            return Ok(None);
        }
        Ok(account_of(last, is_the_same_runner))
    }

    /// Says on the timeline that a step goes to a fallback, or to another agent than began it.
    fn note_who_takes_it(
        &self,
        job: &Job,
        attempt: &Attempt,
        last: Option<&Attempt>,
        choice: &AgentChoice,
    ) -> Result<()> {
        let agent = attempt.agent.as_deref().unwrap_or_default();
        let node = &attempt.node_key;
        let last_in_this_visit = last.filter(|last| last.visit == attempt.visit);
        let earlier = last_in_this_visit.and_then(|last| last.agent.as_deref());
        let news = match (&choice.replaces, earlier) {
            _ if earlier == Some(agent) => return Ok(()),
            (Some(own), _) => format!("{agent} takes over {node}, since {}.", own.describe()),
            (None, Some(earlier)) => format!("{agent} takes over {node} from {earlier}."),
            (None, None) => return Ok(()),
        };
        self.record_as(Author::relay(), job.card_id, EntryType::AgentChanged, news)?;
        Ok(())
    }

    /// Ends an attempt that the model's service refused. The step is queued again if a reset is
    /// known, or if another agent or runner can take it. Otherwise it waits for a person.
    pub(super) fn settle_a_refusal(
        &self,
        driver: &mut RunDriver,
        (job, work): (&Job, &NodeWork),
        attempt: Attempt,
        cause: ServiceRefusal,
        mut detail: Option<String>,
    ) -> Result<()> {
        let (Some(harness), Some(runner_id)) = (attempt.harness.clone(), job.runner_id) else {
            return driver.settle(attempt, Outcome::Blocked, detail);
        };
        let mut refusals = work.refusals.clone();
        refusals.retain(|earlier| earlier.ends_at() > self.now);
        let resets_at = attempt.resume_at;
        refusals.push(PastRefusal { harness, runner_id, cause, at: self.now, resets_at });
        if resets_at.is_some() {
            return driver.settle_after_refusals(attempt, detail, refusals, false);
        }
        let again = Work::Node(NodeWork { refusals: refusals.clone(), ..work.clone() });
        let next = self.prospective_job(&driver.card.workspace, again)?.agent;
        if let Some(idle) = &next.idle {
            let said = detail.unwrap_or_default();
            detail = Some(format!("{idle} was idle, but is not in fallback_agents. {said}"));
        }
        if !next.will_start {
            self.db.save_final_refusals(&job.id, &refusals)?;
        }
        driver.settle_after_refusals(attempt, detail, refusals, next.will_start)
    }
}

/// Tells an agent where to find what an earlier session did at its step.
fn account_of(last: &Attempt, is_in_the_same_tree: bool) -> Option<String> {
    let agent = last.agent.as_deref()?;
    let commits = match &last.start_sha {
        Some(start) => format!("`git log -p {start}..HEAD` shows what it committed, if anything."),
        None => "`git log` shows what it committed, if anything.".to_owned(),
    };
    let edits = if is_in_the_same_tree {
        "Edits that it had not committed are still in your tree: see `git status` and `git diff`."
    } else {
        "It worked on another machine, so edits that it had not committed are not here."
    };
    Some(format!(
        "{agent} began this step in another session, and did not finish it. {commits} {edits} \
         Read that work first, keep what is right, and finish the step."
    ))
}
