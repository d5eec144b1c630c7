//! Runs, their attempts, the jobs that carry those to runners, and the runners themselves.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::flow::{Isolation, NodeType};
use super::ids::{BranchId, CardId, ExecutionId, JobId, KeyId, RunId, RunnerId, StageId, TaskId};
use super::protocol::{Capabilities, Capacity, HarnessState, HeldTree, RUNNER_VERSION, Resources};
use super::settings::Settings;
use super::time::Time;
use super::vocabulary::vocabulary;

/// One card's way through one flow.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    pub id: RunId,
    pub card_id: CardId,
    pub flow_key: String,
    pub flow_version: u32,
    pub isolation: Isolation,
    pub status: RunStatus,
    pub parked_reason: Option<ParkedReason>,
    pub current_node: String,
    pub failure_detail: Option<String>,
    pub pinned: bool,
    /// Set while it is parked as `runner_gone`.
    pub runner_gone_at: Option<Time>,
    /// How often a person has retried it. Each time adds one to every cap.
    pub retries: u32,
    /// Its card had no tasks, and got them from the headings of its plan.
    pub tasks_from_plan: bool,
    pub started_at: Time,
    pub finished_at: Option<Time>,
}

vocabulary! {
    RunStatus {
        Running = "running", Parked = "parked", Done = "done", Failed = "failed",
        Cancelled = "cancelled",
    }
}

vocabulary! {
    ParkedReason { NeedsInput = "needs_input", Claimed = "claimed", RunnerGone = "runner_gone" }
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
pub struct Execution {
    pub id: ExecutionId,
    pub run_id: RunId,
    pub branch_id: Option<BranchId>,
    pub node_key: String,
    pub node_type: NodeType,
    pub visit: u32,
    pub attempt: u32,
    pub task_id: Option<TaskId>,
    pub question: Option<QuestionState>,
    /// `None` while it is under way, and for good if it was revoked.
    pub outcome: Option<Outcome>,
    pub signature: Option<String>,
    /// The label of the edge that the run took from here.
    pub edge: Option<String>,
    /// The card's commit when the visit began.
    pub start_sha: Option<String>,
    pub git_sha: Option<String>,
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

/// The long texts of an attempt, kept apart so that reading a run's history stays cheap.
#[derive(Clone, Debug, Default)]
pub struct ExecutionText {
    pub findings: Option<String>,
    pub prior_detail: Option<String>,
    pub detail: Option<String>,
}

/// Each figure is `None` when the CLI does not report it, which is not the same as zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Spend {
    /// In US dollars.
    pub cost: Option<f64>,
    pub tokens: Option<i64>,
}

/// Sums of prices are seldom exact in binary.
pub fn to_a_nanodollar(cost: f64) -> f64 {
    (cost * 1e9).round() / 1e9
}

/// What agents have used, in a day or on a card.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Spent {
    pub cost: f64,
    pub tokens: i64,
    pub attempts: u32,
    /// Those that `cost` leaves out, since their CLI reported none.
    pub unpriced: u32,
}

/// All the attempts that one harness has ended in one way.
pub struct Tally {
    pub harness: String,
    pub outcome: Outcome,
    pub attempts: u32,
    pub cost: f64,
    pub tokens: f64,
}

vocabulary! {
    Outcome {
        Succeeded = "succeeded",
        Failed = "failed",
        Partial = "partial",
        NeedsInput = "needs_input",
        /// The node could not run, through no fault of the work.
        Blocked = "blocked",
        /// Its runner went away and another took the job. Only the board records this.
        Lost = "lost",
        /// A person stopped it to give it a note. Only the board records this.
        Steered = "steered",
    }
}

vocabulary! {
    QuestionState { Open = "open", Answered = "answered" }
}

/// One strand of a fan-out.
#[derive(Clone, Debug)]
pub struct Branch {
    pub id: BranchId,
    pub run_id: RunId,
    /// The execution of the `fan_out` that opened it.
    pub opened_by: ExecutionId,
    pub head: String,
    pub state: BranchState,
    pub outcome: Option<Outcome>,
    pub detail: Option<String>,
}

vocabulary! {
    BranchState { Queued = "queued", Running = "running", Parked = "parked", Ended = "ended" }
}

/// An execution on its way to a runner, or in one's hands.
#[derive(Clone, Debug)]
pub struct Job {
    pub id: JobId,
    pub execution_id: ExecutionId,
    pub run_id: RunId,
    pub branch_id: Option<BranchId>,
    pub card_id: CardId,
    pub state: JobState,
    pub isolation: Isolation,
    pub node_type: NodeType,
    pub llm: Option<String>,
    pub not_before: Option<Time>,
    /// Who has it, or had it last.
    pub runner_id: Option<RunnerId>,
    /// Since it last gave any result.
    pub claims: u32,
    pub claim_seq: Option<i64>,
    pub claimed_at: Option<Time>,
    /// Outlives the lease, so that a late result counts until the job is given out again.
    pub lease_hash: Option<String>,
    /// Set for as long as the job's processes may be alive, also after it is revoked.
    pub lease_until: Option<Time>,
    pub token_hash: Option<String>,
}

/// A queued or claimed job, with what decides who may take it.
#[derive(Clone, Debug)]
pub struct LiveJob {
    pub job: Job,
    /// The runner that had the card last.
    pub holder: Option<RunnerId>,
    /// Another runner could go on from the card's checkpoint.
    pub is_portable: bool,
    pub has_lost_its_runner: bool,
    /// The only runner that may take it now, if there is just one.
    pub pinned_to: Option<RunnerId>,
    /// A revoked job of the same card may still have processes.
    pub behind_a_stopping_job: bool,
    pub harness: Option<String>,
}

/// A `ready` or `queued` card without an active run, in or just before a flow's stage.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub id: CardId,
    pub stage_id: StageId,
    pub is_a_persons: bool,
    pub is_blocked: bool,
    pub is_portable: bool,
    pub runner_id: Option<RunnerId>,
}

vocabulary! {
    JobState { Queued = "queued", Claimed = "claimed", Done = "done", Revoked = "revoked" }
}

#[derive(Clone, Debug)]
pub struct Runner {
    pub id: RunnerId,
    /// What tells it from another runner of the same name. Never shown.
    pub identity: String,
    pub name: String,
    pub host: Option<String>,
    pub base: Option<String>,
    pub version: u32,
    pub interval_s: u32,
    pub capacity: Capacity,
    /// Until a heartbeat states the total, claims stand in for it.
    pub capacity_is_stated: bool,
    /// `None` for a runner that has never said, which is then offered every harness.
    pub harnesses: Option<Vec<HarnessState>>,
    pub capabilities: Option<Capabilities>,
    pub held: Vec<HeldTree>,
    pub free: Resources,
    pub key_id: Option<KeyId>,
    pub first_claim_at: Option<Time>,
    pub has_no_remote: bool,
    pub claim_seq: Option<i64>,
    pub last_seen_at: Time,
    /// It said so as it stopped, and has not called since.
    pub has_left: bool,
}

impl Runner {
    pub fn is_connected(&self, settings: &Settings, now: Time) -> bool {
        let patience_s = settings.stale_after_s.max(self.interval_s.saturating_mul(2));
        !self.has_left && now.since(self.last_seen_at) <= Duration::from_secs(patience_s.into())
    }

    pub fn is_outdated(&self) -> bool {
        self.version < RUNNER_VERSION
    }
}

/// Where a flow works, and which version of it is current.
#[derive(Clone, Debug)]
pub struct FlowHead {
    pub key: String,
    pub stage_id: StageId,
    pub version: u32,
    pub enabled: bool,
    pub pinned: bool,
    pub isolation: Isolation,
    pub uses_agents: bool,
}
