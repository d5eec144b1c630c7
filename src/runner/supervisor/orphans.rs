//! Processes that became this one's children because their supervisor, or their parent, died.
//!
//! The kernel gives them to the process as a whole, so what is known of them is kept in statics.

use std::collections::BTreeSet;
use std::io;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::process::Signal;

use super::processes::{self, KILL_AGAIN_AFTER};

/// This process's supervisors and sweepers, which are its children and not orphans.
static SUPERVISORS: Mutex<BTreeSet<u32>> = Mutex::new(BTreeSet::new());
static ADOPTS_ORPHANS: AtomicBool = AtomicBool::new(false);

/// Makes this process the parent of its descendants whose own parent dies.
pub fn adopt() -> io::Result<()> {
    processes::adopt_orphans()?;
    ADOPTS_ORPHANS.store(true, Ordering::Relaxed);
    Ok(())
}

/// Starts a supervisor. The command is dropped, which closes this side's copies of its pipes.
pub fn spawn_supervisor(mut command: Command) -> io::Result<Child> {
    // The lock is held from before it starts, so that no sweep takes it for an orphan.
    let mut supervisors = SUPERVISORS.lock();
    let supervisor = command.spawn()?;
    supervisors.insert(supervisor.id());
    Ok(supervisor)
}

pub fn wait_for_supervisor(supervisor: &mut Child) -> io::Result<()> {
    supervisor.wait()?;
    SUPERVISORS.lock().remove(&supervisor.id());
    Ok(())
}

/// Stops every orphan. SIGTERM comes first, since git removes its locks on that.
pub fn stop(grace: Duration) {
    let began = Instant::now();
    let mut signal = Some(Signal::TERM);
    while sweep(signal) {
        std::thread::sleep(KILL_AGAIN_AFTER);
        signal = if began.elapsed() < grace { None } else { Some(Signal::KILL) };
    }
}

/// Collects the orphans that have ended, and leaves the others alone.
pub fn reap() {
    sweep(None);
}

/// Signals the orphans and collects those that have ended. Says whether there were any.
fn sweep(signal: Option<Signal>) -> bool {
    ADOPTS_ORPHANS.load(Ordering::Relaxed) && processes::sweep_orphans(&SUPERVISORS.lock(), signal)
}
