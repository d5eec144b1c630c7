//! The trees in which the board's test command runs. No agent ever writes one.

use anyhow::Result;

use super::registry::{COLD, TreeLock, TreePool};
use super::{TreeTools, Trees};
use crate::model::ids::{BranchName, CommitId};
use crate::repo::job_tree::JobTree;
use crate::runner::link::JobLog;

/// A judging tree that has the files of one commit, and is given back when this is dropped.
pub struct JudgingTree<'a> {
    pub tree: JobTree,
    branch: Option<BranchName>,
    pub commit: CommitId,
    trees: &'a Trees,
    tools: TreeTools<'a>,
    _lock: TreeLock<'a>,
}

/// A commit to judge, and whose it is.
#[derive(Clone, Copy)]
pub struct CommitToJudge<'a> {
    /// The ref of the card, or an empty one for the base.
    pub card_ref: &'a str,
    /// The name that the commit is given in the tree.
    pub branch: Option<&'a BranchName>,
    pub commit: &'a CommitId,
}

impl Trees {
    /// Takes a tree that has what set-up installed and the build caches of earlier runs.
    pub fn take_a_judging_tree<'a>(
        &'a self,
        subject: CommitToJudge,
        tools: TreeTools<'a>,
        log: &mut JobLog,
    ) -> Result<JudgingTree<'a>> {
        self.take_a_tree_of(TreePool::Judging, subject, tools, log)
    }

    /// Takes a tree that is kept as judging trees are, but in a pool for another purpose.
    pub fn take_a_tree_of<'a>(
        &'a self,
        pool: TreePool,
        subject: CommitToJudge,
        tools: TreeTools<'a>,
        log: &mut JobLog,
    ) -> Result<JudgingTree<'a>> {
        let lock = self.registry.take(pool, subject.card_ref, None, &self.folder)?;
        self.fill_for_judging(lock, subject, tools, log)
    }

    /// Makes a tree that has nothing of earlier runs, and is deleted afterwards.
    pub fn make_a_cold_tree<'a>(
        &'a self,
        subject: CommitToJudge,
        tools: TreeTools<'a>,
        log: &mut JobLog,
    ) -> Result<JudgingTree<'a>> {
        let lock = self.registry.lock(COLD);
        self.discard(COLD)?;
        self.registry.update(COLD, |record| record.card = Some(subject.card_ref.to_owned()))?;
        self.fill_for_judging(lock, subject, tools, log)
    }

    /// Has each judging tree start from nothing when it is next filled.
    pub fn reset_judging_trees(&self) -> Result<()> {
        for name in self.registry.records().keys() {
            if self.is_for_judging(name) {
                self.metadata_of(name).forget_the_checkout()?;
            }
        }
        Ok(())
    }

    fn fill_for_judging<'a>(
        &'a self,
        lock: TreeLock<'a>,
        subject: CommitToJudge,
        tools: TreeTools<'a>,
        log: &mut JobLog,
    ) -> Result<JudgingTree<'a>> {
        let tree = self.job_tree(&lock.key, tools, &[])?;
        let branch = subject.branch.cloned();
        let commit = subject.commit.to_owned();
        let judging = JudgingTree { tree, branch, commit, trees: self, tools, _lock: lock };
        judging.fill(log)?;
        self.unstored.lock().judging.insert(judging.tree.layout.key.clone(), judging.tree.clone());
        Ok(judging)
    }
}

impl JudgingTree<'_> {
    /// Puts it back at its commit, with nothing that has run in it since.
    pub fn fill(&self, log: &mut JobLog) -> Result<()> {
        self.trees.fill(&self.tree, self.branch.as_ref(), &self.commit, self.tools, log)
    }

    fn leave(&self) -> Result<()> {
        let trees = self.trees;
        let layout = &self.tree.layout;
        trees.unstored.lock().judging.remove(&layout.key);
        if layout.key == COLD {
            trees.run_the_cleanup_hook(layout, self.tools);
            return trees.discard(COLD);
        }
        // Hooks run once for each card, so it keeps the tree for as long as it has its own.
        if trees.hooks.exist() && layout.tree.exists() {
            return layout.point_at_the_clone();
        }
        trees.give_back(&layout.key)
    }
}

impl Drop for JudgingTree<'_> {
    fn drop(&mut self) {
        if let Err(error) = self.leave() {
            log::warn!("{}: {error:#}", self.tree.layout.key);
        }
    }
}
