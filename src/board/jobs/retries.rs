//! How often a restack or a revert is tried. Neither has a run whose flow would decide that.

use crate::board::{Result, WriteTx};
use crate::engine::route;
use crate::model::card::timeline::{Author, EntryType};
use crate::model::input::limits;
use crate::model::protocol::JobReport;
use crate::model::run::job::{Job, JobState};
use crate::model::text;

/// How often in a row it may lose its runner. Repeating it costs no agent's time.
const CLAIMS_MAX: u32 = 10;
/// How often it is tried again after trouble other than an outage.
const RETRIES_AFTER_TROUBLE: u32 = 2;

impl WriteTx<'_> {
    /// Queues a job that gave no result, or ends it if that has happened too often. Says which.
    pub(super) fn offer_a_lost_job_again(&self, job: &Job) -> Result<bool> {
        let is_offered = job.claims < CLAIMS_MAX;
        self.end_the_lease(job, if is_offered { JobState::Queued } else { JobState::Revoked })?;
        Ok(is_offered)
    }

    /// Queues a job that met trouble, for a while from now, or ends it if it has waited long enough.
    /// Says which.
    pub(super) fn try_a_blocked_job_later(&self, job: &Job, report: &JobReport) -> Result<bool> {
        let jitter_seed = job.card_id.0.cast_unsigned();
        let may_pass = report.outage || job.outages < RETRIES_AFTER_TROUBLE;
        let Some(wait) = route::wait_after_an_outage(job.outages, jitter_seed).filter(|_| may_pass)
        else {
            self.end_the_lease(job, JobState::Done)?;
            return Ok(false);
        };
        if job.outages == 0 {
            let news = format!(
                "The {} waits, and tries again by itself. {}",
                job.work.kind(),
                text::head(report.detail.as_deref().unwrap_or_default(), limits::SUMMARY_BYTES)
            );
            self.record_as(Author::relay(), job.card_id, EntryType::RunWaiting, news)?;
        }
        let not_before = Some(self.now + wait);
        let job = Job { claims: 0, outages: job.outages + 1, not_before, ..job.clone() };
        self.end_the_lease(&job, JobState::Queued)?;
        Ok(true)
    }
}
