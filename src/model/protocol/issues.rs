//! What a runner and the board say to each other in a sync of a forge's issues.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AssignedRepo, RunnerInfo};
use crate::model::forge::issue::{Forge, Issue, IssueVersion};
use crate::model::ids::CommitId;

/// A runner's request for a sync.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SyncClaim {
    pub runner: RunnerInfo,
}

/// One round of reading and writing for a trigger, which one runner has at a time.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct IssueSync {
    pub trigger: String,
    pub lease_token: String,
    pub forge: Forge,
    pub repo: AssignedRepo,
    /// The label to poll for. A webhook has none.
    pub label: Option<String>,
    /// The issues that were open and had the label when they were last read.
    pub known: Vec<IssueVersion>,
    /// The accounts of which the board wants to know whether they have write access.
    pub logins: Vec<String>,
    /// How this board's status comments begin.
    pub mark: String,
}

/// What a runner has found or done since its last report. Even an empty one renews the lease.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SyncReport {
    pub lease_token: String,
    pub issues: Vec<Issue>,
    /// The ids of known issues that have been deleted or transferred.
    pub gone: Vec<String>,
    /// Whether each of the sync's `logins` has write access.
    pub can_write: BTreeMap<String, bool>,
    pub written: Option<WriteResult>,
    /// The runner has read all that has changed, and asks for the next write.
    pub wants_a_write: bool,
    /// It ends the sync.
    pub is_last: bool,
    /// In the last report: what stopped the sync, if anything did.
    pub trouble: Option<SyncTrouble>,
}

/// The board's answer to a report.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct SyncReply {
    /// If it is false, the report was ignored and the runner must stop.
    pub has_the_lease: bool,
    pub write: Option<IssueWrite>,
}

/// What an issue is to be told of its card.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct IssueWrite {
    pub issue_id: String,
    pub number: u32,
    /// Without it, the runner must look for the status comment before it adds one.
    pub comment_id: Option<String>,
    /// All that the status comment is to say.
    pub comment: String,
    /// Whether the issue is to be reopened or closed, if either.
    pub open: Option<bool>,
    /// The landing that it tells of.
    pub landed_sha: Option<CommitId>,
}

/// How a write has ended. It has either `comment_id` or `refusal`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct WriteResult {
    pub write: IssueWrite,
    #[serde(default)]
    pub comment_id: Option<String>,
    /// Why the forge refused it, where other issues may still be written to.
    #[serde(default)]
    pub refusal: Option<SyncTrouble>,
}

/// Why a runner could not do what a sync asked.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SyncTrouble {
    pub detail: String,
    pub fix: String,
    /// How many seconds the forge has asked the runner to wait.
    #[serde(default)]
    pub wait_s: Option<u32>,
}
