//! Finds and signals processes: as Linux allows, and otherwise as any Unix does.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod other_unix;

use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process};

#[cfg(target_os = "linux")]
pub use self::linux::*;
#[cfg(not(target_os = "linux"))]
pub use self::other_unix::*;

/// The time between SIGTERM and SIGKILL.
pub const GRACE: Duration = Duration::from_secs(5);
/// The time between two rounds of SIGKILL, as a process may have forked during the first.
pub const KILL_AGAIN_AFTER: Duration = Duration::from_millis(20);

/// Signals a process, which may have ended already.
pub fn signal(process: Pid, signal: Signal) {
    match kill_process(process, signal) {
        Ok(()) | Err(Errno::SRCH) => {}
        Err(error) => log::debug!("Could not signal process {process}: {error}"),
    }
}
