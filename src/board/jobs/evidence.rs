//! What is particular to the job that runs a commit's experiments. It belongs to no run, and however
//! it ends, its card stays where it is.

use super::instructions::JobInstructions;
use crate::board::{ReadTx, Result, WriteTx};
use crate::model::card::Card;
use crate::model::evidence::measurement::ExperimentReport;
use crate::model::evidence::{Evidence, Experiment};
use crate::model::input::limits;
use crate::model::protocol::{AssignedWork, EvidenceAssignment, JobReport, ReportReply};
use crate::model::run::job::{Job, JobState};
use crate::model::text;
use crate::model::webhooks::notification::NotificationEvent;

/// For each run of the test command.
const TIME_LIMIT_S: f64 = 2.0 * 60.0 * 60.0;
const CLAIMS_MAX: u32 = 3;

impl ReadTx<'_> {
    /// Whether a job's experiments are still about a commit that somebody may review.
    pub(super) fn are_experiments_wanted(&self, job: &Job) -> Result<bool> {
        let Some(measurement) = self.db.measurement_by_job(&job.id)? else { return Ok(false) };
        let card = self.db.card(job.card_id)?;
        Ok(card.workspace.id == job.workspace_id
            && self.wants_experiments(&card, &measurement.git_sha))
    }
}

impl WriteTx<'_> {
    /// Returns a job's instructions, or calls it off if there is nothing left to run.
    pub(super) fn start_experiments(&self, job: &Job) -> Result<Option<JobInstructions>> {
        let instructions = self.instructions_for_experiments(job)?;
        if instructions.is_none() {
            self.end_the_lease(job, JobState::Revoked)?;
        }
        Ok(instructions)
    }

    fn instructions_for_experiments(&self, job: &Job) -> Result<Option<JobInstructions>> {
        if !self.are_experiments_wanted(job)? {
            return Ok(None);
        }
        let card = self.db.card(job.card_id)?;
        let commands = self.repository(card.workspace.repo_id)?.commands;
        let Some(measurement) = self.db.measurement_by_job(&job.id)? else { return Ok(None) };
        let checkpoint = self.db.checkpoint(card.id, &measurement.git_sha)?;
        let Some(base_sha) = checkpoint.and_then(|checkpoint| checkpoint.base_sha.checked()) else {
            return Ok(None);
        };
        let Some(verify_command) = commands.verify_command else { return Ok(None) };
        let work = EvidenceAssignment {
            base_sha,
            setup_command: commands.setup_command,
            test_paths: commands.test_paths,
            experiments: self.experiments_to_run(&card, &measurement)?,
        };
        Ok(Some(JobInstructions {
            work: AssignedWork::Evidence(Box::new(work)),
            run: verify_command,
            vars: self.card_vars(&card, self.now)?,
            git_sha: Some(measurement.git_sha),
            timeout_s: TIME_LIMIT_S,
            log_offset: self.files.log_size(&job.id)?,
        }))
    }

    pub(super) fn report_experiments(&self, job: &Job, report: JobReport) -> Result<ReportReply> {
        if job.state != JobState::Done {
            let card = self.db.card(job.card_id)?;
            let before = self.evidence_under_review(&card)?;
            self.record_experiments(job, &card, report)?;
            self.end_the_lease(job, JobState::Done)?;
            self.announce_new_warnings(&card, before)?;
        }
        Ok(ReportReply { status: "ok".to_owned(), run_state: None, outcome: None, release: None })
    }

    /// Offers a lost job again, a few times.
    pub(super) fn take_back_experiments(&self, job: &Job) -> Result<()> {
        let state = if job.claims < CLAIMS_MAX { JobState::Queued } else { JobState::Revoked };
        self.end_the_lease(job, state)
    }

    fn record_experiments(&self, job: &Job, card: &Card, report: JobReport) -> Result<()> {
        let Some(mut measurement) = self.db.measurement_by_job(&job.id)? else { return Ok(()) };
        if let Some(counts) = &report.tests {
            measurement.tests.base = counts.tests.base.or(measurement.tests.base);
        }
        let without_a_result = |name: Experiment| {
            let reason = report.detail.as_deref().unwrap_or("The runner gave no result.");
            ExperimentReport::not_checked(name, reason)
        };
        for name in self.experiments_to_run(card, &measurement)? {
            let reported = report.experiments.iter().find(|one| one.name == name);
            let mut result = reported.cloned().unwrap_or_else(|| without_a_result(name));
            result.reason = text::head(&result.reason, limits::SUMMARY_BYTES).to_owned();
            measurement.experiments.push(result);
        }
        Ok(self.db.save_measurement(&measurement)?)
    }

    /// Tells the channels again of a card in review, if they were told of fewer warnings than it has.
    fn announce_new_warnings(&self, card: &Card, before: Option<Evidence>) -> Result<()> {
        if let Some(before) = before
            && let Some(after) = self.evidence_under_review(card)?
            && after.warnings().count() > before.warnings().count()
        {
            let detail = format!("Its evidence has a new warning. {}.", after.line());
            self.announce(NotificationEvent::InReview, card, &detail)?;
        }
        Ok(())
    }
}
