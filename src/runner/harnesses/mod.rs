//! What this machine knows of its agent CLIs: which are installed and signed in, how much of its
//! plan each has used, and what each needs inside the sandbox. It starts no job itself.

mod capabilities;
mod cli;
mod credentials;
mod grants;
mod home;
mod inventory;
mod meter;
mod missing;
pub mod prompt;
mod refresh;
mod settings;
mod sign_in;
mod tool_results;
mod transcript;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;

pub use self::capabilities::has_subagent;
pub use self::cli::{Cli, could_not_start, let_in_program};
pub use self::home::CliHome;
use self::home::{Homes, Person};
pub use self::inventory::{Inventory, SignIn, find_program, is_installed};
pub use self::meter::Meter;
pub use self::missing::{missing_folder, missing_sign_in};
pub use self::prompt::{compose, for_talk};
pub use self::transcript::{LAST_WORDS_BYTES, SILENCE_MAX, Transcript};
use crate::model::harness::Harness;
use crate::model::harness::usage::{Usage, UsageSource};
use crate::model::protocol::{Capabilities, HarnessList, HarnessState};
use crate::model::time::Time;
use crate::runner::commands::Executor;

/// The board's harnesses, as they stand on this machine.
pub struct Harnesses {
    homes: Homes,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    digest: String,
    inventory: Inventory,
    /// By the harness's key.
    usage: BTreeMap<String, Usage>,
}

impl Harnesses {
    /// `state_folder` holds each CLI's private folders, and records that no job may reach.
    pub fn new(checkout: PathBuf, state_folder: PathBuf) -> Harnesses {
        let homes = Homes { person: Person::of_this_process(), checkout, state_folder };
        Harnesses { homes, state: Mutex::default() }
    }

    /// Takes up the board's list, and checks each CLI's sign-in.
    pub fn refresh(&self, list: HarnessList, executor: &Executor) {
        let inventory = Inventory::check(self, &list.harnesses, executor);
        let mut state = self.state.lock();
        state.digest = list.digest;
        state.inventory = inventory;
    }

    /// Checks again each CLI that had no sign-in. Says whether any state has changed.
    pub fn look_for_new_sign_ins(&self, executor: &Executor) -> bool {
        let waiting = self.state.lock().inventory.awaiting_a_sign_in();
        let checked = Inventory::check(self, &waiting, executor);
        self.state.lock().inventory.update(checked)
    }

    /// A harness's CLI, as this executor starts it.
    pub fn cli<'a>(&'a self, harness: &'a Harness, executor: &'a Executor) -> Cli<'a> {
        Cli { harness, executor, homes: &self.homes }
    }

    /// The digest of the list that was last taken up.
    pub fn digest(&self) -> String {
        self.state.lock().digest.clone()
    }

    /// Each harness's state, for the board.
    pub fn states(&self) -> Vec<HarnessState> {
        let state = self.state.lock();
        state.inventory.states(&state.usage)
    }

    /// One line for each harness that is installed, which says who pays for it.
    pub fn describe(&self) -> Vec<String> {
        self.state.lock().inventory.describe()
    }

    /// The harnesses whose CLI is on this machine.
    pub fn installed(&self) -> Vec<Harness> {
        self.state.lock().inventory.installed().map(|(harness, _, _)| harness.clone()).collect()
    }

    /// The sub-agents and skills that the installed CLIs find in the checkout and the home folder.
    pub fn capabilities(&self) -> Capabilities {
        let installed = self.installed();
        let rules = installed.iter().filter_map(|harness| harness.finds.as_ref());
        capabilities::find(rules, &self.homes.checkout)
    }

    /// Takes a usage reading from an event, if the harness reads usage from that source.
    pub fn observe_usage(&self, harness: &Harness, source: UsageSource, event: &Value) {
        if let Some(rule) = &harness.usage
            && rule.source == source
        {
            self.state.lock().usage.entry(harness.key.clone()).or_default().observe(rule, event);
        }
    }

    /// Records how long the service said to wait, if it did. Returns when the harness may be used
    /// again, if it is paused for that or any other reason.
    pub fn note_refusal(&self, harness: &Harness, refused_for: Option<Duration>) -> Option<Time> {
        let now = Time::from(jiff::Timestamp::now());
        let mut state = self.state.lock();
        let usage = state.usage.entry(harness.key.clone()).or_default();
        if let Some(wait) = refused_for {
            usage.refused_until = Some(now + wait);
        }
        usage.paused_until(now)
    }

    /// Brings back any token refresh that a killed runner left in a job's copy of a sign-in.
    pub fn sync_sign_ins(&self) {
        sign_in::sync_all(&self.homes.records_folder());
    }
}
