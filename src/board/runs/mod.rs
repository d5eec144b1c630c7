//! A run and its card, changed together. This file has the run's changes of status; the others
//! have its steps, its fan-outs, and what people do to it.

mod after_a_terminal;
mod commands;
mod fan_out;
mod green_build;
mod interrupts;
mod refused;
mod rewinds;
mod steps;
mod views;

use std::rc::Rc;

use super::{ReadTx, Result, WriteTx};
use crate::engine::plan_tasks;
use crate::model::api::requests::TaskDraft;
use crate::model::card::timeline::{Author, AuthorType, EntryType, TimelineEntry};
use crate::model::card::{Card, CardStatus, OwnerKind};
use crate::model::flow::{Flow, FlowHead};
use crate::model::ids::FanOutBranchId;
use crate::model::input::limits;
use crate::model::run::failure::RunFailure;
use crate::model::run::job::Job;
use crate::model::run::{ParkedReason, Run, RunStatus};
use crate::model::text;

const SEND_BACKS_UNATTENDED_MAX: usize = 3;

/// Moves one run through its flow, and keeps its card in step.
pub(super) struct RunDriver<'a> {
    tx: &'a WriteTx<'a>,
    pub card: &'a mut Card,
    pub run: Run,
    pub flow: Rc<Flow>,
}

impl<'a> RunDriver<'a> {
    pub fn of(tx: &'a WriteTx<'a>, card: &'a mut Card, run: Run) -> Result<Self> {
        let flow = tx.db.shared_flow_version(&run.flow_key, run.flow_version)?;
        Ok(RunDriver { tx, card, run, flow })
    }

    pub fn of_active_run(tx: &'a WriteTx<'a>, card: &'a mut Card) -> Result<Option<Self>> {
        let Some(run) = tx.db.active_run(card.id)? else { return Ok(None) };
        Ok(Some(RunDriver::of(tx, card, run)?))
    }

    /// Brings the card into the flow's stage, and starts a run there unless it has no tasks for the
    /// flow's loop. A card that has landed gets another workspace.
    pub fn start(
        tx: &'a WriteTx<'a>,
        card: &'a mut Card,
        head: &FlowHead,
        at: Option<&str>,
    ) -> Result<Option<Run>> {
        let Some(mut driver) = RunDriver::open(tx, card, head, at)? else { return Ok(None) };
        let first = driver.run.current_node.clone();
        driver.enter_afresh(&first)?;
        Ok(Some(driver.run))
    }

    /// Does all of [`start`](Self::start) but entering the first node.
    fn open(
        tx: &'a WriteTx<'a>,
        card: &'a mut Card,
        head: &FlowHead,
        at: Option<&str>,
    ) -> Result<Option<Self>> {
        let flow = tx.db.shared_flow_version(&head.key, head.version)?;
        card.active_owner = Some(OwnerKind::Ai);
        card.is_over_budget = false;
        tx.place(card, head.stage_id, CardStatus::Working)?;
        if card.workspace.has_landed() {
            tx.start_another_workspace(card)?;
        }
        tx.start_from_the_parent(card)?;
        if tx.lacks_tasks(card, &flow)? {
            let question = format!(
                "This stage works task by task. Give the card 1 to {} tasks, and then answer.\n\
                 Headings in its plan such as \"## Task 1: Title\" count as tasks.",
                limits::TASKS
            );
            tx.record_as(Author::relay(), card.id, EntryType::Question, question)?;
            tx.set_status(card, CardStatus::NeedsInput)?;
            return Ok(None);
        }

        let first = at.unwrap_or(flow.first_node()).to_owned();
        let run = tx.db.insert_run(&card.workspace, head, &first, tx.now)?;
        let mut driver = RunDriver { tx, card, run, flow };
        driver.take_tasks_from_the_plan()?;
        let stage = &tx.columns.get(head.stage_id).name;
        driver.note(EntryType::RunStarted, format!("Started the flow {} in {stage}.", head.key))?;
        Ok(Some(driver))
    }

    /// Cancels the run. It leaves the card's status to the caller, who may be moving or archiving it.
    pub fn cancel(&mut self, reason: Option<&str>) -> Result<()> {
        const REASON_CHARS: usize = 200;
        let reason = reason
            .map(|reason| text::first_line(reason, REASON_CHARS))
            .filter(|line| !line.is_empty());
        if self.card.id.is_a_try() {
            self.tx.keep_commits_so_far(self.card)?;
        }
        self.run.cancelled_by = Some(self.tx.author().name);
        self.run.cancel_reason = reason.clone();
        self.close(RunStatus::Cancelled)?;
        let text = match reason {
            Some(reason) => format!("Cancelled the run: {reason}"),
            None => "Cancelled the run.".to_owned(),
        };
        self.tx.record(self.card.id, EntryType::RunCancelled, text)?;
        Ok(())
    }

    fn complete(&mut self) -> Result<()> {
        self.close(RunStatus::Done)?;
        self.card.rejection = None;
        if self.card.id.is_a_try() {
            self.note(EntryType::Moved, format!("Finished the flow {}.", self.run.flow_key))?;
            return self.tx.set_status(self.card, CardStatus::Ready);
        }
        let mut next = self.tx.columns.after(self.card.stage_id).unwrap_or(self.tx.columns.last());
        let mut news = format!("Finished the flow {}", self.run.flow_key);
        if self.tx.has_found_the_build_green(self.card, &self.run)? {
            next = self.tx.columns.last();
            news += " with nothing to mend or review";
        }
        self.note(EntryType::Moved, format!("{news}, and moved the card to {}.", next.name))?;
        self.tx.pass_on(self.card, next)?;
        // A revert lands nothing if someone has made the same one already.
        if self.card.is_finished {
            self.tx.complete_a_revert(self.card)?;
        }
        Ok(())
    }

    fn send_back(&mut self, node_key: &str, detail: Option<&str>) -> Result<()> {
        let target = self.tx.columns.reject_target(self.card.stage_id);
        // A try stays in its stage, whatever its flow finds.
        let Some(target) = target.filter(|_| !self.card.id.is_a_try()) else {
            return self.fail(&RunFailure::NowhereToSendBack, detail);
        };
        // Each lap is a new run, which none of the engine's budgets would ever see.
        let timeline = self.tx.db.timeline(self.card.id)?;
        let unattended =
            timeline.iter().rev().take_while(|entry| entry.author.kind != AuthorType::User);
        let send_backs =
            unattended.filter(|entry| entry.kind == EntryType::ChangesRequested).count();
        if send_backs >= SEND_BACKS_UNATTENDED_MAX {
            return self
                .fail(&RunFailure::SentBackTooOften { times: SEND_BACKS_UNATTENDED_MAX }, detail);
        }
        self.run.sent_back = true;
        self.close(RunStatus::Done)?;
        let note = match detail {
            Some(detail) => detail.to_owned(),
            None => format!("The node {node_key} sent the card back."),
        };
        let request =
            TimelineEntry::new(EntryType::ChangesRequested, Author::relay(), note, self.tx.now);
        self.tx.send_back(self.card, target, request)?;
        Ok(())
    }

    pub fn fail(&mut self, failure: &RunFailure, last_detail: Option<&str>) -> Result<()> {
        let reason = failure.describe();
        self.run.failure_code = Some(failure.code());
        self.run.failure_detail = Some(reason.clone());
        self.close(RunStatus::Failed)?;
        self.note(
            EntryType::RunFailed,
            paragraphs([Some(&reason), last_detail]).unwrap_or_default(),
        )?;
        self.tx.set_status(self.card, CardStatus::Failed)
    }

    fn close(&mut self, status: RunStatus) -> Result<()> {
        self.revoke_jobs()?;
        self.end_open_branches()?;
        self.change_status(status, None)
    }

    pub fn park(&mut self, reason: ParkedReason) -> Result<()> {
        self.change_status(RunStatus::Parked, Some(reason))?;
        let status = if reason == ParkedReason::NeedsInput {
            CardStatus::NeedsInput
        } else {
            CardStatus::Working
        };
        self.tx.set_status(self.card, status)
    }

    pub fn unpark(&mut self) -> Result<()> {
        self.run.failure_code = None;
        self.run.failure_detail = None;
        self.change_status(RunStatus::Running, None)?;
        self.card.active_owner = Some(OwnerKind::Ai);
        self.tx.set_status(self.card, CardStatus::Working)
    }

    /// Goes on if it was parked because its runner had gone.
    pub fn stop_waiting_for_a_runner(&mut self) -> Result<()> {
        if self.run.parked_reason == Some(ParkedReason::RunnerGone) {
            self.unpark()?;
        }
        Ok(())
    }

    /// The only writer of a run's status.
    fn change_status(&mut self, status: RunStatus, reason: Option<ParkedReason>) -> Result<()> {
        assert!(
            self.run.status.may_become(status),
            "a {} run cannot become {status}",
            self.run.status
        );
        self.run.status = status;
        self.run.parked_reason = reason;
        self.run.runner_gone_at = (reason == Some(ParkedReason::RunnerGone)).then_some(self.tx.now);
        self.run.finished_at = (!status.is_active()).then_some(self.tx.now);
        Ok(self.tx.db.save_run(&self.run)?)
    }

    fn take_tasks_from_the_plan(&mut self) -> Result<()> {
        if self.flow.foreach_head().is_some() && self.tx.db.task_progress(self.card.id)?.1 == 0 {
            self.tx.append_tasks(self.card, self.tx.tasks_in_the_plan(self.card)?)?;
            self.run.tasks_from_plan = true;
            self.tx.db.save_run(&self.run)?;
        }
        Ok(())
    }

    fn revoke_jobs(&self) -> Result<()> {
        for job in self.tx.db.live_jobs_in(self.run.id)? {
            self.tx.revoke_job(job)?;
        }
        Ok(())
    }

    fn has_a_live_job(&self, branch: Option<FanOutBranchId>) -> Result<bool> {
        let jobs = self.tx.db.live_jobs_in(self.run.id)?;
        Ok(jobs.iter().filter_map(Job::node).any(|work| work.fan_out_branch_id == branch))
    }

    /// Adds to the card's timeline in Relay's name.
    pub fn note(&self, kind: EntryType, text: impl Into<String>) -> Result<()> {
        self.tx.record_as(Author::relay(), self.card.id, kind, text)?;
        Ok(())
    }
}

impl ReadTx<'_> {
    /// Whether the flow loops over tasks, and the card has none, not even as headings in its plan.
    pub(super) fn lacks_tasks(&self, card: &Card, flow: &Flow) -> Result<bool> {
        Ok(flow.foreach_head().is_some()
            && self.db.task_progress(card.id)?.1 == 0
            && !(1..=limits::TASKS).contains(&self.tasks_in_the_plan(card)?.len()))
    }

    fn tasks_in_the_plan(&self, card: &Card) -> Result<Vec<TaskDraft>> {
        let draft = |(title, body): (String, String)| TaskDraft {
            title: text::first_line(&title, limits::TITLE_CHARS - 1),
            body: Some(body),
            ..TaskDraft::default()
        };
        let plan = self.db.card_text(card.id)?.plan.unwrap_or_default();
        Ok(plan_tasks::tasks(&plan).into_iter().map(draft).collect())
    }
}

/// Joins the parts that are there, with a blank line between each two.
fn paragraphs<const N: usize>(parts: [Option<&str>; N]) -> Option<String> {
    let joined = parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n");
    (!joined.is_empty()).then_some(joined)
}
