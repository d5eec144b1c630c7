//! Finds processes through `/proc`, and adopts those whose parent has died.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;
use std::ptr;

use procfs::net::TcpState;
use procfs::process::{FDTarget, LimitValue, Process, Stat, all_processes};
use rustix::process::{
    Pid, Resource, Rlimit, Signal, WaitOptions, getpid, getrlimit, set_child_subreaper, setrlimit,
    test_kill_process, waitpid,
};

/// Makes a process that detaches this one's child, so that it can still be found.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(set_child_subreaper(Some(getpid()))?)
}

/// Tags this process and all that it starts.
///
/// The tag is the soft limit on file locks. Linux does not enforce that limit, shows it in
/// `/proc`, and keeps it through `setsid` and `env -i`. A lower hard limit leaves no room for it.
pub fn tag_own_descendants(tag: u64) -> io::Result<()> {
    let maximum = getrlimit(Resource::Locks).maximum;
    if maximum.is_some_and(|maximum| maximum < tag) {
        return Ok(());
    }
    Ok(setrlimit(Resource::Locks, Rlimit { current: Some(tag), maximum })?)
}

/// The other processes that have this tag, are alive, and can be signalled.
pub fn tagged(tag: u64) -> Vec<Pid> {
    // A process whose first thread has ended shows as a zombie while the others go on.
    let is_alive = |process: &Process| {
        process.stat().is_ok_and(|stat| stat.state != 'Z' || stat.num_threads > 1)
    };
    processes()
        .filter(|process| tag_of(process) == Some(tag) && is_alive(process))
        .filter_map(|process| Pid::from_raw(process.pid))
        .filter(|pid| *pid != getpid())
        .collect()
}

/// The tag of a process that can be signalled.
///
/// This is asked of every process several times a second while tests run. So `/proc`, which is slow
/// to read, serves only where the system call is refused, as it is for a set-user-ID program.
fn tag_of(process: &Process) -> Option<u64> {
    test_kill_process(Pid::from_raw(process.pid)?).ok()?;
    let mut limit = libc::rlimit64 { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: with no new limit, the call only fills in the structure that it is given.
    let code = unsafe { libc::prlimit64(process.pid, libc::RLIMIT_LOCKS, ptr::null(), &mut limit) };
    if code == 0 {
        return Some(limit.rlim_cur);
    }
    match process.limits().ok()?.max_file_locks.soft_limit {
        LimitValue::Value(value) => Some(value),
        LimitValue::Unlimited => None,
    }
}

/// The TCP ports on which the processes with this tag listen. Those may end at any moment.
pub fn listening_ports(tag: u64) -> Vec<(u16, PathBuf)> {
    let mut folders = BTreeMap::new();
    for pid in tagged(tag) {
        let Ok(process) = Process::new(pid.as_raw_pid()) else { continue };
        let Ok(folder) = process.cwd() else { continue };
        let Ok(files) = process.fd() else { continue };
        for file in files.flatten() {
            if let FDTarget::Socket(inode) = file.target
                && is_for_tcp(pid, file.fd)
            {
                folders.insert(inode, folder.clone());
            }
        }
    }
    // The kernel takes milliseconds over each of its lists.
    if folders.is_empty() {
        return Vec::new();
    }
    // A kernel without IPv6 has no second list.
    let lists = [procfs::net::tcp(), procfs::net::tcp6()].into_iter().filter_map(Result::ok);
    let mut ports = Vec::new();
    for socket in lists.flatten() {
        if socket.state == TcpState::Listen
            && let Some(folder) = folders.remove(&socket.inode)
        {
            ports.push((socket.local_address.port(), folder));
        }
    }
    ports
}

/// Whether a process's socket is one of TCP's. One whose kind cannot be read may be.
fn is_for_tcp(process: Pid, socket: i32) -> bool {
    let mut name = [0; 32];
    let path = format!("/proc/{process}/fd/{socket}");
    rustix::fs::getxattr(path, "system.sockprotoname", &mut name).is_err()
        || name.starts_with(b"TCP")
}

/// Signals every process that descends from this one.
pub fn signal_descendants(_command: Pid, signal: Signal) {
    let own = getpid().as_raw_pid();
    signal_with_descendants(|process| process.ppid == own, signal);
}

/// Waits for the descendants that outlive this process's children. It adopts them, so none does.
pub fn wait_for_other_descendants(_command: Pid) {}

/// Signals and reaps the processes that this one has adopted, and says whether there were any.
/// Its own children are the supervisors, and commands that stay in its session.
pub fn sweep_orphans(supervisors: &BTreeSet<u32>, signal: Option<Signal>) -> bool {
    let own = getpid().as_raw_pid();
    // Not `getsid`: a session that began outside this PID namespace, or never, is 0, which
    // `rustix` takes for impossible.
    let session = match Process::myself().and_then(|own| own.stat()) {
        Ok(stat) => stat.session,
        Err(_) => 0,
    };
    let is_an_orphan = |process: &Stat| {
        process.ppid == own
            && process.session != session
            && !supervisors.contains(&process.pid.cast_unsigned())
    };
    if let Some(signal) = signal {
        signal_with_descendants(is_an_orphan, signal);
    }
    let orphans: Vec<_> = stats().filter(is_an_orphan).collect();
    for orphan in &orphans {
        if let Err(error) = waitpid(Pid::from_raw(orphan.pid), WaitOptions::NOHANG) {
            log::debug!("Could not collect process {}: {error}", orphan.pid);
        }
    }
    !orphans.is_empty()
}

fn signal_with_descendants(is_chosen: impl Fn(&Stat) -> bool, signal: Signal) {
    let (mut chosen, mut others): (Vec<_>, Vec<_>) = stats().partition(is_chosen);
    while let Some(process) = chosen.pop() {
        chosen.extend(others.extract_if(.., |other| other.ppid == process.pid));
        if let Some(pid) = Pid::from_raw(process.pid) {
            super::signal(pid, signal);
        }
    }
}

/// Every process, less those that end while the list is read.
fn processes() -> impl Iterator<Item = Process> {
    all_processes().into_iter().flatten().flatten()
}

fn stats() -> impl Iterator<Item = Stat> {
    processes().filter_map(|process| process.stat().ok())
}
