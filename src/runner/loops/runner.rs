//! What the runner's threads share, and how they tell the main thread of things.

use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender, unbounded};
use itertools::Itertools;
use parking_lot::Mutex;

use crate::runner::clones::CloneList;
use crate::runner::config::RunnerConfig;
use crate::runner::link::BoardLink;
use crate::runner::link::update::{StagedBinary, Updater};

/// How a runner is run.
#[derive(Clone, Copy, Default)]
pub struct RunnerOptions {
    /// It ends after one claim.
    pub once: bool,
    /// It is a process of its own that goes on running, so it can start again as a new binary.
    pub may_update: bool,
    /// The person has been told which agent CLIs are here.
    pub has_named_its_agents: bool,
    /// It runs set-up and the tests on the base of each repository.
    pub tries_the_base: bool,
}

/// Something that the runner's main thread acts on.
pub enum RunnerEvent {
    /// The first drains the runner, and the second stops its jobs.
    Interrupt,
    /// The runner cannot go on.
    Fatal(anyhow::Error),
    /// Finish what is under way, and end.
    Drain,
    /// A job has been given up, so the runner may have drained.
    JobEnded,
    /// The board's binary is here and has been seen to start.
    Update(StagedBinary),
}

/// A runner at work, as each of its threads has it.
pub struct ActiveRunner {
    pub clones: Arc<CloneList>,
    /// The settings of its own clone, which hold for the runner as a whole.
    pub config: RunnerConfig,
    pub options: RunnerOptions,
    pub events: Sender<RunnerEvent>,
    /// `None` when it keeps the binary that it has.
    pub updater: Option<Mutex<Updater>>,
}

/// Makes the channel to a runner's main thread.
pub fn events() -> (Sender<RunnerEvent>, Receiver<RunnerEvent>) {
    unbounded()
}

impl ActiveRunner {
    pub fn link(&self) -> &BoardLink {
        self.clones.link()
    }

    /// Names the jobs that it would wait for, if there are any.
    pub fn jobs_at_work(&self) -> Option<String> {
        let mut jobs = self.link().held_jobs();
        jobs.retain(|job| job.is_worth_waiting_for());
        if jobs.is_empty() {
            return None;
        }
        Some(jobs.iter().map(|job| job.label()).join(", "))
    }

    /// Fetches the board's binary if it is another, and hands that to the main thread.
    pub fn look_for_an_update(&self) {
        if let Some(updater) = &self.updater
            && let Some(staged) = updater.lock().look(&self.link().client)
        {
            self.notify(RunnerEvent::Update(staged));
        }
    }

    /// Tells the main thread. Once that has ended, so does the process.
    pub fn notify(&self, event: RunnerEvent) {
        if self.events.send(event).is_err() {
            log::debug!("The runner had already stopped.");
        }
    }
}
