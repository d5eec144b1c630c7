//! A runner reports how an attempt ended. The first report counts, and a repeat changes nothing.

use crate::board::error::refuse;
use crate::board::runs::RunDriver;
use crate::board::{Result, WriteTx};
use crate::engine::guards::{self, ReportedSuccess};
use crate::engine::route;
use crate::model::card::Card;
use crate::model::card::timeline::{Author, EntryType, TimelineEntry};
use crate::model::flow::{CardField, Isolation, Node, NodeType};
use crate::model::protocol::{JobReport, ReportReply};
use crate::model::refusal::RefusalCode;
use crate::model::run::failure::RunFailure;
use crate::model::run::job::{Job, JobState, NodeWork};
use crate::model::run::spend::Spend;
use crate::model::run::{Attempt, Outcome, QuestionState};
use crate::model::text;
use crate::model::time::{HumanDuration, Time};
use crate::model::webhooks::notification::NotificationEvent;

const TIMELINE_NOTE_BYTES: usize = 16 * 1024;

/// What the board does with an attempt that has been reported.
enum ReportEffect {
    End {
        outcome: Outcome,
        detail: Option<String>,
    },
    /// The same attempt waits in the queue, so that days of waiting add nothing to the history.
    TryAgain {
        due: Time,
        outages: u32,
        detail: Option<String>,
    },
}

impl WriteTx<'_> {
    pub(in crate::board::jobs) fn report_an_attempt(
        &self,
        job: &Job,
        work: &NodeWork,
        report: JobReport,
    ) -> Result<ReportReply> {
        let card = if job.has_been_reported() {
            self.db.card(job.card_id)?
        } else {
            let mut card = self.card_in_workspace(job.card_id, job.workspace_id)?;
            self.accept(job, work, &mut card, report)?;
            card
        };
        let has_its_own_tree = work.isolation == Isolation::Exclusive;
        Ok(ReportReply {
            status: "ok".to_owned(),
            run_state: Some(self.db.run(work.run_id)?.status),
            outcome: self.db.attempt(work.attempt_id)?.outcome,
            release: if has_its_own_tree { self.release_of(&card)? } else { None },
        })
    }

    fn accept(&self, job: &Job, work: &NodeWork, card: &mut Card, report: JobReport) -> Result<()> {
        let reported = reported_outcome(&report)?;
        let mut driver = RunDriver::of(self, card, self.db.run(work.run_id)?)?;
        driver.stop_waiting_for_a_runner()?;
        let mut attempt = self.db.attempt(work.attempt_id)?;
        copy_results(&mut attempt, &report, reported);
        if work.isolation == Isolation::Exclusive {
            self.take_commits(driver.card, work, &report)?;
        }
        if let Some(check) = &report.base_check {
            let commands = self.repository(driver.card.workspace.repo_id)?.commands;
            self.db.add_base_check(&commands.test_commands(), job.card_id, check)?;
        }

        let node = driver.flow.node(&attempt.node_key).expect("a job's node is in its run's flow");
        // An agent has now committed what it wanted of people's loose edits, or a gate has salvaged them.
        if work.isolation == Isolation::Exclusive
            && reported == Outcome::Succeeded
            && (node.is_an_agent_that_writes() || node.kind == NodeType::Gate)
            && let Some(commit) = &report.git_sha
        {
            self.db.take_in_peoples_work(job.workspace_id, commit, self.now)?;
        }
        let detail = report.detail;
        let effect = match reported {
            _ if attempt.question.is_some() => {
                ReportEffect::End { outcome: Outcome::NeedsInput, detail: None }
            }
            Outcome::Blocked if report.outage => self.after_an_outage(job, &mut attempt, detail)?,
            Outcome::Blocked if report.not_yet => self.after_a_not_yet(node, &attempt, detail),
            Outcome::NeedsInput => {
                attempt.question = Some(QuestionState::Open);
                let question =
                    detail.clone().unwrap_or_else(|| format!("{} needs a person.", node.key));
                self.record_as(Author::agent(), job.card_id, EntryType::Question, question)?;
                ReportEffect::End { outcome: reported, detail }
            }
            Outcome::Succeeded
                if !report.skipped_the_agent
                    && let Some(objection) = self.objection(driver.card, node, &attempt)? =>
            {
                attempt.failure_code = Some(objection.code());
                attempt.prose_bytes = None;
                ReportEffect::End { outcome: Outcome::Failed, detail: Some(objection.describe()) }
            }
            _ => ReportEffect::End { outcome: reported, detail },
        };
        match effect {
            ReportEffect::End { outcome, detail } => {
                self.end_the_lease(job, JobState::Done)?;
                self.add_to_the_timeline(job, node, &attempt, outcome, detail.as_deref())?;
                let ran_the_tests =
                    node.runs_the_verify_command() || node.is_checked_by_the_verify_command();
                if ran_the_tests
                    && outcome == Outcome::Succeeded
                    && work.isolation == Isolation::Exclusive
                {
                    self.note_green_tests(job.runner_id, driver.card, report.tests.as_ref())?;
                }
                match report.refusal {
                    Some(cause) if outcome == Outcome::Blocked => {
                        self.settle_a_refusal(&mut driver, (job, work), attempt, cause, detail)
                    }
                    _ => driver.settle(attempt, outcome, detail),
                }
            }
            ReportEffect::TryAgain { due, outages, detail } => {
                let mut text = self.db.attempt_text(attempt.id)?;
                text.detail = detail;
                self.db.save_attempt_text(attempt.id, &text)?;
                self.db.save_attempt(&attempt)?;
                let job = Job { claims: 0, outages, not_before: Some(due), ..job.clone() };
                self.end_the_lease(&job, JobState::Queued)
            }
        }
    }

    fn after_an_outage(
        &self,
        job: &Job,
        attempt: &mut Attempt,
        detail: Option<String>,
    ) -> Result<ReportEffect> {
        let detail = detail.unwrap_or_else(|| "The remote is out of reach.".to_owned());
        let wait_max = HumanDuration(route::OUTAGE_WAIT_MAX);
        let jitter_seed = attempt.id.0.cast_unsigned();
        let Some(wait) = route::wait_after_an_outage(job.outages, jitter_seed) else {
            let detail = format!("It has waited for about {wait_max}. {detail}");
            return Ok(ReportEffect::End { outcome: Outcome::Blocked, detail: Some(detail) });
        };
        let due = self.now + wait;
        // An attempt has room for one bill, so one that has paid an agent must end.
        if attempt.has_spent() {
            attempt.resume_at = Some(due);
            return Ok(ReportEffect::End { outcome: Outcome::Blocked, detail: Some(detail) });
        }
        if job.outages == 0 {
            let news = format!(
                "{} waits, and tries again by itself for {wait_max}. {}",
                attempt.node_key,
                text::head(&detail, TIMELINE_NOTE_BYTES)
            );
            self.record_as(Author::relay(), job.card_id, EntryType::RunWaiting, news)?;
        }
        Ok(ReportEffect::TryAgain { due, outages: job.outages + 1, detail: Some(detail) })
    }

    fn after_a_not_yet(
        &self,
        node: &Node,
        attempt: &Attempt,
        detail: Option<String>,
    ) -> ReportEffect {
        let began = attempt.started_at.unwrap_or(self.now);
        if let Some(due) = route::next_try(node, began, self.now) {
            return ReportEffect::TryAgain { due, outages: 0, detail };
        }
        let detail = format!(
            "It still said \"not yet\" when its time was up.\n\n{}",
            detail.unwrap_or_default()
        );
        ReportEffect::End { outcome: Outcome::Failed, detail: Some(detail) }
    }

    /// Records an agent's summary of its success, or the receipt of a checked attempt's failure.
    fn add_to_the_timeline(
        &self,
        job: &Job,
        node: &Node,
        attempt: &Attempt,
        outcome: Outcome,
        detail: Option<&str>,
    ) -> Result<()> {
        if node.kind == NodeType::Agent
            && outcome == Outcome::Succeeded
            && let Some(summary) = detail
        {
            let prefix = format!("{}: ", node.key);
            let prose_bytes =
                attempt.prose_bytes.map(|bytes| bytes.saturating_add(prefix.len() as u32));
            let text = prefix + text::head(summary.trim(), TIMELINE_NOTE_BYTES);
            let entry =
                TimelineEntry::new(EntryType::NodeFinished, Author::agent(), text, self.now);
            self.db.insert_entry(job.card_id, &TimelineEntry { prose_bytes, ..entry })?;
        }
        if outcome == Outcome::Failed && node.success_check.is_some() {
            self.leave_a_receipt(job.card_id, attempt, detail.unwrap_or_default())?;
        }
        Ok(())
    }

    /// Makes the reported commits the workspace's. Only a shell node can have pushed or landed.
    fn take_commits(&self, card: &mut Card, work: &NodeWork, report: &JobReport) -> Result<()> {
        let may_have_pushed = work.node_type == NodeType::Shell;
        if report.git_sha.is_some() {
            card.workspace.head_sha.clone_from(&report.git_sha);
            self.follow_the_start_of_its_diff(&mut card.workspace)?;
        }
        if may_have_pushed && report.remote_sha.is_some() {
            card.workspace.remote_sha.clone_from(&report.remote_sha);
        }
        if may_have_pushed && let Some(landed) = &report.landed_sha {
            let news = format!("Landed as {}.", landed.short());
            let entry = format!("Landed the card as {}.", landed.short());
            self.record_as(Author::relay(), card.id, EntryType::Landed, entry)?;
            self.announce(NotificationEvent::Landed, card, &news)?;
            card.workspace.landed_sha = Some(landed.clone());
            self.complete_a_revert(card)?;
        }
        Ok(self.db.save_workspace(&card.workspace)?)
    }

    /// Why a reported success was not earned, if it was not.
    fn objection(&self, card: &Card, node: &Node, attempt: &Attempt) -> Result<Option<RunFailure>> {
        let mut blank_fields = Vec::new();
        for &field in &node.writes {
            if self.is_blank(card, field)? {
                blank_fields.push(field);
            }
        }
        let committed_here = |kept: &Attempt| {
            let has_committed = kept.git_sha.is_some() && kept.git_sha != kept.start_sha;
            has_committed && kept.node_key == node.key && kept.task_id == attempt.task_id
        };
        let mut committed_before = attempt.no_changes
            && (self.db.has_committed(&card.workspace, &node.key, attempt.task_id)?
                || self.attempts_kept_for(&card.workspace)?.iter().any(committed_here));
        // A person may have done all of the step's work in its tree.
        if attempt.no_changes
            && let Some(commit) = &attempt.git_sha
        {
            committed_before |= self.db.has_a_terminal_before(attempt.id, commit)?;
        }
        let success = ReportedSuccess { attempt, committed_before, blank_fields: &blank_fields };
        Ok(guards::objection(node, &success))
    }

    fn is_blank(&self, card: &Card, field: CardField) -> Result<bool> {
        let text = self.db.card_text(card.id)?;
        Ok(match field {
            CardField::Description => text.description.is_none(),
            CardField::Spec => text.spec.is_none(),
            CardField::AcceptanceCriteria => text.acceptance_criteria.is_none(),
            CardField::Plan => text.plan.is_none(),
            CardField::AiResult => text.ai_result.is_none(),
            CardField::Branch => card.workspace.branch.is_none(),
            CardField::PrUrl => card.workspace.pr_url.is_none(),
            CardField::Tasks => self.db.task_progress(card.id)?.1 == 0,
            CardField::Mockups => !self.db.attachments(card.id)?.iter().any(|file| file.mockup),
        })
    }
}

/// The outcome in a report, if it is one that a runner may give.
fn reported_outcome(report: &JobReport) -> Result<Outcome> {
    match report.outcome.parse() {
        Ok(Outcome::Lost | Outcome::Steered) | Err(_) => {
            let message = format!(
                "{:?} is not an outcome. Use succeeded, failed, partial, needs_input or blocked.",
                report.outcome
            );
            refuse(RefusalCode::UnknownOutcome, message)
        }
        Ok(outcome) => Ok(outcome),
    }
}

/// Copies to an attempt all that its report says, apart from the outcome and the detail.
fn copy_results(attempt: &mut Attempt, report: &JobReport, reported: Outcome) {
    attempt.git_sha.clone_from(&report.git_sha);
    if report.session_id.is_some() {
        attempt.session_id.clone_from(&report.session_id);
    }
    attempt.no_changes = report.no_changes.unwrap_or(false);
    attempt.resume_at = if reported == Outcome::Blocked { report.resume_at() } else { None };
    attempt.add_spend(Spend::checked(report.cost, report.tokens));
    attempt.session_spend = report.session_spend;
    attempt.check_exit = report.check_exit;
    attempt.prose_bytes = report.prose_bytes_once_trimmed();
    attempt.artifact = report.artifact.clone().filter(|link| text::is_a_link(link));
    if report.skipped_the_agent {
        attempt.agent = None;
        attempt.harness = None;
    }
}
