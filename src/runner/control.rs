//! The handle on a job under way, through which its lease is renewed and it is stopped.

use std::io::Write;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use parking_lot::Mutex;

use super::process::{self, system};
use crate::model::flow::Isolation;
use crate::model::protocol::{Assignment, JobKind};

#[derive(Default)]
pub struct Control {
    /// Such as `RLY-12 tests`.
    pub label: String,
    pub card_ref: String,
    /// The class of slot that it fills. A talk turn fills none.
    pub slot: Option<Isolation>,
    pub lease_token: String,
    lease: Duration,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// When stopping must begin if the job is to be gone by the end of its lease.
    deadline: Duration,
    stop: Option<Stop>,
    session_id: Option<String>,
    supervisor: Option<UnixStream>,
}

/// Why a job was stopped with no result to report.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    Revoked,
    LeaseEnded,
    Shutdown,
    SupervisorDied,
}

impl Control {
    pub fn new(job: &Assignment, claim_sent_at: Duration) -> Control {
        let control = Control {
            label: format!("{} {}", job.card_ref, job.node_id),
            card_ref: job.card_ref.clone(),
            slot: (job.kind == JobKind::Node).then_some(job.isolation),
            lease_token: job.lease_token.clone(),
            lease: Duration::from_secs(job.lease_ttl_s),
            state: Mutex::default(),
        };
        control.renew(claim_sent_at);
        control
    }

    /// For a command that belongs to no job.
    pub fn lasting(lease: Duration) -> Control {
        let control = Control { lease, ..Control::default() };
        control.renew(system::uptime());
        control
    }

    /// Between SIGTERM and SIGKILL when it is the lease that is ending.
    pub fn grace(&self) -> Duration {
        process::GRACE.min(self.lease / 5)
    }

    /// Counted from when the request was sent, since the board's count cannot begin earlier.
    pub fn renew(&self, sent_at: Duration) {
        let mut state = self.state.lock();
        state.deadline = state.deadline.max(sent_at + self.lease - self.grace() - self.grace() / 4);
        state.tell_the_supervisor();
    }

    pub fn stop(&self, reason: Stop) {
        let mut state = self.state.lock();
        state.stop.get_or_insert(reason);
        state.tell_the_supervisor();
    }

    pub fn check(&self) -> Result<(), Stop> {
        let state = self.state.lock();
        match state.stop {
            Some(stop) => Err(stop),
            None if system::uptime() >= state.deadline => Err(Stop::LeaseEnded),
            None => Ok(()),
        }
    }

    pub fn stop_was_asked(&self) -> Option<Stop> {
        self.state.lock().stop
    }

    pub fn set_supervisor(&self, line: Option<UnixStream>) {
        let mut state = self.state.lock();
        state.supervisor = line;
        state.tell_the_supervisor();
    }

    pub fn session_id(&self) -> Option<String> {
        self.state.lock().session_id.clone()
    }

    pub fn set_session_id(&self, id: Option<String>) {
        self.state.lock().session_id = id;
    }
}

impl State {
    /// A supervisor that cannot be written to has already ended.
    fn tell_the_supervisor(&self) {
        match (self.supervisor.as_ref(), self.stop) {
            (Some(line), Some(_)) => drop(line.shutdown(Shutdown::Write)),
            (Some(mut line), None) => {
                drop(line.write_all(format!("{}\n", self.deadline.as_millis()).as_bytes()))
            }
            (None, _) => {}
        }
    }
}

impl std::fmt::Display for Stop {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Stop::Revoked => "it was steered, cancelled or taken over",
            Stop::LeaseEnded => "its lease ended before it could be renewed",
            Stop::Shutdown => "the runner is stopping",
            Stop::SupervisorDied => "its supervisor was killed",
        })
    }
}

impl std::error::Error for Stop {}
