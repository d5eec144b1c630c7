//! Evidence: what Relay has measured of a card's commit. No model has a part in it.

mod flag;
pub mod flags;
pub mod manifests;
pub mod measurement;
mod pattern;
pub mod project_files;
pub mod summary;
mod test_command;
pub mod test_output;
pub mod test_paths;
pub mod verdict;
mod wording;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::flag::{Flag, FlagKind, FlagLevel};
use crate::model::ids::CommitId;
use crate::model::view_structs::views;
use crate::model::vocabulary::vocabulary;

views! {
    /// All that Relay has measured of one commit of a card.
    pub struct Evidence {
        pub git_sha: CommitId,
        pub files: usize,
        pub added: u64,
        pub removed: u64,
        /// A runner has yet to finish the experiments, or to count the base's tests.
        pub pending: bool,
        pub tests: CountsBeforeAndAfter,
        pub old_tests_pass: ExperimentResult,
        pub new_tests_fail_without_change: ExperimentResult,
        /// The reason for each of those two results.
        pub experiments: Vec<ExperimentView>,
        /// Warnings come before notes.
        pub flags: Vec<Flag>,
    }

    /// How one experiment came out.
    pub struct ExperimentView {
        pub name: Experiment,
        pub result: ExperimentResult,
        pub reason: String,
        /// The tests failed because they could not be compiled or imported.
        pub did_not_build: bool,
        /// It ran, and so has a log.
        pub has_a_log: bool,
    }

    /// The end of what an experiment printed.
    pub struct ExperimentLog { pub git_sha: CommitId, pub text: String, pub bytes_left_out: u64 }
}

/// The test command's counts on the base and on the card. Each is null where it is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CountsBeforeAndAfter {
    pub base: Option<TestCounts>,
    pub card: Option<TestCounts>,
}

/// How many tests a run of the test command has reported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TestCounts {
    pub passed: u32,
    pub failed: u32,
    pub skipped: u32,
}

vocabulary! {
    /// A run of the test command on a mix of the base's files and the card's.
    Experiment {
        /// The card's code, with the base's tests and test settings.
        OldTestsPass = "old_tests_pass",
        /// The base's code, with the card's tests.
        NewTestsFailWithoutChange = "new_tests_fail_without_change",
    }
}

vocabulary! {
    /// Whether what an experiment's name says is so.
    ExperimentResult { Yes = "yes", No = "no", NotChecked = "not_checked" }
}

/// Why a card's evidence should be read before it is approved.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EvidenceConcern {
    /// There may be more to come if the evidence is pending too.
    Warnings {
        count: usize,
        is_pending: bool,
    },
    Pending,
}

impl Evidence {
    pub fn warnings(&self) -> impl Iterator<Item = &Flag> {
        self.flags.iter().filter(|flag| flag.level == FlagLevel::Warning)
    }

    /// Whether a person should open the review before approving.
    pub fn needs_a_look(&self) -> bool {
        self.concern().is_some()
    }

    pub fn concern(&self) -> Option<EvidenceConcern> {
        match self.warnings().count() {
            0 => self.pending.then_some(EvidenceConcern::Pending),
            count => Some(EvidenceConcern::Warnings { count, is_pending: self.pending }),
        }
    }
}

impl CountsBeforeAndAfter {
    /// How many more failed tests the card reports than the base. A suite that prints another's
    /// output may report some on both sides, and still be sound.
    pub fn new_failures(&self) -> u32 {
        let failed = |counts: Option<TestCounts>| counts.map_or(0, |counts| counts.failed);
        failed(self.card).saturating_sub(failed(self.base))
    }
}

impl TestCounts {
    /// How many tests ran, whatever their result.
    pub fn ran(&self) -> u32 {
        self.passed.saturating_add(self.failed)
    }
}
