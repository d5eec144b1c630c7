//! Which trees there are, who is at work in each, and who may change one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use parking_lot::{Condvar, Mutex};
use serde::{Deserialize, Serialize};

use crate::client::home;
use crate::model::time::Time;
use crate::runner::sandbox::Home;

const RECORDS: &str = "trees.json";
/// The shared tree's key. No card's ref is in lower case.
pub const SHARED: &str = "shared";
/// The key of the tree in which the tests are run on the base alone.
pub const BASE: &str = "base";

pub struct Registry {
    file: PathBuf,
    state: Mutex<State>,
    unlocked: Condvar,
}

#[derive(Default)]
struct State {
    records: BTreeMap<String, Record>,
    locked: BTreeSet<String>,
    users: BTreeMap<String, Users>,
}

/// What is stored of a tree.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub slot: u32,
    /// A tree whose checkout was cut short looks valid to git.
    pub is_complete: bool,
    /// The base commit and set-up command that it was last made ready for, with the agents' home.
    pub prepared_for: Option<String>,
    /// The same, with the verdicts' home.
    pub verdicts_prepared_for: Option<String>,
    /// The home with which set-up last ran in it, whether or not that succeeded.
    pub last_set_up_with: Option<Home>,
    /// The base commit whose files were last fetched for it.
    pub fetched_for: Option<String>,
    /// Set while it is kept only so that a person can look into a failure.
    pub retained_at: Option<Time>,
}

/// Which side of the sandbox a node runs on. A tree serves one side at a time.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Inside,
    Outside,
}

/// The jobs at work in a tree.
#[derive(Clone, Copy)]
pub struct Users {
    pub side: Side,
    pub count: usize,
}

/// The sole right to add, move or remove one tree.
pub struct TreeLock<'a> {
    registry: &'a Registry,
    key: String,
}

impl Registry {
    pub fn open(state_folder: &Path) -> Result<Registry> {
        let file = state_folder.join(RECORDS);
        let records = home::read_json(&file)?.unwrap_or_default();
        let state = Mutex::new(State { records, ..State::default() });
        Ok(Registry { file, state, unlocked: Condvar::new() })
    }

    pub fn lock(&self, key: &str) -> TreeLock<'_> {
        let mut state = self.state.lock();
        self.unlocked.wait_while(&mut state, |state| state.locked.contains(key));
        state.locked.insert(key.to_owned());
        TreeLock { registry: self, key: key.to_owned() }
    }

    pub fn records(&self) -> BTreeMap<String, Record> {
        self.state.lock().records.clone()
    }

    pub fn record(&self, key: &str) -> Option<Record> {
        self.state.lock().records.get(key).cloned()
    }

    /// Changes a tree's record. A new one takes the lowest free slot; slot 0 is the shared tree's.
    pub fn update(&self, key: &str, change: impl FnOnce(&mut Record)) -> Result<()> {
        let mut state = self.state.lock();
        let old = state.records.get(key).cloned();
        let mut record = old
            .clone()
            .unwrap_or_else(|| Record { slot: state.free_slot(key), ..Record::default() });
        change(&mut record);
        if old.as_ref() == Some(&record) {
            return Ok(());
        }
        state.records.insert(key.to_owned(), record);
        self.save(&state)
    }

    pub fn forget(&self, key: &str) -> Result<()> {
        let mut state = self.state.lock();
        state.records.remove(key);
        self.save(&state)
    }

    pub fn users(&self, key: &str) -> Option<Users> {
        self.state.lock().users.get(key).copied()
    }

    pub fn add_user(&self, key: &str, side: Side) {
        self.state.lock().users.entry(key.to_owned()).or_insert(Users { side, count: 0 }).count +=
            1;
    }

    pub fn remove_user(&self, key: &str) {
        let users = &mut self.state.lock().users;
        users.entry(key.to_owned()).and_modify(|users| users.count -= 1);
        users.retain(|_, users| users.count > 0);
    }

    fn save(&self, state: &State) -> Result<()> {
        home::write_private(&self.file, &serde_json::to_vec_pretty(&state.records)?)
    }
}

impl State {
    fn free_slot(&self, key: &str) -> u32 {
        if key == SHARED {
            return 0;
        }
        let is_free = |slot: &u32| self.records.values().all(|record| record.slot != *slot);
        (1..).find(is_free).expect("the numbers never run out")
    }
}

impl Drop for TreeLock<'_> {
    fn drop(&mut self) {
        self.registry.state.lock().locked.remove(&self.key);
        self.registry.unlocked.notify_all();
    }
}
