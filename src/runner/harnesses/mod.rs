//! What this machine knows of its agent CLIs: which are installed and signed in, how much of its
//! plan each has used, and what each needs inside the sandbox. It starts no job itself.

mod advice;
mod capabilities;
mod cli;
mod credentials;
mod grants;
mod home;
mod inventory;
mod meter;
mod person;
pub mod prompt;
mod refresh;
mod settings;
mod sign_in;
mod tool_results;
mod transcript;
mod usage_record;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;

pub use self::advice::{missing_folder, missing_sign_in};
pub use self::capabilities::has_subagent;
pub use self::cli::{AgentCli, allow_program, could_not_start};
pub use self::home::CliAccess;
use self::home::CliHomes;
pub use self::inventory::{CliInventory, SignInStatus, is_installed};
pub use self::meter::SpendMeter;
use self::person::PersonEnvironment;
pub use self::prompt::{node_prompt, talk_prompt};
pub use self::transcript::{LAST_MESSAGE_BYTES, SILENCE_MAX, Transcript};
use self::usage_record::UsageRecord;
use crate::model::harness::Harness;
use crate::model::harness::usage::UsageSource;
use crate::model::protocol::{Capabilities, HarnessList, HarnessState};
use crate::model::time::Time;
use crate::runner::commands::CommandExecutor;

/// The board's harnesses, as they stand on this machine.
pub struct Harnesses {
    homes: CliHomes,
    state: Arc<Mutex<KnownClis>>,
}

/// What has been learned of the CLIs so far.
struct KnownClis {
    digest: String,
    inventory: CliInventory,
    usage: UsageRecord,
}

impl Harnesses {
    /// `state_folder` holds each CLI's private folders, and records that no job may reach.
    pub fn new(checkout: PathBuf, state_folder: PathBuf) -> Harnesses {
        let known = KnownClis {
            digest: String::new(),
            inventory: CliInventory::default(),
            usage: UsageRecord::open(state_folder.join("usage.json")),
        };
        Harnesses::knowing(Arc::new(Mutex::new(known)), checkout, state_folder)
    }

    fn knowing(
        state: Arc<Mutex<KnownClis>>,
        checkout: PathBuf,
        state_folder: PathBuf,
    ) -> Harnesses {
        let homes =
            CliHomes { person: PersonEnvironment::of_this_process(), checkout, state_folder };
        Harnesses { homes, state }
    }

    /// The same CLIs with private folders for another clone, whose jobs so see none of this one's
    /// sessions. What is known of sign-ins and usage is shared.
    pub fn for_clone(&self, checkout: PathBuf, state_folder: PathBuf) -> Harnesses {
        Harnesses::knowing(Arc::clone(&self.state), checkout, state_folder)
    }

    /// Takes up the board's list, and checks each CLI's sign-in.
    pub fn refresh(&self, list: HarnessList, executor: &CommandExecutor) {
        let inventory = self.check_sign_ins(&list.harnesses, executor);
        let mut state = self.state.lock();
        state.digest = list.digest;
        state.inventory = inventory;
    }

    /// Checks again each CLI that had no sign-in. Says whether any state has changed.
    pub fn look_for_new_sign_ins(&self, executor: &CommandExecutor) -> bool {
        let waiting = self.state.lock().inventory.awaiting_a_sign_in();
        let checked = self.check_sign_ins(&waiting, executor);
        self.state.lock().inventory.update(checked)
    }

    /// Checks the sign-in of each of these harnesses' CLIs, and records nothing.
    pub fn check_sign_ins(
        &self,
        harnesses: &[Harness],
        executor: &CommandExecutor,
    ) -> CliInventory {
        CliInventory::check(harnesses, &self.homes, executor)
    }

    /// A harness's CLI, as this executor starts it.
    pub fn cli<'a>(&'a self, harness: &'a Harness, executor: &'a CommandExecutor) -> AgentCli<'a> {
        AgentCli { harness, executor, homes: &self.homes }
    }

    /// The digest of the list that was last taken up.
    pub fn digest(&self) -> String {
        self.state.lock().digest.clone()
    }

    /// Each harness's state, for the board.
    pub fn states(&self) -> Vec<HarnessState> {
        let state = self.state.lock();
        state.inventory.states(&state.usage.by_harness)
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
            self.state.lock().usage.update(&harness.key, |usage| usage.observe(rule, event));
        }
    }

    /// Records how long the service said to wait, if it did. Returns when the harness may be used
    /// again, if it is paused for that or any other reason.
    pub fn note_refusal(&self, harness: &Harness, refused_for: Option<Duration>) -> Option<Time> {
        let now = Time::from(jiff::Timestamp::now());
        let usage = self.state.lock().usage.update(&harness.key, |usage| {
            if let Some(wait) = refused_for {
                usage.refused_until = Some(now + wait);
            }
        });
        usage.paused_until(now)
    }

    /// Brings back any token refresh that a killed runner left in a job's copy of a sign-in.
    pub fn sync_sign_ins(&self) {
        sign_in::sync_all(&self.homes.records_folder());
    }
}
