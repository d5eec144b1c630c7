//! The runner's worktrees: one for each card, always at the same path, and one that is shared.
//! This file keeps track of them; the others enter and release them.

mod branch;
mod catch_up;
mod enter;
mod hooks;
mod release;
mod salvage;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use parking_lot::{Condvar, Mutex};
use serde::{Deserialize, Serialize};

pub use self::enter::Visit;
use super::config::place;
use super::{Config, Site};
use crate::client::home;
use crate::model::ids::RunId;
use crate::model::protocol::HeldTree;
use crate::model::time::Time;
use crate::repo::{Repo, Tree};

pub const RECORDS: &str = "trees.json";
/// The shared tree's name. No card's ref is in lower case.
const SHARED: &str = "shared";
/// The tree in which the tests are run on the base alone.
const BASE: &str = "base";
/// Below the range that Linux hands out to outgoing connections.
const PORTS: std::ops::Range<u32> = 20_000..32_000;
const PORTS_PER_RUNNER: u32 = 200;

pub struct Trees {
    pub folder: PathBuf,
    /// Runners on one machine start from different ports, most of the time.
    pub first_port: u32,
    name_prefix: String,
    records_file: PathBuf,
    state: Mutex<State>,
    turn_ended: Condvar,
}

#[derive(Default)]
struct State {
    records: BTreeMap<String, Record>,
    being_changed: BTreeSet<String>,
    /// How many jobs are at work in each tree.
    occupants: BTreeMap<String, usize>,
    shared_tree_was_refreshed_for: Option<RunId>,
    /// Whether a command has passed on a commit of the base.
    base_results: BTreeMap<(String, String), bool>,
    /// Removals that have failed. Each is tried again and again, but told only once.
    troubles: BTreeSet<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Record {
    slot: u32,
    /// A tree whose checkout was cut short looks valid to git.
    is_complete: bool,
    /// The base commit and set-up command that it was last made ready for.
    prepared_for: Option<String>,
    /// Set while it is kept only so that a person can look into a failure.
    retained_at: Option<Time>,
}

/// The sole right to add, move or remove one tree.
struct Turn<'a> {
    trees: &'a Trees,
    key: String,
}

impl Trees {
    pub fn open(
        Site { repo, config, data_home, .. }: &Site,
        pairing: &str,
        state: &Path,
    ) -> Result<Trees> {
        let parent = parent_folder(repo, config, data_home);
        home::create_private_folder(&parent.join(pairing))?;
        let folder = parent.join(pairing).canonicalize()?;
        ensure!(
            config.worktree_dir.is_none() || !folder.starts_with(&repo.root),
            "worktree_dir is inside the checkout, where tools would find its files. Choose a folder outside."
        );
        let records_file = state.join(RECORDS);
        let records: BTreeMap<String, Record> = home::read_json(&records_file)?.unwrap_or_default();
        for path in
            records.keys().map(|key| folder.join(key)).filter(|path| Tree::open(path).is_err())
        {
            repo.repair_worktree(&path);
        }
        let block = u32::from_str_radix(pairing, 16)? % (PORTS.len() as u32 / PORTS_PER_RUNNER);
        Ok(Trees {
            folder,
            first_port: PORTS.start + block * PORTS_PER_RUNNER,
            name_prefix: format!("relay-{pairing}"),
            records_file,
            state: Mutex::new(State { records, ..State::default() }),
            turn_ended: Condvar::new(),
        })
    }

    pub fn held(&self) -> Vec<HeldTree> {
        let state = self.state.lock();
        let held = |(key, record): (&String, &Record)| {
            let state = match record.retained_at {
                Some(_) => "retained",
                None if state.occupants.contains_key(key) => "running",
                None => "bound",
            };
            HeldTree {
                card_ref: key.clone(),
                state: state.to_owned(),
                path: Some(self.folder.join(key).to_string_lossy().into_owned()),
            }
        };
        state
            .records
            .iter()
            .filter(|(key, _)| ![SHARED, BASE].contains(&key.as_str()))
            .map(held)
            .collect()
    }

    fn slot_of(&self, key: &str) -> u32 {
        self.state.lock().records.get(key).map_or(0, |record| record.slot)
    }

    fn turn(&self, key: &str) -> Turn<'_> {
        let mut state = self.state.lock();
        self.turn_ended.wait_while(&mut state, |state| state.being_changed.contains(key));
        state.being_changed.insert(key.to_owned());
        Turn { trees: self, key: key.to_owned() }
    }
}

pub fn parent_folder(repo: &Repo, config: &Config, data_home: &Path) -> PathBuf {
    config
        .worktree_dir
        .as_ref()
        .map_or_else(|| data_home.join("worktrees"), |path| place(path, &repo.root))
}

impl Turn<'_> {
    fn path(&self) -> PathBuf {
        self.trees.folder.join(&self.key)
    }

    fn worktree_name(&self) -> String {
        format!("{}-{}", self.trees.name_prefix, self.key)
    }

    fn record(&self) -> Option<Record> {
        self.trees.state.lock().records.get(&self.key).cloned()
    }

    fn is_occupied(&self) -> bool {
        self.trees.state.lock().occupants.contains_key(&self.key)
    }

    /// A new record takes the lowest slot that is free. Slot 0 is the shared tree's.
    fn update(&self, change: impl FnOnce(&mut Record)) -> Result<()> {
        let mut state = self.trees.state.lock();
        let is_free = |slot: &u32| state.records.values().all(|record| record.slot != *slot);
        let slot = (1..).find(is_free).filter(|_| self.key != SHARED).unwrap_or(0);
        let record =
            state.records.entry(self.key.clone()).or_insert(Record { slot, ..Record::default() });
        change(record);
        self.save(&state)
    }

    fn forget(&self) -> Result<()> {
        let mut state = self.trees.state.lock();
        state.records.remove(&self.key);
        self.save(&state)
    }

    fn save(&self, state: &State) -> Result<()> {
        home::write_private(&self.trees.records_file, &serde_json::to_vec_pretty(&state.records)?)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.trees.state.lock().being_changed.remove(&self.key);
        self.trees.turn_ended.notify_all();
    }
}
