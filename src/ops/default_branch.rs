//! Keeps a runner's base on the remote's default branch, unless the person has named a base.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use crossbeam_channel::Sender;

use super::process::{on_interrupt, start_again, tell_the_runner};
use crate::repo::{BaseBranch, RemoteOutage, Repo};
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
        "The remote's default branch is now {}, so cards start from and land on {new}. To stay on {}, \
         set \"base\": \"{old}\" in {CONFIG_PATH}.",
        new.branch,
        old.branch
    );
    setup.base = new;
    Ok(())
}

/// Looks for a change of the remote's default branch while a runner works.
///
/// Every part of a runner holds its base, so the runner is drained and the process starts again.
#[derive(Clone, Default)]
pub struct DefaultBranchWatch {
    has_changed: Arc<AtomicBool>,
    was_interrupted: Arc<AtomicBool>,
}

impl DefaultBranchWatch {
    pub fn start(setup: &RunnerSetup, events: Sender<RunnerEvent>) -> Result<DefaultBranchWatch> {
        let watch = DefaultBranchWatch::default();
        let was_interrupted = Arc::clone(&watch.was_interrupted);
        on_interrupt(move || was_interrupted.store(true, Ordering::SeqCst))?;

        let has_changed = Arc::clone(&watch.has_changed);
        let repo = setup.repo.clone();
        let base = setup.base.clone();
        let heartbeat = Duration::from_secs(setup.config.heartbeat_interval.get().into());
        std::thread::spawn(move || {
            let new = wait_for_a_successor(&base, &repo, heartbeat * HEARTBEATS_BETWEEN_CHECKS);
            log::info!("Relay starts again on {new}, once the steps that are running have ended.");
            has_changed.store(true, Ordering::SeqCst);
            tell_the_runner(&events, RunnerEvent::Drain);
        });
        Ok(watch)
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

fn wait_for_a_successor(base: &BaseBranch, repo: &Repo, interval: Duration) -> BaseBranch {
    loop {
        std::thread::sleep(interval);
        match base.successor(repo) {
            Ok(Some(successor)) => return successor,
            Ok(None) => {}
            Err(error) => log::debug!("Could not ask for the default branch: {error:#}"),
        }
    }
}
