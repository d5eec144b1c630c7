//! The answer to "why is this card not moving?"

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::card::CardStatus;
use crate::model::card::alarm::Alarm;
use crate::model::flow::Isolation;
use crate::model::ids::RunId;
use crate::model::remedy::{Message, Remedy};
use crate::model::run::spend::SpendTotal;
use crate::model::run::{ParkedReason, Run, RunStatus};
use crate::model::time::Time;
use crate::model::view_structs::views;
use crate::model::vocabulary::vocabulary;

views! {
    /// Why a card is where it is, as the API gives it. It is made from the engine's `Reason`.
    pub struct Diagnosis {
        pub verdict: Verdict,
        pub detail: Message,
        pub evidence: DiagnosisEvidence,
        /// The command or action that would move the card; `None` when it is moving or finished.
        pub fix: Option<Message>,
        /// How to work on it beside its agent, where it has stopped or is a person's.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub step_in: Option<Message>,
    }

    /// The facts behind a diagnosis. Each is there only where it bears on the reason.
    #[derive(Default)]
    pub struct DiagnosisEvidence {
        #[serde(skip_serializing_if = "Option::is_none")]
        pub stage: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub status: Option<CardStatus>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub connected_runners: Option<Vec<String>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub run: Option<LatestRun>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub flow_key: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub last_words: Option<Vec<String>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub alarms: Option<Vec<Alarm>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub owners: Option<Vec<String>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub next_stage: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub problem: Option<ShapeProblem>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub blockers: Option<Vec<String>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub wip: Option<WipUse>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub today: Option<SpendTotal>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub resumes_at: Option<Time>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub not_before: Option<Time>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub runner: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub lease_until: Option<Time>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub harness: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub isolation: Option<Isolation>,
    }

    /// Where a card's latest run stands.
    pub struct LatestRun {
        pub id: RunId,
        pub flow_key: String,
        pub status: RunStatus,
        pub parked_reason: Option<ParkedReason>,
        pub current_node: String,
    }

    /// A stage's WIP limit, and how many cards count against it.
    pub struct WipUse {
        pub limit: u32,
        pub cards: u32,
    }
}

impl Diagnosis {
    pub fn remedies(&self) -> &[Remedy] {
        self.fix.as_ref().map_or(&[], Message::remedies)
    }

    /// What follows the first line of each of the card's last words, such as a test's output.
    pub fn outputs(&self) -> impl Iterator<Item = &str> {
        let last_words = self.evidence.last_words.iter().flatten();
        last_words.filter_map(|words| words.split_once('\n')).map(|(_, rest)| rest.trim())
    }
}

impl From<&Run> for LatestRun {
    fn from(run: &Run) -> LatestRun {
        LatestRun {
            id: run.id,
            flow_key: run.flow_key.clone(),
            status: run.status,
            parked_reason: run.parked_reason,
            current_node: run.current_node.clone(),
        }
    }
}

vocabulary! {
    /// The documented word for why a card is where it is.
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
    /// Whether work stands still until a person mends the runners or the board's set-up.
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
    pub what: Message,
    pub why: Message,
    pub fix: Message,
}
