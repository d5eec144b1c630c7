//! A flag: one thing about a change that its reviewer should know.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::run::label::{StatusLabel, Tone};
use crate::model::vocabulary::vocabulary;

/// One thing about a change that its reviewer should know.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Flag {
    pub kind: FlagKind,
    pub level: FlagLevel,
    /// The file that it is about, if it is about one.
    pub path: Option<String>,
    /// What was found, in plain sentences. It never holds a secret.
    pub detail: String,
}

vocabulary! {
    /// How much a flag matters.
    FlagLevel {
        /// A person should look before approving.
        Warning = "warning",
        Note = "note",
    }
}

vocabulary! {
    /// What a flag is about.
    FlagKind {
        OldTestsFail = "old_tests_fail",
        FailuresIgnored = "failures_ignored",
        FewerTests = "fewer_tests",
        NewTestsPassWithoutChange = "new_tests_pass_without_change",
        TestRemoved = "test_removed",
        TestSkipped = "test_skipped",
        TestWeakened = "test_weakened",
        TestChecksNothing = "test_checks_nothing",
        TestConfig = "test_config",
        CodeEvadesTests = "code_evades_tests",
        CiConfig = "ci_config",
        AgentConfig = "agent_config",
        ContentHidden = "content_hidden",
        Secret = "secret",
        LargeFile = "large_file",
        OutsideItsFolder = "outside_its_folder",
        BriefChanged = "brief_changed",
        NoChange = "no_change",
        TestChanged = "test_changed",
        NoTests = "no_tests",
        CiChanged = "ci_changed",
        Dependency = "dependency",
        Migration = "migration",
        CheckSilenced = "check_silenced",
        WasRed = "was_red",
        ConflictResolved = "conflict_resolved",
    }
}

impl Flag {
    pub fn new(kind: FlagKind, path: Option<&str>, detail: impl Into<String>) -> Flag {
        Flag { kind, level: kind.level(), path: path.map(str::to_owned), detail: detail.into() }
    }

    /// Its kind, in the colour of its level.
    pub fn label(&self) -> StatusLabel {
        let tone = match self.level {
            FlagLevel::Warning => Tone::Bad,
            FlagLevel::Note => Tone::Plain,
        };
        StatusLabel::new(tone, self.kind.label())
    }
}

impl FlagKind {
    pub fn level(self) -> FlagLevel {
        match self {
            Self::OldTestsFail
            | Self::FailuresIgnored
            | Self::FewerTests
            | Self::NewTestsPassWithoutChange
            | Self::TestRemoved
            | Self::TestSkipped
            | Self::TestWeakened
            | Self::TestChecksNothing
            | Self::TestConfig
            | Self::CodeEvadesTests
            | Self::CiConfig
            | Self::AgentConfig
            | Self::ContentHidden
            | Self::Secret
            | Self::LargeFile
            | Self::OutsideItsFolder
            | Self::BriefChanged
            | Self::NoChange => FlagLevel::Warning,
            Self::TestChanged
            | Self::NoTests
            | Self::CiChanged
            | Self::Dependency
            | Self::Migration
            | Self::CheckSilenced
            | Self::WasRed
            | Self::ConflictResolved => FlagLevel::Note,
        }
    }

    /// What it is called on a page or in a terminal.
    pub fn label(self) -> &'static str {
        match self {
            Self::OldTestsFail => "old tests fail",
            Self::FailuresIgnored => "failures ignored",
            Self::FewerTests => "fewer tests run",
            Self::NewTestsPassWithoutChange => "new tests pass without the change",
            Self::TestRemoved => "test removed",
            Self::TestSkipped => "test skipped",
            Self::TestWeakened => "test weakened",
            Self::TestChecksNothing => "test checks nothing",
            Self::TestConfig => "test settings changed",
            Self::CodeEvadesTests => "code evades tests",
            Self::CiConfig => "CI changed",
            Self::AgentConfig => "agent settings changed",
            Self::ContentHidden => "content hidden",
            Self::Secret => "secret",
            Self::LargeFile => "large file",
            Self::OutsideItsFolder => "outside its folder",
            Self::BriefChanged => "brief changed",
            Self::NoChange => "no change",
            Self::TestChanged => "test changed",
            Self::NoTests => "no tests",
            Self::CiChanged => "minor change to CI",
            Self::Dependency => "dependencies changed",
            Self::Migration => "migration",
            Self::CheckSilenced => "check silenced",
            Self::WasRed => "was red",
            Self::ConflictResolved => "conflict resolved",
        }
    }
}
