//! A heartbeat renews a runner's leases, and tells it what to stop and what to release.

use super::check_in::CheckInKind;
use crate::board::{ReadTx, Result, WriteTx};
use crate::model::ids::JobId;
use crate::model::protocol::{
    AssignedRepo, CheckIn, HeartbeatReply, Interruption, InterruptionCause, RUNNER_VERSION,
};
use crate::model::run::job::{Job, JobState, Work};
use crate::model::run::{Outcome, ParkedReason, RunStatus};
use crate::model::runner::Runner;
use crate::model::text;

impl WriteTx<'_> {
    pub fn heartbeat(&mut self, request: &CheckIn) -> Result<()> {
        let runner = self.check_in(request, CheckInKind::Heartbeat)?;
        for job in self.db.jobs_leased_to(Some(runner.id))? {
            if !is_held(request, &job) {
                continue;
            }
            if let Some(session) = request.sessions.get(&job.id) {
                self.note_a_session(&job, session)?;
            }
            if job.state == JobState::Claimed {
                self.renew_the_lease(job)?;
            }
        }
        Ok(())
    }

    fn note_a_session(&self, job: &Job, session: &str) -> Result<()> {
        match &job.work {
            Work::Node(work) => {
                let mut attempt = self.db.attempt(work.attempt_id)?;
                attempt.session_id = Some(session.to_owned());
                Ok(self.db.save_attempt(&attempt)?)
            }
            // A turn's session is resumed only once its spend is known, which comes at its end.
            Work::Talk
            | Work::Evidence
            | Work::Preview
            | Work::Restack
            | Work::Revert
            | Work::Terminal => Ok(()),
        }
    }
}

impl ReadTx<'_> {
    pub fn heartbeat_reply(&self, request: &CheckIn) -> Result<HeartbeatReply> {
        let runner = self.known_runner(&request.runner)?;
        let runner = runner.as_ref();
        let revoked = self.jobs_to_stop(request)?;
        let mut interruptions = Vec::new();
        for id in &revoked {
            if let Some(cause) = self.interruption_of(id)? {
                interruptions.push(Interruption { job: id.clone(), cause });
            }
        }
        Ok(HeartbeatReply {
            repos: Some(self.repos_served_by(runner)?),
            syncs_issues: self.has_syncs_for(&request.runner)?,
            revoked,
            interruptions,
            release_held: self.trees_to_release(runner.map(|known| known.id), &request.held)?,
            log_retention_days: self.board.settings.log_retention_days,
            min_free_disk_mb: self.board.settings.min_free_disk_mb,
            runner_outdated: request.runner.version.unwrap_or(0) < RUNNER_VERSION,
            required_version: RUNNER_VERSION,
            latest_runner_version: RUNNER_VERSION,
            want_capabilities: runner.is_none_or(|known| known.capabilities.is_none()),
            harnesses_digest: self.harnesses_digest(),
            claim_seq: runner.and_then(|known| known.claim_seq),
        })
    }

    /// Whether the runner has other repositories than those that it says it knows of.
    pub fn has_other_repos(&self, request: &CheckIn) -> Result<bool> {
        let Some(known) = &request.known_repos else { return Ok(false) };
        let runner = self.known_runner(&request.runner)?;
        Ok(self.repos_served_by(runner.as_ref())? != *known)
    }

    fn repos_served_by(&self, runner: Option<&Runner>) -> Result<Vec<AssignedRepo>> {
        let Some(runner) = runner else { return Ok(Vec::new()) };
        runner.repos.iter().map(|served| self.assigned_repo(served.repo_id, runner)).collect()
    }

    /// The jobs that the runner lists but no longer holds, and any revoked since it made its list.
    pub fn jobs_to_stop(&self, request: &CheckIn) -> Result<Vec<JobId>> {
        let runner = self.runner_id(&request.runner)?;
        let mut stop = Vec::new();
        for job in self.db.jobs_leased_to(runner)? {
            if job.state == JobState::Revoked {
                stop.push(job.id);
            }
        }
        let running = request.running.as_deref().unwrap_or_default();
        for id in running.iter().chain(request.leases.keys()) {
            let may_go_on = self.db.job(id)?.is_some_and(|job| {
                job.runner_id == runner
                    && matches!(job.state, JobState::Claimed | JobState::Done)
                    && is_held(request, &job)
            });
            if !may_go_on {
                stop.push(id.clone());
            }
        }
        stop.sort();
        stop.dedup();
        Ok(stop)
    }

    /// What a person did to have a job revoked, if its attempt or its run still shows that.
    fn interruption_of(&self, id: &JobId) -> Result<Option<InterruptionCause>> {
        let Some(job) = self.db.job(id)? else { return Ok(None) };
        if job.state != JobState::Revoked {
            return Ok(None);
        }
        let Some(work) = job.node() else { return Ok(None) };
        // Steering ends an attempt as `steered`, or as `needs_input` if it had asked.
        let outcome = self.db.attempt(work.attempt_id)?.outcome;
        if matches!(outcome, Some(Outcome::Steered | Outcome::NeedsInput)) {
            return Ok(Some(InterruptionCause::Steered));
        }
        let run = self.db.run(work.run_id)?;
        Ok(match (run.status, run.parked_reason) {
            (RunStatus::Cancelled, _) => Some(InterruptionCause::Cancelled),
            (_, Some(ParkedReason::Claimed)) => Some(InterruptionCause::TakenOver),
            _ => None,
        })
    }
}

/// Whether the runner lists the job, and any token that it shows is the job's.
fn is_held(request: &CheckIn, job: &Job) -> bool {
    match request.leases.get(&job.id) {
        Some(token) => job.lease_hash == Some(text::digest(token)),
        None => request.running.as_ref().is_some_and(|running| running.contains(&job.id)),
    }
}
