//! Remembers whether the tests pass on the base.

use std::collections::BTreeMap;

use anyhow::Result;
use parking_lot::{Mutex, MutexGuard};

use crate::model::ids::CommitId;
use crate::model::protocol::BoardCommands;
use crate::runner::supervisor::{LOOK_FOR_A_STOP_EVERY, LeaseControl};
use crate::runner::trees::{TreeTools, Trees};

/// What this runner has found when it ran the tests on the base.
///
/// The board remembers that too, but cards that fail together were claimed before it heard.
#[derive(Default)]
pub struct BaseResults {
    /// Whether the tests have passed, by [`BaseResults::key`].
    passed: Mutex<BTreeMap<String, bool>>,
    /// Held by the one job that is testing the base.
    testing: Mutex<()>,
}

impl BaseResults {
    /// Names all that a result on the base depends on.
    pub fn key(
        trees: &Trees,
        commands: &BoardCommands,
        commit: &CommitId,
        tools: TreeTools,
    ) -> Result<String> {
        let set_up = trees.digest_of_set_up(commands.setup_command.as_deref(), tools)?;
        Ok(format!("{commit} {set_up} {}", commands.verify_command.as_deref().unwrap_or_default()))
    }

    pub fn add(&self, key: &str, passed: bool) {
        self.passed.lock().insert(key.to_owned(), passed);
    }

    /// Waits until no other job is testing the base. None can until the result is dropped.
    pub fn begin_testing(&self, control: &LeaseControl) -> Result<MutexGuard<'_, ()>> {
        loop {
            control.check()?;
            if let Some(lock) = self.testing.try_lock_for(LOOK_FOR_A_STOP_EVERY) {
                return Ok(lock);
            }
        }
    }

    pub fn get(&self, key: &str) -> Option<bool> {
        self.passed.lock().get(key).copied()
    }
}
