//! All that is particular to Linux, beside a plain Unix way of doing the same.

use std::time::Duration;

use rustix::time::clock_gettime;

pub use self::imp::{adopt_orphans, free_memory_mb, hide, signal_descendants, sweep_strays};

/// A clock that all processes share, which never jumps and counts time asleep.
pub fn uptime() -> Duration {
    clock_gettime(imp::CLOCK_THAT_COUNTS_SLEEP).try_into().unwrap_or_default()
}

/// A static glibc would still load the host's own modules to look a name up, and those belong to
/// another glibc. This gives up mDNS names.
pub fn keep_name_lookups_in_this_binary() {
    #[cfg(all(target_os = "linux", target_env = "gnu", target_feature = "crt-static"))]
    {
        unsafe extern "C" {
            fn __nss_configure_lookup(
                database: *const std::ffi::c_char,
                services: *const std::ffi::c_char,
            ) -> std::ffi::c_int;
        }
        for (database, services) in [(c"hosts", c"files dns"), (c"passwd", c"files")] {
            // SAFETY: both are C strings that last for ever, and no other thread has started.
            unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
        }
    }
}

pub fn free_disk_mb(folder: &std::path::Path) -> Option<u64> {
    rustix::fs::statvfs(folder)
        .ok()
        .map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize) / 1_000_000)
}

#[cfg(target_os = "linux")]
mod imp {
    use std::collections::BTreeSet;
    use std::path::PathBuf;

    use anyhow::{Context, Result};
    use rustix::mount::{MountFlags, mount};
    use rustix::process::{
        Pid, Signal, WaitOptions, getegid, geteuid, getpid, kill_process, set_child_subreaper,
        waitpid,
    };
    use rustix::thread::{UnshareFlags, unshare_unsafe};
    use rustix::time::ClockId;

    pub const CLOCK_THAT_COUNTS_SLEEP: ClockId = ClockId::Boottime;

    struct Process {
        id: i32,
        parent: i32,
        session: i32,
    }

    /// The machine's, or its container's if that is less. Cached files count as free.
    pub fn free_memory_mb() -> Option<u64> {
        let number = |path: &str, label: &str| -> Option<u64> {
            let text = std::fs::read_to_string(path).ok()?;
            text.lines()
                .find_map(|line| line.strip_prefix(label)?.split_whitespace().next()?.parse().ok())
        };
        let machine = number("/proc/meminfo", "MemAvailable:").map(|kib| kib * 1024);
        let container = || {
            Some(
                number("/sys/fs/cgroup/memory.max", "")?
                    .saturating_sub(number("/sys/fs/cgroup/memory.stat", "anon ")?),
            )
        };
        machine.into_iter().chain(container()).min().map(|bytes| bytes / 1_000_000)
    }

    /// A process that detaches becomes this one's child, so it can still be found.
    pub fn adopt_orphans() -> std::io::Result<()> {
        Ok(set_child_subreaper(Some(getpid()))?)
    }

    pub fn signal_descendants(_command: Pid, signal: Signal) {
        let own = getpid().as_raw_nonzero().get();
        signal_families(|process| process.parent == own, signal);
    }

    /// Signals and reaps the processes that this one has adopted, and says whether there were any.
    /// Its own children are the supervisors, and commands that stay in its session.
    pub fn sweep_strays(supervisors: &BTreeSet<u32>, signal: Option<Signal>) -> bool {
        let own = getpid().as_raw_nonzero().get();
        // Not `getsid`: a session that began outside this PID namespace, or never, is 0, which
        // `rustix` takes for impossible.
        let session = process(own).map_or(0, |process| process.session);
        let is_a_stray = |process: &Process| {
            process.parent == own
                && process.session != session
                && !supervisors.contains(&(process.id as u32))
        };
        signal.inspect(|signal| signal_families(is_a_stray, *signal));
        let strays: Vec<_> = processes().filter(is_a_stray).collect();
        for stray in &strays {
            waitpid(Pid::from_raw(stray.id), WaitOptions::NOHANG).ok();
        }
        !strays.is_empty()
    }

    /// Covers each folder with an empty one, for this process and all that it starts.
    pub fn hide(folders: &[PathBuf]) -> Result<()> {
        enter_namespaces().context("the kernel refuses a user namespace")?;
        for folder in folders {
            mount("relay", folder, "tmpfs", MountFlags::RDONLY, None)
                .with_context(|| format!("could not cover {}", folder.display()))?;
        }
        // Root would keep the right to unmount them. In a second namespace they are locked.
        if geteuid().is_root() {
            enter_namespaces().context("the kernel refuses a nested user namespace")?;
        }
        Ok(())
    }

    fn enter_namespaces() -> std::io::Result<()> {
        let (user, group) = (geteuid().as_raw(), getegid().as_raw());
        // SAFETY: only `UnshareFlags::FILES` can make descriptors invalid.
        unsafe { unshare_unsafe(UnshareFlags::NEWUSER | UnshareFlags::NEWNS) }?;
        std::fs::write("/proc/self/setgroups", "deny")?;
        std::fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        std::fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
    }

    fn signal_families(is_a_founder: impl Fn(&Process) -> bool, signal: Signal) {
        let (mut family, mut others): (Vec<_>, Vec<_>) = processes().partition(is_a_founder);
        while let Some(member) = family.pop() {
            family.extend(others.extract_if(.., |other| other.parent == member.id));
            Pid::from_raw(member.id).map(|pid| kill_process(pid, signal));
        }
    }

    fn processes() -> impl Iterator<Item = Process> {
        let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        entries.filter_map(|entry| process(entry.file_name().to_str()?.parse().ok()?))
    }

    fn process(id: i32) -> Option<Process> {
        let stat = std::fs::read(format!("/proc/{id}/stat")).ok()?;
        // The program's name comes in brackets, and may hold anything, brackets too.
        let stat = String::from_utf8_lossy(&stat);
        let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
        Some(Process {
            id,
            parent: fields.nth(1)?.parse().ok()?,
            session: fields.nth(1)?.parse().ok()?,
        })
    }
}

#[cfg(not(target_os = "linux"))]
mod imp {
    use rustix::process::{Pid, Signal, kill_process_group};
    use rustix::time::ClockId;

    pub const CLOCK_THAT_COUNTS_SLEEP: ClockId = ClockId::Monotonic;

    pub fn free_memory_mb() -> Option<u64> {
        None
    }

    pub fn adopt_orphans() -> std::io::Result<()> {
        Ok(())
    }

    pub fn signal_descendants(command: Pid, signal: Signal) {
        kill_process_group(command, signal).ok();
    }

    pub fn sweep_strays(
        _supervisors: &std::collections::BTreeSet<u32>,
        _signal: Option<Signal>,
    ) -> bool {
        false
    }

    pub fn hide(_folders: &[std::path::PathBuf]) -> anyhow::Result<()> {
        anyhow::bail!("only Linux has user namespaces")
    }
}
