//! Heartbeats renew leases, and the reaper takes back the jobs whose leases have ended.

use super::check_in::Stated;
use crate::board::runs::Progress;
use crate::board::{Result, Tx};
use crate::model::card::{BranchOrigin, Card};
use crate::model::flow::Isolation;
use crate::model::ids::JobId;
use crate::model::protocol::{CheckIn, HeartbeatReply, HeldTree, RUNNER_VERSION, Release};
use crate::model::run::{Execution, Job, JobState, Outcome, ParkedReason, RunStatus};
use crate::model::text;
use crate::model::time::Time;
use crate::model::timeline::EntryType;

impl Tx<'_> {
    pub fn heartbeat(&mut self, request: &CheckIn) -> Result<()> {
        let runner = self.check_in(request, Stated::TotalSlots)?;
        for job in self.db.leased_jobs()? {
            if job.runner_id != Some(runner.id) || !is_held(request, &job) {
                continue;
            }
            if let Some(session) = request.sessions.get(&job.id) {
                let attempt = self.db.execution(job.execution_id)?;
                self.db
                    .save_execution(&Execution { session_id: Some(session.clone()), ..attempt })?;
            }
            if job.state == JobState::Claimed {
                self.renew(job)?;
            }
        }
        Ok(())
    }

    pub fn heartbeat_reply(&self, request: &CheckIn) -> Result<HeartbeatReply> {
        let mut release_held = Vec::new();
        for HeldTree { card_ref, state } in &request.held {
            let release =
                self.find_card(card_ref)?.map(|card| self.release(&card)).transpose()?.flatten();
            release_held.extend(
                release
                    .filter(|release| release.status != RunStatus::Failed || state != "retained"),
            );
        }
        Ok(HeartbeatReply {
            revoked: self.jobs_to_stop(request)?,
            release_held,
            runner_outdated: request.runner.version.unwrap_or(0) < RUNNER_VERSION,
            required_version: RUNNER_VERSION,
            latest_runner_version: RUNNER_VERSION,
            want_capabilities: false,
            harnesses_digest: self.harnesses_digest(),
        })
    }

    /// Those that the runner lists but no longer holds, and any revoked since it made its list.
    pub fn jobs_to_stop(&self, request: &CheckIn) -> Result<Vec<JobId>> {
        let runner = self.known_runner(&request.runner)?.map(|runner| runner.id);
        let is_its_own = |job: &Job| job.runner_id == runner;
        let leased = self.db.leased_jobs()?.into_iter();
        let mut stop: Vec<_> = leased
            .filter(|job| is_its_own(job) && job.state == JobState::Revoked)
            .map(|job| job.id)
            .collect();
        for id in request.running.iter().flatten().chain(request.leases.keys()) {
            let may_go_on = self.db.job(id)?.is_some_and(|job| {
                is_its_own(&job)
                    && matches!(job.state, JobState::Claimed | JobState::Done)
                    && is_held(request, &job)
            });
            stop.extend((!may_go_on).then(|| id.clone()));
        }
        stop.sort();
        stop.dedup();
        Ok(stop)
    }

    /// Acts on every deadline that has passed.
    pub fn reap(&self) -> Result<()> {
        for job in self.db.leased_jobs()? {
            if job.lease_until.is_some_and(|until| until <= self.now) {
                self.expire(job)?;
            }
        }
        // Clearing the delay is a commit, which wakes the claims that are waiting.
        for live in self.db.live_jobs()? {
            if live.job.not_before.is_some_and(|due| due <= self.now) {
                self.db.save_job(&Job { not_before: None, ..live.job })?;
            }
        }
        Ok(())
    }

    pub fn next_deadline(&self) -> Result<Option<Time>> {
        Ok(self.db.next_job_deadline()?)
    }

    /// After its own downtime or sleep, the daemon gives every runner a whole lease to call in.
    pub fn forgive_silence(&self) -> Result<()> {
        self.db.leased_jobs()?.into_iter().try_for_each(|job| self.renew(job))
    }

    /// The job's processes are gone. It is offered again, and its token still takes a late result.
    pub(super) fn end_lease(&self, job: Job) -> Result<()> {
        if job.state == JobState::Revoked {
            return Ok(self.db.save_job(&Job { lease_until: None, ..job })?);
        }
        let (card_id, run_id) = (job.card_id, job.run_id);
        if self.db.execution(job.execution_id)?.question.is_none() {
            return self.close_job(job, JobState::Queued).map(drop);
        }
        // It had asked a person, which settles its outcome whatever else it would have said.
        let attempt = self.close_job(job, JobState::Done)?;
        Progress::of(self, &mut self.db.card(card_id)?, self.db.run(run_id)?)?.settle(
            attempt,
            Outcome::NeedsInput,
            None,
        )
    }

    pub(super) fn release(&self, card: &Card) -> Result<Option<Release>> {
        let status = self.db.latest_run(card.id)?.map_or(RunStatus::Cancelled, |run| run.status);
        let has_landed = card.landed_sha.is_some() && card.branch_origin == BranchOrigin::Created;
        Ok((!status.is_active()).then(|| Release {
            card_ref: self.ref_of(card.id),
            status,
            git_sha: card.git_sha.clone(),
            landed_branch: card.branch.clone().filter(|_| has_landed && status == RunStatus::Done),
        }))
    }

    fn expire(&self, job: Job) -> Result<()> {
        let strands_the_run =
            job.state == JobState::Claimed && job.isolation == Isolation::Exclusive;
        let (card_id, holder) = (job.card_id, job.runner_id);
        self.end_lease(job)?;
        if let Some(holder) = holder.filter(|_| strands_the_run)
            && let Some(mut progress) = Progress::of_active_run(self, &mut self.db.card(card_id)?)?
            && progress.run.status == RunStatus::Running
        {
            let text = format!(
                "The runner {} has gone silent. The run waits for it.",
                self.db.runner(holder)?.name
            );
            progress.note(EntryType::RunParked, text)?;
            progress.park(ParkedReason::RunnerGone)?;
        }
        Ok(())
    }

    fn renew(&self, job: Job) -> Result<()> {
        let lease_until =
            job.lease_until.max(Some(self.now + self.board.settings.lease(job.isolation)));
        Ok(self.db.save_job(&Job { lease_until, ..job })?)
    }
}

/// The runner lists the job, and any token that it shows is the job's.
fn is_held(request: &CheckIn, job: &Job) -> bool {
    match request.leases.get(&job.id) {
        Some(token) => job.lease_hash == Some(text::digest(token)),
        None => request.running.iter().flatten().any(|id| *id == job.id),
    }
}
