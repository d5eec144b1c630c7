//! Processes that outlived both their runner and their supervisor.
//!
//! Nothing links them to the sweeper or the next runner but a tag, which every command of a runner inherits.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use sha2::{Digest, Sha256};

use super::processes::{self, KILL_AGAIN_AFTER};
use crate::model::text;

/// The tag of the runner that has this lock file. It is a number that no one would set as a limit.
pub fn tag_for(lock: &Path) -> u64 {
    let digest = Sha256::digest(lock.as_os_str().as_bytes());
    digest.iter().take(6).fold(1, |tag, byte| tag << 8 | u64::from(*byte))
}

/// Stops every process with this tag. SIGTERM comes first, since git removes its locks on that.
pub fn stop(tag: u64, grace: Duration) {
    let found = processes::tagged(tag);
    if found.is_empty() {
        return;
    }
    log::info!("Stopping {} that an earlier runner left.", text::count(found.len(), "program"));
    for process in found {
        processes::signal(process, Signal::TERM);
    }
    let began = Instant::now();
    loop {
        std::thread::sleep(KILL_AGAIN_AFTER);
        let left = processes::tagged(tag);
        if left.is_empty() {
            return;
        }
        if began.elapsed() >= grace {
            for process in left {
                processes::signal(process, Signal::KILL);
            }
        }
    }
}
