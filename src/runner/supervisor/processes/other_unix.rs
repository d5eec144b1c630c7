//! The little that any Unix allows: a command's process group can be signalled, and no more.

use std::collections::BTreeSet;
use std::io;

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

use super::KILL_AGAIN_AFTER;

pub fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

pub fn tag_own_descendants(_tag: u64) -> io::Result<()> {
    Ok(())
}

pub fn tagged(_tag: u64) -> Vec<Pid> {
    Vec::new()
}

pub fn listening_ports(_tag: u64) -> Vec<(u16, std::path::PathBuf)> {
    Vec::new()
}

pub fn signal_descendants(command: Pid, signal: Signal) {
    if let Err(error) = kill_process_group(command, signal) {
        log::debug!("Could not signal the group of process {command}: {error}");
    }
}

/// Waits until the command's group is empty. Its orphans are not this process's children here.
pub fn wait_for_other_descendants(command: Pid) {
    while test_kill_process_group(command).is_ok() {
        std::thread::sleep(KILL_AGAIN_AFTER);
    }
}

pub fn sweep_orphans(_supervisors: &BTreeSet<u32>, _signal: Option<Signal>) -> bool {
    false
}
