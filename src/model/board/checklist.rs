//! The set-up checklist.

use crate::model::remedy::{Message, Remedy};
use crate::model::view_structs::views;
use crate::model::vocabulary::vocabulary;

vocabulary! {
    /// Which step of the set-up checklist this is.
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
    /// How far a step of the checklist is.
    StepStatus { Waiting = "waiting", Done = "done", Failed = "failed", Skipped = "skipped" }
}

views! {
    /// What is done, and what is left, before a board can work.
    pub struct Checklist {
        pub board: String,
        pub steps: Vec<SetupStep>,
        /// Each runner, and each runner's key that none has used yet.
        pub machines: Vec<MachineSetup>,
    }

    /// The checklist's steps for one runner's machine.
    pub struct MachineSetup {
        pub name: String,
        pub steps: Vec<SetupStep>,
    }

    /// One step of the checklist.
    pub struct SetupStep {
        pub id: StepId,
        pub title: String,
        pub status: StepStatus,
        pub evidence: Option<String>,
        /// What to type, while it is open.
        pub command: Option<Message>,
    }

    /// A report on a step of the checklist. What only someone in the repository can see. `waiting`
    /// takes an earlier report back.
    #[serde(deny_unknown_fields)]
    pub struct StepReport {
        pub status: StepStatus,
        pub evidence: Option<String>,
    }
}

impl StepId {
    fn title(self) -> &'static str {
        match self {
            Self::SignedIn => "A person is signed in",
            Self::Repository => "A repository is checked",
            Self::TestCommand => "The test command is set",
            Self::Runner => "A runner has called in",
            Self::Agent => "An agent is signed in",
            Self::FirstCard => "A first card is claimed",
        }
    }
}

impl SetupStep {
    /// The step keeps its remedy only while it is open.
    pub fn new(id: StepId, status: StepStatus, evidence: Option<String>, remedy: Remedy) -> Self {
        let mut step =
            SetupStep { id, title: id.title().to_owned(), status, evidence, command: None };
        if step.is_open() {
            step.command = Some(remedy.into());
        }
        step
    }

    pub fn is_open(&self) -> bool {
        matches!(self.status, StepStatus::Waiting | StepStatus::Failed)
    }
}
