//! Which trees there are, who has each, and who may change one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use parking_lot::{Condvar, Mutex};
use serde::{Deserialize, Serialize};

use super::install::InstallRecord;
use crate::client::home;
use crate::model::ids::CommitId;
use crate::model::time::Time;

const RECORDS: &str = "trees.json";
/// The name of the tree that `shared_clean` jobs work in. No card's ref is in lower case.
pub const SHARED: &str = "shared";
/// The name of the tree in which the tests are run on the base, with nothing left from earlier runs.
pub const COLD: &str = "base";

/// The trees' records, by the names of their folders.
pub struct TreeRegistry {
    file: PathBuf,
    state: Mutex<RegistryState>,
    unlocked: Condvar,
}

/// The stored records, and who is using the trees now.
#[derive(Default)]
struct RegistryState {
    records: BTreeMap<String, TreeRecord>,
    locked: BTreeSet<String>,
    users: BTreeMap<String, TreeUsers>,
}

/// What is stored of a tree.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TreeRecord {
    pub slot: u32,
    /// What it is used for again and again. A tree with none is deleted after one use.
    pub pool: Option<TreePool>,
    /// The card that has it. A tree of a pool that no card has is idle.
    pub card: Option<String>,
    /// It has its git folders and its commit's files. One that was cut short looks valid to git.
    pub is_complete: bool,
    /// What set-up last made it ready for.
    pub install: Option<InstallRecord>,
    /// Set-up has run in it for the card that has it now.
    pub was_set_up_for_the_card: bool,
    /// The base commit whose files were last fetched for it.
    pub fetched_for: Option<CommitId>,
    /// Set while it is kept only so that a person can look into a failure.
    pub retained_at: Option<Time>,
    /// When a card last gave it back.
    pub idle_since: Option<Time>,
    /// Its size, which is known only while it is idle.
    pub bytes: Option<u64>,
}

/// A set of trees that are reused for one purpose.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum TreePool {
    /// For a card's agents and shell nodes.
    Work,
    /// For the board's test command. No agent ever writes one.
    Judging,
    /// For the experiments of a card's evidence.
    Experiment,
    /// For the app that a reviewer tries.
    Preview,
}

/// Which side of the sandbox a node runs on. A tree serves one side at a time.
#[derive(Clone, Copy, PartialEq)]
pub enum SandboxSide {
    Inside,
    Outside,
}

/// The jobs at work in a tree.
#[derive(Clone, Copy)]
pub struct TreeUsers {
    pub side: SandboxSide,
    pub count: usize,
}

/// The sole right to add, move or remove the work tree of one card, or one other tree.
pub struct TreeLock<'a> {
    registry: &'a TreeRegistry,
    pub key: String,
}

impl TreeRecord {
    pub fn is_idle(&self) -> bool {
        self.pool.is_some() && self.card.is_none()
    }

    /// Whether it is of a pool whose trees only run a commit, and never hold a card's work.
    pub fn only_runs_commits(&self) -> bool {
        self.pool.is_some_and(|pool| pool != TreePool::Work)
    }
}

impl TreePool {
    /// How the names of its trees begin.
    fn word(self) -> &'static str {
        match self {
            TreePool::Work => "work",
            TreePool::Judging => "judging",
            TreePool::Experiment => "experiment",
            TreePool::Preview => "preview",
        }
    }
}

impl TreeRegistry {
    pub fn open(state_folder: &Path) -> Result<TreeRegistry> {
        let file = state_folder.join(RECORDS);
        let mut records: BTreeMap<String, TreeRecord> = home::read_json(&file)?.unwrap_or_default();
        // Version 0.1 named each card's tree after the card.
        for (name, record) in &mut records {
            if record.pool.is_none() && ![SHARED, COLD].contains(&name.as_str()) {
                record.card = Some(name.clone());
            }
        }
        let state = Mutex::new(RegistryState { records, ..RegistryState::default() });
        Ok(TreeRegistry { file, state, unlocked: Condvar::new() })
    }

    /// Waits for a tree's lock, and takes it.
    ///
    /// `key` is a card's ref for its work tree, and any other tree's own name.
    pub fn lock(&self, key: &str) -> TreeLock<'_> {
        let mut state = self.state.lock();
        self.unlocked.wait_while(&mut state, |state| state.locked.contains(key));
        state.locked.insert(key.to_owned());
        TreeLock { registry: self, key: key.to_owned() }
    }

    pub fn try_lock(&self, key: &str) -> Option<TreeLock<'_>> {
        let is_free = self.state.lock().locked.insert(key.to_owned());
        if !is_free {
            return None;
        }
        Some(TreeLock { registry: self, key: key.to_owned() })
    }

    pub fn records(&self) -> BTreeMap<String, TreeRecord> {
        self.state.lock().records.clone()
    }

    pub fn record(&self, name: &str) -> Option<TreeRecord> {
        self.state.lock().records.get(name).cloned()
    }

    /// The name of a card's work tree, if it has one.
    pub fn work_tree_of(&self, card_ref: &str) -> Option<String> {
        let state = self.state.lock();
        let (name, _) = state.records.iter().find(|(_, record)| {
            record.card.as_deref() == Some(card_ref) && !record.only_runs_commits()
        })?;
        Some(name.clone())
    }

    /// Gives a card a tree of a pool, and locks it by its name. That is one which the card has
    /// already, or else `preferred`, or the one that was used last, or a new one.
    pub fn take(
        &self,
        pool: TreePool,
        card_ref: &str,
        preferred: Option<&str>,
        folder: &Path,
    ) -> Result<TreeLock<'_>> {
        let mut state = self.state.lock();
        let free = state.records.iter().filter(|(name, record)| {
            record.pool == Some(pool)
                && record.card.as_ref().is_none_or(|card| card == card_ref)
                && !state.locked.contains(*name)
        });
        let best = free.max_by_key(|(name, record)| {
            (record.card.is_some(), preferred == Some(name.as_str()), record.idle_since)
        });
        let name = match best {
            Some((name, _)) => name.clone(),
            None => state.free_name(pool, folder),
        };
        let mut record = state.record_or_new(&name);
        record.pool = Some(pool);
        record.card = Some(card_ref.to_owned());
        record.is_complete = false;
        record.install = None;
        record.bytes = None;
        state.records.insert(name.clone(), record);
        self.save(&state)?;
        state.locked.insert(name.clone());
        Ok(TreeLock { registry: self, key: name })
    }

    /// Changes a tree's record, which is made if there is none.
    pub fn update(&self, name: &str, change: impl FnOnce(&mut TreeRecord)) -> Result<()> {
        let mut state = self.state.lock();
        let mut record = state.record_or_new(name);
        change(&mut record);
        if state.records.get(name) == Some(&record) {
            return Ok(());
        }
        state.records.insert(name.to_owned(), record);
        self.save(&state)
    }

    /// Changes a record in a way that a crash may lose. The next other change stores it.
    pub fn update_in_memory(&self, name: &str, change: impl FnOnce(&mut TreeRecord)) {
        if let Some(record) = self.state.lock().records.get_mut(name) {
            change(record);
        }
    }

    pub fn forget(&self, name: &str) -> Result<()> {
        let mut state = self.state.lock();
        state.records.remove(name);
        self.save(&state)
    }

    /// The jobs at work in a tree, if there are any.
    pub fn users(&self, name: &str) -> Option<TreeUsers> {
        self.state.lock().users.get(name).copied()
    }

    pub fn add_user(&self, name: &str, side: SandboxSide) {
        let users = &mut self.state.lock().users;
        users.entry(name.to_owned()).or_insert(TreeUsers { side, count: 0 }).count += 1;
    }

    pub fn remove_user(&self, name: &str) {
        let users = &mut self.state.lock().users;
        users.entry(name.to_owned()).and_modify(|users| users.count -= 1);
        users.retain(|_, users| users.count > 0);
    }

    fn save(&self, state: &RegistryState) -> Result<()> {
        home::write_private(&self.file, &serde_json::to_vec_pretty(&state.records)?)
    }
}

impl RegistryState {
    /// A tree's record, or a new one with the lowest free slot. Slot 0 is the shared tree's.
    fn record_or_new(&self, name: &str) -> TreeRecord {
        if let Some(record) = self.records.get(name) {
            return record.clone();
        }
        if name == SHARED {
            return TreeRecord::default();
        }
        let is_free = |slot: &u32| self.records.values().all(|record| record.slot != *slot);
        let slot = (1..).find(is_free).expect("the numbers never run out");
        TreeRecord { slot, ..TreeRecord::default() }
    }

    /// A name for a new tree. A folder of which there is no record may hold someone's work, so its
    /// name is not free.
    fn free_name(&self, pool: TreePool, folder: &Path) -> String {
        let is_free = |name: &String| {
            !self.records.contains_key(name)
                && !self.locked.contains(name)
                && !folder.join(name).exists()
        };
        let mut names = (1..).map(|number| format!("{}-{number}", pool.word()));
        names.find(is_free).expect("the numbers never run out")
    }
}

impl Drop for TreeLock<'_> {
    fn drop(&mut self) {
        self.registry.state.lock().locked.remove(&self.key);
        self.registry.unlocked.notify_all();
    }
}
