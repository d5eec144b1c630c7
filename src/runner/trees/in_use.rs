//! A job's hold on its tree, from entering it to leaving it.

use anyhow::Result;

use super::registry::{SandboxSide, TreeLock};
use super::{JobContext, Trees, branch};
use crate::model::ids::{BranchName, CommitId};
use crate::repo::ReflogEntry;
use crate::repo::job_tree::JobTree;

/// A tree that a job has entered. The job has the tree's lock, except from [`TreeInUse::begin`] to
/// [`TreeInUse::end`], when other jobs of the same side may come and go.
pub struct TreeInUse<'a> {
    pub tree: JobTree,
    pub branch: BranchName,
    /// No other job was at work in the tree when this one came.
    pub is_first: bool,
    /// The tree was filled for this job, and no node has begun in it.
    pub is_unused: bool,
    trees: &'a Trees,
    side: SandboxSide,
    lock: Option<TreeLock<'a>>,
    lock_key: String,
}

/// Where a tree's HEAD is, and where it has been.
pub struct HeadPosition {
    commit: CommitId,
    moves: Vec<ReflogEntry>,
}

impl<'a> TreeInUse<'a> {
    pub(super) fn new(
        trees: &'a Trees,
        tree: JobTree,
        branch: BranchName,
        side: SandboxSide,
        lock: TreeLock<'a>,
    ) -> TreeInUse<'a> {
        let is_first = trees.registry.users(&tree.layout.key).is_none();
        let lock_key = lock.key.clone();
        let lock = Some(lock);
        TreeInUse { tree, branch, is_first, is_unused: false, trees, side, lock, lock_key }
    }

    /// Hands the tree to the node's side of the sandbox, and lets other jobs of that side in.
    pub fn begin(&mut self, context: &mut JobContext) -> Result<()> {
        if self.side == SandboxSide::Outside && self.is_first {
            context.announce(self.tree.export()?);
            self.tree.leave_for_a_shell()?;
        }
        self.trees.registry.add_user(self.key(), self.side);
        self.is_unused = false;
        self.lock = None;
        Ok(())
    }

    /// Takes the tree back once the node's processes have gone.
    pub fn end(&mut self, context: &JobContext, branch: Option<&BranchName>) -> Result<()> {
        self.take_the_lock_again();
        if !self.is_alone() {
            return Ok(());
        }
        match self.side {
            SandboxSide::Inside => self.tree.remove_stale_locks(),
            SandboxSide::Outside => {
                let base = context.tools.publisher.base.commit(&self.trees.repo)?;
                let wanted = self.tree.layout.outside().head_if_born()?.unwrap_or(base);
                self.trees.open_inside(&self.tree, &wanted, context.tools)?;
                self.tree.follow(branch)
            }
        }
    }

    /// Gives the clone what the node has done. The last job to finish leaves the tree.
    pub fn finish(&mut self, context: &mut JobContext) -> Result<()> {
        context.announce(self.tree.export()?);
        if self.is_alone() {
            self.tree.leave()?;
        }
        Ok(())
    }

    /// Where the tree's HEAD is, on the node's side of the sandbox.
    pub fn head_position(&self) -> Result<HeadPosition> {
        let moves = self.moves()?;
        let commit = match self.side {
            SandboxSide::Inside => self.tree.inside.head()?,
            SandboxSide::Outside => self.tree.layout.head()?,
        };
        Ok(HeadPosition { commit, moves })
    }

    /// Puts the tree back on its branch, and keeps every commit that has been dropped since `start`.
    pub fn keep_dropped_commits(
        &self,
        start: &HeadPosition,
        context: &mut JobContext,
    ) -> Result<()> {
        let job = &context.job.assignment;
        let salvage = branch::return_to(&self.tree, &self.branch, job, &start.commit)?;
        context.announce(salvage);
        context.announce(self.tree.export()?);
        let moves = self.moves()?;
        // All of them are new if the node has cleared the reflog.
        let since = moves.strip_prefix(start.moves.as_slice()).unwrap_or(&moves);
        let mut visited: Vec<_> = since.iter().map(|step| step.commit.clone()).collect();
        visited.push(start.commit.clone());
        context.announce(self.tree.salvage_dropped_commits(job.card_ref.as_str(), &visited)?);
        Ok(())
    }

    fn moves(&self) -> Result<Vec<ReflogEntry>> {
        match self.side {
            SandboxSide::Inside => self.tree.inside.reflog(),
            SandboxSide::Outside => self.tree.layout.outside().reflog(),
        }
    }

    fn is_alone(&self) -> bool {
        self.trees.registry.users(self.key()).is_none()
    }

    fn take_the_lock_again(&mut self) {
        if self.lock.is_none() {
            self.lock = Some(self.trees.registry.lock(&self.lock_key));
            self.trees.registry.remove_user(self.key());
        }
    }

    fn leave(&self) -> Result<()> {
        let layout = &self.tree.layout;
        let Some(record) = self.trees.registry.record(self.key()) else { return Ok(()) };
        if !record.is_complete {
            return self.trees.give_back(self.key());
        }
        if layout.tree.exists() {
            layout.point_at_the_clone()?;
        }
        Ok(())
    }

    fn key(&self) -> &str {
        &self.tree.layout.key
    }
}

impl Drop for TreeInUse<'_> {
    /// A job that was stopped can run no git. The next one takes out what it left.
    fn drop(&mut self) {
        self.take_the_lock_again();
        if self.is_alone()
            && let Err(error) = self.leave()
        {
            log::warn!("{}: {error:#}", self.tree.layout.owner);
        }
    }
}
