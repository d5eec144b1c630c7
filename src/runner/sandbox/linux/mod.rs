//! The back end for Linux: Landlock, a guard for what that leaves open, and mounts where allowed.

mod caller;
mod calls;
mod filter;
mod guard;
mod listeners;
mod namespace;
mod opens;
mod rules;

use std::os::fd::OwnedFd;
use std::process::{Child, Command};

use anyhow::{Context, Result, anyhow, ensure};
use landlock::RulesetCreated;
use rustix::process::{DumpableBehavior, geteuid, set_dumpable_behavior};
use rustix::thread::{
    CapabilitySet, CapabilitySets, capabilities, set_capabilities, set_no_new_privs,
};

use self::listeners::Listeners;
pub use self::opens::opened_during;
pub use self::rules::{check, kernel_refuses_signals, kernel_refuses_sockets};
use super::Policy;

/// What root needs to work with files that other users own, and to serve on a low port.
const ROOT_KEEPS: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::NET_BIND_SERVICE);

/// Starts a command under a policy. This process must have one thread, and start nothing else.
///
/// The restrictions belong to a thread, so one is made for them. The rest of the process stays
/// outside, where it can inspect and signal the command, and the command cannot reach it.
pub fn spawn(command: Command, policy: &Policy) -> Result<Child> {
    let ruleset = rules::build(policy)?;
    if !policy.mounts.is_empty() {
        namespace::enter(&policy.mounts)?;
    }
    let mut listeners = None;
    if let Some(serving) = &policy.serving {
        ensure!(
            policy.has_guard,
            "a preview needs a seccomp listener, to keep the board's cookie from it, and this \
             system refuses one"
        );
        listeners = Some(Listeners::new(serving)?);
        // A listener is known by its process's folder, and this one listens for the command.
        if let Some(folder) = command.get_current_dir() {
            std::env::set_current_dir(folder)?;
        }
    }
    // Only now, as the files that set a namespace up belong to root once this is done.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    close_inherited_files_on_exec();

    let threads_policy = policy.clone();
    let thread = std::thread::spawn(move || restrict_and_spawn(command, ruleset, &threads_policy));
    let (child, notifications) = thread.join().map_err(|_| anyhow!("the sandbox panicked"))??;
    if let Some(notifications) = notifications {
        let policy = policy.clone();
        std::thread::spawn(move || guard::serve(&notifications, &policy, listeners));
    }
    Ok(child)
}

fn restrict_and_spawn(
    mut command: Command,
    ruleset: RulesetCreated,
    policy: &Policy,
) -> Result<(Child, Option<OwnedFd>)> {
    // This also keeps root from getting its capabilities back when it runs a program.
    set_no_new_privs(true)?;
    drop_capabilities().context("could not drop capabilities")?;
    rules::enforce(ruleset)?;
    let notifications = if policy.has_guard {
        let is_serving = policy.serving.is_some();
        Some(filter::install(is_serving).context("the kernel refuses a seccomp listener")?)
    } else {
        None
    };
    Ok((command.spawn()?, notifications))
}

fn drop_capabilities() -> rustix::io::Result<()> {
    let mut kept = CapabilitySet::empty();
    if geteuid().is_root() {
        kept = capabilities(None)?.permitted & ROOT_KEEPS;
    }
    let inheritable = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: kept, permitted: kept, inheritable })
}

/// Keeps from the command any file that the runner's own parent left open, which no rule covers.
fn close_inherited_files_on_exec() {
    // SAFETY: with this flag the call closes nothing, and only marks descriptors.
    let marked =
        unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) };
    if marked == 0 {
        return;
    }
    // Some containers refuse that call.
    for entry in super::paths::entries("/proc/self/fd".as_ref()) {
        if let Ok(descriptor @ 3..) = entry.file_name().to_string_lossy().parse::<i32>() {
            // SAFETY: this only sets a flag, and fails harmlessly if the descriptor is closed.
            unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
}
