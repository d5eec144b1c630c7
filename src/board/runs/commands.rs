//! What a person does about a run that has stopped or must stop: cancel, retry or advance it.

use super::RunDriver;
use super::steps::SessionChoice;
use crate::board::error::{refuse, refuse_with};
use crate::board::{Error, ReadTx, Result, WriteTx};
use crate::model::api::requests::RetryRequest;
use crate::model::api::views::{CancelledRun, RestartedRuns, ResumedRun};
use crate::model::card::timeline::EntryType;
use crate::model::card::{Card, CardStatus};
use crate::model::flow::{Flow, FlowHead, Isolation};
use crate::model::ids::{AttemptId, CardRef, RunId};
use crate::model::refusal::RefusalCode;
use crate::model::remedy::{Remedy, ShowTarget};
use crate::model::run::job::JobState;
use crate::model::run::{Attempt, Outcome, ParkedReason, Run, RunStatus};
use crate::model::text;
use crate::model::workspace::WorkspaceUse;

impl ReadTx<'_> {
    /// The ref of the card whose latest run this is. An older run can no longer be acted on.
    pub fn card_of_run(&self, id: RunId, if_superseded: RefusalCode) -> Result<CardRef> {
        let Some(run) = self.db.find_run(id)? else {
            return refuse(
                RefusalCode::NotFound,
                format!("There is no run {id}. Each card lists its own."),
            );
        };
        let name = self.ref_of(run.card_id);
        if self.db.latest_run(run.card_id)?.is_some_and(|latest| latest.id != id) {
            return refuse_with(
                if_superseded,
                format!("{name} has had a newer run since {id}."),
                Remedy::See(ShowTarget::Runs(name)),
            );
        }
        Ok(name)
    }

    /// Refuses a retry that cannot be made, or gives the flow that it would go on with. It changes
    /// nothing, so `why` can ask before it suggests one.
    pub(in crate::board) fn check_retry(
        &self,
        card: &Card,
        run: &Run,
        at: Option<&str>,
    ) -> Result<(FlowHead, Flow)> {
        let name = self.ref_of(card.id);
        if self.has_an_open_question(run)? {
            let cause = format!("{name} has asked a question, which needs an answer.");
            let remedy = Remedy::Answer { question: self.open_question(card.id)?, card: name };
            return refuse_with(RefusalCode::AwaitingAnswer, cause, remedy);
        }
        if !has_stalled(run) && run.status != RunStatus::Cancelled {
            let message = format!("The run on {name} is {}, not failed.", run.status);
            return refuse_with(
                RefusalCode::NotFailed,
                message,
                Remedy::See(ShowTarget::WhyItWaits(name)),
            );
        }
        let (head, flow) = self.flow_to_go_on_with(card, run)?;

        if let Some(key) = at
            && flow.node(key).is_none()
        {
            let hint = text::suggest(key, flow.nodes.iter().map(|node| node.key.as_str()));
            return refuse(
                RefusalCode::UnknownNode,
                format!("The flow {} has no node {key:?}. {hint}", head.key),
            );
        }
        // Starting over unasked would run finished nodes again.
        let goes_on_in_place =
            at.is_none() && run.status != RunStatus::Cancelled && run.flow_key == head.key;
        if goes_on_in_place
            && flow.node(&run.current_node).is_none()
            && self.unjoined_fan_out(run)?.is_none()
        {
            let cause = format!("The flow no longer has the node {}.", run.current_node);
            return refuse_with(RefusalCode::UnknownNode, cause, self.retry_at_a_node(run, &flow)?);
        }
        Ok((head, flow))
    }

    /// Whether a run is under way with no job at work, as while it waits for a usage limit.
    fn waits_in_the_queue(&self, run: &Run) -> Result<bool> {
        let jobs = self.db.live_jobs_in(run.id)?;
        Ok(run.status == RunStatus::Running && jobs.iter().all(|job| job.state == JobState::Queued))
    }

    pub(in crate::board) fn latest_attempt_of(&self, run: &Run) -> Result<Option<AttemptId>> {
        Ok(self.db.attempts(run.id)?.last().map(|attempt| attempt.id))
    }

    fn retry_at_a_node(&self, run: &Run, flow: &Flow) -> Result<Remedy> {
        Ok(Remedy::RetryAtANode {
            card: self.ref_of(run.card_id),
            attempt: self.latest_attempt_of(run)?,
            nodes: flow.nodes.iter().map(|node| node.key.clone()).collect(),
        })
    }

    fn flow_to_go_on_with(&self, card: &Card, run: &Run) -> Result<(FlowHead, Flow)> {
        let name = self.ref_of(card.id);
        let stage = &self.columns.get(card.stage_id).name;
        if card.is_owned_by_a_person() {
            return refuse_with(
                RefusalCode::Invalid,
                format!("{name} belongs to a person, and must be handed back first."),
                Remedy::HandToTheAgent { card: name },
            );
        }
        let Some(head) = self.flow_in(card.stage_id)? else {
            let message = format!(
                "No enabled flow works in {stage}, where {name} is. Move it, or give the stage one."
            );
            return refuse_with(RefusalCode::NoFlow, message, Remedy::See(ShowTarget::Flows));
        };
        let wanted_for = match run.status {
            RunStatus::Cancelled => WorkspaceUse::NewRun,
            _ => WorkspaceUse::Run { is_pinned: head.pinned },
        };
        if head.isolation == Isolation::Exclusive
            && let Some(holder) = self.absent_runner_needed_by(card.workspace.id, wanted_for)?
        {
            let runner = holder.name;
            let message = format!("The branch of {name} is on {runner}, which is not connected.");
            let remedy = Remedy::StartRunner { runner: Some(runner) };
            return refuse_with(RefusalCode::RunnerUnavailable, message, remedy);
        }
        if self.columns.after(card.stage_id).is_none() {
            let message = format!("No column follows {stage}, so {name} could not leave it.");
            return refuse_with(
                RefusalCode::NoFlow,
                message,
                Remedy::AddDoneAfter { stage: stage.clone() },
            );
        }
        let flow = self.db.flow_version(&head.key, head.version)?;
        if self.lacks_tasks(card, &flow)? {
            let message = format!("The flow works task by task, and {name} has none.");
            return refuse_with(RefusalCode::Invalid, message, Remedy::AddTasks { card: name });
        }
        Ok((head, flow))
    }
}

impl WriteTx<'_> {
    pub fn cancel(&self, card_ref: &str, reason: Option<&str>) -> Result<CancelledRun> {
        let mut card = self.card_to_change(card_ref)?;
        let name = self.ref_of(card.id);
        if self.has_open_tries(card.id)? {
            let cause = format!("{name} has tries, and no run of its own.");
            return refuse_with(RefusalCode::NoActiveRun, cause, Remedy::StopTries { card: name });
        }
        let Some(mut driver) = RunDriver::of_active_run(self, &mut card)? else {
            return refuse_with(
                RefusalCode::NoActiveRun,
                format!("{name} has no active run."),
                Remedy::See(ShowTarget::WhyItWaits(name)),
            );
        };
        let Run { id: run_id, status: previous_status, current_node: node, .. } =
            driver.run.clone();
        driver.cancel(reason)?;
        self.set_status(&mut card, CardStatus::Failed)?;
        if !self.caller.is_job() {
            // The person who cancelled it knows.
            self.changed_cards.borrow_mut().remove(&card.id);
        }
        Ok(CancelledRun { status: "ok".to_owned(), run_id, card_ref: name, previous_status, node })
    }

    pub fn retry(&self, card_ref: &str, request: &RetryRequest) -> Result<ResumedRun> {
        let (mut card, run) = self.card_with_a_run(card_ref)?;
        if request.attempt_id.is_some() && request.attempt_id != self.latest_attempt_of(&run)? {
            let name = self.ref_of(card.id);
            let cause =
                format!("{name} has been tried again since you looked, so this did nothing.");
            return refuse_with(
                RefusalCode::StaleRetry,
                cause,
                Remedy::See(ShowTarget::Runs(name)),
            );
        }
        let at = request.at.as_deref();
        let is_only_a_change_of_agent =
            request.agent.is_some() && at.is_none() && self.waits_in_the_queue(&run)?;
        if let Some(agent) = &request.agent {
            self.assign(&mut card, Some(agent))?;
        }
        if is_only_a_change_of_agent {
            return Ok(resumed(run));
        }
        let (head, flow) = self.check_retry(&card, &run, at)?;
        let place = at.map(|key| format!(" at {key}")).unwrap_or_default();
        self.record(card.id, EntryType::RunResumed, format!("Retried the run{place}."))?;
        self.renew_a_spent_budget(&mut card)?;
        if run.status == RunStatus::Cancelled {
            let run = RunDriver::start(self, &mut card, &head, at)?;
            return Ok(resumed(run.expect("a retry is refused for a card that lacks tasks")));
        }
        let at = match at {
            None if head.key != run.flow_key => Some(flow.first_node()),
            at => at,
        };
        let mut driver = RunDriver::of(self, &mut card, run)?;
        driver.run.retries += 1;
        if at.is_some() {
            driver.abandon_work_in_hand()?;
        }
        driver.move_to_version(&head)?;
        match at {
            Some(key) => {
                driver.clear_what_stopped_it()?;
                driver.enter_afresh(key)?;
            }
            None => driver.resume(SessionChoice::Fresh)?,
        }
        Ok(resumed(driver.run))
    }

    /// Counts the task in hand as done, and goes on to the next.
    pub fn advance(&self, card_ref: &str) -> Result<ResumedRun> {
        let (mut card, run) = self.card_with_a_run(card_ref)?;
        let name = self.ref_of(card.id);
        if !has_stalled(&run) {
            let message = format!(
                "The run on {name} is {}. Only one that has failed, or is parked on trouble, can be advanced.",
                run.status
            );
            return refuse(RefusalCode::NotAdvanceable, message);
        }
        let (head, flow) = self.flow_to_go_on_with(&card, &run)?;
        let instead = self.retry_at_a_node(&run, &flow)?;
        let Some(loop_head) = flow.foreach_head() else {
            return refuse_with(
                RefusalCode::NoForeach,
                format!("The flow {} does not loop over tasks.", head.key),
                instead,
            );
        };
        let last = self.db.attempts(run.id)?.pop();
        let Some(last @ Attempt { task_id: Some(task), .. }) = last else {
            return refuse_with(
                RefusalCode::NotBound,
                format!("The run on {name} is not at a task."),
                instead,
            );
        };
        let mut driver = RunDriver::of(self, &mut card, run)?;
        driver.abandon_work_in_hand()?;
        driver.move_to_version(&head)?;
        driver.check_off(task)?;
        driver.clear_what_stopped_it()?;
        self.record(
            driver.card.id,
            EntryType::RunResumed,
            format!("Counted task {task} as done."),
        )?;
        match (driver.next_task(None)?, flow.after_the_loop()) {
            (Some(_), _) => driver.enter(&loop_head.key, Default::default())?,
            (None, Some(edge)) => {
                let from =
                    Attempt { fan_out_branch_id: None, outcome: Some(Outcome::Succeeded), ..last };
                driver.follow(edge, &from, None, None)?;
            }
            (None, None) => {
                let cause = "That was the last task, and the flow has no foreach_exhausted edge.";
                return refuse_with(RefusalCode::NoExhaustedEdge, cause, instead);
            }
        }
        Ok(resumed(driver.run))
    }

    /// Retries each run that failed or stopped on trouble. It leaves questions, spent budgets and
    /// cancelled runs.
    pub fn restart_stalled(&self) -> Result<RestartedRuns> {
        let mut counts = RestartedRuns { status: "ok".to_owned(), restarted: 0, refused: 0 };
        let failed = self.db.cards_with_status(CardStatus::Failed)?;
        for card in failed.into_iter().chain(self.db.cards_with_status(CardStatus::NeedsInput)?) {
            let Some(run) = self.db.latest_run(card.id)? else { continue };
            if has_stalled(&run) && !card.is_over_budget && !self.has_an_open_question(&run)? {
                // A retry writes nothing until it has passed every check.
                match self.retry(self.ref_of(card.id).as_str(), &RetryRequest::default()) {
                    Ok(_) => counts.restarted += 1,
                    Err(Error::Refused(_)) => counts.refused += 1,
                    Err(fault) => return Err(fault),
                }
            }
        }
        Ok(counts)
    }

    fn card_with_a_run(&self, card_ref: &str) -> Result<(Card, Run)> {
        let card = self.card_on_the_board(card_ref)?;
        self.refuse_before_a_pick(card.id, "go on")?;
        let name = self.ref_of(card.id);
        match self.db.latest_run(card.id)? {
            Some(run) => Ok((card, run)),
            None => refuse_with(
                RefusalCode::NotFound,
                format!("{name} has never run."),
                Remedy::See(ShowTarget::WhyItWaits(name)),
            ),
        }
    }
}

impl RunDriver<'_> {
    fn abandon_work_in_hand(&self) -> Result<()> {
        self.revoke_jobs()?;
        self.end_open_branches()
    }
}

/// Whether a run has failed, or waits for a person.
fn has_stalled(run: &Run) -> bool {
    run.status == RunStatus::Failed || run.parked_reason == Some(ParkedReason::NeedsInput)
}

fn resumed(run: Run) -> ResumedRun {
    ResumedRun {
        status: "ok".to_owned(),
        run_id: run.id,
        node: run.current_node,
        retries: run.retries,
    }
}
