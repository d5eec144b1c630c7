//! The handle through which work under way has its lease renewed, or is stopped.

use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::messages;
use super::processes::GRACE;
use super::system::uptime;

/// How often work that waits asks whether it has been stopped.
pub const LOOK_FOR_A_STOP_EVERY: Duration = Duration::from_millis(50);

/// A lease, and a way to stop every command that runs under it.
pub struct LeaseControl {
    lease: Duration,
    state: Mutex<LeaseState>,
}

/// What changes during a lease.
#[derive(Default)]
struct LeaseState {
    /// When stopping must begin if the commands are to be gone by the end of the lease.
    deadline: Duration,
    stop: Option<StopReason>,
    supervisors: Vec<Arc<UnixStream>>,
}

/// Why work was stopped with no result to report.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum StopReason {
    #[error("it was steered")]
    Steered,
    #[error("its run was cancelled")]
    Cancelled,
    #[error("a person took its card over")]
    TakenOver,
    /// The board wants it stopped, and gives no cause.
    #[error("the board called it off")]
    Revoked,
    #[error("its lease ended before it could be renewed")]
    LeaseEnded,
    #[error("the runner is stopping")]
    Shutdown,
    #[error("it held a fixed port, and the tests found one in use")]
    PortIsNeeded,
    #[error("its supervisor was killed")]
    SupervisorDied,
}

impl LeaseControl {
    /// Starts a lease that was asked for at `sent_at`, by [`uptime`].
    pub fn new(lease: Duration, sent_at: Duration) -> LeaseControl {
        let control = LeaseControl { lease, state: Mutex::default() };
        control.renew(sent_at);
        control
    }

    /// Starts a lease now, for a command that belongs to no job.
    pub fn lasting(lease: Duration) -> LeaseControl {
        LeaseControl::new(lease, uptime())
    }

    /// Extends the lease from when the request was sent, as the board's count cannot begin earlier.
    pub fn renew(&self, sent_at: Duration) {
        let time_to_stop = self.grace() + self.grace() / 4;
        let deadline = sent_at.saturating_add(self.lease - time_to_stop);
        let mut state = self.state.lock();
        state.deadline = state.deadline.max(deadline);
        state.tell_supervisors();
    }

    /// Stops every command, now and later. The first reason is the one that is kept.
    pub fn stop(&self, reason: StopReason) {
        let mut state = self.state.lock();
        state.stop.get_or_insert(reason);
        state.tell_supervisors();
    }

    /// Fails if the work has been stopped, or its lease has ended.
    pub fn check(&self) -> Result<(), StopReason> {
        let state = self.state.lock();
        match state.stop {
            Some(stop) => Err(stop),
            None if uptime() >= state.deadline => Err(StopReason::LeaseEnded),
            None => Ok(()),
        }
    }

    /// Waits, and fails as soon as the work is stopped.
    pub fn sleep(&self, length: Duration) -> Result<(), StopReason> {
        let end = uptime() + length;
        while uptime() < end {
            self.check()?;
            std::thread::sleep(LOOK_FOR_A_STOP_EVERY);
        }
        Ok(())
    }

    /// The reason given to [`LeaseControl::stop`], if it has been called.
    pub fn stop_was_asked(&self) -> Option<StopReason> {
        self.state.lock().stop
    }

    /// The time between SIGTERM and SIGKILL when it is the lease that is ending.
    pub(super) fn grace(&self) -> Duration {
        GRACE.min(self.lease / 5)
    }

    pub(super) fn add_supervisor(&self, socket: &Arc<UnixStream>) {
        let mut state = self.state.lock();
        state.tell(socket);
        state.supervisors.push(Arc::clone(socket));
    }

    pub(super) fn remove_supervisor(&self, socket: &Arc<UnixStream>) {
        self.state.lock().supervisors.retain(|other| !Arc::ptr_eq(other, socket));
    }
}

impl LeaseState {
    fn tell_supervisors(&self) {
        for socket in &self.supervisors {
            self.tell(socket);
        }
    }

    fn tell(&self, socket: &UnixStream) {
        let told = match self.stop {
            Some(_) => socket.shutdown(Shutdown::Write),
            None => messages::send_deadline(socket, self.deadline),
        };
        if let Err(error) = told {
            log::debug!("A supervisor has ended, or is stopping already: {error}");
        }
    }
}
