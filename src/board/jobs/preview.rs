//! What is particular to the job of a preview. It changes nothing on the card, takes no slot, and
//! is never given out twice.

use super::instructions::JobInstructions;
use super::leases::JobLoss;
use crate::board::error::refuse;
use crate::board::{ReadTx, Result, WriteTx};
use crate::model::ids::JobId;
use crate::model::input::limits;
use crate::model::preview::{self, PreviewEnding};
use crate::model::protocol::{
    AssignedWork, JobKind, JobReport, PreviewAssignment, PreviewNotice, ReportReply,
};
use crate::model::refusal::RefusalCode;
use crate::model::run::Outcome;
use crate::model::run::job::{Job, JobState};
use crate::model::text;

impl ReadTx<'_> {
    /// Why a live preview is to stop, if it is.
    pub(super) fn reason_to_stop_preview(&self, job: &Job) -> Result<Option<String>> {
        let card = self.db.card(job.card_id)?;
        let commit = self.db.preview(&job.id)?.git_sha;
        let reason = if card.archived || !self.is_up_for_review(&card)? {
            "The card left review.".to_owned()
        } else if card.workspace.unlanded_commit() != Some(&commit) {
            "The card has another commit now.".to_owned()
        } else if job.claimed_at.is_some_and(|start| self.now.since(start) >= preview::LIFETIME) {
            preview::time_is_up()
        } else {
            return Ok(None);
        };
        Ok(Some(reason))
    }
}

impl WriteTx<'_> {
    /// Returns a preview's instructions, or ends it if it is no longer wanted.
    pub(super) fn start_a_previews_job(&self, job: &Job) -> Result<Option<JobInstructions>> {
        if let Some(reason) = self.reason_to_stop_preview(job)? {
            self.give_a_preview_up(job, PreviewEnding::Stopped, reason)?;
            return Ok(None);
        }
        let repo = self.repository_of(job.card_id)?;
        let Some(command) = repo.commands.preview_command.clone() else {
            self.give_a_preview_up(
                job,
                PreviewEnding::Failed,
                preview::no_command(repo.name_unless_first()).without_remedies().to_string(),
            )?;
            return Ok(None);
        };
        let work = PreviewAssignment { setup_command: repo.commands.setup_command };
        Ok(Some(JobInstructions {
            work: AssignedWork::Preview(work),
            run: command,
            vars: self.card_vars(&self.db.card(job.card_id)?, self.now)?,
            git_sha: Some(self.db.preview(&job.id)?.git_sha),
            timeout_s: preview::LIFETIME.as_secs_f64(),
            log_offset: 0,
        }))
    }

    /// Records where a preview answers. `board_url` is the address that people use for this board.
    pub fn note_a_previews_port(
        &self,
        id: &JobId,
        notice: &PreviewNotice,
        board_url: &str,
    ) -> Result<()> {
        let job = self.job_that_counts(id, &notice.lease_token)?;
        if job.work.kind() != JobKind::Preview {
            return refuse(RefusalCode::Invalid, format!("The job {id} is not a preview."));
        }
        let url = preview::link(notice.host.as_deref(), notice.port.get(), board_url);
        let mut preview = self.db.preview(id)?;
        preview.url = Some(url.map_err(|reason| RefusalCode::Invalid.because(reason))?);
        preview.detail = preview::first_page_warning(notice.http_status);
        Ok(self.db.save_preview(&preview)?)
    }

    pub(super) fn report_a_preview(&self, job: &Job, report: JobReport) -> Result<ReportReply> {
        if job.state != JobState::Done {
            let has_succeeded = report.outcome == Outcome::Succeeded.as_str();
            let ending = if has_succeeded { PreviewEnding::Stopped } else { PreviewEnding::Failed };
            let detail = report.detail.as_deref().unwrap_or("The runner gave no reason.");
            self.end_preview(job, ending, text::head(detail, limits::SUMMARY_BYTES).to_owned())?;
            self.end_the_lease(job, JobState::Done)?;
        }
        Ok(ReportReply { status: "ok".to_owned(), run_state: None, outcome: None, release: None })
    }

    pub(super) fn take_back_a_preview(&self, job: &Job, loss: JobLoss) -> Result<()> {
        let (ending, reason) = match loss {
            JobLoss::NeverClaimed => (PreviewEnding::Failed, "No runner took it."),
            JobLoss::RunnerLacksIt => (PreviewEnding::Stopped, "Its runner stopped it."),
            JobLoss::LeaseExpired => (PreviewEnding::Failed, "Its runner went silent."),
            JobLoss::BoardRestored => {
                (PreviewEnding::Stopped, "The board was restored from a backup.")
            }
        };
        self.give_a_preview_up(job, ending, reason.to_owned())
    }

    /// Records how a preview ended.
    pub(super) fn end_preview(
        &self,
        job: &Job,
        ending: PreviewEnding,
        detail: String,
    ) -> Result<()> {
        let mut preview = self.db.preview(&job.id)?;
        preview.ending = Some(ending);
        preview.detail = Some(detail);
        Ok(self.db.save_preview(&preview)?)
    }

    /// Ends a preview that has no processes and will get no report.
    fn give_a_preview_up(&self, job: &Job, ending: PreviewEnding, detail: String) -> Result<()> {
        self.end_preview(job, ending, detail)?;
        self.end_the_lease(job, JobState::Revoked)
    }
}
