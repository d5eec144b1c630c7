//! Runs, their attempts, and the branches of their fan-outs.

pub mod agent_choice;
pub mod failure;
pub mod job;
pub mod label;
mod outcome;
pub mod output;
pub mod spend;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::outcome::Outcome;
use crate::model::api::lenient;
use crate::model::flow::{Isolation, NodeType};
use crate::model::ids::{AttemptId, CardId, CommitId, FanOutBranchId, RunId, TaskId, WorkspaceId};
use crate::model::run::failure::FailureCode;
use crate::model::run::spend::Spend;
use crate::model::time::Time;
use crate::model::vocabulary::vocabulary;

/// One card's way through one flow.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    pub id: RunId,
    pub card_id: CardId,
    #[serde(skip)]
    pub workspace_id: WorkspaceId,
    pub flow_key: String,
    pub flow_version: u32,
    pub isolation: Isolation,
    pub status: RunStatus,
    pub parked_reason: Option<ParkedReason>,
    pub current_node: String,
    pub failure_detail: Option<String>,
    #[serde(default, deserialize_with = "lenient::optional")]
    pub failure_code: Option<FailureCode>,
    pub pinned: bool,
    /// Set while it is parked as `runner_gone`.
    pub runner_gone_at: Option<Time>,
    /// How often a person has retried it. Each time adds one to every cap.
    pub retries: u32,
    /// Its card had no tasks, and got them from the headings of its plan.
    pub tasks_from_plan: bool,
    /// It is `done`, but it ended by sending its card back to an earlier stage.
    #[serde(default)]
    pub sent_back: bool,
    /// The name of whoever cancelled it.
    pub cancelled_by: Option<String>,
    pub cancel_reason: Option<String>,
    pub started_at: Time,
    pub finished_at: Option<Time>,
}

vocabulary! {
    /// Whether a run is under way, waiting or over.
    RunStatus {
        Running = "running", Parked = "parked", Done = "done", Failed = "failed",
        Cancelled = "cancelled",
    }
}

vocabulary! {
    /// What a parked run waits for.
    ParkedReason { NeedsInput = "needs_input", Claimed = "claimed", RunnerGone = "runner_gone" }
}

impl Run {
    /// Whether it reached the end of its flow, and passed its card on.
    pub fn is_completed(&self) -> bool {
        self.status == RunStatus::Done && !self.sent_back
    }
}

impl RunStatus {
    pub fn is_active(self) -> bool {
        matches!(self, Self::Running | Self::Parked)
    }

    pub fn may_become(self, next: RunStatus) -> bool {
        match self {
            Self::Running => true,
            Self::Parked => next != Self::Done,
            Self::Failed => next == Self::Running,
            Self::Done | Self::Cancelled => false,
        }
    }
}

/// One attempt at one node.
#[derive(Clone, Debug)]
pub struct Attempt {
    pub id: AttemptId,
    pub run_id: RunId,
    pub fan_out_branch_id: Option<FanOutBranchId>,
    pub node_key: String,
    pub node_type: NodeType,
    pub visit: u32,
    /// Counts from 1 within its visit.
    pub number: u32,
    pub task_id: Option<TaskId>,
    pub question: Option<QuestionState>,
    /// `None` while it is under way, and for good if it was revoked.
    pub outcome: Option<Outcome>,
    pub signature: Option<String>,
    /// Why the board did not count the success that it reported.
    pub failure_code: Option<FailureCode>,
    /// How much of its detail is prose, if a program's output follows that.
    pub prose_bytes: Option<u32>,
    /// The label of the edge that the run took from here.
    pub edge: Option<String>,
    /// The card's commit when the visit began.
    pub start_sha: Option<CommitId>,
    pub git_sha: Option<CommitId>,
    pub no_changes: bool,
    pub session_id: Option<String>,
    pub cost: Option<f64>,
    pub tokens: Option<i64>,
    /// The CLI's running totals, from which the next turn of the session subtracts.
    pub session_spend: Spend,
    pub resume_at: Option<Time>,
    pub runner: Option<String>,
    /// The board agent that was started on it, and that one's harness.
    pub agent: Option<String>,
    pub harness: Option<String>,
    pub check_exit: Option<i32>,
    pub artifact: Option<String>,
    pub queued_at: Time,
    pub started_at: Option<Time>,
    pub finished_at: Option<Time>,
}

impl Attempt {
    pub fn has_spent(&self) -> bool {
        self.cost.is_some() || self.tokens.is_some()
    }

    /// Adds to what it used under its earlier leases.
    pub fn add_spend(&mut self, spend: Spend) {
        let sum = Spend { cost: self.cost, tokens: self.tokens } + spend;
        self.cost = sum.cost;
        self.tokens = sum.tokens;
    }
}

/// The long texts of an attempt, kept apart so that reading a run's history stays cheap.
#[derive(Clone, Debug, Default)]
pub struct AttemptText {
    pub findings: Option<String>,
    pub prior_detail: Option<String>,
    pub detail: Option<String>,
}

vocabulary! {
    /// Whether the question that an attempt asked has been answered.
    QuestionState { Open = "open", Answered = "answered" }
}

/// One of the paths that a fan-out runs side by side.
#[derive(Clone, Debug)]
pub struct FanOutBranch {
    pub id: FanOutBranchId,
    pub run_id: RunId,
    /// The attempt of the `fan_out` that opened it.
    pub opened_by: AttemptId,
    pub head: String,
    pub state: FanOutBranchState,
    pub outcome: Option<Outcome>,
    pub detail: Option<String>,
}

vocabulary! {
    /// How far one branch of a fan-out is.
    FanOutBranchState { Queued = "queued", Running = "running", Parked = "parked", Ended = "ended" }
}
