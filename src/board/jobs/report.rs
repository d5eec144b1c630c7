//! A runner reports how an attempt ended. The first report counts, and a repeat changes nothing.

use super::spend::add_spend;
use crate::board::error::refuse;
use crate::board::runs::RunDriver;
use crate::board::{Result, WriteTx};
use crate::engine::guards::{self, Evidence};
use crate::engine::route;
use crate::model::card::Card;
use crate::model::card::timeline::{Author, EntryType};
use crate::model::flow::{CardField, Isolation, Node, NodeType};
use crate::model::ids::{CommitId, JobId};
use crate::model::protocol::{Report, ReportReply};
use crate::model::refusal::Code;
use crate::model::run::job::{Job, JobState};
use crate::model::run::spend::Spend;
use crate::model::run::{Attempt, AttemptText, Outcome, ParkedReason, QuestionState};
use crate::model::text;
use crate::model::time::{Time, Wait};
use crate::model::webhooks::notification::Event;

const TIMELINE_NOTE_BYTES: usize = 16 * 1024;

impl WriteTx<'_> {
    pub fn report(&self, id: &JobId, report: Report) -> Result<ReportReply> {
        let job = self.job_that_counts(id, &report.lease_token)?;
        let Job { card_id, run_id, attempt_id, isolation, .. } = job;
        let mut card = self.db.card(card_id)?;
        let is_waiting_to_try_again = job.state == JobState::Queued && job.claims == 0;
        if job.state != JobState::Done && !is_waiting_to_try_again {
            self.accept(job, &mut card, report)?;
        }
        Ok(ReportReply {
            status: "ok".to_owned(),
            run_state: Some(self.db.run(run_id)?.status),
            outcome: self.db.attempt(attempt_id)?.outcome,
            release: if isolation == Isolation::Exclusive { self.release(&card)? } else { None },
        })
    }

    fn accept(&self, job: Job, card: &mut Card, report: Report) -> Result<()> {
        let Some(claimed) = report
            .outcome
            .parse()
            .ok()
            .filter(|outcome| !matches!(outcome, Outcome::Lost | Outcome::Steered))
        else {
            let known = "Use succeeded, failed, partial, needs_input or blocked.";
            return refuse(
                Code::UnknownOutcome,
                format!("{:?} is not an outcome. {known}", report.outcome),
            );
        };
        let mut driver = RunDriver::of(self, card, self.db.run(job.run_id)?)?;
        if driver.run.parked_reason == Some(ParkedReason::RunnerGone) {
            driver.unpark()?;
        }
        let mut attempt = self.close_job(job.clone(), JobState::Done)?;
        attempt.git_sha = report.git_sha.clone();
        attempt.session_id = report.session_id.clone().or(attempt.session_id);
        attempt.no_changes = report.no_changes.unwrap_or(false);
        attempt.resume_at = report.resume_at().filter(|_| claimed == Outcome::Blocked);
        add_spend(&mut attempt, Spend::checked(report.cost, report.tokens));
        attempt.session_spend = report.session_spend;
        attempt.check_exit = report.check_exit;
        attempt.artifact = report.artifact.clone().filter(|link| text::is_a_link(link));
        if report.skipped_the_agent {
            (attempt.agent, attempt.harness) = (None, None);
        }
        if driver.run.isolation == Isolation::Exclusive {
            self.take_commits(driver.card, &attempt, &report)?;
        }

        let node = driver.flow.node(&attempt.node_key).expect("a job's node is in its run's flow");
        if let Some(check) = &report.base_check {
            self.db.add_base_check(&self.board.settings.test_commands(), driver.card.id, check)?;
        }
        let (outcome, detail) = match claimed {
            _ if attempt.question.is_some() => (Outcome::NeedsInput, None),
            Outcome::Blocked if report.outage => {
                let detail = report.detail.unwrap_or_else(|| "The remote is out of reach.".into());
                let wait_max = Wait(route::OUTAGE_WAIT_MAX);
                match route::wait_after_an_outage(job.outages, attempt.id.0.cast_unsigned()) {
                    None => {
                        (claimed, Some(format!("It has waited for about {wait_max}. {detail}")))
                    }
                    // An attempt has room for one bill, so one that has paid an agent must end.
                    Some(wait) if attempt.cost.is_some() || attempt.tokens.is_some() => {
                        attempt.resume_at = Some(self.now + wait);
                        (claimed, Some(detail))
                    }
                    Some(wait) => {
                        if job.outages == 0 {
                            let reason = text::head(&detail, TIMELINE_NOTE_BYTES);
                            let news = format!(
                                "{} waits, and tries again by itself for {wait_max}. {reason}",
                                node.key
                            );
                            driver.note(EntryType::RunWaiting, news)?;
                        }
                        let job = Job { outages: job.outages + 1, ..job };
                        return self.try_again_later(job, &attempt, Some(detail), self.now + wait);
                    }
                }
            }
            Outcome::Blocked if report.not_yet => {
                match route::next_try(node, attempt.started_at.unwrap_or(self.now), self.now) {
                    Some(due) => {
                        let job = Job { outages: 0, ..job };
                        return self.try_again_later(job, &attempt, report.detail, due);
                    }
                    None => (
                        Outcome::Failed,
                        Some(format!(
                            "It still said \"not yet\" when its time was up.\n\n{}",
                            report.detail.unwrap_or_default()
                        )),
                    ),
                }
            }
            Outcome::NeedsInput => {
                attempt.question = Some(QuestionState::Open);
                let question = report
                    .detail
                    .clone()
                    .unwrap_or_else(|| format!("{} needs a person.", node.key));
                self.record_as(Author::agent(), driver.card.id, EntryType::Question, question)?;
                (claimed, report.detail)
            }
            Outcome::Succeeded if !report.skipped_the_agent => {
                match self.objection(driver.card, node, &attempt)? {
                    Some(objection) => (Outcome::Failed, Some(objection)),
                    None => (claimed, report.detail),
                }
            }
            _ => (claimed, report.detail),
        };
        if let (NodeType::Agent, Outcome::Succeeded, Some(summary)) = (node.kind, outcome, &detail)
        {
            let text = format!("{}: {}", node.key, text::head(summary.trim(), TIMELINE_NOTE_BYTES));
            self.record_as(Author::agent(), driver.card.id, EntryType::NodeFinished, text)?;
        }
        if outcome == Outcome::Failed && node.success_check.is_some() {
            self.leave_a_receipt(driver.card.id, &attempt, detail.as_deref().unwrap_or_default())?;
        }
        driver.settle(attempt, outcome, detail)
    }

    /// The same attempt waits in the queue, so that days of waiting add nothing to the history.
    fn try_again_later(
        &self,
        job: Job,
        attempt: &Attempt,
        detail: Option<String>,
        due: Time,
    ) -> Result<()> {
        self.db.save_attempt(attempt)?;
        self.db.save_attempt_text(
            attempt.id,
            &AttemptText { detail, ..self.db.attempt_text(attempt.id)? },
        )?;
        self.close_job(Job { claims: 0, not_before: Some(due), ..job }, JobState::Queued).map(drop)
    }

    fn take_commits(&self, card: &mut Card, attempt: &Attempt, report: &Report) -> Result<()> {
        let of_a_shell_line =
            |sha: &Option<CommitId>| sha.clone().filter(|_| attempt.node_type == NodeType::Shell);
        card.remote_sha = of_a_shell_line(&report.remote_sha).or(card.remote_sha.take());
        card.git_sha = attempt.git_sha.clone().or(card.git_sha.take());
        if let Some(sha) = of_a_shell_line(&report.landed_sha) {
            let news = format!("Landed as {}.", sha.short());
            self.record_as(Author::relay(), card.id, EntryType::Landed, &news)?;
            self.announce(Event::Landed, card, &news)?;
            card.landed_sha = Some(sha);
        }
        Ok(self.db.save_card(card)?)
    }

    fn objection(&self, card: &Card, node: &Node, attempt: &Attempt) -> Result<Option<String>> {
        let mut blank_fields = Vec::new();
        for &field in &node.writes {
            blank_fields.extend(self.is_blank(card, field)?.then_some(field));
        }
        let committed_before =
            attempt.no_changes && self.db.has_committed(card.id, &node.key, attempt.task_id)?;
        Ok(guards::objection(
            node,
            &Evidence { attempt, committed_before, blank_fields: &blank_fields },
        ))
    }

    fn is_blank(&self, card: &Card, field: CardField) -> Result<bool> {
        let text = self.db.card_text(card.id)?;
        Ok(match field {
            CardField::Description => text.description.is_none(),
            CardField::Spec => text.spec.is_none(),
            CardField::AcceptanceCriteria => text.acceptance_criteria.is_none(),
            CardField::Plan => text.plan.is_none(),
            CardField::AiResult => text.ai_result.is_none(),
            CardField::Branch => card.branch.is_none(),
            CardField::PrUrl => card.pr_url.is_none(),
            CardField::Tasks => self.db.task_progress(card.id)?.1 == 0,
            CardField::Mockups => !self.db.attachments(card.id)?.iter().any(|file| file.mockup),
        })
    }
}
