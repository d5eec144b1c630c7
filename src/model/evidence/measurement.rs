//! What runners have measured of a commit, as they report it and as the board keeps it.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CountsBeforeAndAfter, Experiment, ExperimentResult};
use crate::model::ids::{CommitId, JobId, WorkspaceId};

/// What is known of a commit on which the test command has passed.
#[derive(Clone, Debug)]
pub struct Measurement {
    pub workspace_id: WorkspaceId,
    pub git_sha: CommitId,
    pub tests: CountsBeforeAndAfter,
    /// The job that runs its experiments, if it has needed one.
    pub job_id: Option<JobId>,
    pub experiments: Vec<ExperimentReport>,
}

/// The counts that a runner has for a commit and for the base that it leaves.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReportedCounts {
    pub git_sha: CommitId,
    pub base_sha: CommitId,
    #[serde(flatten)]
    pub tests: CountsBeforeAndAfter,
}

/// How an experiment came out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ExperimentReport {
    pub name: Experiment,
    pub result: ExperimentResult,
    pub reason: String,
    /// The tests failed because they could not be compiled or imported.
    #[serde(default)]
    pub did_not_build: bool,
    /// The bytes of the job's log that are about it.
    #[serde(default)]
    pub log: Option<Range<u64>>,
}

impl Measurement {
    pub fn new(workspace_id: WorkspaceId, git_sha: &CommitId) -> Measurement {
        Measurement {
            workspace_id,
            git_sha: git_sha.clone(),
            tests: CountsBeforeAndAfter::default(),
            job_id: None,
            experiments: Vec::new(),
        }
    }

    pub fn report_of(&self, name: Experiment) -> Option<&ExperimentReport> {
        self.experiments.iter().find(|report| report.name == name)
    }
}

impl ExperimentReport {
    pub fn new(
        name: Experiment,
        result: ExperimentResult,
        reason: impl Into<String>,
    ) -> ExperimentReport {
        ExperimentReport { name, result, reason: reason.into(), did_not_build: false, log: None }
    }

    /// The result of `old_tests_pass` for a card whose own tests are the base's.
    pub fn shown_by_the_gate() -> ExperimentReport {
        let reason =
            "The card leaves the tests and their settings alone, so the gate has shown it.";
        ExperimentReport::new(Experiment::OldTestsPass, ExperimentResult::Yes, reason)
    }

    pub fn not_checked(name: Experiment, reason: impl Into<String>) -> ExperimentReport {
        ExperimentReport::new(name, ExperimentResult::NotChecked, reason)
    }
}
