//! Going back to an earlier attempt.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::card::timeline::TimelineEntry;
use crate::model::ids::{AttemptId, CardId, CommitId, EntryId, RunId, WorkspaceId};
use crate::model::time::Time;

/// A card's return to an earlier attempt. It goes on in another workspace, on a branch of another
/// name, so no copy of the old branch can be taken for a person's commits.
#[derive(Clone, Debug)]
pub struct Rewind {
    pub card_id: CardId,
    /// The workspace and the run in which the card goes on.
    pub workspace_id: WorkspaceId,
    pub run_id: RunId,
    /// The workspace that the card had.
    pub left_id: WorkspaceId,
    /// The attempt that is made again, and its workspace.
    pub attempt_id: AttemptId,
    pub source_id: WorkspaceId,
    /// The commit that the card goes on from. Without one, it starts from its base or its parent.
    pub git_sha: Option<CommitId>,
    /// A later commit whose bundle holds that one, if it has no checkpoint of its own.
    pub carrier_sha: Option<CommitId>,
    /// Any clone can get that commit.
    pub is_portable: bool,
    pub entry_id: EntryId,
    /// When the attempt began.
    pub kept_until: Time,
    /// When the run began that the attempt was part of. What people have said since is guidance.
    pub guidance_since: Time,
    /// A sentence for each thing that a person should know of it.
    pub consequences: Vec<String>,
    pub created_at: Time,
}

impl Rewind {
    /// Whether an entry of the card's timeline is from the time that this rewind undid.
    pub fn left_behind(&self, entry: &TimelineEntry) -> bool {
        entry.inserted_at > self.kept_until && entry.id < self.entry_id
    }
}

/// Where a card is to go back to: an attempt's id, or `start`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected an attempt's id, or \"start\"")]
pub enum RewindTarget {
    Attempt(AttemptId),
    Start(Start),
}

/// The first step that worked on the card's branch, with none of its commits.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Start {
    Start,
}
