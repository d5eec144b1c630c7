//! The checks of a commit, and those that a branch requires.

/// The latest result of one job, status or other check of a commit. Its texts are untrusted.
#[derive(Clone, Debug)]
pub struct Check {
    pub name: String,
    pub state: CheckState,
    pub url: Option<String>,
    /// It stands for a whole workflow, whose jobs have not reported.
    pub is_a_workflow: bool,
    /// What it says of itself.
    pub summary: String,
    /// The app that reported it, if that is known.
    pub app: Option<i64>,
    /// The id under which the forge has its annotations, if it has any.
    pub annotations_id: Option<u64>,
    /// The id under which the forge has its log, if the forge ran it.
    pub log_id: Option<u64>,
}

/// How far a check has got.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CheckState {
    Running,
    /// It has passed, or was skipped, or is neutral. None of these stops a merge.
    Passed,
    Failed,
    /// It ended with no verdict on the commit, and will give none unless a person acts.
    Stopped(Stop),
}

/// Why a check has stopped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    Cancelled,
    NeedsAction,
    /// The forge gave up waiting for it.
    Stale,
    /// It ended in a way that Relay does not know.
    Unknown,
}

/// All the checks of a commit that the account may read.
#[derive(Clone, Debug, Default)]
pub struct CommitChecks {
    pub checks: Vec<Check>,
    /// There may be others, of a kind that it may not read.
    pub is_incomplete: bool,
}

/// What a branch demands of the pull requests for it.
#[derive(Clone, Debug, Default)]
pub struct BaseRules {
    pub required_checks: Vec<RequiredCheck>,
    pub has_a_merge_queue: bool,
}

/// A check that must pass before a merge.
#[derive(Clone, Debug)]
pub struct RequiredCheck {
    pub name: String,
    /// The app that must report it, if not any will do.
    pub app: Option<i64>,
}

/// What the forge has on a check that has failed. It is all untrusted.
#[derive(Clone, Debug, Default)]
pub struct FailureDetails {
    pub annotations: Vec<Annotation>,
    pub log: Option<StepLog>,
    /// Why a part could not be read.
    pub gaps: Vec<String>,
}

/// A check's remark on a line of a file.
#[derive(Clone, Debug)]
pub struct Annotation {
    pub path: String,
    pub line: u64,
    pub is_a_failure: bool,
    pub message: String,
}

/// The end of what one step of a job printed.
#[derive(Clone, Debug)]
pub struct StepLog {
    /// The step's name, if it is known which one failed.
    pub step: Option<String>,
    pub lines: Vec<String>,
}

impl Check {
    /// One with no link, words or details.
    pub fn new(name: impl Into<String>, state: CheckState) -> Check {
        Check {
            name: name.into(),
            state,
            url: None,
            is_a_workflow: false,
            summary: String::new(),
            app: None,
            annotations_id: None,
            log_id: None,
        }
    }
}

impl RequiredCheck {
    pub fn is_met_by(&self, check: &Check) -> bool {
        let is_from_its_app = match (self.app, check.app) {
            (Some(required), Some(actual)) => required == actual,
            _ => true,
        };
        self.name == check.name && is_from_its_app
    }
}
