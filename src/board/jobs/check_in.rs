//! What a claim and a heartbeat both do: note the runner, and take back the jobs that it lacks.

use std::time::Duration;

use super::leases::JobLoss;
use crate::board::error::refuse;
use crate::board::{ReadTx, Result, WriteTx};
use crate::model::board::access::Caller;
use crate::model::ids::RunnerId;
use crate::model::input::limits;
use crate::model::protocol::{Capacity, CheckIn, RunnerInfo, slots_used};
use crate::model::refusal::RefusalCode;
use crate::model::run::job::{Job, JobState};
use crate::model::runner::Runner;
use crate::model::text;

/// For a runner that does not number its claims: how long a claim's reply may be on its way.
const REPLY_IN_FLIGHT: Duration = Duration::from_secs(5);

/// Which call a runner checks in with.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum CheckInKind {
    /// Its capacity is the slots that are free.
    Claim,
    /// Its capacity is all of the runner's slots.
    Heartbeat,
}

impl ReadTx<'_> {
    pub(in crate::board) fn known_runner(&self, info: &RunnerInfo) -> Result<Option<Runner>> {
        Ok(self.db.runner_with_identity(&self.identity_of(info))?)
    }

    pub(super) fn runner_id(&self, info: &RunnerInfo) -> Result<Option<RunnerId>> {
        let found = self.db.runner_and_claim_seq(&self.identity_of(info))?;
        Ok(found.map(|(id, _)| id))
    }

    /// Whether the runner has since sent a later number, and so has no more use for this claim.
    pub fn is_withdrawn(&self, claim: &CheckIn) -> Result<bool> {
        if claim.claim_seq.is_none() {
            return Ok(false);
        }
        let found = self.db.runner_and_claim_seq(&self.identity_of(&claim.runner))?;
        Ok(found.is_some_and(|(_, latest_seq)| claim.is_replaced_by(latest_seq)))
    }

    /// How long a claim may wait for a job.
    ///
    /// One that has no number, and does not list one of its runner's jobs, is held only until the
    /// next can show whether that job's reply was lost.
    pub fn longest_hold_of(&self, claim: &CheckIn) -> Result<Duration> {
        let longest = self.board.settings.longest_hold();
        if claim.claim_seq.is_none()
            && let Some(running) = &claim.running
        {
            let leased = self.db.jobs_leased_to(self.runner_id(&claim.runner)?)?;
            if leased.iter().any(|job| !running.contains(&job.id)) {
                return Ok(longest.min(REPLY_IN_FLIGHT));
            }
        }
        Ok(longest)
    }

    fn identity_of(&self, info: &RunnerInfo) -> String {
        text::digest(match (&info.id, self.caller) {
            (Some(id), _) => format!("id {id}"),
            (None, Caller::Key(key)) => format!("key {} name {}", key.id, info.name),
            (None, _) => format!("name {}", info.name),
        })
    }
}

impl WriteTx<'_> {
    /// Counts a clone's runner as gone, for a caller who knows that it is not running.
    pub fn note_that_it_has_left(&self, clone_id: &str) -> Result<()> {
        let info = RunnerInfo { id: Some(clone_id.to_owned()), ..RunnerInfo::default() };
        let Some(runner) = self.known_runner(&info)? else { return Ok(()) };
        Ok(self.db.save_runner(&Runner { has_left: true, ..runner })?)
    }

    pub(super) fn check_in(&mut self, request: &CheckIn, kind: CheckInKind) -> Result<Runner> {
        self.follow_the_clock()?;
        let mut runner = self.runner_as_stated(request, kind)?;
        let known = self.db.runner_with_identity(&runner.identity)?;
        self.refuse_a_double(&runner, known.as_ref())?;
        runner.repos = self.repos_in(request, known.as_ref())?;
        let mut leased = Vec::new();
        match &known {
            Some(known) => {
                leased = self.db.jobs_leased_to(Some(known.id))?;
                keep_what_was_left_out(&mut runner, known, request);
                if kind == CheckInKind::Claim {
                    prefer_the_last_heartbeat(&mut runner, known, &leased);
                }
                self.db.save_runner(&runner)?;
            }
            None => runner.id = self.db.insert_runner(&runner)?,
        }
        self.follow_a_runners_bases(&runner, known.as_ref())?;
        self.choose_a_default_agent(runner.harnesses.as_deref().unwrap_or_default())?;

        for job in leased {
            if self.is_known_to_lack(request, &job) {
                self.take_back(job, JobLoss::RunnerLacksIt)?;
            }
        }
        Ok(runner)
    }

    /// The runner as this check-in alone describes it.
    fn runner_as_stated(&self, request: &CheckIn, kind: CheckInKind) -> Result<Runner> {
        let info = &request.runner;
        Ok(Runner {
            id: RunnerId::default(),
            identity: self.identity_of(info),
            name: limits::line("runner's name", &info.name, limits::TITLE_CHARS)?,
            host: info.host.clone(),
            clones: info.clones.clone(),
            repos: Vec::new(),
            job_kinds: info.job_kinds.clone(),
            version: info.version.unwrap_or(0),
            interval_s: info.interval.unwrap_or(0),
            capacity: request.capacity,
            capacity_is_stated: kind == CheckInKind::Heartbeat,
            harnesses: request.harnesses.clone(),
            capabilities: request.capabilities.clone(),
            held: request.held.clone(),
            idle_trees: request.idle_trees.clone(),
            free: request.free.unwrap_or_default(),
            sandbox: request.sandbox.clone(),
            key_id: if let Caller::Key(key) = self.caller { Some(key.id) } else { None },
            first_claim_at: None,
            claim_seq: request.claim_seq,
            last_seen_at: self.now,
            has_left: request.leaving,
        })
    }

    /// Refuses a runner that could be taken for another one which is connected.
    fn refuse_a_double(&self, runner: &Runner, known: Option<&Runner>) -> Result<()> {
        let is_connected = |other: &Runner| other.is_connected(&self.board.settings, self.now);
        if self.db.namesakes(&runner.name, &runner.identity)?.iter().any(is_connected) {
            let message = format!(
                "Another runner called {} is connected. Start this one with --name.",
                runner.name
            );
            return refuse(RefusalCode::RunnerNameTaken, message);
        }
        let Some(known) = known else { return Ok(()) };
        let is_on_another_host =
            runner.host.is_some() && known.host.is_some() && known.host != runner.host;
        // It would pass for that runner come back, and be given the jobs that are running there.
        if is_connected(known) && (known.name != runner.name || is_on_another_host) {
            let name = &known.name;
            let message = format!(
                "The runner {name} is connected from this clone, or from one that was copied with \
                 it. Give each runner a `git clone` of its own. If {name} has just been killed, \
                 wait a minute."
            );
            return refuse(RefusalCode::RunnerNameTaken, message);
        }
        Ok(())
    }

    /// Whether the runner surely does not have a job that is leased to it. One that is missing from
    /// its list may just have crossed that on the wire.
    fn is_known_to_lack(&self, request: &CheckIn, job: &Job) -> bool {
        let Some(running) = &request.running else { return false };
        if running.contains(&job.id) || request.leases.contains_key(&job.id) {
            return false;
        }
        match (request.claim_seq, job.claim_seq) {
            (Some(in_flight), Some(granted)) => granted < in_flight,
            _ => job.claimed_at.is_some_and(|at| self.now.since(at) >= REPLY_IN_FLIGHT),
        }
    }
}

/// Fills in what a check-in did not say from what the runner has said before.
fn keep_what_was_left_out(runner: &mut Runner, known: &Runner, request: &CheckIn) {
    runner.id = known.id;
    runner.first_claim_at = known.first_claim_at;
    runner.capacity_is_stated |= known.capacity_is_stated;
    runner.claim_seq = runner.claim_seq.max(known.claim_seq);
    runner.free = request.free.unwrap_or(known.free);
    if runner.harnesses.is_none() {
        runner.harnesses.clone_from(&known.harnesses);
    }
    if runner.capabilities.is_none() {
        runner.capabilities.clone_from(&known.capabilities);
    }
    if runner.sandbox.is_none() {
        runner.sandbox.clone_from(&known.sandbox);
    }
}

/// Undoes what a claim would overwrite. It gives only the free slots and what can run now, and it
/// may have waited since before the last heartbeat.
fn prefer_the_last_heartbeat(runner: &mut Runner, known: &Runner, leased: &[Job]) {
    runner.held.clone_from(&known.held);
    runner.idle_trees.clone_from(&known.idle_trees);
    for served in &mut runner.repos {
        served.base_trial = known.repo(served.repo_id).and_then(|old| old.base_trial.clone());
    }
    if known.capacity_is_stated {
        runner.capacity = known.capacity;
        if known.harnesses.is_some() {
            runner.harnesses.clone_from(&known.harnesses);
        }
    } else {
        // It has sent no heartbeat, so its total is what is free and what is busy.
        let claimed = leased.iter().filter(|job| job.state == JobState::Claimed);
        let busy = slots_used(claimed.filter_map(Job::slot));
        let free = runner.capacity;
        runner.capacity = Capacity::from_fn(|class| free.of(class).saturating_add(busy.of(class)));
    }
}
