//! Answers the calls that Landlock leaves open on some kernels, or on all.
//!
//! It checks a call and then lets the kernel carry it out, so a program that changes the arguments
//! in between gets past. It is there for mistakes. What it cannot inspect, it lets through.

use std::ffi::OsStr;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use procfs::process::{FDTarget, Process, all_processes};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};

use super::caller::CallingThread;
use super::calls::{self, GuardedCall};
use super::listeners::Listeners;
use crate::runner::sandbox::Policy;
use crate::runner::sandbox::system_paths::is_a_device;

const WAIT_FOR_A_CHILD_TO_END: Timespec = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };

/// What the guard does with a call.
enum GuardDecision {
    /// The kernel is to carry the call out.
    Continue,
    /// The call fails with this error.
    Refuse(i32),
    /// The guard has carried it out.
    Done,
}

/// Answers calls until no process is left to make one.
pub fn serve(notifications: &OwnedFd, policy: &Policy, mut listeners: Option<Listeners>) {
    ask_for_direct_wake_ups(notifications);
    while let Some(request) = receive(notifications) {
        let caller = CallingThread::new(request.pid, request.data.args);
        let number = request.data.nr.into();
        let done = listeners.as_mut().and_then(|listeners| listeners.answer(number, &caller));
        let decision = match (done, calls::by_number(number)) {
            (Some(Ok(())), _) => GuardDecision::Done,
            (Some(Err(error)), _) => {
                GuardDecision::Refuse(error.raw_os_error().unwrap_or(libc::EACCES))
            }
            (None, Some(call)) => answer(call, &caller, policy),
            (None, None) => GuardDecision::Continue,
        };
        let mut response = libc::seccomp_notif_resp { id: request.id, val: 0, error: 0, flags: 0 };
        match decision {
            GuardDecision::Continue => {
                response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32
            }
            GuardDecision::Refuse(errno) => response.error = -errno,
            GuardDecision::Done => {}
        }
        // It fails only if the caller has been killed, and then no one waits for the answer.
        // SAFETY: the request takes a pointer to this structure.
        unsafe {
            libc::ioctl(notifications.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response)
        };
    }
}

/// Has the kernel switch straight between caller and guard. Before Linux 6.6 it declines.
fn ask_for_direct_wake_ups(notifications: &OwnedFd) {
    const SYNC_WAKE_UP: u64 = 1;
    let request = libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS;
    // SAFETY: the request takes a number.
    unsafe { libc::ioctl(notifications.as_raw_fd(), request, SYNC_WAKE_UP) };
}

/// Waits for the next call. There is none once every process has ended.
fn receive(notifications: &OwnedFd) -> Option<libc::seccomp_notif> {
    loop {
        // SAFETY: the structure is plain numbers, and the kernel wants them all to be zero.
        let mut request: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: the request takes a pointer to this structure.
        let received = unsafe {
            libc::ioctl(notifications.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut request)
        };
        if received == 0 {
            return Some(request);
        }
        if !matches!(io::Error::last_os_error().raw_os_error(), Some(libc::EINTR | libc::ENOENT)) {
            return None;
        }
        // The error is the same when one caller has given up and when all have ended.
        let mut polled = [PollFd::new(notifications, PollFlags::IN)];
        if poll(&mut polled, None).is_ok() && polled[0].revents().contains(PollFlags::HUP) {
            return None;
        }
    }
}

fn answer(call: GuardedCall, caller: &CallingThread, policy: &Policy) -> GuardDecision {
    if let Some(errno) = refusal(call, caller, policy) {
        return GuardDecision::Refuse(errno);
    }
    if matches!(call, GuardedCall::Signal) && end_child(caller) {
        return GuardDecision::Done;
    }
    GuardDecision::Continue
}

/// Sends a signal by which the caller ends its own child, and waits a moment for that end. Returns
/// whether it did.
///
/// A signal that comes before the guard has taken a call up interrupts that call. So in dash's
/// `kill $a $b`, the SIGCHLD for `a` would now and then leave `b` alive.
fn end_child(caller: &CallingThread) -> bool {
    let child = caller.int(0);
    let Some(signal) = Signal::from_named_raw(caller.int(1)) else { return false };
    if ![Signal::TERM, Signal::KILL, Signal::INT, Signal::HUP].contains(&signal) {
        return false;
    }
    let Some(descriptor) = open_child(caller, child) else { return false };
    if pidfd_send_signal(&descriptor, signal).is_err() {
        return false;
    }
    let mut polled = [PollFd::new(&descriptor, PollFlags::IN)];
    if let Err(error) = poll(&mut polled, Some(&WAIT_FOR_A_CHILD_TO_END)) {
        log::debug!("Could not wait for process {child}: {error}");
    }
    true
}

/// Opens a descriptor for a process, if that is a child of the caller's.
fn open_child(caller: &CallingThread, child: i32) -> Option<OwnedFd> {
    if child <= 0 || !caller.shares_namespace("pid")? {
        return None;
    }
    let descriptor = pidfd_open(Pid::from_raw(child)?, PidfdFlags::empty()).ok()?;
    let is_its_child = parent_of(child)?.cast_unsigned() == caller.thread;
    is_its_child.then_some(descriptor)
}

/// The error that a call is refused with, if it is.
fn refusal(call: GuardedCall, caller: &CallingThread, policy: &Policy) -> Option<i32> {
    let (is_allowed, errno) = match call {
        GuardedCall::Connect => (may_connect(caller, policy)?, libc::EACCES),
        GuardedCall::Signal | GuardedCall::SignalWithValue => (may_signal(caller)?, libc::EPERM),
        GuardedCall::SignalByDescriptor => {
            let target = caller.process_behind(caller.int(0))?;
            (is_in_the_job(target)?, libc::EPERM)
        }
        GuardedCall::Change(file) => {
            let path = caller.file(file)?;
            // The C library sets the mode and owner of a terminal that it has just made.
            (policy.may_write(&path) || path.starts_with("/dev/pts"), libc::EACCES)
        }
        GuardedCall::Touch(file) | GuardedCall::AskToWrite { file, .. } => {
            let path = caller.file(file)?;
            (policy.may_write(&path) || is_a_device(&path), libc::EACCES)
        }
    };
    if is_allowed { None } else { Some(errno) }
}

fn may_connect(caller: &CallingThread, policy: &Policy) -> Option<bool> {
    let length = usize::try_from(caller.int(2)).ok()?;
    let address = caller.bytes(1, length.min(size_of::<libc::sockaddr_un>()))?;
    let (family, name) = address.split_first_chunk()?;
    if i32::from(u16::from_ne_bytes(*family)) != libc::AF_UNIX {
        return Some(true);
    }
    if name.starts_with(&[0]) {
        return may_connect_to_abstract(caller, name);
    }
    let before_the_nul = name.split(|byte| *byte == 0).next()?;
    let path = Path::new(OsStr::from_bytes(before_the_nul));
    let socket = caller.resolve(libc::AT_FDCWD, path, true)?;
    Some(policy.may_connect(&socket))
}

/// Whether a process of the job holds the socket that has this abstract name.
fn may_connect_to_abstract(caller: &CallingThread, name: &[u8]) -> Option<bool> {
    if !caller.shares_namespace("net")? {
        return Some(true);
    }
    let sockets = sockets_named(name)?;
    if sockets.is_empty() {
        return None;
    }
    for process in all_processes().ok()?.flatten() {
        if is_in_the_job(process.pid) != Some(true) {
            continue;
        }
        let Ok(files) = process.fd() else { continue };
        for file in files.flatten() {
            if matches!(file.target, FDTarget::Socket(inode) if sockets.contains(&inode)) {
                return Some(true);
            }
        }
    }
    Some(false)
}

/// The inodes of the sockets with an abstract name. `procfs` would cut a name at its first space.
fn sockets_named(name: &[u8]) -> Option<Vec<u64>> {
    const INODE_COLUMN: usize = 6;
    let mut ending = vec![b' '];
    ending.extend(name.iter().map(|byte| if *byte == 0 { b'@' } else { *byte }));
    let table = std::fs::read("/proc/net/unix").ok()?;
    let rows = table.split(|byte| *byte == b'\n').filter_map(|row| row.strip_suffix(&*ending));
    let inode =
        |row| String::from_utf8_lossy(row).split_whitespace().nth(INODE_COLUMN)?.parse().ok();
    Some(rows.filter_map(inode).collect())
}

fn may_signal(caller: &CallingThread) -> Option<bool> {
    // In a namespace that the job made, the numbers are others, and name only its own processes.
    if !caller.shares_namespace("pid")? {
        return Some(true);
    }
    match caller.int(0) {
        0 => Some(true),
        -1 => Some(false),
        group @ ..0 => is_a_group_of_the_job(group.checked_neg()?),
        process => is_in_the_job(process),
    }
}

/// Whether a process group is the job's.
///
/// A group lies within one session, and the job's sessions are its own. So one member tells.
fn is_a_group_of_the_job(group: i32) -> Option<bool> {
    if let Some(answer) = is_in_the_job(group) {
        return Some(answer);
    }
    let mut stats = all_processes().ok()?.flatten().filter_map(|process| process.stat().ok());
    is_in_the_job(stats.find(|stat| stat.pgrp == group)?.pid)
}

/// Whether a process descends from this supervisor, which adopts those that detach.
fn is_in_the_job(mut process: i32) -> Option<bool> {
    let supervisor = rustix::process::getpid().as_raw_pid();
    loop {
        process = parent_of(process)?;
        if process == supervisor {
            return Some(true);
        }
        if process <= 1 {
            return Some(false);
        }
    }
}

/// The parent of a process. There is none once the process has ended.
fn parent_of(process: i32) -> Option<i32> {
    let stat = Process::new(process).and_then(|process| process.stat()).ok()?;
    Some(stat.ppid)
}
