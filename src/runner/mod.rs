//! The runner: claims jobs, runs them in worktrees, and reports.
//! It knows nothing of stages or flows, names no agent CLI, and reaches the board only over HTTP.

mod agent;
mod attempt;
mod capabilities;
mod checked;
pub mod checkpoint;
mod chores;
mod claims;
mod config;
mod control;
mod delivery;
mod environment;
mod heartbeats;
pub mod inventory;
mod job_log;
mod masking;
pub mod outcome;
mod process;
mod red_base;
pub mod shell;
mod shell_node;
mod site;
pub mod survey;
mod trees;
pub mod update;
mod usage;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use crossbeam_channel::{Receiver, Sender, unbounded};
use parking_lot::Mutex;

pub use self::config::Config;
pub use self::config::PATH as CONFIG_PATH;
use self::control::{Control, Stop};
use self::inventory::Inventory;
pub use self::masking::Masker;
pub use self::process::confinement::confine;
pub use self::process::confinement::obstacle as confinement_obstacle;
pub use self::process::supervisor::supervise;
pub use self::process::system::keep_name_lookups_in_this_binary;
pub use self::site::Site;
use self::trees::Trees;
use self::update::{Staged, Updater};
use crate::client::{Client, home};
use crate::model::ids::JobId;
use crate::model::protocol::{RUNNER_VERSION, RunnerInfo};
use crate::model::text;
use crate::model::views::Identity;
use crate::repo::{Base, Repo};

const PAUSE_WHILE_THE_BOARD_IS_DOWN: Duration = Duration::from_secs(1);
const REPEAT_A_WARNING_AFTER: Duration = Duration::from_secs(300);
const WAIT_FOR_STOPPED_JOBS: Duration = Duration::from_secs(10);

pub struct Runner {
    client: Client,
    config: Config,
    info: RunnerInfo,
    repo: Repo,
    base: Base,
    /// This binary, as it was found at the start.
    executable: PathBuf,
    /// Private to this clone and board: results on their way, logs, and what is known of trees.
    state: PathBuf,
    trees: Trees,
    cache: PathBuf,
    /// What goes in front of a command that must not see Relay's keys and data.
    confinement: Vec<OsString>,
    supervisors: Mutex<BTreeSet<u32>>,
    inventory: Mutex<Inventory>,
    jobs: Mutex<Jobs>,
    events: Sender<Event>,
    /// `None` when it keeps the binary that it has.
    updater: Option<Mutex<Updater>>,
}

/// One lock covers these, so that `running` always reflects every claim before `claim_seq`.
struct Jobs {
    running: BTreeMap<JobId, Arc<Control>>,
    claim_seq: i64,
    is_draining: bool,
    is_leaving: bool,
}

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

#[derive(PartialEq)]
pub enum Ended {
    Stopped,
    /// The binary at this path is a new one, and should take over.
    Updated(PathBuf),
}

pub fn events() -> (Sender<Event>, Receiver<Event>) {
    unbounded()
}

/// Returns when it has been drained or stopped, or with `once`, after one claim.
pub fn run(
    site: &Site,
    client: Client,
    once: bool,
    (events, inbox): (Sender<Event>, Receiver<Event>),
) -> Result<Ended> {
    let Some(identity) = reach_the_board(&client, &inbox)? else { return Ok(Ended::Stopped) };
    let runner = Arc::new(Runner::new(site, client, &identity, events)?);
    let (name, board, capacity) = (&runner.info.name, &identity.board, runner.config.capacity());
    log::info!(
        "Runner {name} is working for {} ({}) at {}, with {} exclusive and {} shared slots. It is version {}.",
        board.name,
        board.key,
        runner.client.address(),
        capacity.exclusive,
        capacity.shared_clean,
        env!("CARGO_PKG_VERSION")
    );
    process::system::adopt_orphans()?;
    claims::start(&runner, once, !site.has_named_its_agents);
    runner.oversee(&inbox)
}

impl Runner {
    fn new(
        site: &Site,
        client: Client,
        identity: &Identity,
        events: Sender<Event>,
    ) -> Result<Runner> {
        let Site { repo, base, config, folder, .. } = site;
        let (clone_id, board_id) = (repo.id()?, text::digest(&identity.board.id));
        let pairing = text::short_sha(&text::digest(format!("{clone_id} {board_id}"))).to_owned();
        let (state, executable) = (folder.join(&pairing), std::env::current_exe()?);
        home::create_private_folder(&state)?;
        let cache = config.cache_dir(repo)?;
        home::create_private_folder(&cache).ok();
        let trees = Trees::open(site, &pairing, &state)?;
        environment::link_relay(&trees.folder, &executable)?;
        Ok(Runner {
            info: RunnerInfo {
                name: site.runner_name(),
                version: Some(RUNNER_VERSION),
                id: Some(clone_id),
                host: Some(site::host()),
                interval: Some(config.heartbeat_interval.get()),
                base: Some(base.branch.clone()),
                has_no_remote: base.remote.is_none(),
            },
            // Counting from the time of day keeps the numbers rising from one start to the next.
            jobs: Mutex::new(Jobs {
                running: BTreeMap::new(),
                claim_seq: jiff::Timestamp::now().as_microsecond(),
                is_draining: false,
                is_leaving: false,
            }),
            client,
            config: config.clone(),
            repo: repo.clone(),
            base: base.clone(),
            confinement: site.confinement(&executable, &trees.folder)?,
            supervisors: Mutex::default(),
            cache,
            updater: (site.may_update && config.auto_update)
                .then(|| Updater::new(&executable).map(Mutex::new))
                .transpose()?,
            executable,
            state,
            trees,
            inventory: Mutex::default(),
            events,
        })
    }

    fn oversee(&self, inbox: &Receiver<Event>) -> Result<Ended> {
        let (mut interrupts, mut staged) = (0, None);
        let ending = loop {
            match inbox.recv().context("the runner holds a sender")? {
                Event::Fatal(error) => break Err(error),
                Event::Interrupt if interrupts > 0 => break Ok(()),
                Event::Interrupt => {
                    interrupts += 1;
                    self.drain();
                    let cards = self.labels_of_running_jobs();
                    if !cards.is_empty() {
                        log::info!(
                            "Waiting for {} to finish. Press Ctrl-C again to stop now.",
                            cards.join(", ")
                        );
                    }
                }
                Event::Drain => self.drain(),
                Event::Update(binary) => staged = Some(binary),
                Event::JobEnded => {}
            }
            let mut jobs = self.jobs.lock();
            if jobs.running.is_empty() && (jobs.is_draining || staged.is_some()) {
                // Under the same lock, so that no job begins in between.
                jobs.is_draining = true;
                break Ok(());
            }
        };
        self.drain();
        if staged.is_some() {
            self.withdraw_the_claim();
        }
        self.jobs.lock().running.values().for_each(|job| job.stop(Stop::Shutdown));
        let deadline = std::time::Instant::now() + WAIT_FOR_STOPPED_JOBS;
        while !self.jobs.lock().running.is_empty() && inbox.recv_deadline(deadline).is_ok() {}
        if let Some(binary) = staged.filter(|_| interrupts == 0 && ending.is_ok()) {
            log::info!("Updating to the board's binary, {}.", binary.version);
            return binary.install().map(Ended::Updated);
        }
        if !std::mem::replace(&mut self.jobs.lock().is_leaving, true) {
            self.beat(0).ok();
        }
        log::info!("The runner has stopped.");
        ending.map(|()| Ended::Stopped)
    }

    fn labels_of_running_jobs(&self) -> Vec<String> {
        self.jobs.lock().running.values().map(|job| job.label.clone()).collect()
    }

    fn drain(&self) {
        let mut jobs = self.jobs.lock();
        if !std::mem::replace(&mut jobs.is_draining, true) {
            // An idle runner says both in one call, since each may wait long for a frozen board.
            jobs.is_leaving = jobs.running.is_empty();
            drop(jobs);
            self.withdraw_the_claim();
        }
    }
}

fn reach_the_board(client: &Client, inbox: &Receiver<Event>) -> Result<Option<Identity>> {
    let mut has_warned = false;
    loop {
        match client.get("/me") {
            Ok(identity) => return Ok(Some(identity)),
            Err(error) if !error.may_pass() => return Err(error.into()),
            Err(error) if !std::mem::replace(&mut has_warned, true) => {
                log::warn!("{error} Waiting for it.")
            }
            Err(_) => {}
        }
        if inbox.recv_timeout(PAUSE_WHILE_THE_BOARD_IS_DOWN).is_ok() {
            return Ok(None);
        }
    }
}
