//! The runner's link to the board: claims, heartbeats, the jobs that it holds, and the outbox of
//! their results. It runs nothing itself.

pub mod backoff;
mod checkpoints;
mod job_log;
mod outbox;
pub mod update;
mod uploads;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use backon::BlockingRetryable;
use parking_lot::Mutex;

pub use self::checkpoints::{make_checkpoint, obtain_commit, send_commits_so_far};
pub use self::job_log::{JobLog, LogUpload};
pub use self::outbox::{BranchMove, DeliveryResult, JobResult, Outbox, PendingReport};
use crate::client::{self, Client, Lease};
use crate::runner::supervisor::{LeaseControl, StopReason, uptime};

use crate::model::ids::{CardRef, CommitId, JobId};
use crate::model::protocol::{
    AlarmNotice, Assignment, BranchStart, Capacity, CheckIn, HeartbeatReply, InterruptionCause,
    JobKind, RunnerClone, RunnerInfo, SalvageNotice, slots_used,
};

/// Gives the part of a heartbeat that describes the machine: its CLIs, trees, sandbox and room.
pub type DescribeMachine = Box<dyn Fn() -> CheckIn + Send + Sync>;

/// A runner's connection to its board, with the jobs that it holds there.
pub struct BoardLink {
    pub client: Client,
    info: Mutex<RunnerInfo>,
    capacity: Capacity,
    describe: DescribeMachine,
    jobs: Mutex<HeldJobs>,
}

/// The jobs that are held, and whether more are asked for.
///
/// One lock covers these, so that `held` always reflects every claim before `claim_seq`.
struct HeldJobs {
    held: BTreeMap<JobId, Arc<HeldJob>>,
    claim_seq: i64,
    is_draining: bool,
    is_leaving: bool,
}

/// A job that this runner has claimed and not yet given up.
pub struct HeldJob {
    pub assignment: Assignment,
    pub control: Arc<LeaseControl>,
    session_id: Mutex<Option<String>>,
}

/// What came of asking for a job.
pub enum ClaimResult {
    Job(Arc<HeldJob>),
    Nothing,
    /// The runner is stopping, and asks for no more.
    Draining,
}

impl BoardLink {
    pub fn new(
        client: Client,
        info: RunnerInfo,
        capacity: Capacity,
        describe: DescribeMachine,
    ) -> BoardLink {
        let jobs = HeldJobs {
            held: BTreeMap::new(),
            // Counting from the time of day keeps the numbers rising from one start to the next,
            // unless the clock was set back. `first_beat` sees to that.
            claim_seq: jiff::Timestamp::now().as_microsecond(),
            is_draining: false,
            is_leaving: false,
        };
        BoardLink { client, info: Mutex::new(info), capacity, describe, jobs: Mutex::new(jobs) }
    }

    /// Who the runner is, and which clones it has now.
    pub fn info(&self) -> RunnerInfo {
        self.info.lock().clone()
    }

    /// Sets the clones that later check-ins name.
    pub fn set_clones(&self, clones: Vec<RunnerClone>) {
        self.info.lock().clones = Some(clones);
    }

    /// Asks for a job, and waits up to this long for one.
    pub fn claim(&self, wait_s: u32) -> client::Result<ClaimResult> {
        let request = {
            let mut jobs = self.jobs.lock();
            if jobs.is_draining {
                return Ok(ClaimResult::Draining);
            }
            jobs.claim_seq += 1;
            let used = slots_used(jobs.held.values().filter_map(|job| job.assignment.slot()));
            let capacity =
                Capacity::from_fn(|class| self.capacity.of(class).saturating_sub(used.of(class)));
            // It names no harnesses: a heartbeat's list can change while the claim waits.
            self.check_in(&jobs, CheckIn { capacity, ..CheckIn::default() })
        };
        let sent_at = uptime();
        let Some(assignment) = self.client.claim(&request, wait_s)? else {
            return Ok(ClaimResult::Nothing);
        };
        let mut jobs = self.jobs.lock();
        // The board has been told that this claim is void, and takes its job back unspent.
        if jobs.is_draining || request.claim_seq != Some(jobs.claim_seq) {
            return Ok(ClaimResult::Nothing);
        }
        let control = LeaseControl::new(Duration::from_secs(assignment.lease_ttl_s), sent_at);
        let job = Arc::new(HeldJob {
            assignment,
            control: Arc::new(control),
            session_id: Mutex::default(),
        });
        jobs.held.insert(job.assignment.id.clone(), Arc::clone(&job));
        Ok(ClaimResult::Job(job))
    }

    /// Tells the board to drop the claim that is waiting there, by way of a higher number.
    pub fn withdraw_the_claim(&self) {
        self.jobs.lock().claim_seq += 1;
        self.beat_now();
    }

    /// Takes a job off the list, once its processes are gone and any report has been answered.
    pub fn give_up(&self, id: &JobId) {
        self.jobs.lock().held.remove(id);
    }

    /// Sends the heartbeat that comes before any claim, and numbers claims on from the last that
    /// the board has seen. It would take a lower number for a claim that has been withdrawn.
    pub fn first_beat(&self) -> client::Result<HeartbeatReply> {
        let reply = self.beat(0)?;
        let mut jobs = self.jobs.lock();
        jobs.claim_seq = jobs.claim_seq.max(reply.claim_seq.unwrap_or_default());
        Ok(reply)
    }

    /// Sends one heartbeat, renews the leases that the board confirms, and stops the other jobs.
    pub fn beat(&self, wait_s: u32) -> client::Result<HeartbeatReply> {
        let mut request = (self.describe)();
        let listed = {
            let jobs = self.jobs.lock();
            request = self.check_in(&jobs, request);
            request.leaving = jobs.is_leaving;
            if !jobs.is_draining {
                request.capacity = self.capacity;
            }
            jobs.held.clone()
        };
        for (id, job) in &listed {
            request.leases.insert(id.clone(), job.assignment.lease_token.clone());
            if let Some(session) = job.session_id() {
                request.sessions.insert(id.clone(), session);
            }
        }
        let sent_at = uptime();
        let reply = self.client.heartbeat(&request, wait_s)?;
        for (id, job) in &listed {
            if !reply.revoked.contains(id) {
                job.control.renew(sent_at);
            }
        }
        for id in &reply.revoked {
            // The claim that was listed is the one that is meant, if the job has since come again.
            let job = listed.get(id).cloned().or_else(|| self.jobs.lock().held.get(id).cloned());
            if let Some(job) = job {
                job.control.stop(stop_reason(&reply, id));
            }
        }
        Ok(reply)
    }

    /// Sends a heartbeat ahead of its time. If that fails, the next one says the same.
    pub fn beat_now(&self) {
        if let Err(error) = self.beat(0) {
            log::debug!("An early heartbeat failed: {error}");
        }
    }

    /// Stops asking for jobs.
    pub fn drain(&self) {
        let mut jobs = self.jobs.lock();
        if jobs.is_draining {
            return;
        }
        jobs.is_draining = true;
        // An idle runner says both in one call, since each may wait long for a frozen board.
        jobs.is_leaving = jobs.held.is_empty();
        drop(jobs);
        self.withdraw_the_claim();
    }

    /// Says whether the runner has drained. With `stop_if_idle`, one that is idle does so now.
    pub fn has_drained(&self, stop_if_idle: bool) -> bool {
        let mut jobs = self.jobs.lock();
        let is_idle = !jobs.held.values().any(|job| job.is_worth_waiting_for());
        if is_idle && stop_if_idle {
            jobs.is_draining = true;
        }
        is_idle && jobs.is_draining
    }

    /// Tells the board that this runner has gone, unless it has been told.
    pub fn leave(&self) {
        let mut jobs = self.jobs.lock();
        if jobs.is_leaving {
            return;
        }
        jobs.is_leaving = true;
        drop(jobs);
        self.beat_now();
    }

    pub fn held_jobs(&self) -> Vec<Arc<HeldJob>> {
        self.jobs.lock().held.values().cloned().collect()
    }

    /// The jobs that are held, and that use a card's work tree.
    pub fn jobs_in_the_tree_of(&self, card_ref: &str) -> Vec<Arc<HeldJob>> {
        let mut jobs = self.held_jobs();
        jobs.retain(|held| {
            let job = &held.assignment;
            job.card_ref.as_str() == card_ref && job.kind().uses_the_cards_work_tree()
        });
        jobs
    }

    /// Repeats a call for as long as the board is down, or until the job is stopped.
    pub fn until_answered<T>(
        &self,
        control: &LeaseControl,
        mut call: impl FnMut() -> Result<T>,
    ) -> Result<T> {
        let call_unless_stopped = || {
            control.check()?;
            call()
        };
        let is_an_outage =
            |error: &anyhow::Error| error.downcast_ref().is_some_and(client::Error::is_transient);
        call_unless_stopped.retry(backoff::WHILE_THE_BOARD_IS_DOWN).when(is_an_outage).call()
    }

    /// Tells the board where the card's branch is, before the node runs.
    pub fn start_branch(&self, job: &HeldJob, start: &BranchStart) -> Result<()> {
        self.until_answered(&job.control, || {
            Ok(self.client.start_branch(&job.assignment.id, start)?)
        })?;
        Ok(job.control.check()?)
    }

    /// Puts a message about a card's tree on the card, and in the runner's own log.
    pub fn announce(&self, card_ref: &str, message: &impl ToString) {
        let notice = SalvageNotice {
            runner: self.info(),
            card_ref: card_ref.to_owned(),
            text: message.to_string(),
        };
        log::info!("{card_ref}: {}", notice.text);
        if let Err(error) = self.client.note_salvage(&notice) {
            log::warn!("{card_ref}: the card could not be told. {error}");
        }
    }

    /// Tells the board that one of a card's own commits is on the base.
    pub fn raise_alarm(
        &self,
        card_ref: &CardRef,
        commit: &CommitId,
        base: String,
    ) -> client::Result<()> {
        self.client.raise_alarm(&AlarmNotice {
            runner: self.info(),
            card_ref: card_ref.to_string(),
            git_sha: commit.to_owned(),
            base,
        })
    }

    fn check_in(&self, jobs: &HeldJobs, rest: CheckIn) -> CheckIn {
        CheckIn {
            runner: self.info(),
            running: Some(jobs.held.keys().cloned().collect()),
            claim_seq: Some(jobs.claim_seq),
            ..rest
        }
    }
}

impl HeldJob {
    /// Its name in the runner's log, such as `RLY-12 tests`.
    pub fn label(&self) -> String {
        format!("{} {}", self.assignment.card_ref, self.assignment.name())
    }

    /// Whether a runner that is to stop lets it finish first. A preview never finishes by itself.
    pub fn is_worth_waiting_for(&self) -> bool {
        self.assignment.kind() != JobKind::Preview
    }

    /// What proves to the board that this runner holds it.
    pub fn lease(&self) -> Lease {
        let job = &self.assignment;
        Lease { job: job.id.clone(), kind: job.kind(), token: job.lease_token.clone() }
    }

    /// The session that its agent is in.
    pub fn session_id(&self) -> Option<String> {
        self.session_id.lock().clone()
    }

    pub fn set_session_id(&self, id: Option<String>) {
        *self.session_id.lock() = id;
    }
}

/// Why the board has revoked a job, as far as its reply says.
fn stop_reason(reply: &HeartbeatReply, job: &JobId) -> StopReason {
    let Some(interruption) = reply.interruptions.iter().find(|other| other.job == *job) else {
        return StopReason::Revoked;
    };
    match interruption.cause {
        InterruptionCause::Steered => StopReason::Steered,
        InterruptionCause::Cancelled => StopReason::Cancelled,
        InterruptionCause::TakenOver => StopReason::TakenOver,
    }
}
