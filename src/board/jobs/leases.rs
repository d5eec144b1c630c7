//! A job's lease: checking its token, renewing it, and the ways in which it ends.

use crate::board::error::refuse;
use crate::board::{ReadTx, Result, WriteTx};
use crate::model::card::talk::TalkTurnEnding;
use crate::model::ids::JobId;
use crate::model::preview::PreviewEnding;
use crate::model::refusal::RefusalCode;
use crate::model::run::Run;
use crate::model::run::job::{Job, JobState, Work};
use crate::model::text;

/// Why the board has stopped waiting for a job's result.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum JobLoss {
    NeverClaimed,
    RunnerLacksIt,
    LeaseExpired,
    BoardRestored,
}

impl ReadTx<'_> {
    /// The job, if this is the token from its latest claim.
    pub(super) fn job_under_lease(&self, id: &JobId, lease_token: &str) -> Result<Job> {
        let Some(job) = self.db.job(id)? else {
            return refuse(RefusalCode::NotFound, format!("There is no job {id}."));
        };
        if job.lease_hash != Some(text::digest(lease_token)) {
            let message = "That is not the job's lease token. It may have been given out again.";
            return refuse(RefusalCode::Conflict, message);
        }
        Ok(job)
    }

    /// The job, if this is its token and it has not been revoked.
    pub(super) fn job_that_counts(&self, id: &JobId, lease_token: &str) -> Result<Job> {
        let job = self.job_under_lease(id, lease_token)?;
        if job.state == JobState::Revoked {
            return refuse(
                RefusalCode::Conflict,
                "The job was revoked, so its work does not count.",
            );
        }
        Ok(job)
    }
}

impl WriteTx<'_> {
    /// After its own downtime or sleep, the daemon gives every runner a whole lease to call in.
    pub fn forgive_silence(&self) -> Result<()> {
        self.follow_the_clock()?;
        self.renew_every_lease()
    }

    pub(in crate::board) fn renew_every_lease(&self) -> Result<()> {
        for run in self.db.runs_without_a_runner()? {
            self.db.save_run(&Run { runner_gone_at: Some(self.now), ..run })?;
        }
        for live in self.db.live_jobs()? {
            let mut job = live.job;
            if job.claim_by.is_some() {
                job.claim_by = Some(self.now + job.work.lease_length(&self.board.settings));
                self.db.save_job(&job)?;
            }
        }
        for job in self.db.leased_jobs()? {
            self.renew_the_lease(job)?;
        }
        Ok(())
    }

    pub(super) fn renew_the_lease(&self, mut job: Job) -> Result<()> {
        let end = self.now + job.work.lease_length(&self.board.settings);
        job.lease_until = job.lease_until.max(Some(end));
        Ok(self.db.save_job(&job)?)
    }

    /// Makes every earlier token void. A runner that still has such a job is told to stop it.
    pub(in crate::board) fn void_every_lease(&self) -> Result<()> {
        for job in self.db.leased_jobs()? {
            self.take_back(job, JobLoss::BoardRestored)?;
        }
        for live in self.db.live_jobs()? {
            let job = Job { lease_hash: None, ..live.job };
            if job.claim_by.is_some() {
                self.take_back(job, JobLoss::BoardRestored)?;
            } else {
                self.db.save_job(&job)?;
            }
        }
        Ok(())
    }

    /// Calls off a live job. Any lease stays until the runner has stopped the job, and holds back
    /// the card's next one of that kind.
    pub(in crate::board) fn revoke_job(&self, mut job: Job) -> Result<()> {
        match &job.work {
            Work::Node(work) => {
                let mut attempt = self.db.attempt(work.attempt_id)?;
                attempt.finished_at = Some(self.now);
                self.db.save_attempt(&attempt)?;
            }
            Work::Talk => self.end_turn(&job, TalkTurnEnding::Stopped, None)?,
            Work::Evidence | Work::Restack | Work::Revert => {}
            Work::Terminal => self.note_a_stopped_terminal(&job)?,
            Work::Preview => {
                let reason = self.reason_to_stop_preview(&job)?;
                let detail =
                    reason.unwrap_or_else(|| format!("{} stopped it.", self.author().name));
                self.end_preview(&job, PreviewEnding::Stopped, detail)?;
            }
        }
        job.state = JobState::Revoked;
        job.claim_by = None;
        job.token_hash = None;
        Ok(self.db.save_job(&job)?)
    }

    /// Calls off the jobs that belong to no run, and whose cards have moved on.
    pub(in crate::board) fn revoke_unwanted_jobs(&self) -> Result<()> {
        for job in self.db.live_jobs_outside_runs()? {
            let is_wanted = match job.work {
                Work::Node(_) | Work::Talk => true,
                Work::Evidence => self.are_experiments_wanted(&job)?,
                Work::Preview => self.reason_to_stop_preview(&job)?.is_none(),
                Work::Restack => self.is_restack_wanted(&self.db.restack(&job.id)?)?,
                Work::Revert => self.wanted_revert(&job)?.is_some(),
                Work::Terminal => self.is_terminal_wanted(&job)?,
            };
            if !is_wanted {
                self.revoke_job(job)?;
            }
        }
        Ok(())
    }

    /// Takes back a job whose processes are gone, and which has given no result.
    pub(super) fn take_back(&self, job: Job, loss: JobLoss) -> Result<()> {
        if job.state == JobState::Revoked {
            return self.end_the_lease(&job, JobState::Revoked);
        }
        match &job.work {
            Work::Node(work) => self.take_back_an_attempt(&job, work, loss),
            Work::Talk => self.take_back_a_turn(&job, loss),
            Work::Evidence => self.take_back_experiments(&job),
            Work::Preview => self.take_back_a_preview(&job, loss),
            Work::Restack => self.take_back_a_restack(&job),
            Work::Revert => self.take_back_a_revert(&job),
            Work::Terminal => self.take_back_a_terminal(&job, loss),
        }
    }

    /// Leaves a job that has no processes in this state. Its lease token stays good.
    pub(super) fn end_the_lease(&self, job: &Job, state: JobState) -> Result<()> {
        let job = Job { state, claim_by: None, lease_until: None, token_hash: None, ..job.clone() };
        Ok(self.db.save_job(&job)?)
    }
}
