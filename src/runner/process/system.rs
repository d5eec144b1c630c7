//! All that is particular to Linux, beside a plain Unix way of doing the same.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

pub use self::imp::{adopt_orphans, kill_session, signal_descendants};

/// A clock that all processes share, which never jumps and counts time asleep.
pub fn uptime() -> Duration {
    const CLOCK: ClockId = imp::CLOCK_THAT_COUNTS_SLEEP;
    clock_gettime(CLOCK).try_into().unwrap_or_default()
}

#[cfg(target_os = "linux")]
mod imp {
    use rustix::process::{Pid, Signal, getpid, kill_process, set_child_subreaper};
    use rustix::time::ClockId;

    pub const CLOCK_THAT_COUNTS_SLEEP: ClockId = ClockId::Boottime;

    struct Process {
        id: i32,
        parent: i32,
        session: i32,
    }

    /// A process that detaches becomes this one's child, so it can still be found.
    pub fn adopt_orphans() -> std::io::Result<()> {
        Ok(set_child_subreaper(Some(getpid()))?)
    }

    pub fn signal_descendants(_command: Pid, signal: Signal) {
        let own = getpid().as_raw_nonzero().get();
        signal_families(|process| process.parent == own, signal);
    }

    /// What can still be traced to a supervisor that has died.
    pub fn kill_session(supervisor: u32) {
        signal_families(|process| process.session == supervisor as i32, Signal::KILL);
    }

    fn signal_families(is_a_founder: impl Fn(&Process) -> bool, signal: Signal) {
        let (mut family, mut others): (Vec<_>, Vec<_>) = processes().partition(is_a_founder);
        while let Some(member) = family.pop() {
            family.extend(others.extract_if(.., |other| other.parent == member.id));
            Pid::from_raw(member.id).map(|pid| kill_process(pid, signal));
        }
    }

    fn processes() -> impl Iterator<Item = Process> {
        std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|entry| {
            let id = entry.file_name().to_str()?.parse().ok()?;
            let stat = std::fs::read(entry.path().join("stat")).ok()?;
            // The program's name comes in brackets, and may hold anything, brackets too.
            let stat = String::from_utf8_lossy(&stat);
            let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
            Some(Process {
                id,
                parent: fields.nth(1)?.parse().ok()?,
                session: fields.nth(1)?.parse().ok()?,
            })
        })
    }
}

#[cfg(not(target_os = "linux"))]
mod imp {
    use rustix::process::{Pid, Signal, kill_process_group};
    use rustix::time::ClockId;

    pub const CLOCK_THAT_COUNTS_SLEEP: ClockId = ClockId::Monotonic;

    pub fn adopt_orphans() -> std::io::Result<()> {
        Ok(())
    }

    pub fn signal_descendants(command: Pid, signal: Signal) {
        kill_process_group(command, signal).ok();
    }

    pub fn kill_session(_supervisor: u32) {}
}
