//! Keeps a runner's base on the remote's default branch, unless the person has named a base.

use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::{Context, Result};
use crossbeam_channel::Sender;

use super::process::{on_interrupt, start_again, tell_the_runner};
use crate::repo::{BaseBranch, RemoteOutage};
use crate::runner::{CONFIG_PATH, RunnerEvent, RunnerSetup};

const HEARTBEATS_BETWEEN_CHECKS: u32 = 4;

/// Makes the remote's default branch the base, if that has changed. A remote that is out of reach
/// leaves the base as it was.
pub fn follow(setup: &mut RunnerSetup) -> Result<()> {
    let old = &setup.base;
    let successor = match old.successor(&setup.repo) {
        Err(error) if error.is::<RemoteOutage>() => {
            log::warn!("{error}. Cards wait for it.");
            None
        }
        successor => successor?,
    };
    let Some(new) = successor else { return Ok(()) };
    new.make_the_default(&setup.repo).with_context(|| {
        format!("The remote's default branch is now {}, which could not be fetched", new.branch)
    })?;
    log::warn!(
        "In {}, the remote's default branch is now {}, so cards start from and land on {new}. \
         To stay on {}, set \"base\": \"{old}\" in {CONFIG_PATH}.",
        setup.repo.root.display(),
        new.branch,
        old.branch
    );
    setup.base = new;
    Ok(())
}

/// Looks for a change of each clone's default branch while a runner works.
///
/// Every part of a runner holds its base, so the runner is drained and the process starts again.
#[derive(Clone)]
pub struct DefaultBranchWatch {
    events: Sender<RunnerEvent>,
    has_changed: Arc<AtomicBool>,
    was_interrupted: Arc<AtomicBool>,
}

impl DefaultBranchWatch {
    /// Makes a watch that has no clones yet.
    pub fn new(events: Sender<RunnerEvent>) -> Result<DefaultBranchWatch> {
        let was_interrupted = Arc::new(AtomicBool::new(false));
        let interrupted = Arc::clone(&was_interrupted);
        on_interrupt(move || interrupted.store(true, Ordering::SeqCst))?;
        Ok(DefaultBranchWatch { events, has_changed: Arc::default(), was_interrupted })
    }

    /// Watches a clone for as long as the runner keeps its settings.
    pub fn add(&self, setup: &Arc<RunnerSetup>) {
        let watch = self.clone();
        let heartbeat = Duration::from_secs(setup.config.heartbeat_interval.get().into());
        let setup = Arc::downgrade(setup);
        std::thread::spawn(move || {
            let interval = heartbeat * HEARTBEATS_BETWEEN_CHECKS;
            let Some(new) = wait_for_a_successor(&setup, interval) else { return };
            log::info!("Relay starts again on {new}, once the steps that are running have ended.");
            watch.has_changed.store(true, Ordering::SeqCst);
            tell_the_runner(&watch.events, RunnerEvent::Drain);
        });
    }

    /// Starts the process again if this watch is what stopped the runner. It then returns only with an
    /// error.
    pub fn start_again_if_it_changed(&self) -> Result<()> {
        if !self.has_changed.load(Ordering::SeqCst) || self.was_interrupted.load(Ordering::SeqCst) {
            return Ok(());
        }
        Err(start_again(&mut Command::new(std::env::current_exe()?)))
    }
}

/// Waits for the remote to name another default branch. There is none once the clone is not served.
fn wait_for_a_successor(setup: &Weak<RunnerSetup>, interval: Duration) -> Option<BaseBranch> {
    loop {
        std::thread::sleep(interval);
        let setup = setup.upgrade()?;
        match setup.base.successor(&setup.repo) {
            Ok(Some(successor)) => return Some(successor),
            Ok(None) => {}
            Err(error) => log::debug!("Could not ask for the default branch: {error:#}"),
        }
    }
}
