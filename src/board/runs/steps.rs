//! Carries out the engine's decisions: entering a node, trying it again, and moving on from it.

use super::{RunDriver, paragraphs};
use crate::board::Result;
use crate::engine::route::{self, NextStep, RunPosition};
use crate::engine::signature;
use crate::model::card::timeline::EntryType;
use crate::model::flow::{self, Edge, Guard, NodeType};
use crate::model::ids::{AttemptId, FanOutBranchId, TaskId};
use crate::model::input::limits;
use crate::model::run::agent_choice::PastRefusal;
use crate::model::run::failure::RunFailure;
use crate::model::run::job::{Job, NodeWork, Work};
use crate::model::run::spend::Spend;
use crate::model::run::{
    Attempt, AttemptText, FanOutBranchState, Outcome, ParkedReason, QuestionState,
};
use crate::model::text;
use crate::model::time::Time;

/// What a run brings to a node that it enters.
#[derive(Default)]
pub(super) struct NodeInput {
    pub branch: Option<FanOutBranchId>,
    pub task: Option<TaskId>,
    pub findings: Option<String>,
    pub prior_detail: Option<String>,
}

/// What keeps a job that is queued from starting at once.
#[derive(Default)]
pub(super) struct JobDelay {
    /// It holds for every agent and runner.
    not_before: Option<Time>,
    /// Each holds only for its own CLI.
    refusals: Vec<PastRefusal>,
}

impl JobDelay {
    /// Holds back only the CLIs that have been refused.
    pub(super) fn after(refusals: Vec<PastRefusal>) -> JobDelay {
        JobDelay { not_before: None, refusals }
    }
}

/// Whether an agent's next attempt goes on in the session of its last.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum SessionChoice {
    Resumed,
    Fresh,
}

impl RunDriver<'_> {
    /// Enters a node that no edge has led to: the first, or one that a person chose.
    pub(super) fn enter_afresh(&mut self, key: &str) -> Result<()> {
        let key = self.flow.fan_out_around(key).map_or(key, |fan_out| &fan_out.key).to_owned();
        let history = self.tx.db.attempts(self.run.id)?;
        let last = history.iter().rfind(|attempt| attempt.fan_out_branch_id.is_none());
        let mut input = NodeInput::default();
        if let Some(last) = last {
            // A checked node hears of its own earlier attempts only as data, in its attempt file.
            let is_checked = self.flow.node(&key).is_some_and(|node| node.success_check.is_some());
            if !(is_checked && last.node_key == key) {
                input.prior_detail = self.tx.db.attempt_text(last.id)?.detail;
            }
            if last.outcome == Some(Outcome::Failed) {
                input.findings.clone_from(&input.prior_detail);
            }
        }
        if self.flow.is_in_the_loop(&key) {
            input.task = self.task_or_the_next(last.and_then(|last| last.task_id))?;
        }
        self.enter(&key, input)
    }

    /// Begins a new visit.
    pub(super) fn enter(&mut self, key: &str, input: NodeInput) -> Result<()> {
        let node = self.flow.node(key).expect("a valid flow's edges lead to its nodes");
        let task_id =
            if node.foreach.is_some() { self.task_or_the_next(input.task)? } else { input.task };
        let mut attempt = Attempt {
            id: AttemptId::default(),
            run_id: self.run.id,
            fan_out_branch_id: input.branch,
            node_key: key.to_owned(),
            node_type: node.kind,
            visit: self.tx.db.visits(self.run.id, key)? + 1,
            number: 1,
            task_id,
            question: None,
            outcome: None,
            signature: None,
            failure_code: None,
            prose_bytes: None,
            edge: None,
            start_sha: self.card.workspace.head_sha.clone(),
            git_sha: None,
            no_changes: false,
            session_id: None,
            cost: None,
            tokens: None,
            session_spend: Spend::default(),
            resume_at: None,
            runner: None,
            agent: None,
            harness: None,
            check_exit: None,
            artifact: None,
            queued_at: self.tx.now,
            started_at: None,
            finished_at: None,
        };
        let NodeInput { findings, prior_detail, branch, .. } = input;
        self.insert(&mut attempt, &AttemptText { findings, prior_detail, detail: None })?;
        if branch.is_none() {
            self.run.current_node = key.to_owned();
            self.tx.db.save_current_node(&self.run)?;
        }
        match attempt.node_type {
            NodeType::FanOut => self.open_fan_out(attempt),
            NodeType::FanIn => self.join_fan_out(attempt),
            NodeType::Agent | NodeType::Shell | NodeType::Gate => {
                self.queue(&attempt, JobDelay::default())
            }
        }
    }

    /// Queues another attempt in the same visit.
    pub(super) fn try_again(
        &mut self,
        last: &Attempt,
        session: SessionChoice,
        delay: JobDelay,
    ) -> Result<()> {
        let node = self
            .flow
            .node(&last.node_key)
            .expect("a run moves only to a version that has its node");
        if node.kind.is_control()
            || (last.fan_out_branch_id.is_none() && self.flow.fan_out_around(&node.key).is_some())
        {
            return self.enter_afresh(&last.node_key);
        }
        let mut text = self.tx.db.attempt_text(last.id)?;
        // A checked node hears of earlier attempts only as data, in its attempt file.
        if let Some(failure) = text.detail.take()
            && last.outcome == Some(Outcome::Failed)
            && node.success_check.is_none()
        {
            let history = self.tx.db.attempts(self.run.id)?;
            let first = history
                .iter()
                .find(|other| other.node_key == last.node_key && other.visit == last.visit);
            let origin = self.tx.db.attempt_text(first.unwrap_or(last).id)?.findings;
            let failure = format!("The last attempt at this step failed:\n{failure}");
            text.findings = paragraphs([origin.as_deref(), Some(&failure)]);
        }
        let is_resumed = session == SessionChoice::Resumed;
        let mut next = Attempt {
            node_type: node.kind,
            task_id: if node.foreach.is_some() {
                self.task_or_the_next(last.task_id)?
            } else {
                last.task_id
            },
            number: last.number + 1,
            session_id: if is_resumed { last.session_id.clone() } else { None },
            session_spend: if is_resumed { last.session_spend } else { Spend::default() },
            no_changes: false,
            queued_at: self.tx.now,
            ..last.clone()
        };
        self.insert(&mut next, &text)?;
        self.queue(&next, delay)
    }

    /// Records how an attempt ended, and takes the run's next step.
    pub fn settle(
        &mut self,
        attempt: Attempt,
        outcome: Outcome,
        detail: Option<String>,
    ) -> Result<()> {
        self.settle_with(attempt, outcome, detail, Vec::new(), false)
    }

    /// Settles an attempt that ended in the last of these refusals. With `has_a_successor`, some
    /// other agent or runner can go on, so the run does not wait for a person.
    pub fn settle_after_refusals(
        &mut self,
        attempt: Attempt,
        detail: Option<String>,
        refusals: Vec<PastRefusal>,
        has_a_successor: bool,
    ) -> Result<()> {
        self.settle_with(attempt, Outcome::Blocked, detail, refusals, has_a_successor)
    }

    fn settle_with(
        &mut self,
        mut attempt: Attempt,
        outcome: Outcome,
        detail: Option<String>,
        refusals: Vec<PastRefusal>,
        has_a_successor: bool,
    ) -> Result<()> {
        let detail = detail.as_deref().map(|detail| text::head(detail.trim(), limits::TEXT_BYTES));
        let detail = detail.filter(|detail| !detail.is_empty());
        self.finish(&mut attempt, outcome, detail)?;
        if attempt.runner.is_some() {
            self.tx.db.add_to_totals(&attempt)?;
        }
        if has_a_successor {
            let delay = JobDelay { not_before: None, refusals };
            return self.try_again(&attempt, SessionChoice::Resumed, delay);
        }
        if outcome == Outcome::NeedsInput && attempt.question == Some(QuestionState::Answered) {
            return self.try_again(&attempt, SessionChoice::Resumed, JobDelay::default());
        }
        let flow = self.flow.clone();
        let history = self.tx.db.attempts(self.run.id)?;
        let next_task = self.next_task(attempt.task_id)?;
        let step = route::decide(&RunPosition {
            flow: &flow,
            history: &history,
            latest: &attempt,
            retries: self.run.retries,
            tasks_remain: next_task.is_some(),
            now: self.tx.now,
        });
        match step {
            NextStep::Park => self.wait_for_a_person(&attempt, detail),
            NextStep::Again { not_before } => {
                let session = if matches!(outcome, Outcome::Blocked | Outcome::Steered) {
                    SessionChoice::Resumed
                } else {
                    SessionChoice::Fresh
                };
                // A refusal's reset holds back only the CLI that was refused.
                let not_before = if refusals.is_empty() { not_before } else { None };
                let refusals = if outcome == Outcome::Failed {
                    self.refusals_before(&attempt)?
                } else {
                    refusals
                };
                self.try_again(&attempt, session, JobDelay { not_before, refusals })
            }
            NextStep::Fail(failure) => match attempt.fan_out_branch_id {
                Some(branch) => {
                    let reason = failure.describe();
                    self.note(EntryType::NodeFinished, format!("A branch failed. {reason}"))?;
                    self.end_branch(branch, Outcome::Failed, paragraphs([detail, Some(&reason)]))
                }
                None => self.fail(&failure, detail),
            },
            NextStep::Follow { edge, ends_task } => {
                if ends_task && let Some(task) = attempt.task_id {
                    self.check_off(task)?;
                }
                let attempt = Attempt { edge: Some(edge.label()), ..attempt.clone() };
                self.tx.db.save_edge(&attempt)?;
                self.follow(edge, &attempt, detail, next_task)
            }
        }
    }

    /// The refusals that an attempt's job had been told of. A fallback's failure does not end them.
    fn refusals_before(&self, attempt: &Attempt) -> Result<Vec<PastRefusal>> {
        let job = self.tx.db.job_of(attempt.id)?;
        Ok(job.node().map(|work| work.refusals.clone()).unwrap_or_default())
    }

    /// Takes an edge from an attempt that has ended.
    pub(super) fn follow(
        &mut self,
        edge: &Edge,
        from: &Attempt,
        detail: Option<&str>,
        next_task: Option<TaskId>,
    ) -> Result<()> {
        let outcome = from.outcome.unwrap_or(Outcome::Succeeded);
        let joins = self.flow.node(&edge.to).is_some_and(|node| node.kind == NodeType::FanIn);
        match (edge.to.as_str(), from.fan_out_branch_id) {
            (flow::DONE, _) => self.complete(),
            // A try that has failed must not keep its card from review until a person comes.
            (flow::NEEDS_INPUT | flow::SEND_BACK, None)
                if self.card.id.is_a_try() && outcome != Outcome::Succeeded =>
            {
                self.fail(&RunFailure::TryFailed { node: from.node_key.clone(), outcome }, detail)
            }
            (flow::NEEDS_INPUT, _) => self.wait_for_a_person(from, detail),
            (flow::SEND_BACK, _) => self.send_back(&from.node_key, detail),
            (_, Some(branch)) if joins => {
                self.end_branch(branch, outcome, detail.map(str::to_owned))
            }
            (next, branch) => {
                // Only a guarded edge changes the task, whatever has been ticked in the meantime.
                let task = match edge.when {
                    Some(Guard::Remaining) => next_task,
                    Some(Guard::Exhausted) => None,
                    None => from.task_id,
                };
                let prior_detail = detail.map(str::to_owned);
                let findings =
                    if outcome == Outcome::Succeeded { None } else { prior_detail.clone() };
                self.enter(next, NodeInput { branch, task, findings, prior_detail })
            }
        }
    }

    /// Saves an attempt's outcome and detail.
    pub(super) fn finish(
        &self,
        attempt: &mut Attempt,
        outcome: Outcome,
        detail: Option<&str>,
    ) -> Result<()> {
        attempt.outcome = Some(outcome);
        attempt.finished_at = Some(self.tx.now);
        // Failures that say nothing are the same only if they are the same node's.
        attempt.signature = (outcome == Outcome::Failed)
            .then(|| signature::of(detail.unwrap_or(&attempt.node_key)));
        self.tx.db.save_attempt(attempt)?;
        let text = self.tx.db.attempt_text(attempt.id)?;
        if text.detail.as_deref() != detail {
            self.tx.db.save_attempt_text(
                attempt.id,
                &AttemptText { detail: detail.map(str::to_owned), ..text },
            )?;
        }
        Ok(())
    }

    /// Parks the run until a person acts. In a fan-out, the other branches go on.
    fn wait_for_a_person(&mut self, attempt: &Attempt, detail: Option<&str>) -> Result<()> {
        if let Some(branch) = attempt.fan_out_branch_id {
            self.set_branch_state(branch, FanOutBranchState::Parked)?;
        }
        let node = &attempt.node_key;
        let reason = match attempt.outcome {
            Some(Outcome::NeedsInput) | None => None,
            Some(Outcome::Blocked) => Some(format!("The run is blocked at {node}.")),
            Some(Outcome::Lost) => {
                let times = route::LOSSES_IN_A_ROW_MAX;
                Some(format!("{node} has lost its runner {times} times in a row."))
            }
            Some(outcome) => {
                Some(format!("{node} ended as {outcome}, and the flow asks for a person."))
            }
        };
        if let Some(reason) = reason {
            self.note(
                EntryType::RunParked,
                format!("{reason} {}", detail.unwrap_or_default()).trim(),
            )?;
        }
        self.park(ParkedReason::NeedsInput)
    }

    /// The first task that is not done, other than the one in hand.
    pub(super) fn next_task(&self, in_hand: Option<TaskId>) -> Result<Option<TaskId>> {
        if self.flow.foreach_head().is_none() {
            return Ok(None);
        }
        let tasks = self.tx.db.task_summaries(self.card.id)?;
        Ok(tasks.iter().find(|task| !task.done && Some(task.id) != in_hand).map(|task| task.id))
    }

    /// The task in hand, unless there is none or it has been removed.
    pub(super) fn task_or_the_next(&self, in_hand: Option<TaskId>) -> Result<Option<TaskId>> {
        if let Some(id) = in_hand
            && self.tx.db.task(self.card.id, id)?.is_some()
        {
            return Ok(Some(id));
        }
        self.next_task(None)
    }

    pub(super) fn check_off(&self, id: TaskId) -> Result<()> {
        if let Some(mut task) = self.tx.db.task(self.card.id, id)? {
            task.done = true;
            self.tx.db.save_task(&task)?;
        }
        Ok(())
    }

    fn insert(&self, attempt: &mut Attempt, text: &AttemptText) -> Result<()> {
        attempt.id = self.tx.db.insert_attempt(attempt)?;
        if text.findings.is_some() || text.prior_detail.is_some() {
            self.tx.db.save_attempt_text(attempt.id, text)?;
        }
        Ok(())
    }

    fn queue(&self, attempt: &Attempt, delay: JobDelay) -> Result<()> {
        let JobDelay { not_before, refusals } = delay;
        let work = NodeWork {
            attempt_id: attempt.id,
            run_id: self.run.id,
            fan_out_branch_id: attempt.fan_out_branch_id,
            isolation: self.run.isolation,
            node_type: attempt.node_type,
            llm: self.flow.node(&attempt.node_key).and_then(|node| node.llm.clone()),
            refusals,
        };
        let job = Job { not_before, ..Job::queued(&self.card.workspace, Work::Node(work)) };
        Ok(self.tx.db.insert_job(&job)?)
    }
}
