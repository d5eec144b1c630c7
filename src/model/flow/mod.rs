//! The flow document: a graph of nodes that a card is run through in one stage.

pub mod audit;
pub mod command_template;
mod graph;
pub mod metrics;
pub mod prompts;
mod read;
mod schema;
mod validate;

use std::num::NonZeroU32;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::time::HumanDuration;
use super::vocabulary::vocabulary;
use crate::model::ids::StageId;
use crate::model::input::limits::is_a_key;

pub const START: &str = "start";
pub const DONE: &str = "done";
pub const NEEDS_INPUT: &str = "needs_input";
pub const SEND_BACK: &str = "send_back";
pub const RESERVED_KEYS: [&str; 4] = [START, DONE, NEEDS_INPUT, SEND_BACK];

const TIMEOUT_MINUTES: f64 = 120.0;
const CHECKED_BACKOFF: Duration = Duration::from_secs(30);
const CHECK_INTERVAL: Duration = Duration::from_secs(30);
const CHECK_TIMEOUT: Duration = Duration::from_secs(10 * 60);
const VERIFY_COMMAND: &str = "@verify_command";

/// A flow, in the canonical form that it is stored in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields, transform = schema::allow_null)]
#[schemars(extend("patternProperties" = {r"^(\$schema|derived|problem)$": {}}))]
pub struct Flow {
    pub key: String,
    /// When given, a push is refused unless this is still the current version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
    #[serde(default)]
    pub isolation: Isolation,
    /// A run waits for its own runner, and never moves to another.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pinned: bool,
    #[schemars(schema_with = "schema::trigger")]
    pub trigger: FlowTrigger,
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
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

/// The part of a flow's document that says where it takes its cards.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FlowTrigger {
    /// The stage that the flow works in.
    pub stage: String,
}

/// One step of a flow: an agent, a shell line, a gate, or an end of a fan-out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields, transform = schema::allow_null)]
pub struct Node {
    pub key: String,
    #[serde(rename = "type")]
    pub kind: NodeType,
    /// The prompt or the shell line. A gate with none runs the board's `verify_command`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// The board agent to use.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub llm: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effort: Option<String>,
    /// The CLI's named sub-agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// Further attempts in one visit.
    #[serde(default, skip_serializing_if = "is_default")]
    pub max_retries: u32,
    /// The wait before the first retry, such as `30s`. It doubles, up to 15 minutes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub retry_backoff: Option<HumanDuration>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub timeout_minutes: Option<serde_json::Number>,
    /// A program and its arguments, which alone decide how an agent did. `["@verify_command"]` is
    /// the board's test command.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub success_check: Option<Vec<String>>,
    /// Run the check first too, and skip the agent if it passes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub success_check_before: bool,
    /// After exit 75, which means "not yet": the wait before the next try (`30s`).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub success_check_interval: Option<HumanDuration>,
    /// How long it may go on saying so (`10m`), or `none`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub success_check_timeout: Option<HumanDuration>,
    /// Makes this node the head of a loop over the card's tasks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub foreach: Option<Collection>,
    /// Success counts only if the branch moved during the visit.
    #[serde(default, skip_serializing_if = "is_default")]
    pub expects_commits: bool,
    /// Card fields that the node uses. Nothing checks them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reads: Vec<CardField>,
    /// Success counts only if these card fields are filled.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub writes: Vec<CardField>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<NodeRole>,
    /// How many of a `fan_out`'s branches may be open at once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_parallel: Option<NonZeroU32>,
}

/// Where a run goes from a node, on one outcome.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields, transform = schema::allow_null)]
pub struct Edge {
    /// A node, or `start`.
    pub from: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub on: Option<EdgeOutcome>,
    /// A node, `done`, `needs_input` or `send_back`.
    pub to: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_loops: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub when: Option<Guard>,
}

vocabulary! {
    /// Whether a flow works in the card's own tree, or in a shared one on the base.
    #[derive(Default)]
    Isolation { #[default] Exclusive = "exclusive", SharedClean = "shared_clean" }
}

vocabulary! {
    /// What a node runs.
    NodeType {
        Agent = "agent", Shell = "shell", Gate = "gate", FanOut = "fan_out", FanIn = "fan_in",
    }
}

vocabulary! {
    /// The outcome on which an edge is taken.
    EdgeOutcome {
        Succeeded = "succeeded",
        Failed = "failed",
        Partial = "partial",
        /// Accepted but never taken: a question parks the run before any edge is consulted.
        NeedsInput = "needs_input",
    }
}

vocabulary! {
    /// A condition on an edge in a loop: whether tasks remain.
    Guard { Remaining = "foreach_remaining", Exhausted = "foreach_exhausted" }
}

vocabulary! {
    /// What a flow can loop over.
    #[schemars(transform = schema::also("card.sub_tasks"))]
    Collection { #[serde(alias = "card.sub_tasks")] Tasks = "card.tasks" }
}

vocabulary! {
    /// What a node's time counts as in Insights.
    NodeRole { Do = "do", Check = "check", Fix = "fix" }
}

vocabulary! {
    /// A part of a card that a node reads or writes.
    #[schemars(transform = schema::also("sub_tasks"))]
    CardField {
        Description = "description",
        Spec = "spec",
        AcceptanceCriteria = "acceptance_criteria",
        Plan = "plan",
        #[serde(alias = "sub_tasks")]
        Tasks = "tasks",
        Branch = "branch",
        PrUrl = "pr_url",
        AiResult = "ai_result",
        Mockups = "mockups",
    }
}

impl NodeType {
    /// The board settles such a node by itself, with no job.
    pub fn is_control(self) -> bool {
        matches!(self, Self::FanOut | Self::FanIn)
    }
}

impl Node {
    /// Whether it is an agent's step that does the card's work, and does not only check it.
    pub fn is_an_agent_that_writes(&self) -> bool {
        self.kind == NodeType::Agent && self.role != Some(NodeRole::Check)
    }

    pub fn timeout(&self) -> Duration {
        let minutes = self.timeout_minutes.as_ref().and_then(|minutes| minutes.as_f64());
        Duration::from_secs_f64(minutes.unwrap_or(TIMEOUT_MINUTES) * 60.0)
    }

    /// The wait before its first retry.
    pub fn backoff(&self) -> Option<Duration> {
        match self.retry_backoff {
            Some(wait) => Some(wait.0),
            None if self.success_check.is_some() => Some(CHECKED_BACKOFF),
            None => None,
        }
    }

    pub fn check_interval(&self) -> Duration {
        self.success_check_interval.map_or(CHECK_INTERVAL, |wait| wait.0)
    }

    pub fn check_timeout(&self) -> Duration {
        self.success_check_timeout.map_or(CHECK_TIMEOUT, |wait| wait.0)
    }

    pub fn is_checked_by_the_verify_command(&self) -> bool {
        self.success_check.as_deref().is_some_and(|argv| argv == [VERIFY_COMMAND])
    }

    pub fn needs_the_verify_command(&self) -> bool {
        self.runs_the_verify_command() || self.is_checked_by_the_verify_command()
    }

    /// Whether its exit 75 means "not yet". A shell line must ask for that.
    pub fn may_say_not_yet(&self) -> bool {
        let has_asked =
            self.success_check_interval.is_some() || self.success_check_timeout.is_some();
        self.kind == NodeType::Gate || (self.kind == NodeType::Shell && has_asked)
    }

    /// The skill or slash command that its prompt begins with.
    pub fn skill(&self) -> Option<&str> {
        if self.kind != NodeType::Agent {
            return None;
        }
        let word = self.run.as_deref()?.split_whitespace().next()?;
        word.strip_prefix('/').filter(|name| is_a_key(name))
    }

    pub fn runs_the_verify_command(&self) -> bool {
        self.kind == NodeType::Gate && self.run.is_none()
    }
}

impl Edge {
    /// Tells this edge from the others that leave its node, in every version of the flow.
    pub fn label(&self) -> String {
        let words = [self.on.map(EdgeOutcome::as_str), self.when.map(Guard::as_str)];
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
