//! Recognises a branch that has only been brought up to date with its base.

use anyhow::Result;

use super::Repo;
use crate::model::ids::CommitId;

impl Repo {
    /// Whether `new` is `old` with later commits of the base and nothing else, by a clean merge or a
    /// clean rebase. That is what a forge's "Update branch" makes.
    pub fn is_only_an_update(
        &self,
        old: &CommitId,
        new: &CommitId,
        base: &CommitId,
    ) -> Result<bool> {
        let (Some(old_fork), Some(new_fork)) =
            (self.merge_base(base, old)?, self.merge_base(base, new)?)
        else {
            return Ok(false);
        };
        if old_fork == new_fork || !self.is_ancestor(&old_fork, &new_fork)? {
            return Ok(false);
        }
        // A commit and its revert leave the same files, but both would land.
        if self.count_own_commits(new, base)? != self.count_own_commits(old, base)? {
            return Ok(false);
        }
        let merged = self.git().merge_tree(&new_fork, old)?;
        Ok(merged.is_clean && merged.tree == self.tree_of(new)?)
    }

    /// How many commits, other than merges, a tip has that the base lacks.
    fn count_own_commits(&self, tip: &CommitId, base: &CommitId) -> Result<usize> {
        let range = format!("{base}..{tip}");
        Ok(self.git().output(&["rev-list", "--count", "--no-merges", &range, "--"])?.parse()?)
    }
}
