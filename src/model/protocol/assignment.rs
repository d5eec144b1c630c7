//! What a claim brings back.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use super::check_in::AssignedRepo;
use super::known_commits::KnownCommits;
use super::stacks::{AssignedParent, RestackAssignment, RevertAssignment};
use super::terminals::PersonsWork;
use crate::model::api::lenient;
use crate::model::evidence::Experiment;
use crate::model::flow::{Isolation, NodeType};
use crate::model::harness::Harness;
use crate::model::ids::{BranchName, CardRef, CommitId, JobId, RunId};
use crate::model::run::Outcome;
use crate::model::run::spend::Spend;
use crate::model::terminal::TerminalMode;
use crate::model::vocabulary::vocabulary;

/// A claimed job: all that a runner needs to do it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Assignment {
    pub id: JobId,
    #[serde(rename = "ref")]
    pub card_ref: CardRef,
    #[serde(default)]
    pub repo: AssignedRepo,
    /// The branch that the card starts from and lands on. Without one, that is the runner's own.
    #[serde(default)]
    pub base: Option<BranchName>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<AssignedParent>,
    #[serde(flatten)]
    pub work: AssignedWork,
    /// The prompt, shell line or message.
    pub run: String,
    pub vars: CardVariables,
    pub git_sha: Option<CommitId>,
    pub timeout_s: f64,
    /// Where this claim's output goes in the job's log.
    pub log_offset: u64,
    pub lease_token: String,
    pub lease_ttl_s: u64,
    pub job_token: String,
}

/// The part of an assignment that depends on the kind of job.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum AssignedWork {
    Node(Box<NodeAssignment>),
    #[serde(serialize_with = "serialize_a_talk_turn")]
    Talk(Box<AgentSettings>),
    Evidence(Box<EvidenceAssignment>),
    Preview(PreviewAssignment),
    Restack(Box<RestackAssignment>),
    Revert(Box<RevertAssignment>),
    Terminal(Box<TerminalAssignment>),
}

vocabulary! {
    /// The kinds of job, by their names in JSON and SQL.
    JobKind {
        Node = "node", Talk = "talk", Evidence = "evidence", Preview = "preview",
        Restack = "restack", Revert = "revert", Terminal = "terminal",
    }
}

impl JobKind {
    pub fn may_write_its_tree(self) -> bool {
        self != JobKind::Talk
    }

    pub fn uses_the_cards_work_tree(self) -> bool {
        match self {
            JobKind::Node | JobKind::Talk | JobKind::Terminal => true,
            JobKind::Evidence | JobKind::Preview | JobKind::Restack | JobKind::Revert => false,
        }
    }
}

/// What a runner needs for an attempt at a node, beyond what every job has.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct NodeAssignment {
    pub run_id: RunId,
    pub node_id: String,
    pub node_type: NodeType,
    pub isolation: Isolation,
    /// Other jobs may be at work in the same tree.
    pub in_fan_out: bool,
    #[serde(flatten)]
    pub agent: AgentSettings,
    /// `vars.branch` is only a wish: the runner picks a free name and tells the board.
    pub branch_is_new: bool,
    /// A person named `vars.branch`, and no node has run on it yet.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub adopts_the_branch: bool,
    /// The card is a revert, so failing tests are its own to mend even if they fail on the base.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_a_revert: bool,
    /// The try from which the card has its branch. A tree of that try's may still have it checked out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub picked_try: Option<CardRef>,
    pub commits: KnownCommits,
    pub setup_command: Option<String>,
    /// Exit 75 is to be reported as `not_yet`.
    pub may_say_not_yet: bool,
    /// For a gate that runs the board's test command: how that has fared on the base so far.
    pub base_checks: Option<Vec<BaseCheck>>,
    pub success_check: Option<SuccessCheck>,
}

/// What a runner needs for the experiments on a commit. The job's `run` is the test command.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct EvidenceAssignment {
    /// Where the card's commit leaves the base.
    pub base_sha: CommitId,
    pub setup_command: Option<String>,
    pub test_paths: Option<String>,
    #[serde(deserialize_with = "lenient::list")]
    pub experiments: Vec<Experiment>,
}

/// What a runner needs for a preview. The job's `run` is the command that serves the app.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PreviewAssignment {
    pub setup_command: Option<String>,
}

/// What a runner needs for a person's terminal.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TerminalAssignment {
    pub mode: TerminalMode,
    /// The tree is made ready as for this step of an agent's, which names the CLI and the session.
    pub step: NodeAssignment,
}

/// Which agent CLI a job starts, with which values, and in which session.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct AgentSettings {
    /// A shell node or a gate has none.
    #[serde(default, deserialize_with = "lenient::known_fields")]
    pub harness: Option<Harness>,
    pub model: Option<String>,
    pub effort: Option<String>,
    #[serde(rename = "agent")]
    pub subagent: Option<String>,
    pub resume_session: Option<String>,
    pub session_spend: Spend,
}

impl Assignment {
    pub fn kind(&self) -> JobKind {
        match self.work {
            AssignedWork::Node(_) => JobKind::Node,
            AssignedWork::Talk(_) => JobKind::Talk,
            AssignedWork::Evidence(_) => JobKind::Evidence,
            AssignedWork::Preview(_) => JobKind::Preview,
            AssignedWork::Restack(_) => JobKind::Restack,
            AssignedWork::Revert(_) => JobKind::Revert,
            AssignedWork::Terminal(_) => JobKind::Terminal,
        }
    }

    /// What the job is called in logs: its node's key, or its kind.
    pub fn name(&self) -> &str {
        self.node().map_or(self.kind().as_str(), |node| &node.node_id)
    }

    /// The node, if the job is an attempt at one.
    pub fn node(&self) -> Option<&NodeAssignment> {
        match &self.work {
            AssignedWork::Node(node) => Some(node),
            _ => None,
        }
    }

    pub fn is_a_node_of_type(&self, node_type: NodeType) -> bool {
        self.node().is_some_and(|node| node.node_type == node_type)
    }

    pub fn agent(&self) -> &AgentSettings {
        static NO_AGENT: LazyLock<AgentSettings> = LazyLock::new(AgentSettings::default);
        match &self.work {
            AssignedWork::Node(node) => &node.agent,
            AssignedWork::Talk(agent) => agent,
            AssignedWork::Terminal(terminal) => &terminal.step.agent,
            AssignedWork::Evidence(_)
            | AssignedWork::Preview(_)
            | AssignedWork::Restack(_)
            | AssignedWork::Revert(_) => &NO_AGENT,
        }
    }

    /// The class of slot that the job fills, if any, with its card.
    pub fn slot(&self) -> Option<(Isolation, &CardRef)> {
        match &self.work {
            AssignedWork::Node(node) => Some((node.isolation, &self.card_ref)),
            AssignedWork::Evidence(_) | AssignedWork::Restack(_) | AssignedWork::Revert(_) => {
                Some((Isolation::Exclusive, &self.card_ref))
            }
            AssignedWork::Talk(_) | AssignedWork::Preview(_) | AssignedWork::Terminal(_) => None,
        }
    }
}

impl NodeAssignment {
    /// Whether it is a gate that runs the board's test command.
    pub fn runs_the_verify_command(&self) -> bool {
        self.base_checks.is_some()
    }
}

/// Writes a talk turn's part of the JSON. Version 1 of the protocol gives it a node's fields too,
/// and other people's runners may require them. Relay's own does not read them.
fn serialize_a_talk_turn<S: Serializer>(
    agent: &AgentSettings,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct AgentSettingsV1<'a> {
        #[serde(flatten)]
        agent: &'a AgentSettings,
        #[serde(flatten)]
        node_fields: serde_json::Value,
    }

    let node_fields = serde_json::json!({
        "run_id": null,
        "node_id": "talk",
        "node_type": NodeType::Agent,
        "isolation": Isolation::Exclusive,
        "in_fan_out": false,
        "branch_is_new": false,
        "commits": KnownCommits::default(),
        "setup_command": null,
        "may_say_not_yet": false,
        "base_checks": null,
        "success_check": null,
    });
    AgentSettingsV1 { agent, node_fields }.serialize(serializer)
}

/// The command that judges an agent's attempt, and what the attempt may know of earlier ones.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SuccessCheck {
    pub argv: Vec<String>,
    /// It is the board's test command, and so runs in a judging tree.
    #[serde(default)]
    pub is_the_verify_command: bool,
    pub before: bool,
    pub interval_s: f64,
    pub timeout_s: f64,
    pub attempt: u32,
    pub max_attempts: u32,
    /// Newest first.
    pub prior_attempts: Vec<PriorAttempt>,
}

/// An earlier attempt at a checked node, as the next one is told of it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PriorAttempt {
    pub number: u32,
    #[serde(default, deserialize_with = "lenient::optional")]
    pub outcome: Option<Outcome>,
    /// Its runner went away, so nothing is known of how it did.
    pub died: bool,
    pub runner: Option<String>,
    pub summary: Option<String>,
    pub artifact: Option<String>,
}

/// Whether the test command passed at one commit of the base.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BaseCheck {
    pub base_sha: CommitId,
    pub passed: bool,
    #[serde(default)]
    pub is_known_to_this_card: bool,
}

/// The card's side of placeholders and prompts.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CardVariables {
    #[serde(rename = "ref")]
    pub card_ref: CardRef,
    pub branch: BranchName,
    pub title: String,
    pub description: Option<String>,
    pub spec: Option<String>,
    pub acceptance_criteria: Option<String>,
    pub plan: Option<String>,
    /// A checklist of the card's tasks.
    pub tasks: Option<String>,
    /// A list of the card's attachments.
    pub attachments: Option<String>,
    /// What people said before this run.
    pub discussion: Option<String>,
    /// In a talk turn, the end of the earlier turns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversation: Option<String>,
    pub task: Option<String>,
    pub task_id: Option<String>,
    pub task_body: Option<String>,
    pub findings: Option<String>,
    pub prior_detail: Option<String>,
    /// What an agent is told when it takes over a step that another session began.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub handover: Option<String>,
    /// For an agent node in a tree where people have worked since the last one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub persons_work: Option<PersonsWork>,
    pub guidance: Option<String>,
    /// A list of the rules for the whole board and for the card's repository, if there are any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rules: Option<String>,
    /// For an agent node: the command that runs the project's tests.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test_command: Option<String>,
    /// For an agent node: the summaries of the steps that have made the card's change so far.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier_work: Option<String>,
    /// For an agent node whose role is `check`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub review: Option<ReviewScope>,
    /// The title and description were written outside the team.
    #[serde(default)]
    pub untrusted: bool,
}

/// What a reviewing step is to look at.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ReviewScope {
    /// The card's commit before the task in hand. Without one, all of its commits are under review.
    pub start_sha: Option<CommitId>,
    pub last_look: Option<LastLook>,
}

/// The last time in a run that a step reviewed the same work: the commit, and what it said.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LastLook {
    pub git_sha: Option<CommitId>,
    pub detail: Option<String>,
}
