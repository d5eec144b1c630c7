//! The set-up checklist.

use crate::model::view_structs::views;
use crate::model::vocabulary::vocabulary;

vocabulary! {
    StepId {
        SignedIn = "signed_in",
        Repository = "repository",
        TestCommand = "test_command",
        Runner = "runner",
        Agent = "agent",
        FirstCard = "first_card",
    }
}

vocabulary! {
    StepStatus { Waiting = "waiting", Done = "done", Failed = "failed", Skipped = "skipped" }
}

views! {
    pub struct Checklist {
        pub board: String,
        pub steps: Vec<SetupStep>,
        /// Each runner, and each runner's key that none has used yet.
        pub machines: Vec<Machine>,
    }

    pub struct Machine {
        pub name: String,
        pub steps: Vec<SetupStep>,
    }

    pub struct SetupStep {
        pub id: StepId,
        pub title: String,
        pub status: StepStatus,
        pub evidence: Option<String>,
        /// What to type, while it is open.
        pub command: Option<String>,
    }

    /// What only someone in the repository can see. `waiting` takes an earlier report back.
    #[serde(deny_unknown_fields)]
    pub struct StepReport {
        pub status: StepStatus,
        pub evidence: Option<String>,
    }
}

impl SetupStep {
    pub fn is_open(&self) -> bool {
        matches!(self.status, StepStatus::Waiting | StepStatus::Failed)
    }
}
