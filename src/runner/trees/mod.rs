//! The runner's trees: one for each card, always at the same path, and one that is shared. This part
//! makes them, brings them to the right commit, takes in people's commits, and salvages them.

mod branch;
mod catch_up;
mod enter;
mod hooks;
mod in_use;
mod own_commits;
mod reach;
mod registry;
mod release;
mod salvage;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use parking_lot::Mutex;

pub use self::hooks::Hooks;
pub use self::in_use::TreeInUse;
use self::own_commits::OwnCommits;
pub use self::registry::Side;
use self::registry::{BASE, Registry, SHARED};
use self::salvage::ExpiringSalvage;
use super::commands::Commands;
use super::config::Config;
use super::link::{HeldJob, JobLog, Link};
use super::publisher::Publisher;
use super::sandbox::{Access, Home};
use crate::client::home;
use crate::model::ids::RunId;
use crate::model::protocol::HeldTree;
use crate::repo::job_tree::{JobTree, Layout};
use crate::repo::{Repo, Salvage};

/// Below the range that Linux hands out to outgoing connections.
const PORTS: std::ops::Range<u32> = 20_000..32_000;
const PORTS_PER_RUNNER: u32 = 200;
const PORTS_PER_SLOT: u32 = 10;

pub struct Trees {
    pub folder: PathBuf,
    pub hooks: Hooks,
    pub own_commits: OwnCommits,
    pub expiring_salvage: ExpiringSalvage,
    repo: Repo,
    /// Names this clone and board together.
    pairing: String,
    /// Ignored paths that each new tree is given from the checkout.
    copy: Vec<String>,
    max_retained_failed: usize,
    object_folders: Vec<PathBuf>,
    registry: Registry,
    memory: Mutex<Memory>,
}

/// What is worth knowing until the runner stops.
#[derive(Default)]
struct Memory {
    shared_tree_was_refreshed_for: Option<RunId>,
    /// Whether a command has passed on a commit of the base.
    base_results: BTreeMap<(String, String), bool>,
    /// Removals that have failed. Each is tried again and again, but told only once.
    troubles: BTreeSet<String>,
}

/// What work on a tree uses of the runner's other parts.
#[derive(Clone, Copy)]
pub struct Tools<'a> {
    pub commands: &'a Commands<'a>,
    /// Its commands run under the same lease.
    pub publisher: &'a Publisher,
}

impl Trees {
    /// `parent` holds a folder of trees for each clone and board. `state` is the runner's own.
    pub fn open(
        repo: &Repo,
        config: &Config,
        parent: &Path,
        pairing: &str,
        state: &Path,
    ) -> Result<Trees> {
        home::create_private_folder(&parent.join(pairing))?;
        let folder = parent.join(pairing).canonicalize()?;
        ensure!(
            config.worktree_dir.is_none() || !folder.starts_with(&repo.root),
            "worktree_dir is inside the checkout, where tools would find its files. Choose a folder outside."
        );
        Ok(Trees {
            folder,
            hooks: Hooks::of(config, &repo.root),
            own_commits: OwnCommits::in_folder(state),
            expiring_salvage: ExpiringSalvage::in_folder(state),
            repo: repo.clone(),
            pairing: pairing.to_owned(),
            copy: config.copy.clone(),
            max_retained_failed: config.max_retained_failed,
            object_folders: repo.object_folders()?,
            registry: Registry::open(state)?,
            memory: Mutex::default(),
        })
    }

    /// The keys of the trees that a runner with this state folder knows of.
    pub fn known_in(state: &Path) -> Result<Vec<String>> {
        Ok(Registry::open(state)?.records().into_keys().collect())
    }

    /// Makes each tree a worktree of the clone again, as after a crash or a move of the clone. No
    /// process of an earlier runner may be left.
    pub fn repair(&self) -> Result<()> {
        // It holds no card's work, and only the job that made it would remove it.
        if self.registry.record(BASE).is_some() {
            self.discard(BASE)?;
        }
        for key in self.registry.records().keys() {
            let layout = self.layout(key);
            if layout.tree.exists() {
                layout.point_at_the_clone()?;
            }
        }
        Ok(())
    }

    /// The cards' trees, for the board.
    pub fn held(&self) -> Vec<HeldTree> {
        let mut held = Vec::new();
        for (key, record) in self.registry.records() {
            if [SHARED, BASE].contains(&key.as_str()) {
                continue;
            }
            let state = match record.retained_at {
                Some(_) => "retained",
                None if self.registry.users(&key).is_some() => "running",
                None => "bound",
            };
            let path = self.folder.join(&key).to_string_lossy().into_owned();
            held.push(HeldTree { card_ref: key, state: state.to_owned(), path: Some(path) });
        }
        held
    }

    /// What a command needs in order to work in a tree.
    pub fn access(&self, layout: &Layout) -> Access {
        let mut read = self.object_folders.clone();
        read.extend([layout.settings(), self.mirrors()]);
        Access { read, write: vec![layout.tree.clone(), layout.git_common_dir()] }
    }

    /// A tree's number, and the first of its ports. Runners on one machine mostly start from
    /// different ports.
    pub fn slot_and_port(&self, key: &str) -> (u32, u32) {
        let slot = self.registry.record(key).map_or(0, |record| record.slot);
        let number = u32::from_str_radix(&self.pairing, 16).unwrap_or_default();
        let block = number % (PORTS.len() as u32 / PORTS_PER_RUNNER);
        (slot, PORTS.start + block * PORTS_PER_RUNNER + slot * PORTS_PER_SLOT)
    }

    fn layout(&self, key: &str) -> Layout {
        Layout {
            repo: self.repo.clone(),
            key: key.to_owned(),
            name: format!("relay-{}-{key}", self.pairing),
            tree: self.folder.join(key),
            private: self.folder.join(".private").join(key),
        }
    }

    /// A tree whose git runs in the sandbox. That git obeys settings which an agent may have
    /// written, so it never gets the verdicts' home.
    fn job_tree(&self, key: &str, commands: &Commands, also_read: &[PathBuf]) -> Result<JobTree> {
        let layout = self.layout(key);
        let mut access = self.access(&layout);
        access.read.extend_from_slice(also_read);
        let launcher = commands.confine(Home::Agents, access)?.launcher(&commands.control);
        Ok(JobTree::new(layout, launcher))
    }

    /// The folder of the copies of submodules.
    fn mirrors(&self) -> PathBuf {
        self.folder.join(".submodules")
    }
}

/// A job, with where its news goes.
pub struct JobContext<'a> {
    pub job: &'a HeldJob,
    pub link: &'a Link,
    pub log: &'a mut JobLog,
    pub tools: Tools<'a>,
}

impl JobContext<'_> {
    /// Puts news of salvage in the job's log, and on the card.
    pub fn announce(&mut self, salvage: impl IntoIterator<Item = Salvage>) {
        for salvage in salvage {
            self.log.line(&salvage);
            self.link.announce(&self.job.assignment.card_ref, &salvage);
        }
    }
}
