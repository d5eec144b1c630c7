//! What runners and the board say to each other. Unknown fields are ignored on both sides.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::flow::{Isolation, NodeType};
use super::harness::Harness;
use super::ids::{JobId, RunId};
use super::run::{Outcome, RunStatus, Spend};
use super::time::Time;
use super::usage::Usage;
use super::vocabulary::vocabulary;

/// Raised when a runner of the previous version would do harm.
pub const RUNNER_VERSION: u32 = 1;

/// The body of a claim, where capacity is what is free, or a heartbeat, where it is the total.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct CheckIn {
    pub runner: RunnerInfo,
    pub capacity: Capacity,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub running: Option<Vec<JobId>>,
    /// The number of the claim now in flight. `running` reflects every claim before it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claim_seq: Option<i64>,
    #[serde(default)]
    pub leases: BTreeMap<JobId, String>,
    #[serde(default)]
    pub sessions: BTreeMap<JobId, String>,
    #[serde(default)]
    pub held: Vec<HeldTree>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub harnesses: Option<Vec<HarnessState>>,
    /// Of the definitions that it has. A waiting heartbeat returns when they change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub harnesses_digest: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub capabilities: Option<Capabilities>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub free: Option<Resources>,
    /// On its last heartbeat.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub leaving: bool,
}

impl CheckIn {
    /// Given the highest number that its runner has sent.
    pub fn is_replaced_by(&self, latest_seq: Option<i64>) -> bool {
        self.claim_seq.is_some() && self.claim_seq < latest_seq
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct RunnerInfo {
    pub name: String,
    #[serde(default)]
    pub version: Option<u32>,
    #[serde(default)]
    pub id: Option<String>,
    #[serde(default)]
    pub host: Option<String>,
    /// Seconds between its heartbeats.
    #[serde(default)]
    pub interval: Option<u32>,
    /// The branch that it lands on, which no card may take as its own.
    #[serde(default)]
    pub base: Option<String>,
    /// Its base is a local branch, so no other clone can share in the work.
    #[serde(default)]
    pub has_no_remote: bool,
}

/// What a runner's machine has free. `None` is for what it cannot tell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Resources {
    pub disk_mb: Option<u64>,
    pub memory_mb: Option<u64>,
}

/// The sub-agents, and the skills and slash commands, that a runner's CLIs would find.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Capabilities {
    pub agents: BTreeSet<String>,
    pub skills: BTreeSet<String>,
}

impl Capabilities {
    /// A name such as `plugin:agent` comes from a plugin, where Relay does not look.
    pub fn has_agent(&self, name: &str) -> bool {
        name.contains(':') || self.agents.contains(name)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Capacity {
    pub shared_clean: u32,
    pub exclusive: u32,
}

impl Capacity {
    pub fn of(&self, isolation: Isolation) -> u32 {
        match isolation {
            Isolation::SharedClean => self.shared_clean,
            Isolation::Exclusive => self.exclusive,
        }
    }

    pub fn from_fn(slots: impl Fn(Isolation) -> u32) -> Self {
        Capacity {
            shared_clean: slots(Isolation::SharedClean),
            exclusive: slots(Isolation::Exclusive),
        }
    }
}

/// The slots that jobs fill, given each one's card. A card's exclusive jobs share its worktree.
pub fn slots_used<Card: Ord>(jobs: impl IntoIterator<Item = (Isolation, Card)>) -> Capacity {
    let (mut shared_clean, mut cards) = (0, BTreeSet::new());
    for (isolation, card) in jobs {
        match isolation {
            Isolation::SharedClean => shared_clean += 1,
            Isolation::Exclusive => drop(cards.insert(card)),
        }
    }
    Capacity { shared_clean, exclusive: cards.len() as u32 }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct HeldTree {
    #[serde(rename = "ref")]
    pub card_ref: String,
    #[serde(default)]
    pub state: String,
    #[serde(default)]
    pub path: Option<String>,
}

/// A bare key stands for a harness that is installed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum HarnessState {
    Installed(String),
    Probed {
        key: String,
        installed: bool,
        signed_in: Option<bool>,
        #[serde(default)]
        usage: Option<Usage>,
    },
}

impl HarnessState {
    pub fn installed_key(&self) -> Option<&str> {
        match self {
            Self::Installed(key) | Self::Probed { key, installed: true, .. } => Some(key),
            Self::Probed { .. } => None,
        }
    }

    pub fn usage(&self) -> Option<&Usage> {
        match self {
            Self::Probed { usage, .. } => usage.as_ref(),
            Self::Installed(_) => None,
        }
    }

    pub fn is_signed_out(&self) -> bool {
        matches!(self, Self::Probed { signed_in: Some(false), .. })
    }
}

/// A claimed job: all that a runner needs to run one attempt.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Assignment {
    pub id: JobId,
    pub kind: JobKind,
    /// A talk turn has none.
    pub run_id: Option<RunId>,
    #[serde(rename = "ref")]
    pub card_ref: String,
    pub node_id: String,
    pub node_type: NodeType,
    pub isolation: Isolation,
    /// Other jobs may be at work in the same tree.
    pub in_fan_out: bool,
    pub run: String,
    pub vars: Vars,
    pub agent: Option<String>,
    pub harness: Option<Harness>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub resume_session: Option<String>,
    pub session_spend: Spend,
    pub git_sha: Option<String>,
    /// `vars.branch` is only a wish: the runner picks a free name and tells the board.
    pub branch_is_new: bool,
    pub commits: Commits,
    pub setup_command: Option<String>,
    /// Exit 75 is to be reported as `not_yet`.
    pub may_say_not_yet: bool,
    /// For a gate that runs the board's test command: how that has fared on the base so far.
    pub base_checks: Option<Vec<BaseCheck>>,
    pub success_check: Option<SuccessCheck>,
    pub timeout_s: f64,
    /// Where this claim's output goes in the attempt's log.
    pub log_offset: u64,
    pub lease_token: String,
    pub lease_ttl_s: u64,
    pub job_token: String,
}

vocabulary! {
    JobKind { Node = "node", Talk = "talk" }
}

/// The command that judges an agent's attempt, and what the attempt may know of earlier ones.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SuccessCheck {
    pub argv: Vec<String>,
    pub before: bool,
    pub interval_s: f64,
    pub timeout_s: f64,
    pub attempt: u32,
    pub max_attempts: u32,
    /// Newest first.
    pub prior_attempts: Vec<PriorAttempt>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PriorAttempt {
    pub number: u32,
    pub outcome: Option<Outcome>,
    /// Its runner went away, so nothing is known of how it did.
    pub died: bool,
    pub runner: Option<String>,
    pub summary: Option<String>,
    pub artifact: Option<String>,
}

/// What a runner must know to put the card's branch right, besides the card's own commit.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Commits {
    pub approved_sha: Option<String>,
    pub reviewed_sha: Option<String>,
    /// The remote's copy of the branch, as last pushed or taken in.
    pub remote_sha: Option<String>,
    /// What the card's blockers landed as. The base that it starts from must hold these.
    pub blockers: Vec<String>,
    /// The commit that this runner last reported for the card.
    pub last_reported_here: Option<String>,
    /// This runner's last attempt at the card gave no result, so its branch may be ahead.
    pub was_interrupted_here: bool,
    /// Another runner has had the card since this one did.
    pub has_been_elsewhere: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BaseCheck {
    pub base_sha: String,
    pub passed: bool,
    #[serde(default)]
    pub is_known_to_this_card: bool,
}

/// The card's side of placeholders and prompts.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Vars {
    #[serde(rename = "ref")]
    pub card_ref: String,
    pub branch: String,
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
    pub task: Option<String>,
    pub task_id: Option<String>,
    pub task_body: Option<String>,
    pub findings: Option<String>,
    pub prior_detail: Option<String>,
    pub guidance: Option<String>,
    /// The title and description were written outside the team.
    #[serde(default)]
    pub untrusted: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct HeartbeatReply {
    pub revoked: Vec<JobId>,
    pub release_held: Vec<Release>,
    pub runner_outdated: bool,
    pub required_version: u32,
    pub latest_runner_version: u32,
    pub want_capabilities: bool,
    pub harnesses_digest: String,
    pub log_retention_days: u32,
}

/// A card whose worktree is no longer needed, and how its last run ended.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Release {
    #[serde(rename = "ref")]
    pub card_ref: String,
    pub status: RunStatus,
    /// The card's branch, when it has landed and can go too.
    pub landed_branch: Option<String>,
    pub git_sha: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct HarnessList {
    pub harnesses: Vec<Harness>,
    pub digest: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Report {
    pub lease_token: String,
    #[serde(alias = "status")]
    pub outcome: String,
    pub detail: Option<String>,
    pub git_sha: Option<String>,
    pub session_id: Option<String>,
    pub no_changes: Option<bool>,
    pub resume_at: Option<serde_json::Value>,
    pub cost: Option<f64>,
    pub tokens: Option<i64>,
    pub session_spend: Spend,
    /// The commit that `relay land` put on the base.
    pub landed_sha: Option<String>,
    /// The commit that the node pushed to the card's branch on the remote.
    pub remote_sha: Option<String>,
    /// With `blocked`: the node is to be tried again after its interval, as the same attempt.
    pub not_yet: bool,
    pub base_check: Option<BaseCheck>,
    /// How the `success_check` last exited, if it did.
    pub check_exit: Option<i32>,
    /// The check passed before any agent ran.
    pub skipped_the_agent: bool,
    /// A link that the agent gave.
    pub artifact: Option<String>,
}

impl Report {
    /// A time that cannot be read is dropped, since refusing it would lose the whole result.
    pub fn resume_at(&self) -> Option<Time> {
        let given = self.resume_at.as_ref()?;
        let from_epoch_seconds = || jiff::Timestamp::from_second(given.as_i64()?).ok();
        given
            .as_str()
            .and_then(|text| text.parse().ok())
            .or_else(from_epoch_seconds)
            .map(Time::from)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReportReply {
    pub status: String,
    pub run_state: Option<RunStatus>,
    /// What the board recorded, after its guards and any question.
    pub outcome: Option<Outcome>,
    pub release: Option<Release>,
}

/// Sent before a node runs, when the card's branch is new or people have added to it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BranchStart {
    pub lease_token: String,
    pub branch: String,
    pub git_sha: String,
    #[serde(default)]
    pub took_in_commits: bool,
    #[serde(default)]
    pub remote_sha: Option<String>,
}

/// A batch is numbered by its offset in the log, which makes it safe to send twice.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LogBatch {
    pub lease_token: String,
    pub offset: u64,
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CheckpointUpload {
    pub lease_token: String,
    #[serde(flatten)]
    pub change: Change,
    /// The same from `reviewed_sha` on, leaving out what came from the base.
    #[serde(default)]
    pub since_review: Option<Change>,
    /// The name that the board gave the bundle, which is sent first.
    #[serde(default)]
    pub bundle: Option<String>,
    /// The bundle and the remote's base together hold all that the commit needs.
    #[serde(default)]
    pub is_portable: bool,
}

/// What a card's commit changes, measured from `base_sha`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    pub git_sha: String,
    pub base_sha: String,
    pub files: Vec<ChangedFile>,
    pub truncated: bool,
    pub diff: String,
}

/// The counts are `None` for a binary file.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ChangedFile {
    pub path: String,
    pub additions: Option<u32>,
    pub deletions: Option<u32>,
}

/// Work that a runner put under a ref before it cleared a tree.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SalvageNotice {
    pub runner: RunnerInfo,
    #[serde(rename = "ref")]
    pub card_ref: String,
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Acknowledged {
    pub status: String,
    /// For a batch of a log: how much of it the board now has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
}

/// The name that the board gave a bundle.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct StoredBundle {
    pub bundle: String,
}
