//! The answer to "why is this card not moving?"

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::vocabulary::vocabulary;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Diagnosis {
    pub verdict: Verdict,
    pub detail: String,
    pub evidence: Value,
    /// The command or action that would move the card; `None` when it is moving or finished.
    pub fix: Option<String>,
}

vocabulary! {
    Verdict {
        Dispatchable = "dispatchable",
        RunActive = "run_active",
        BlockedOnInput = "blocked_on_input",
        AwaitingReview = "awaiting_review",
        OwnedByHuman = "owned_by_human",
        NoEnabledFlow = "no_enabled_flow",
        FlowPaused = "flow_paused",
        BlockedByDependencies = "blocked_by_dependencies",
        WipFull = "wip_full",
        AwaitingCapacity = "awaiting_capacity",
        JobAwaitingSlot = "job_awaiting_slot",
        NoRunner = "no_runner",
        RunnerOutdated = "runner_outdated",
        RunnerRateLimited = "runner_rate_limited",
        HarnessMissing = "harness_missing",
        ResumeRefused = "resume_refused",
        WaitingToRetry = "waiting_to_retry",
        RunFailed = "run_failed",
        BoardPaused = "board_paused",
        OverBudget = "over_budget",
        OutsideHours = "outside_hours",
        NotEligible = "not_eligible",
        Done = "done",
        Archived = "archived",
    }
}

impl Verdict {
    pub fn is_a_stoppage(self) -> bool {
        matches!(
            self,
            Self::NoRunner
                | Self::RunnerOutdated
                | Self::RunnerRateLimited
                | Self::HarnessMissing
                | Self::ResumeRefused
                | Self::FlowPaused
                | Self::OverBudget
        )
    }
}

/// How the board's columns keep a flow from working.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ShapeProblem {
    pub what: String,
    pub why: String,
    pub fix: String,
}
