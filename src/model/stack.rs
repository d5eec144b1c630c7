//! Stacks: cards that build on a card which has not landed, called their parent.

use crate::model::ids::{CardId, CommitId, JobId, WorkspaceId};
use crate::model::vocabulary::vocabulary;

/// The most cards that one chain may have.
pub const DEPTH_MAX: usize = 50;

/// A card's parent, as far as that decides what the card may do.
#[derive(Clone, Debug, PartialEq)]
pub struct Parent {
    pub id: CardId,
    pub state: ParentState,
}

/// How far a parent has got.
#[derive(Clone, Debug, PartialEq)]
pub enum ParentState {
    /// It has not reached review with a commit, or has been sent back since.
    NotReady,
    /// It is in review or approved, with this commit to build on.
    Offers(CommitId),
    /// It has landed, or a person has counted it as done.
    Landed,
    Cancelled,
    Archived,
}

/// Where a card's own commits are to be moved.
#[derive(Clone, Debug, PartialEq)]
pub enum RestackTarget {
    Parent(CommitId),
    Base,
}

/// One move of a card's own commits to its parent's new commit, or to the base.
#[derive(Clone, Debug)]
pub struct Restack {
    pub job_id: JobId,
    pub workspace_id: WorkspaceId,
    /// The card's commit before.
    pub old_sha: CommitId,
    /// The parent's commit, or `None` for the base.
    pub onto_sha: Option<CommitId>,
    /// The card's commit afterwards, if there was no conflict.
    pub new_sha: Option<CommitId>,
    /// `None` while its job is live, and if that was called off.
    pub ending: Option<RestackEnding>,
}

vocabulary! {
    /// How a restack came out.
    RestackEnding {
        Clean = "clean",
        /// It merged cleanly, and the tests then failed.
        Red = "red",
        /// It met a conflict, or trouble that did not pass.
        Failed = "failed",
    }
}

impl ParentState {
    /// Where a card is to be moved, if it is not there. `built_on` is the commit of its parent's
    /// after which its own begin, unless they begin on the base.
    pub fn restack_target(&self, built_on: Option<&CommitId>) -> Option<RestackTarget> {
        match self {
            Self::Offers(commit) if built_on != Some(commit) => {
                Some(RestackTarget::Parent(commit.clone()))
            }
            Self::Landed if built_on.is_some() => Some(RestackTarget::Base),
            _ => None,
        }
    }

    /// Whether a card on this parent must wait before a flow, which may be one that lands it.
    pub fn holds_back(&self, flow_ships: bool) -> bool {
        match self {
            Self::NotReady | Self::Cancelled | Self::Archived => true,
            Self::Offers(_) => flow_ships,
            Self::Landed => false,
        }
    }
}

impl RestackTarget {
    pub fn commit(&self) -> Option<&CommitId> {
        match self {
            Self::Parent(commit) => Some(commit),
            Self::Base => None,
        }
    }
}
