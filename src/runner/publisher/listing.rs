//! What the remote said a moment ago of the base and of a card's branch.
//!
//! A node asks after both as it begins and after the base as it ends, and each question would be a
//! round trip. One listing answers all that are asked together.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;

use crate::model::ids::{BranchName, CommitId};
use crate::repo::Remote;
use crate::runner::supervisor::uptime;

const AGE_MAX: Duration = Duration::from_secs(1);

/// A remote's list of the base, and of the branches whose names begin with that of a card's.
#[derive(Clone)]
pub struct RemoteListing {
    pub card_branch: BranchName,
    /// The commit of each, by its name.
    pub branches: BTreeMap<BranchName, CommitId>,
    /// When the remote answered, by [`uptime`], which goes on while the machine sleeps.
    answered_at: Duration,
}

impl RemoteListing {
    pub(super) fn ask(
        remote: &Remote,
        base_branch: &BranchName,
        card_branch: &BranchName,
    ) -> Result<RemoteListing> {
        let branches = remote.branches(&[base_branch.as_str(), &format!("{card_branch}*")])?;
        Ok(RemoteListing { card_branch: card_branch.to_owned(), branches, answered_at: uptime() })
    }

    pub fn is_fresh(&self) -> bool {
        uptime() < self.answered_at + AGE_MAX
    }
}
