//! What a runner says of itself in a claim or a heartbeat, and what a heartbeat brings back.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{BaseTrial, JobKind};
use crate::model::api::lenient;
use crate::model::flow::Isolation;
use crate::model::harness::Harness;
use crate::model::harness::usage::Usage;
use crate::model::ids::{BranchName, CardRef, CommitId, JobId, RepoId};
use crate::model::remedy::Remedy;
use crate::model::repository::CloneIdentity;
use crate::model::run::RunStatus;
use crate::model::text;
use crate::model::vocabulary::vocabulary;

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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub idle_trees: Vec<IdleTree>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub harnesses: Option<Vec<HarnessState>>,
    /// Of the definitions that it has. A waiting heartbeat returns when they change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub harnesses_digest: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub capabilities: Option<Capabilities>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub free: Option<Resources>,
    /// What it found when it tried its sandbox. If this is left out, what it last said stands.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<SandboxState>,
    /// What it found when it ran each repository's commands on the base, by the repository's id.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub base_trials: BTreeMap<RepoId, BaseTrial>,
    /// The `repos` of the last reply that it has acted on. A waiting heartbeat returns when they
    /// change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known_repos: Option<Vec<AssignedRepo>>,
    /// The `syncs_issues` of the last reply that it has acted on, if it can sync issues. A waiting
    /// heartbeat returns when that changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub syncs_issues: Option<bool>,
    /// On its last heartbeat.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub leaving: bool,
}

impl CheckIn {
    /// Whether a later claim has taken its place, given the highest number that its runner has
    /// sent.
    pub fn is_replaced_by(&self, latest_seq: Option<i64>) -> bool {
        self.claim_seq.is_some() && self.claim_seq < latest_seq
    }
}

/// Who a runner is.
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
    /// Its clones. Without them, it has only the repository that the board was made with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clones: Option<Vec<RunnerClone>>,
    /// For a runner that names no clones: the one branch that it lands on.
    #[serde(default)]
    pub base: Option<String>,
    /// Its base is whichever branch the remote calls its default.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub follows_the_default_branch: bool,
    /// Its base is a local branch, so no other clone can share in the work.
    #[serde(default)]
    pub has_no_remote: bool,
    /// The kinds of job that it can do, besides nodes and talk turns.
    #[serde(default, deserialize_with = "lenient::list", skip_serializing_if = "Vec::is_empty")]
    pub job_kinds: Vec<JobKind>,
}

/// A clone that a runner works in. It can land there on whichever base a job names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RunnerClone {
    #[serde(flatten)]
    pub identity: CloneIdentity,
    /// The branch that it lands on where no person has named one.
    pub base: Option<String>,
    /// That is whichever branch the remote calls its default.
    pub follows_the_default_branch: bool,
    /// That is a local branch, so no other clone can share in the work.
    pub has_no_remote: bool,
}

/// One of the board's repositories, as a runner that has it is told of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AssignedRepo {
    pub id: RepoId,
    pub name: String,
    /// The path from the top of the tree to where its commands run, unless that is the top.
    pub folder: Option<String>,
    /// The id of the runner's clone of it, if the runner names its clones.
    pub clone: Option<String>,
    /// Its usual base, if a person has named one.
    pub base: Option<BranchName>,
}

/// What a runner found when it tried its own sandbox.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SandboxState {
    pub status: SandboxStatus,
    /// Why it does not work, as a sentence.
    #[serde(default)]
    pub problem: Option<String>,
    /// What this machine cannot keep from agents, each as words that follow "Agents can".
    #[serde(default)]
    pub gaps: Vec<String>,
    /// What its owner has let agents reach, each such as `write /srv/data`.
    #[serde(default)]
    pub allowed: Vec<String>,
}

vocabulary! {
    /// Whether a runner's sandbox is in use.
    SandboxStatus {
        On = "on",
        /// Its owner has turned it off.
        Off = "off",
        /// It is wanted and does not work, so the runner takes no job.
        Broken = "broken",
    }
}

impl SandboxState {
    /// Says in sentences what agents can reach.
    pub fn describe(&self) -> String {
        match self.status {
            SandboxStatus::Off => {
                "The sandbox is off, so agents can reach all that the runner's user can.".to_owned()
            }
            SandboxStatus::Broken => format!(
                "The sandbox does not work, so no job starts. {}",
                self.problem.as_deref().unwrap_or_default()
            ),
            SandboxStatus::On => {
                let mut words =
                    "Agents can write their own tree and home, read the system and its \
                                 toolchains, and use the network."
                        .to_owned();
                if !self.allowed.is_empty() {
                    words += &format!(" They are also allowed to {}.", self.allowed.join(", "));
                }
                if !self.gaps.is_empty() {
                    words += &format!(" On this system they can also {}.", self.gaps.join(", "));
                }
                words
            }
        }
    }

    /// The state of a runner that has this sandbox for one clone, and `other` for another. It is the
    /// worse of the two, with all that either allows.
    pub fn together_with(mut self, other: SandboxState) -> SandboxState {
        if self.status != SandboxStatus::Broken && other.status != SandboxStatus::On {
            self.status = other.status;
            self.problem = other.problem;
        }
        self.gaps = self.gaps.into_iter().chain(other.gaps).unique().collect();
        self.allowed = self.allowed.into_iter().chain(other.allowed).unique().collect();
        self
    }

    /// How to go on when it is broken.
    pub const REMEDY: &str = Remedy::HOW_TO_RUN_UNCONFINED;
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

/// A number of slots for each kind of isolation.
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
    let mut shared_clean = 0;
    let mut cards = BTreeSet::new();
    for (isolation, card) in jobs {
        match isolation {
            Isolation::SharedClean => shared_clean += 1,
            Isolation::Exclusive => {
                cards.insert(card);
            }
        }
    }
    Capacity { shared_clean, exclusive: cards.len() as u32 }
}

/// A card's worktree that a runner has.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct HeldTree {
    #[serde(rename = "ref")]
    pub card_ref: String,
    #[serde(default)]
    pub state: String,
    #[serde(default)]
    pub path: Option<String>,
}

/// A tree that no card has, and that a runner keeps for the next.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct IdleTree {
    pub path: String,
    /// Its size, once that has been measured.
    #[serde(default)]
    pub bytes: Option<u64>,
}

impl IdleTree {
    /// Such as `idle, 12 MB`.
    pub fn describe(&self) -> String {
        match self.bytes {
            Some(bytes) => format!("idle, {}", text::size(bytes)),
            None => "idle".to_owned(),
        }
    }
}

/// What a runner has found of one agent CLI. A bare key stands for a harness that is installed.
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

    pub fn is_signed_in(&self) -> bool {
        matches!(self, Self::Probed { signed_in: Some(true), .. })
    }

    pub fn is_signed_out(&self) -> bool {
        matches!(self, Self::Probed { signed_in: Some(false), .. })
    }
}

/// What the board tells a runner in answer to a heartbeat.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct HeartbeatReply {
    pub revoked: Vec<JobId>,
    /// Why, for those of them that a person has stopped.
    #[serde(default, deserialize_with = "lenient::list", skip_serializing_if = "Vec::is_empty")]
    pub interruptions: Vec<Interruption>,
    #[serde(deserialize_with = "lenient::list")]
    pub release_held: Vec<TreeToRelease>,
    pub runner_outdated: bool,
    pub required_version: u32,
    pub latest_runner_version: u32,
    pub want_capabilities: bool,
    pub harnesses_digest: String,
    pub log_retention_days: u32,
    /// The highest `claim_seq` that this runner has ever sent.
    pub claim_seq: Option<i64>,
    #[serde(default)]
    pub min_free_disk_mb: u32,
    /// The repositories that the runner's clones are of. A board of an earlier version names none.
    #[serde(default)]
    pub repos: Option<Vec<AssignedRepo>>,
    /// One of those has a trigger whose issues runners sync, so the runner should claim syncs.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub syncs_issues: bool,
}

/// A job that has been revoked by something that a person did.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Interruption {
    pub job: JobId,
    pub cause: InterruptionCause,
}

vocabulary! {
    /// What a person did that stopped a job.
    InterruptionCause { Steered = "steered", Cancelled = "cancelled", TakenOver = "taken_over" }
}

/// A card whose worktree is no longer needed, and how its last run ended.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TreeToRelease {
    #[serde(rename = "ref")]
    pub card_ref: CardRef,
    pub status: RunStatus,
    /// The card's branch, when it has landed and can go too.
    pub landed_branch: Option<BranchName>,
    pub git_sha: Option<CommitId>,
}

/// The board's harnesses, with a digest that changes when they do.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct HarnessList {
    #[serde(deserialize_with = "lenient::list")]
    pub harnesses: Vec<Harness>,
    pub digest: String,
}
