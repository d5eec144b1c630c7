//! How a flow has performed. Times are in seconds and costs in US dollars.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::model::card::filter::CardFilter;
use crate::model::flow::{NodeRole, NodeType};
use crate::model::ids::{CardId, CommitId, FanOutBranchId, RunId, TaskId};
use crate::model::run::spend::Spend;
use crate::model::run::{Outcome, RunStatus};
use crate::model::text;
use crate::model::time::{Time, span};
use crate::model::view_structs::views;
use crate::model::vocabulary::vocabulary;

vocabulary! {
    /// How far back the figures go.
    #[derive(Default)]
    Period { Week = "7d", #[default] Month = "30d", All = "all" }
}

vocabulary! {
    /// Whether the figures are about a whole flow or one card.
    MetricsScope { Flow = "flow", Card = "card" }
}

/// Which runs to measure.
#[derive(Clone, Debug, Default)]
pub struct MetricsQuery {
    pub window: Period,
    /// All of this card's runs, whatever the window.
    pub card: Option<String>,
    pub version: Option<u32>,
    /// Only the runs of the cards that pass it.
    pub filter: CardFilter,
}

/// A run with its attempts, oldest first.
pub struct RunHistory {
    pub run: PastRun,
    pub attempts: Vec<PastAttempt>,
}

/// What metrics and the audit need of a run.
pub struct PastRun {
    pub id: RunId,
    pub card_id: CardId,
    pub flow_version: u32,
    pub status: RunStatus,
    pub sent_back: bool,
    pub tasks_from_plan: bool,
    /// The card had been through this flow before, and came back without landing.
    pub is_a_redo: bool,
    pub started_at: Time,
    pub finished_at: Option<Time>,
}

/// What metrics and the audit need of an attempt, of which they may read a great many.
#[derive(Clone, Debug)]
pub struct PastAttempt {
    pub fan_out_branch_id: Option<FanOutBranchId>,
    pub node_key: String,
    pub node_type: NodeType,
    pub visit: u32,
    pub task_id: Option<TaskId>,
    pub outcome: Option<Outcome>,
    pub git_sha: Option<CommitId>,
    pub agent: Option<String>,
    pub spend: Spend,
    pub queued_at: Time,
    pub started_at: Option<Time>,
    pub finished_at: Option<Time>,
}

views! {
    /// How a flow has performed, in all and by node, role, version and agent.
    pub struct Metrics {
        pub flow_key: String,
        pub scope: MetricsScope,
        pub card: Option<String>,
        pub window: Period,
        pub version: Option<u32>,
        pub summary: RunTotals,
        pub nodes: Vec<NodeMetrics>,
        pub roles: Vec<RoleMetrics>,
        pub versions: Vec<VersionMetrics>,
        pub agents: Vec<AgentMetrics>,
        #[serde(default)]
        pub wins: Vec<AgentWins>,
    }

    /// An agent's tries on the cards where a person has picked one, and how many of them were picked.
    pub struct AgentWins { pub agent: String, pub tries: u32, pub wins: u32 }

    /// The figures of some runs as a whole.
    pub struct RunTotals {
        pub total_runs: u32,
        pub completed: u32,
        pub completed_pct: Option<f64>,
        pub total_spend: Option<f64>,
        /// Agents' attempts that the spend leaves out, since their CLI reported none.
        pub cost_unknown: u32,
        pub total_tokens: Option<i64>,
        pub median_end_to_end: Option<f64>,
        pub total_end_to_end: f64,
        pub work_total: f64,
        pub rework_total: f64,
    }

    /// The figures of one node.
    pub struct NodeMetrics {
        pub node_key: String,
        pub role: NodeRole,
        #[serde(flatten)]
        pub figures: AttemptFigures,
    }

    /// The time spent in the nodes of one role.
    pub struct RoleMetrics {
        pub role: NodeRole,
        pub work_total: f64,
        pub rework_total: f64,
    }

    /// The figures of one version of a flow.
    pub struct VersionMetrics {
        pub version: u32,
        #[serde(flatten)]
        pub summary: RunTotals,
        pub nodes: Vec<NodeMetrics>,
    }

    /// The figures of one agent at one node.
    pub struct AgentMetrics {
        pub agent: String,
        pub node_key: String,
        #[serde(flatten)]
        pub figures: AttemptFigures,
    }

    /// Counts, times and costs of some attempts.
    pub struct AttemptFigures {
        /// Attempts that began and have ended.
        pub runs: u32,
        /// For each visit.
        pub attempts_mean: Option<f64>,
        pub verdict_split: BTreeMap<String, u32>,
        pub loop_laps: u32,
        pub duration_p50: Option<f64>,
        pub duration_p95: Option<f64>,
        pub duration_total: f64,
        pub cost_p50: Option<f64>,
        pub cost_p95: Option<f64>,
        pub cost_total: Option<f64>,
        pub cost_unknown: u32,
        pub tokens_total: Option<i64>,
        pub wait_p50: Option<f64>,
        pub wait_p95: Option<f64>,
        pub wait_total: f64,
        pub wait_count: u32,
        pub held_p50: Option<f64>,
        pub held_p95: Option<f64>,
        pub held_total: f64,
        pub held_count: u32,
        pub work_total: f64,
        pub work_count: u32,
        pub rework_total: f64,
        pub rework_count: u32,
        /// For a fix node: the rework of other nodes that followed from it.
        pub rewind_total: Option<f64>,
        pub rewind_count: Option<u32>,
    }
}

impl PastRun {
    /// Whether it reached the end of its flow, and passed its card on.
    pub fn is_completed(&self) -> bool {
        self.status == RunStatus::Done && !self.sent_back
    }
}

impl Metrics {
    /// Each node's versions, next to each other.
    pub fn nodes_by_version(&self) -> impl Iterator<Item = (String, &AttemptFigures)> {
        self.nodes.iter().flat_map(|node| {
            self.versions.iter().filter_map(|one| {
                let own = one.nodes.iter().find(|own| own.node_key == node.node_key)?;
                Some((format!("{} in v{}", node.node_key, one.version), &own.figures))
            })
        })
    }
}

impl Period {
    pub fn start(self, now: Time) -> Time {
        let days = |count: u64| now - Duration::from_secs(count * 24 * 60 * 60);
        match self {
            Period::Week => days(7),
            Period::Month => days(30),
            Period::All => Time(0),
        }
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Period::Week => "7 days",
            Period::Month => "30 days",
            Period::All => "All time",
        }
    }
}

/// A heading, and how to write what stands under it. The page and the terminal share these.
pub type MetricsColumn<T> = (&'static str, fn(&T) -> String);

pub const SUMMARY: [MetricsColumn<RunTotals>; 7] = [
    ("Runs", |all| all.total_runs.to_string()),
    ("Completed", |all| percent(all.completed_pct)),
    ("Median run", |all| seconds(all.median_end_to_end)),
    ("All runs", |all| seconds(Some(all.total_end_to_end))),
    ("Rework", |all| percent(Some(100.0 * all.rework_total / (all.work_total + all.rework_total)))),
    ("Spend", |all| cost(all.total_spend, all.cost_unknown)),
    ("Spend a run", |all| {
        let runs = f64::from(all.total_runs);
        let each = if runs > 0.0 { all.total_spend.map(|spend| spend / runs) } else { None };
        cost(each, all.cost_unknown)
    }),
];

pub const FIGURES: [MetricsColumn<AttemptFigures>; 10] = [
    ("Attempts", |node| node.runs.to_string()),
    ("Failed", |node| node.verdict_split.get(Outcome::Failed.as_str()).unwrap_or(&0).to_string()),
    ("Loops", |node| node.loop_laps.to_string()),
    ("Median", |node| seconds(node.duration_p50)),
    ("Time", |node| seconds(Some(node.duration_total))),
    ("Rework", |node| seconds(Some(node.rework_total))),
    ("Queued", |node| seconds(Some(node.wait_total))),
    ("Held", |node| seconds(Some(node.held_total))),
    ("Cost", |node| cost(node.cost_total, node.cost_unknown)),
    ("Tokens", |node| {
        node.tokens_total.map_or_else(|| cost(None, node.cost_unknown), |tokens| tokens.to_string())
    }),
];

pub const WINS: [MetricsColumn<AgentWins>; 3] = [
    ("Tries", |agent| agent.tries.to_string()),
    ("Wins", |agent| agent.wins.to_string()),
    ("Share won", |agent| percent(Some(100.0 * f64::from(agent.wins) / f64::from(agent.tries)))),
];

const NOTHING: &str = "–";
/// Less would be written as 0s.
pub const SECONDS_SHOWN_MIN: f64 = 0.05;

pub fn seconds(length: Option<f64>) -> String {
    match length {
        Some(length) if length >= SECONDS_SHOWN_MIN => span(Duration::from_secs_f64(length)),
        _ => NOTHING.to_owned(),
    }
}

pub fn cost(known: Option<f64>, unknown: u32) -> String {
    match (known.map(text::dollars), unknown) {
        (None, 0) => NOTHING.to_owned(),
        (None, _) => "unknown".to_owned(),
        (Some(dollars), 0) => dollars,
        (Some(dollars), _) => format!("{dollars} + unknown"),
    }
}

fn percent(share: Option<f64>) -> String {
    match share {
        Some(share) if share.is_finite() => format!("{share:.0}%"),
        _ => NOTHING.to_owned(),
    }
}
