//! The runner's main thread, which decides when and how it ends.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use crossbeam_channel::Receiver;

use super::runner::{ActiveRunner, RunnerEvent};
use crate::runner::link::BoardLink;
use crate::runner::supervisor::StopReason;

const WAIT_FOR_STOPPED_JOBS: Duration = Duration::from_secs(10);

/// Why a runner has ended.
#[derive(PartialEq)]
pub enum RunnerExit {
    Stopped,
    /// The binary at this path is a new one, and should take over.
    Updated(PathBuf),
}

/// Acts on events until the runner has drained, and then stops or hands over to a new binary.
pub fn handle_events(runner: &ActiveRunner, inbox: &Receiver<RunnerEvent>) -> Result<RunnerExit> {
    let link = runner.link();
    let mut was_interrupted = false;
    let mut new_binary = None;
    let fatal_error = loop {
        match inbox.recv().context("the runner holds a sender")? {
            RunnerEvent::Fatal(error) => break Some(error),
            RunnerEvent::Interrupt if was_interrupted => break None,
            RunnerEvent::Interrupt => {
                was_interrupted = true;
                link.drain();
                if let Some(jobs) = runner.jobs_at_work() {
                    log::info!("Waiting for {jobs} to finish. Press Ctrl-C again to stop now.");
                }
            }
            RunnerEvent::Drain => link.drain(),
            RunnerEvent::Update(binary) => new_binary = Some(binary),
            RunnerEvent::JobEnded => {}
        }
        if link.has_drained(new_binary.is_some()) {
            break None;
        }
    };
    link.drain();
    if new_binary.is_some() {
        link.withdraw_the_claim();
    }
    stop_all_jobs(link, inbox);

    if let Some(binary) = new_binary
        && !was_interrupted
        && fatal_error.is_none()
    {
        log::info!("Updating to the board's binary, {}.", binary.version);
        return Ok(RunnerExit::Updated(binary.install()?));
    }
    link.leave();
    log::info!("The runner has stopped.");
    match fatal_error {
        Some(error) => Err(error),
        None => Ok(RunnerExit::Stopped),
    }
}

/// Stops every job, and waits a while for them to end.
fn stop_all_jobs(link: &BoardLink, inbox: &Receiver<RunnerEvent>) {
    for job in link.held_jobs() {
        job.control.stop(StopReason::Shutdown);
    }
    let deadline = Instant::now() + WAIT_FOR_STOPPED_JOBS;
    while !link.held_jobs().is_empty() {
        // Each job sends an event as it ends.
        if inbox.recv_deadline(deadline).is_err() {
            return;
        }
    }
}
