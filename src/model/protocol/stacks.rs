//! What runners and the board say of stacks and reverts.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::known_commits::{KnownCommits, LandedChange};
use crate::model::ids::{CardRef, CommitId, RepoId};

/// Where the commits of a card in a stack begin. Its diff is measured from there, not from the base.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct AssignedParent {
    /// It is null for a card that has been taken off its stack.
    #[serde(rename = "ref")]
    pub card_ref: Option<CardRef>,
    /// The commit that the card's branch is built on, or is to start at.
    pub git_sha: CommitId,
    /// Later commits of the parent, newest first, to which an agent may move the branch.
    #[serde(default)]
    pub newer: Vec<CommitId>,
    pub landed_sha: Option<CommitId>,
}

/// What a runner needs to move a card's own commits. The job's `run` is the test command, or empty.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RestackAssignment {
    /// The commit after which the card's own begin.
    pub start_sha: CommitId,
    /// The parent's commit to put them on, or null for the base.
    pub onto_sha: Option<CommitId>,
    pub setup_command: Option<String>,
    pub commits: KnownCommits,
}

/// What a runner needs to make the commit that undoes a landing. The job's `run` is its message.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RevertAssignment {
    pub landing: LandedChange,
}

/// A commit on a base whose message says that it reverts another.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RevertNotice {
    pub repo_id: RepoId,
    /// The branch, without its remote.
    pub base: String,
    pub git_sha: CommitId,
    pub author: String,
    pub reverted_sha: CommitId,
}
