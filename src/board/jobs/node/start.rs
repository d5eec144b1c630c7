//! Starts an attempt for the runner that claims it, or ends it if it cannot start.

use super::assignment::ResolvedNode;
use crate::board::jobs::instructions::JobInstructions;
use crate::board::runs::RunDriver;
use crate::board::{Result, WriteTx};
use crate::model::card::Card;
use crate::model::flow::{Isolation, Node, NodeType};
use crate::model::run::Outcome;
use crate::model::run::agent_choice::AgentChoice;
use crate::model::run::job::{Job, JobState, NodeWork};
use crate::model::runner::Runner;

/// A runner that comes back to its job has lost no attempt, but it may not do so for ever.
const CLAIMS_MAX: u32 = 10;

impl WriteTx<'_> {
    /// Returns the attempt's instructions, or `None` if it has been ended instead.
    pub(in crate::board::jobs) fn start_attempt(
        &self,
        job: &Job,
        work: &NodeWork,
        choice: &AgentChoice,
        runner: &Runner,
    ) -> Result<Option<JobInstructions>> {
        let mut card = self.card_in_workspace(job.card_id, job.workspace_id)?;
        let mut driver = RunDriver::of(self, &mut card, self.db.run(work.run_id)?)?;
        driver.stop_waiting_for_a_runner()?;
        if work.isolation == Isolation::Exclusive {
            self.give_to_a_runner(&mut driver.card.workspace, runner)?;
        }
        let mut attempt = self.db.attempt(work.attempt_id)?;
        if let Some(earlier) = job.runner_id
            && earlier != runner.id
            && job.claims > 0
        {
            let name = self.db.runner(earlier)?.name;
            let detail = format!("The runner {name} went away with this attempt.");
            self.end_the_lease(job, JobState::Revoked)?;
            driver.settle(attempt, Outcome::Lost, Some(detail))?;
            return Ok(None);
        }

        let flow = driver.flow.clone();
        let node = flow.node(&attempt.node_key).expect("a job's node is in its run's flow");
        let resolved = match self.resolve_if_it_may_start(job, node, choice, driver.card, runner)? {
            Ok(resolved) => resolved,
            Err(reason) => {
                self.end_the_lease(job, JobState::Done)?;
                driver.settle(attempt, Outcome::Blocked, Some(reason))?;
                return Ok(None);
            }
        };
        if runner.first_claim_at.is_none() {
            self.db.note_a_first_claim(runner.id, self.now)?;
        }
        attempt.runner = Some(runner.name.clone());
        attempt.agent.clone_from(&resolved.agent);
        attempt.harness = resolved.harness.as_ref().map(|harness| harness.key.clone());
        let mut handover = None;
        if node.kind == NodeType::Agent {
            handover = self.take_over(job, &mut attempt, choice, runner)?;
            self.resume_for_a_rework(&mut attempt, node, &driver, runner)?;
            self.db.deliver_steers(job.card_id, attempt.id)?;
        }
        let mut persons_work = None;
        if node.is_an_agent_that_writes() && work.isolation == Isolation::Exclusive {
            persons_work = self.continue_a_persons_work(&mut attempt, job.workspace_id, runner)?;
        }
        let mut instructions =
            self.instructions_for(work, &attempt, node, resolved, &driver, runner)?;
        instructions.vars.handover = handover;
        instructions.vars.persons_work = persons_work;
        attempt.started_at.get_or_insert(self.now);
        self.db.save_attempt(&attempt)?;
        Ok(Some(instructions))
    }

    /// The node as it is to run. The inner error says why it is blocked instead.
    fn resolve_if_it_may_start(
        &self,
        job: &Job,
        node: &Node,
        choice: &AgentChoice,
        card: &mut Card,
        runner: &Runner,
    ) -> Result<std::result::Result<ResolvedNode, String>> {
        if job.claims >= CLAIMS_MAX {
            return Ok(Err(format!(
                "{} has begun it {CLAIMS_MAX} times and never finished. It may be what brings that \
                 runner down.",
                runner.name
            )));
        }
        if node.kind == NodeType::Agent
            && let Some(reached) = self.note_a_spent_budget(card)?
        {
            return Ok(Err(reached));
        }
        // The card's diagnosis gives the remedy, for as long as it is needed.
        let repo = self.repository(card.workspace.repo_id)?;
        Ok(self
            .resolve_node(node, &repo, choice)?
            .map_err(|lack| lack.without_remedies().to_string()))
    }
}
