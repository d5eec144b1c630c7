//! The failures that the board itself finds, as against those that a node reports.

use itertools::Itertools;

use crate::model::flow::{CardField, EdgeOutcome};
use crate::model::run::Outcome;
use crate::model::text;
use crate::model::vocabulary::vocabulary;

/// Why the board failed a run, or would not count an attempt's success.
#[derive(Clone, Debug, PartialEq)]
pub enum RunFailure {
    NoCommits { node: String },
    NoChangesUnproven { node: String },
    MissingWrites { node: String, fields: Vec<CardField> },
    SameFailureAgain { node: String, times: u32 },
    CheckNeverPassed { node: String, attempts: u32 },
    NoEdge { node: String, outcome: EdgeOutcome },
    EdgeUsedUp { from: String, to: String, times: u32 },
    TooManyVisits { node: String, visits: u32 },
    NowhereToSendBack,
    TryFailed { node: String, outcome: Outcome },
    SentBackTooOften { times: usize },
    RunnerGone { runner: String, minutes: u64 },
}

vocabulary! {
    /// The kind of a [`RunFailure`], as the API gives it.
    FailureCode {
        NoCommits = "no_commits",
        NoChangesUnproven = "no_changes_unproven",
        MissingWrites = "missing_writes",
        CircuitBreaker = "circuit_breaker",
        NoRouteForOutcome = "no_route_for_outcome",
        LoopBudgetExhausted = "loop_budget_exhausted",
        VisitCapExceeded = "visit_cap_exceeded",
        NoRejectTarget = "no_reject_target",
        SendBackLimit = "send_back_limit",
        RunnerGone = "runner_gone",
    }
}

impl RunFailure {
    pub fn code(&self) -> FailureCode {
        match self {
            Self::NoCommits { .. } => FailureCode::NoCommits,
            Self::NoChangesUnproven { .. } => FailureCode::NoChangesUnproven,
            Self::MissingWrites { .. } => FailureCode::MissingWrites,
            Self::SameFailureAgain { .. } => FailureCode::CircuitBreaker,
            Self::CheckNeverPassed { .. } | Self::NoEdge { .. } | Self::TryFailed { .. } => {
                FailureCode::NoRouteForOutcome
            }
            Self::EdgeUsedUp { .. } => FailureCode::LoopBudgetExhausted,
            Self::TooManyVisits { .. } => FailureCode::VisitCapExceeded,
            Self::NowhereToSendBack => FailureCode::NoRejectTarget,
            Self::SentBackTooOften { .. } => FailureCode::SendBackLimit,
            Self::RunnerGone { .. } => FailureCode::RunnerGone,
        }
    }

    /// The text for people and agents. It ends with the code, by which the docs know the failure.
    pub fn describe(&self) -> String {
        format!("{} ({})", self.sentences(), self.code())
    }

    fn sentences(&self) -> String {
        match self {
            Self::NoCommits { node } => format!(
                "The node {node} reported success but committed nothing. Commit the work, or if an \
                 earlier visit already did, declare success with --no-changes."
            ),
            Self::NoChangesUnproven { node } => format!(
                "The node {node} reported that its work was already committed, but it has never \
                 made a commit for this."
            ),
            Self::MissingWrites { node, fields } => format!(
                "The node {node} reported success but left this empty on the card: {}.",
                fields.iter().join(", ")
            ),
            Self::SameFailureAgain { node, times } => format!(
                "The same failure has now happened {times} times, last in `{node}`, so trying \
                 again is unlikely to help."
            ),
            Self::CheckNeverPassed { node, attempts } => format!(
                "This card is a dead letter: `{node}` has not passed its check in {}, and has none \
                 left.",
                text::count(*attempts as usize, "attempt")
            ),
            Self::NoEdge { node, outcome } => {
                format!("The node `{node}` ended as {outcome}, and the flow has no edge for that.")
            }
            Self::EdgeUsedUp { from, to, times } => format!(
                "The node `{from}` has already led to `{to}` {}, which is all that the flow allows.",
                text::count(*times as usize, "time")
            ),
            Self::TooManyVisits { node, visits } => {
                format!("The run has visited `{node}` {visits} times without getting past it.")
            }
            Self::NowhereToSendBack => "The flow sends the card back, but its stage has no \
                                        reject_to and no work stage comes before it."
                .to_owned(),
            Self::TryFailed { node, outcome } => {
                format!("The node `{node}` ended as {outcome}, and that ends a try.")
            }
            Self::SentBackTooOften { times } => {
                format!("The card has been sent back {times} times with no person seeing it.")
            }
            Self::RunnerGone { runner, minutes } => format!(
                "Only {runner} can go on with this run, and it has been gone for {minutes} minutes."
            ),
        }
    }
}
