//! Brings commits that a person has made together with a card's own.

use anyhow::Result;

use super::authorship::Authorship;
use super::{Repo, WorkingTree};
use crate::model::ids::CommitId;

/// How a person's commits fit with the card's.
pub enum TakeInPlan {
    /// Theirs hold all of the card's, or later forms of them.
    Theirs,
    /// Theirs add nothing.
    Ours,
    /// They went on from an earlier commit of the card's. These are to be put on top of ours.
    Replay(Vec<CommitId>),
    /// They rewrite or drop some of the card's commits. A merge would bring back whatever they had
    /// amended away, so that is left to them.
    Unclear,
}

impl Repo {
    /// Compares two tips of a card's branch. `past` holds commits that the card has been at, newest
    /// first, any of which the person may have started from.
    pub fn plan_to_take_in(
        &self,
        ours: &CommitId,
        theirs: &CommitId,
        past: &[CommitId],
        base: &CommitId,
    ) -> Result<TakeInPlan> {
        if self.is_ancestor(ours, theirs)? {
            return Ok(TakeInPlan::Theirs);
        }
        if self.is_ancestor(theirs, ours)? {
            return Ok(TakeInPlan::Unclear);
        }
        let mut start = base;
        for commit in past {
            if self.is_ancestor(commit, theirs)? && !self.is_ancestor(commit, base)? {
                start = commit;
                break;
            }
        }
        let only_ours = Authorship::list(self, ours, &[theirs.as_str(), base.as_str()])?;
        let only_theirs =
            Authorship::list(self, theirs, &[ours.as_str(), start.as_str(), base.as_str()])?;
        let is_rewritten = |our: &Authorship| only_theirs.iter().any(|their| their.rewrites(our));
        if only_ours.iter().all(is_rewritten) {
            return Ok(TakeInPlan::Theirs);
        }
        if start == base || only_ours.iter().any(is_rewritten) {
            return Ok(TakeInPlan::Unclear);
        }
        if only_theirs.is_empty() {
            return Ok(TakeInPlan::Ours);
        }
        Ok(TakeInPlan::Replay(only_theirs.into_iter().map(|their| their.commit).collect()))
    }
}

impl WorkingTree {
    /// Puts commits on top of HEAD. If they conflict, it undoes that and returns the files.
    pub fn replay(&self, commits: &[CommitId]) -> Result<Vec<String>> {
        let mut pick = vec!["cherry-pick", "--keep-redundant-commits"];
        pick.extend(commits.iter().map(CommitId::as_str));
        let Err(failure) = self.git.try_output(&pick)? else { return Ok(Vec::new()) };
        let conflicts = self.conflicts()?;
        let aborted = self.git.run(&["cherry-pick", "--abort"]);
        if conflicts.is_empty() {
            return Err(failure.into());
        }
        aborted?;
        Ok(conflicts)
    }
}
