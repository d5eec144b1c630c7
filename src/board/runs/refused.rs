//! A run that has parked because its agent's service would not work, and that another agent could
//! take on.

use super::RunDriver;
use super::steps::{JobDelay, SessionChoice};
use crate::board::{ReadTx, Result, WriteTx};
use crate::model::card::timeline::EntryType;
use crate::model::card::{Card, CardStatus};
use crate::model::run::agent_choice::PastRefusal;
use crate::model::run::job::{LiveJob, NodeWork, Work};
use crate::model::run::{Attempt, Outcome, ParkedReason};

/// The attempt at which a run has parked, and the job that would follow it.
struct RefusedStep {
    attempt: Attempt,
    refusals: Vec<PastRefusal>,
    next: LiveJob,
}

impl ReadTx<'_> {
    /// An agent that could take over a card whose own has been refused.
    pub(in crate::board) fn idle_agent_after_a_refusal(
        &self,
        card: &Card,
    ) -> Result<Option<String>> {
        Ok(self.refused_step(card)?.and_then(|step| step.next.agent.idle))
    }

    fn refused_step(&self, card: &Card) -> Result<Option<RefusedStep>> {
        let Some(run) = self.db.active_run(card.id)? else { return Ok(None) };
        if run.parked_reason != Some(ParkedReason::NeedsInput)
            || card.is_over_budget
            || self.has_an_open_question(&run)?
        {
            return Ok(None);
        }
        let history = self.db.attempts(run.id)?;
        let has_parked_its_path = |attempt: &&Attempt| {
            let branch = attempt.fan_out_branch_id;
            attempt.outcome == Some(Outcome::Blocked)
                && !history.iter().any(|one| one.id > attempt.id && one.fan_out_branch_id == branch)
        };
        let Some(attempt) = history.iter().rfind(has_parked_its_path) else { return Ok(None) };
        let job = self.db.job_of(attempt.id)?;
        let mut refusals = self.db.final_refusals(&job.id)?;
        let (Some(work), false) = (job.node(), refusals.is_empty()) else { return Ok(None) };
        // However long the card has waited, no one has said that those services work again.
        for refusal in &mut refusals {
            refusal.at = self.now;
        }
        let again = Work::Node(NodeWork { refusals: refusals.clone(), ..work.clone() });
        let next = self.prospective_job(&card.workspace, again)?;
        Ok(Some(RefusedStep { attempt: attempt.clone(), refusals, next }))
    }
}

impl WriteTx<'_> {
    /// Goes on with each such run for which the board's settings now give an agent that can start.
    pub(in crate::board) fn resume_refused_runs(&self) -> Result<()> {
        for mut card in self.db.cards_with_status(CardStatus::NeedsInput)? {
            if let Some(step) = self.refused_step(&card)?
                && step.next.agent.will_start
            {
                self.resume_a_refused_step(&mut card, step)?;
            }
        }
        Ok(())
    }

    /// Goes on with such a run, whose card has just been given an agent.
    pub(in crate::board) fn resume_with_the_chosen_agent(&self, card: &mut Card) -> Result<()> {
        let Some(mut step) = self.refused_step(card)? else { return Ok(()) };
        if step.next.agent.name == step.attempt.agent {
            return Ok(());
        }
        // Another agent of the same CLI may have a model that is not refused.
        step.refusals.retain(|refusal| Some(&refusal.harness) != step.next.harness.as_ref());
        self.resume_a_refused_step(card, step)
    }

    fn resume_a_refused_step(&self, card: &mut Card, step: RefusedStep) -> Result<()> {
        let RefusedStep { attempt, refusals, .. } = step;
        let mut driver = RunDriver::of(self, card, self.db.run(attempt.run_id)?)?;
        driver.note(EntryType::RunResumed, format!("Resumed the run at {}.", attempt.node_key))?;
        if attempt.fan_out_branch_id.is_some() {
            return driver.resume(SessionChoice::Resumed);
        }
        driver.clear_what_stopped_it()?;
        driver.try_again(&attempt, SessionChoice::Resumed, JobDelay::after(refusals))
    }
}
