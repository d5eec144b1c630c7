//! What a runner found when it ran set-up and the tests on the base.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::vocabulary::vocabulary;

/// The commands that a board has for its repository.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BoardCommands {
    pub setup_command: Option<String>,
    pub verify_command: Option<String>,
}

/// A run of the board's commands on the base, which `relay up` makes at its start.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BaseTrial {
    pub status: TrialStatus,
    /// What was found, in sentences.
    pub detail: String,
    /// The next step, if one is needed.
    #[serde(default)]
    pub fix: Option<String>,
}

vocabulary! {
    /// How a trial of the base came out.
    TrialStatus {
        Running = "running",
        Green = "green",
        /// The tests ran and failed. Cards go on, so that one can mend that.
        Red = "red",
        /// The commands cannot run on this machine, so the runner takes no job.
        CannotRun = "cannot_run",
    }
}

impl BaseTrial {
    pub fn is_a_problem(&self) -> bool {
        matches!(self.status, TrialStatus::Red | TrialStatus::CannotRun)
    }
}
