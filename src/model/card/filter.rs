//! The filter that the board, the inbox, search and Insights share.

use super::OwnerKind;
use crate::model::ids::{RepoId, UserId};

/// The owner that stands for the agent.
pub const THE_AGENT: &str = "agent";
/// The owner that stands for no owner.
pub const NOBODY: &str = "none";

/// Which cards are wanted, as a person names them. A card must meet every part that is given.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CardFilter {
    pub repo: Option<String>,
    pub tag: Option<String>,
    pub owner: Option<String>,
    pub agent: Option<String>,
}

/// A [`CardFilter`] whose names have been looked up.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ResolvedFilter {
    pub repo_id: Option<RepoId>,
    pub tag: Option<String>,
    pub is_unowned: bool,
    pub owner_kind: Option<OwnerKind>,
    pub user_id: Option<UserId>,
    pub agent: Option<String>,
}

impl CardFilter {
    pub fn is_set(&self) -> bool {
        *self != CardFilter::default()
    }

    /// The name and the value of each part that is given.
    pub fn parts(&self) -> Vec<(&'static str, &str)> {
        let CardFilter { repo, tag, owner, agent } = self;
        let all = [("repo", repo), ("tag", tag), ("owner", owner), ("agent", agent)];
        all.into_iter().filter_map(|(name, value)| Some((name, value.as_deref()?))).collect()
    }
}

impl ResolvedFilter {
    pub fn is_set(&self) -> bool {
        *self != ResolvedFilter::default()
    }
}
