//! Heartbeats renew leases, and the reaper takes back the jobs whose leases have ended.

use std::time::Duration;

use super::check_in::Stated;
use crate::board::runs::Progress;
use crate::board::{Result, Tx};
use crate::model::card::{BranchOrigin, Card};
use crate::model::flow::Isolation;
use crate::model::ids::JobId;
use crate::model::protocol::{CheckIn, HeartbeatReply, HeldTree, RUNNER_VERSION, Release};
use crate::model::run::{Execution, Job, JobState, Outcome, ParkedReason, Run, RunStatus};
use crate::model::talk::{Turn, TurnStatus};
use crate::model::text;
use crate::model::time::Time;
use crate::model::timeline::EntryType;

/// How long a run that no other runner can take waits for its own before it fails.
const WAIT_FOR_A_RUNNER: Duration = Duration::from_secs(30 * 60);

impl Tx<'_> {
    pub fn heartbeat(&mut self, request: &CheckIn) -> Result<()> {
        let runner = self.check_in(request, Stated::TotalSlots)?;
        for job in self.db.jobs_leased_to(Some(runner.id))? {
            if !is_held(request, &job.id, &job.lease_hash) {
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
        let is_its_own = |turn: &Turn| {
            turn.runner_id == Some(runner.id) && is_held(request, &turn.id, &turn.lease_hash)
        };
        self.db
            .live_turns()?
            .into_iter()
            .filter(is_its_own)
            .try_for_each(|turn| self.renew_turn(turn))
    }

    pub fn heartbeat_reply(&self, request: &CheckIn) -> Result<HeartbeatReply> {
        let has_no_capabilities =
            self.known_runner(&request.runner)?.is_none_or(|runner| runner.capabilities.is_none());
        Ok(HeartbeatReply {
            revoked: self.jobs_to_stop(request)?,
            release_held: self.trees_to_release(request)?,
            log_retention_days: self.board.settings.log_retention_days,
            runner_outdated: request.runner.version.unwrap_or(0) < RUNNER_VERSION,
            required_version: RUNNER_VERSION,
            latest_runner_version: RUNNER_VERSION,
            want_capabilities: has_no_capabilities,
            harnesses_digest: self.harnesses_digest(),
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
                    matches!(turn.status, TurnStatus::Claimed | TurnStatus::Done)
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
                let (card_ref, status) = (card_ref.clone(), RunStatus::Cancelled);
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

    /// Acts on every deadline that has passed.
    pub fn reap(&self) -> Result<()> {
        self.fire_schedules()?;
        for job in self.db.leased_jobs()? {
            if job.lease_until.is_some_and(|until| until <= self.now) {
                self.expire(job)?;
            }
        }
        for turn in self
            .db
            .live_turns()?
            .into_iter()
            .filter(|turn| turn.lease_until.is_some_and(|until| until <= self.now))
        {
            self.end_turn(
                turn,
                TurnStatus::Failed,
                Some("The runner went silent. Send it again.".to_owned()),
            )?;
        }
        for run in self.db.runs_without_a_runner()? {
            if run.runner_gone_at.is_some_and(|since| since + WAIT_FOR_A_RUNNER <= self.now) {
                self.give_up_if_no_other_runner_would_do(run)?;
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
        Ok(self.db.next_deadline(WAIT_FOR_A_RUNNER)?)
    }

    /// After its own downtime or sleep, the daemon gives every runner a whole lease to call in.
    pub fn forgive_silence(&self) -> Result<()> {
        for run in self.db.runs_without_a_runner()? {
            self.db.save_run(&Run { runner_gone_at: Some(self.now), ..run })?;
        }
        self.db.live_turns()?.into_iter().try_for_each(|turn| self.renew_turn(turn))?;
        self.db.leased_jobs()?.into_iter().try_for_each(|job| self.renew(job))
    }

    /// No token from before counts, and a runner that still has such a job is told to stop it.
    pub(in crate::board) fn void_every_lease(&self) -> Result<()> {
        self.db.leased_jobs()?.into_iter().try_for_each(|job| self.end_lease(job))?;
        for live in self.db.live_jobs()? {
            self.db.save_job(&Job { lease_hash: None, ..live.job })?;
        }
        let reply = || Some("The board was restored from a backup. Send it again.".to_owned());
        self.db
            .live_turns()?
            .into_iter()
            .try_for_each(|turn| self.end_turn(turn, TurnStatus::Failed, reply()))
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

    pub(in crate::board) fn release(&self, card: &Card) -> Result<Option<Release>> {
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
        if job.state == JobState::Claimed {
            self.count_a_lost_lease()?;
        }
        self.end_lease(job)?;
        if let Some(holder) = holder.filter(|_| strands_the_run)
            && let Some(mut progress) = Progress::of_active_run(self, &mut self.db.card(card_id)?)?
            && progress.run.status == RunStatus::Running
        {
            let text = format!(
                "The runner {} has gone silent, and its lease has ended.",
                self.db.runner(holder)?.name
            );
            progress.note(EntryType::RunParked, text)?;
            progress.park(ParkedReason::RunnerGone)?;
        }
        Ok(())
    }

    fn give_up_if_no_other_runner_would_do(&self, run: Run) -> Result<()> {
        let mut card = self.db.card(run.card_id)?;
        let holder = card.runner_id.map(|id| self.db.runner(id)).transpose()?;
        let may_move = !run.pinned && self.is_portable(&card)?;
        match holder
            .filter(|holder| !may_move && !holder.is_connected(&self.board.settings, self.now))
        {
            None => Ok(self.db.save_run(&Run { runner_gone_at: Some(self.now), ..run })?),
            Some(holder) => {
                let (name, waited) = (holder.name, WAIT_FOR_A_RUNNER.as_secs() / 60);
                let reason = format!(
                    "Only {name} can go on with this run, and it has been gone for {waited} minutes. (runner_gone)"
                );
                Progress::of(self, &mut card, run)?.fail(&reason, None)
            }
        }
    }

    fn renew_turn(&self, turn: Turn) -> Result<()> {
        let lease_until =
            turn.lease_until.map(|_| self.now + self.board.settings.lease(Isolation::SharedClean));
        Ok(self.db.save_turn(&Turn { lease_until, ..turn })?)
    }

    fn renew(&self, job: Job) -> Result<()> {
        let lease_until =
            job.lease_until.max(Some(self.now + self.board.settings.lease(job.isolation)));
        Ok(self.db.save_job(&Job { lease_until, ..job })?)
    }
}

/// The runner lists the job, and any token that it shows is the job's.
fn is_held(request: &CheckIn, id: &JobId, lease_hash: &Option<String>) -> bool {
    match request.leases.get(id) {
        Some(token) => *lease_hash == Some(text::digest(token)),
        None => request.running.iter().flatten().any(|listed| listed == id),
    }
}
