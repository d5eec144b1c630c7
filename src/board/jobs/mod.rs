//! The board's side of the runner protocol: claims, leases, results, and what jobs send back.

mod artifacts;
mod assignment;
mod check_in;
mod checks;
mod claim;
mod heartbeats;
mod leases;
mod report;
mod spend;
mod views;

use super::error::refuse;
use super::{ReadTx, Result, WriteTx};
use crate::model::ids::JobId;
use crate::model::refusal::Code;
use crate::model::run::Attempt;
use crate::model::run::job::{Job, JobState};
use crate::model::text;

impl WriteTx<'_> {
    /// The lease stays until the runner has stopped the job, and holds back the card's next one.
    pub(super) fn revoke_job(&self, job: Job) -> Result<()> {
        let attempt = self.db.attempt(job.attempt_id)?;
        self.db.save_attempt(&Attempt { finished_at: Some(self.now), ..attempt })?;
        Ok(self.db.save_job(&Job { state: JobState::Revoked, token_hash: None, ..job })?)
    }

    /// Ends a job whose processes are known to be gone, and returns its attempt to be settled.
    fn close_job(&self, job: Job, state: JobState) -> Result<Attempt> {
        let attempt = self.db.attempt(job.attempt_id)?;
        self.db.save_job(&Job { state, lease_until: None, token_hash: None, ..job })?;
        Ok(attempt)
    }
}

impl ReadTx<'_> {
    /// The job, if this is the token from its latest claim.
    fn job_under_lease(&self, id: &JobId, lease_token: &str) -> Result<Job> {
        match self.db.job(id)? {
            None => refuse(Code::NotFound, format!("There is no job {id}.")),
            Some(job) if job.lease_hash == Some(text::digest(lease_token)) => Ok(job),
            Some(_) => refuse(
                Code::Conflict,
                "That is not the job's lease token. It may have been given out again.",
            ),
        }
    }

    /// As [`Self::job_under_lease`], for what a revoked job may no longer do.
    fn job_that_counts(&self, id: &JobId, lease_token: &str) -> Result<Job> {
        match self.job_under_lease(id, lease_token)? {
            Job { state: JobState::Revoked, .. } => {
                refuse(Code::Conflict, "The job was revoked, so its work does not count.")
            }
            job => Ok(job),
        }
    }
}
