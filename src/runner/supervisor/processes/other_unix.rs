//! The little that any Unix allows: a command's process group can be signalled, and no more.

use std::collections::BTreeSet;
use std::io;

use rustix::process::{Pid, Signal, kill_process_group};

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

pub fn sweep_orphans(_supervisors: &BTreeSet<u32>, _signal: Option<Signal>) -> bool {
    false
}
