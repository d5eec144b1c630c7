//! All of a runner's clones, and what it tells the board of them.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use anyhow::{Context, Result};
use parking_lot::Mutex;

use super::served::{ReadyClone, ServedClone, SharedParts};
use crate::client::Client;
use crate::model::ids::RepoId;
use crate::model::protocol::{
    AssignedRepo, BaseTrial, Capabilities, CheckIn, Resources, RunnerInfo,
};
use crate::runner::harnesses::Harnesses;
use crate::runner::job::RunnerParts;
use crate::runner::link::{BoardLink, DescribeMachine};
use crate::runner::supervisor::system;

/// A change to the clones of a runner that is at work.
pub enum CloneChange {
    Add(Box<ReadyClone>),
    /// The id of a clone that is no longer to be served.
    Remove(String),
}

/// The clones that a runner serves. The first is its own, whose settings give its name and slots.
pub struct CloneList {
    shared: Arc<SharedParts>,
    clones: Mutex<Vec<Arc<ServedClone>>>,
    /// The repositories that the board last said these clones are of.
    pub repos: Mutex<Option<Vec<AssignedRepo>>>,
    /// Whether the board last said that any of those has issues to sync.
    pub syncs_issues: AtomicBool,
    /// What the last trial of each repository's base found.
    pub base_trials: Mutex<BTreeMap<RepoId, BaseTrial>>,
}

impl CloneList {
    /// Makes the link to a board, and opens the state that each clone has for that board.
    pub fn open(
        clones: Vec<ReadyClone>,
        client: Client,
        info: RunnerInfo,
        board_id: &str,
    ) -> Result<Arc<CloneList>> {
        let first = &clones.first().context("a runner has a clone")?.setup;
        let list = Arc::new_cyclic(|list: &Weak<CloneList>| {
            let list = Weak::clone(list);
            let describe: DescribeMachine =
                Box::new(move || list.upgrade().map(|list| list.describe()).unwrap_or_default());
            let shared = SharedParts {
                board_id: board_id.to_owned(),
                link: Arc::new(BoardLink::new(client, info, first.config.capacity(), describe)),
                harnesses: Arc::new(Harnesses::new(first.repo.root.clone(), first.clis_folder())),
                port_blocks: Mutex::default(),
            };
            CloneList {
                shared: Arc::new(shared),
                clones: Mutex::default(),
                repos: Mutex::default(),
                syncs_issues: AtomicBool::new(false),
                base_trials: Mutex::default(),
            }
        });
        for ready in clones {
            list.push(ServedClone::open(ready, &list.shared)?);
        }
        Ok(list)
    }

    pub fn link(&self) -> &BoardLink {
        &self.shared.link
    }

    /// The runner's own clone.
    pub fn first(&self) -> Arc<ServedClone> {
        Arc::clone(&self.clones.lock()[0])
    }

    pub fn all(&self) -> Vec<Arc<ServedClone>> {
        self.clones.lock().clone()
    }

    /// The parts for every repository of every clone.
    pub fn all_parts(&self) -> Vec<Arc<RunnerParts>> {
        self.all().iter().flat_map(|clone| clone.all_parts()).collect()
    }

    /// The clone that the board means for a repository, unless that is no longer served. A board of
    /// an earlier version names none, and knows only the first.
    pub fn clone_for(&self, repo: &AssignedRepo) -> Option<Arc<ServedClone>> {
        let Some(id) = &repo.clone else { return Some(self.first()) };
        self.all().into_iter().find(|clone| clone.id == *id)
    }

    /// Serves one more clone, once what an earlier runner left in it has been dealt with.
    pub fn add(&self, ready: ReadyClone) -> Result<()> {
        let clone = ServedClone::open(ready, &self.shared)?;
        clone.recover()?;
        self.push(clone);
        Ok(())
    }

    /// Stops serving a clone, and returns it. Its jobs go on to their end.
    pub fn remove(&self, clone_id: &str) -> Option<Arc<ServedClone>> {
        let mut clones = self.clones.lock();
        let removed = clones.extract_if(1.., |clone| clone.id == clone_id).next();
        self.name_the_clones(&clones);
        removed
    }

    fn push(&self, clone: ServedClone) {
        let mut clones = self.clones.lock();
        clones.push(Arc::new(clone));
        self.name_the_clones(&clones);
    }

    fn name_the_clones(&self, clones: &[Arc<ServedClone>]) {
        self.link().set_clones(clones.iter().map(|clone| clone.description.clone()).collect());
    }

    /// Describes this machine for a heartbeat.
    fn describe(&self) -> CheckIn {
        let harnesses = &self.shared.harnesses;
        let clones = self.all();
        let mut capabilities = Capabilities::default();
        for clone in &clones {
            let mut found = clone.harnesses.capabilities();
            capabilities.agents.append(&mut found.agents);
            capabilities.skills.append(&mut found.skills);
        }
        let sandboxes = clones.iter().map(|clone| clone.executor.sandbox.state().clone());
        let all_parts = self.all_parts();
        let trees = || all_parts.iter().map(|parts| &parts.trees);
        let known_repos = self.repos.lock().clone();
        CheckIn {
            harnesses: Some(harnesses.states()),
            harnesses_digest: Some(harnesses.digest()),
            capabilities: Some(capabilities),
            held: trees().flat_map(|trees| trees.held()).collect(),
            idle_trees: trees().flat_map(|trees| trees.idle()).collect(),
            free: Some(Resources {
                disk_mb: trees().filter_map(|trees| system::free_disk_mb(&trees.folder)).min(),
                memory_mb: system::free_memory_mb(),
            }),
            sandbox: sandboxes.reduce(|one, other| one.together_with(other)),
            base_trials: self.base_trials.lock().clone(),
            known_repos,
            syncs_issues: Some(self.syncs_issues.load(Ordering::Relaxed)),
            ..CheckIn::default()
        }
    }
}
