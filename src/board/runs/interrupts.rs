//! A run stops for a person and goes on again: questions, answers, steering, take-over and hand-back.

use super::RunDriver;
use super::steps::{JobDelay, SessionChoice};
use crate::board::{ReadTx, Result};
use crate::model::board::access::Caller;
use crate::model::card::timeline::EntryType;
use crate::model::flow::{FlowHead, NodeType};
use crate::model::ids::FanOutBranchId;
use crate::model::run::job::JobState;
use crate::model::run::{Attempt, FanOutBranchState, Outcome, ParkedReason, QuestionState, Run};

impl RunDriver<'_> {
    /// Marks the attempts that the question interrupts. Whatever they go on to report, they end
    /// as `needs_input` and are tried again with the answer.
    pub fn wait_for_an_answer(&mut self) -> Result<()> {
        if self.card.is_owned_by_a_person() {
            return Ok(());
        }
        for job in self.tx.db.live_jobs_in(self.run.id)? {
            if matches!(self.tx.caller, Caller::Job { id, .. } if *id != job.id) {
                continue;
            }
            let Some(work) = job.node() else { continue };
            let attempt = self.tx.db.attempt(work.attempt_id)?;
            self.tx.db.save_attempt(&Attempt { question: Some(QuestionState::Open), ..attempt })?;
            if job.state == JobState::Queued {
                self.tx.revoke_job(job)?;
            }
        }
        self.park(ParkedReason::NeedsInput)
    }

    pub fn resume_with_an_answer(&mut self) -> Result<()> {
        // Trouble that the flow escalated may have been mended by changing the flow.
        if !self.tx.has_an_open_question(&self.run)?
            && let Some(head) =
                self.tx.db.flows()?.iter().find(|head| head.key == self.run.flow_key)
        {
            let current = self.tx.db.flow_version(&head.key, head.version)?;
            if current.node(&self.run.current_node).is_some()
                && !self.tx.lacks_tasks(self.card, &current)?
            {
                self.move_to_version(head)?;
            }
        }
        self.resume(SessionChoice::Resumed)
    }

    /// Stops each agent that is at work, to go on in its session with the new guidance. One that
    /// is still queued will read it anyway. Returns their nodes.
    pub fn steer(&mut self) -> Result<Vec<String>> {
        let mut restarted = Vec::new();
        for job in self.tx.db.live_jobs_in(self.run.id)? {
            let Some(work) = job.node() else { continue };
            let attempt = self.tx.db.attempt(work.attempt_id)?;
            // One that has asked is stopped too, as it may have gone on working.
            if job.state == JobState::Claimed && work.node_type == NodeType::Agent {
                let outcome =
                    if attempt.question.is_some() { Outcome::NeedsInput } else { Outcome::Steered };
                restarted.push(attempt.node_key.clone());
                self.tx.revoke_job(job)?;
                self.settle(attempt, outcome, None)?;
            }
        }
        Ok(restarted)
    }

    pub fn take_over(&mut self) -> Result<()> {
        self.revoke_jobs()?;
        self.park(ParkedReason::Claimed)
    }

    /// Goes on after a take-over. The session is a fresh one, since the person may have changed
    /// anything. Only after `relay shell` is it known what, and the claim then gives that session.
    pub fn hand_back(&mut self) -> Result<()> {
        self.note(EntryType::RunResumed, format!("Resumed the run at {}.", self.run.current_node))?;
        self.resume(SessionChoice::Fresh)
    }

    /// Gives another attempt to the run, or to each open branch of its fan-out, unless it has a job.
    pub(super) fn resume(&mut self, session: SessionChoice) -> Result<()> {
        self.clear_what_stopped_it()?;
        let history = self.tx.db.attempts(self.run.id)?;
        let Some(open) = self.tx.unjoined_fan_out(&self.run)? else {
            return self.try_again_if_idle(None, &history, session);
        };
        for branch in open.branches {
            if matches!(branch.state, FanOutBranchState::Running | FanOutBranchState::Parked) {
                self.set_branch_state(branch.id, FanOutBranchState::Running)?;
                self.try_again_if_idle(Some(branch.id), &history, session)?;
            }
        }
        self.advance_fan_out()
    }

    fn try_again_if_idle(
        &mut self,
        branch: Option<FanOutBranchId>,
        history: &[Attempt],
        session: SessionChoice,
    ) -> Result<()> {
        if let Some(last) = history.iter().rfind(|attempt| attempt.fan_out_branch_id == branch)
            && !self.has_a_live_job(branch)?
        {
            self.try_again(last, session, JobDelay::default())?;
        }
        Ok(())
    }

    /// Renews a spent budget, counts open questions as answered, and sets the run running.
    pub(super) fn clear_what_stopped_it(&mut self) -> Result<()> {
        self.tx.renew_a_spent_budget(self.card)?;
        for attempt in self.tx.db.attempts(self.run.id)? {
            if attempt.question == Some(QuestionState::Open) {
                self.tx.db.save_attempt(&Attempt {
                    question: Some(QuestionState::Answered),
                    ..attempt
                })?;
            }
        }
        self.unpark()
    }

    /// Moves the run to a flow's current version, unless it is in a fan-out, whose branches belong
    /// to the graph that opened them.
    pub(super) fn move_to_version(&mut self, head: &FlowHead) -> Result<()> {
        if self.tx.unjoined_fan_out(&self.run)?.is_none() {
            self.flow = self.tx.db.shared_flow_version(&head.key, head.version)?;
            self.run.flow_key.clone_from(&head.key);
            self.run.flow_version = head.version;
            self.run.isolation = head.isolation;
            self.run.pinned = head.pinned;
            self.take_tasks_from_the_plan()?;
        }
        Ok(())
    }
}

impl ReadTx<'_> {
    /// Whether a run is parked because it asked something, and not because of trouble.
    pub(in crate::board) fn has_an_open_question(&self, run: &Run) -> Result<bool> {
        if run.parked_reason != Some(ParkedReason::NeedsInput) {
            return Ok(false);
        }
        let attempts = self.db.attempts(run.id)?;
        Ok(attempts.iter().any(|attempt| attempt.question == Some(QuestionState::Open)))
    }
}
