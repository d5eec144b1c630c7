//! A heartbeat renews a runner's leases, and tells it what to stop and what to release.

use super::check_in::Stated;
use crate::board::{ReadTx, Result, WriteTx};
use crate::model::card::talk::{TalkTurn, TalkTurnStatus};
use crate::model::ids::JobId;
use crate::model::protocol::{CheckIn, HeartbeatReply, HeldTree, RUNNER_VERSION, Release};
use crate::model::run::job::{Job, JobState};
use crate::model::run::{Attempt, RunStatus};
use crate::model::text;

impl WriteTx<'_> {
    pub fn heartbeat(&mut self, request: &CheckIn) -> Result<()> {
        let runner = self.check_in(request, Stated::TotalSlots)?;
        for job in self.db.jobs_leased_to(Some(runner.id))? {
            if !is_held(request, &job.id, &job.lease_hash) {
                continue;
            }
            if let Some(session) = request.sessions.get(&job.id) {
                let attempt = self.db.attempt(job.attempt_id)?;
                self.db.save_attempt(&Attempt { session_id: Some(session.clone()), ..attempt })?;
            }
            if job.state == JobState::Claimed {
                self.renew(job)?;
            }
        }
        let is_its_own = |turn: &TalkTurn| {
            turn.runner_id == Some(runner.id) && is_held(request, &turn.id, &turn.lease_hash)
        };
        self.db
            .live_turns()?
            .into_iter()
            .filter(is_its_own)
            .try_for_each(|turn| self.renew_turn(turn))
    }
}

impl ReadTx<'_> {
    pub fn heartbeat_reply(&self, request: &CheckIn) -> Result<HeartbeatReply> {
        let runner = self.known_runner(&request.runner)?;
        let has_no_capabilities = runner.as_ref().is_none_or(|known| known.capabilities.is_none());
        Ok(HeartbeatReply {
            revoked: self.jobs_to_stop(request)?,
            release_held: self.trees_to_release(request)?,
            log_retention_days: self.board.settings.log_retention_days,
            min_free_disk_mb: self.board.settings.min_free_disk_mb,
            runner_outdated: request.runner.version.unwrap_or(0) < RUNNER_VERSION,
            required_version: RUNNER_VERSION,
            latest_runner_version: RUNNER_VERSION,
            want_capabilities: has_no_capabilities,
            harnesses_digest: self.harnesses_digest(),
            claim_seq: runner.and_then(|known| known.claim_seq),
        })
    }

    /// Those that the runner lists but no longer holds, and any revoked since it made its list.
    pub fn jobs_to_stop(&self, request: &CheckIn) -> Result<Vec<JobId>> {
        let runner = self.runner_id(&request.runner)?;
        let is_its_own = |job: &Job| job.runner_id == runner;
        let leased = self.db.jobs_leased_to(runner)?.into_iter();
        let mut stop: Vec<_> =
            leased.filter(|job| job.state == JobState::Revoked).map(|job| job.id).collect();
        for id in request.running.iter().flatten().chain(request.leases.keys()) {
            let may_go_on = self.db.job(id)?.is_some_and(|job| {
                is_its_own(&job)
                    && matches!(job.state, JobState::Claimed | JobState::Done)
                    && is_held(request, id, &job.lease_hash)
            });
            let may_go_on = may_go_on
                || self.db.turn(id)?.is_some_and(|turn| {
                    matches!(turn.status, TalkTurnStatus::Claimed | TalkTurnStatus::Done)
                });
            stop.extend((!may_go_on).then(|| id.clone()));
        }
        // A turn that was stopped before the runner had listed it.
        stop.extend(self.db.stopped_turns(runner, request.claim_seq)?);
        stop.sort();
        stop.dedup();
        Ok(stop)
    }

    fn trees_to_release(&self, request: &CheckIn) -> Result<Vec<Release>> {
        let (runner, mut releases) = (self.runner_id(&request.runner)?, Vec::new());
        for HeldTree { card_ref, state, .. } in &request.held {
            let Some(card) = self.find_card(card_ref)? else { continue };
            if card.wants_its_tree_released || card.runner_id != runner {
                let card_ref = self.ref_of(card.id);
                let status = RunStatus::Cancelled;
                releases.push(Release { card_ref, status, landed_branch: None, git_sha: None });
            } else {
                releases.extend(
                    self.release(&card)?.filter(|release| {
                        release.status != RunStatus::Failed || state != "retained"
                    }),
                );
            }
        }
        Ok(releases)
    }
}

/// The runner lists the job, and any token that it shows is the job's.
fn is_held(request: &CheckIn, id: &JobId, lease_hash: &Option<String>) -> bool {
    match request.leases.get(id) {
        Some(token) => *lease_hash == Some(text::digest(token)),
        None => request.running.iter().flatten().any(|listed| listed == id),
    }
}
