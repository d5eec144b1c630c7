//! The runner: claims jobs, runs them in trees and in the sandbox, and reports. It knows nothing of
//! stages or flows, names no agent CLI, and reaches the board only over HTTP.
//!
//! Each folder here is a part that owns its state. `job` uses them for one job, and this file and
//! `loops` wire them together.

mod base_trial;
pub mod canaries;
pub mod commands;
mod config;
pub mod environment;
pub mod harnesses;
pub mod job;
pub mod link;
mod loops;
mod masking;
mod meanwhile;
pub mod publisher;
pub mod sandbox;
mod secrets;
mod setup;
pub mod supervisor;
pub mod survey;
pub mod tree_commands;
pub mod trees;
pub mod update;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use crossbeam_channel::{Receiver, Sender, unbounded};
use parking_lot::Mutex;

use self::commands::Executor;
pub use self::config::{Config, PATH as CONFIG_PATH};
use self::harnesses::Harnesses;
use self::job::Parts;
use self::link::{Describe, Link, Outbox, PAUSE_WHILE_THE_BOARD_IS_DOWN};
pub use self::masking::Masker;
use self::publisher::Publisher;
pub use self::setup::{Setup, try_the_sandbox};
use self::supervisor::{Stop, system};
use self::trees::Trees;
use self::update::{Staged, Updater};
use crate::client::{Client, home};
use crate::model::api::endpoints;
use crate::model::api::views::Identity;
use crate::model::protocol::{
    BaseTrial, CheckIn, RUNNER_VERSION, Resources, RunnerInfo, SandboxState,
};
use crate::model::text;

const WAIT_FOR_STOPPED_JOBS: Duration = Duration::from_secs(10);

/// How a runner is run.
#[derive(Clone, Copy, Default)]
pub struct Options {
    /// It ends after one claim.
    pub once: bool,
    /// It is a process of its own that goes on running, so it can start again as a new binary.
    pub may_update: bool,
    /// The person has been told which agent CLIs are here.
    pub has_named_its_agents: bool,
    /// It runs set-up and the tests on the base at its start.
    pub tries_the_base: bool,
}

/// Something that the runner's main thread acts on.
pub enum Event {
    /// The first drains the runner, and the second stops its jobs.
    Interrupt,
    Fatal(anyhow::Error),
    /// Finish what is under way, and end.
    Drain,
    JobEnded,
    /// The board's binary is here and has been seen to start.
    Update(Staged),
}

/// Why a runner has ended.
#[derive(PartialEq)]
pub enum Ended {
    Stopped,
    /// The binary at this path is a new one, and should take over.
    Updated(PathBuf),
}

struct Runner {
    parts: Parts,
    options: Options,
    events: Sender<Event>,
    /// `None` when it keeps the binary that it has.
    updater: Option<Mutex<Updater>>,
}

pub fn events() -> (Sender<Event>, Receiver<Event>) {
    unbounded()
}

/// Runs until it has been drained or stopped.
pub fn run(
    setup: &Setup,
    executor: Executor,
    client: Client,
    options: Options,
    (events, inbox): (Sender<Event>, Receiver<Event>),
) -> Result<Ended> {
    let Some(identity) = reach_the_board(&client, &inbox)? else { return Ok(Ended::Stopped) };
    let parts = wire(setup, executor, client, &identity)?;
    let mut updater = None;
    if options.may_update && setup.config.auto_update {
        updater = Some(Mutex::new(Updater::new(&parts.executor.executable)?));
    }
    let capacity = setup.config.capacity();
    log::info!(
        "Runner {} is working for {} ({}) at {}, with {} exclusive and {} shared slots. It is version {}.",
        parts.link.info.name,
        identity.board.name,
        identity.board.key,
        parts.link.client.address(),
        capacity.exclusive,
        capacity.shared_clean,
        env!("CARGO_PKG_VERSION")
    );
    parts.executor.supervisor.adopt_orphans()?;
    let runner = Arc::new(Runner { parts, options, events, updater });
    loops::start(&runner);
    runner.oversee(&inbox)
}

/// Makes the parts, for one clone and one board.
fn wire(setup: &Setup, executor: Executor, client: Client, identity: &Identity) -> Result<Parts> {
    let Setup { repo, base, config, .. } = setup;
    let clone_id = repo.id()?;
    let pairing = text::digest(format!("{clone_id} {}", text::digest(&identity.board.id)));
    let pairing = text::short_sha(&pairing);
    let state = setup.folder.join(pairing);
    home::create_private_folder(&state)?;

    let trees = Arc::new(Trees::open(repo, config, &setup.trees_parent(), pairing, &state)?);
    let harnesses = Arc::new(Harnesses::new(repo.root.clone(), setup.folder.join("clis")));
    let info = RunnerInfo {
        name: setup.runner_name(),
        version: Some(RUNNER_VERSION),
        id: Some(clone_id),
        host: Some(setup::host()),
        interval: Some(config.heartbeat_interval.get()),
        base: Some(base.branch.to_string()),
        has_no_remote: base.remote.is_none(),
    };
    let base_trial = Arc::default();
    let sandbox = executor.sandbox.state().clone();
    let describe =
        describe(Arc::clone(&trees), Arc::clone(&harnesses), sandbox, Arc::clone(&base_trial));
    Ok(Parts {
        config: config.clone(),
        link: Link::new(client, info, config.capacity(), describe),
        outbox: Outbox::in_folder(&state),
        executor,
        trees,
        harnesses,
        publisher: Publisher::new(repo.clone(), base.clone()),
        listings: Mutex::default(),
        shells: state.join("shells"),
        state,
        base_trial,
        test_runs: Default::default(),
        base_results: Default::default(),
        refusals: Mutex::default(),
    })
}

fn describe(
    trees: Arc<Trees>,
    harnesses: Arc<Harnesses>,
    sandbox: SandboxState,
    base_trial: Arc<Mutex<Option<BaseTrial>>>,
) -> Describe {
    Box::new(move || CheckIn {
        harnesses: Some(harnesses.states()),
        harnesses_digest: Some(harnesses.digest()),
        capabilities: Some(harnesses.capabilities()),
        held: trees.held(),
        idle_trees: trees.idle(),
        free: Some(Resources {
            disk_mb: system::free_disk_mb(&trees.folder),
            memory_mb: system::free_memory_mb(),
        }),
        sandbox: Some(sandbox.clone()),
        base_trial: base_trial.lock().clone(),
        ..CheckIn::default()
    })
}

impl Runner {
    /// Acts on events until the runner has drained, and then stops or hands over to a new binary.
    fn oversee(&self, inbox: &Receiver<Event>) -> Result<Ended> {
        let link = &self.parts.link;
        let mut was_interrupted = false;
        let mut staged = None;
        let ending = loop {
            match inbox.recv().context("the runner holds a sender")? {
                Event::Fatal(error) => break Err(error),
                Event::Interrupt if was_interrupted => break Ok(()),
                Event::Interrupt => {
                    was_interrupted = true;
                    link.drain();
                    if let Some(jobs) = self.jobs_at_work() {
                        log::info!("Waiting for {jobs} to finish. Press Ctrl-C again to stop now.");
                    }
                }
                Event::Drain => link.drain(),
                Event::Update(binary) => staged = Some(binary),
                Event::JobEnded => {}
            }
            if link.has_drained(staged.is_some()) {
                break Ok(());
            }
        };
        link.drain();
        if staged.is_some() {
            link.withdraw_the_claim();
        }
        for job in link.held_jobs() {
            job.control.stop(Stop::Shutdown);
        }
        let deadline = Instant::now() + WAIT_FOR_STOPPED_JOBS;
        while !link.held_jobs().is_empty() && inbox.recv_deadline(deadline).is_ok() {}
        if let Some(binary) = staged
            && !was_interrupted
            && ending.is_ok()
        {
            log::info!("Updating to the board's binary, {}.", binary.version);
            return binary.install().map(Ended::Updated);
        }
        link.leave();
        log::info!("The runner has stopped.");
        ending.map(|()| Ended::Stopped)
    }

    /// Names the jobs that it holds, if there are any.
    fn jobs_at_work(&self) -> Option<String> {
        let labels: Vec<_> = self.parts.link.held_jobs().iter().map(|job| job.label()).collect();
        (!labels.is_empty()).then(|| labels.join(", "))
    }

    fn look_for_an_update(&self) {
        if let Some(updater) = &self.updater
            && let Some(staged) = updater.lock().look(&self.parts.link.client)
        {
            self.tell(Event::Update(staged));
        }
    }

    /// Tells the main thread. Once that has ended, so does the process.
    fn tell(&self, event: Event) {
        if self.events.send(event).is_err() {
            log::debug!("The runner had already stopped.");
        }
    }
}

fn reach_the_board(client: &Client, inbox: &Receiver<Event>) -> Result<Option<Identity>> {
    let mut has_warned = false;
    loop {
        match client.call(endpoints::GET_IDENTITY) {
            Ok(identity) => return Ok(Some(identity)),
            Err(error) if !error.is_transient() => return Err(error.into()),
            Err(error) if !has_warned => log::warn!("{error} Waiting for it."),
            Err(_) => {}
        }
        has_warned = true;
        if inbox.recv_timeout(PAUSE_WHILE_THE_BOARD_IS_DOWN).is_ok() {
            return Ok(None);
        }
    }
}
