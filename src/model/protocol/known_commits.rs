//! The commits of a card's past that a runner is told of.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::ids::{BranchName, CardRef, CommitId};
use crate::model::time::Time;

/// What a runner must know to put the card's branch right, besides the card's own commit.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct KnownCommits {
    pub approved_sha: Option<CommitId>,
    pub reviewed_sha: Option<CommitId>,
    /// Other commits that people have reviewed, and may want to see the change since.
    #[serde(default)]
    pub earlier_reviews: Vec<CommitId>,
    /// The board has no checkpoint of the card's commit, and wants one even if the branch stays.
    #[serde(default)]
    pub lacks_checkpoint: bool,
    /// The remote's copy of the branch, as last pushed or taken in.
    pub remote_sha: Option<CommitId>,
    /// What the card's blockers landed as. The base that it starts from must hold these.
    pub blockers: Vec<CommitId>,
    /// The commit that this runner last reported for the card.
    pub last_reported_here: Option<CommitId>,
    /// This runner's last attempt at the card gave no result, so its branch may be ahead.
    pub was_interrupted_here: bool,
    /// Another runner has had the card since this one did.
    pub has_been_elsewhere: bool,
    /// For a card that is or was in a stack: where the diff of each reviewed commit began.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub review_starts: BTreeMap<CommitId, CommitId>,
    /// Commits of the card's that restacks have replaced, newest first. A branch may still be at one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub restacked: Vec<CommitId>,
    /// A landing of this card's that was reverted, with whose change a new branch is to begin.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reverted: Option<LandedChange>,
    /// For a try that has no branch yet: its card's, to which people may have added commits.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branches_off: Option<BranchName>,
    /// When the card was last rewound. A tree that it had before then holds work that was left behind.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rewound_at: Option<Time>,
}

/// One landing of a card.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LandedChange {
    #[serde(rename = "ref")]
    pub card_ref: CardRef,
    /// The last commit that it put on the base.
    pub landed_sha: CommitId,
    /// The card's own commit as it landed.
    pub git_sha: Option<CommitId>,
    /// Where that one's diff began, for as long as the board keeps it.
    pub start_sha: Option<CommitId>,
}
