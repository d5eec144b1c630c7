//! Gets a job's tree ready: taken if the card has none, and on the right commit.

use std::time::Duration;

use anyhow::Result;

use super::catch_up::BranchCatchUp;
use super::registry::{SHARED, SandboxSide, TreeLock, TreePool};
use super::{JobContext, TreeInUse, Trees, branch};
use crate::model::flow::{Isolation, NodeType};
use crate::model::ids::{BranchName, CommitId};
use crate::model::protocol::NodeAssignment;
use crate::repo::job_tree::{JobTree, RefusedObjects, TreeLayout};
use crate::runner::publisher::Publisher;

const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(100);

impl Trees {
    /// Gives a node its tree. Others that want it wait until the node begins.
    pub fn enter(&self, node: &NodeAssignment, context: &mut JobContext) -> Result<TreeInUse<'_>> {
        let job = &context.job.assignment;
        let is_shared = node.isolation == Isolation::SharedClean;
        let side = if node.node_type == NodeType::Shell {
            SandboxSide::Outside
        } else {
            SandboxSide::Inside
        };
        if let Some(picked) = &node.picked_try {
            self.take_over_from_a_try(picked, context)?;
        }
        let lock = self.wait_for(node, side, context)?;
        let name = if is_shared {
            SHARED.to_owned()
        } else {
            self.leave_a_rewound_tree(node, context)?;
            self.take_a_work_tree(job.card_ref.as_str())?
        };
        let tree = self.job_tree(&name, context.tools, &[])?;
        let mut in_use = TreeInUse::new(self, tree, job.vars.branch.clone(), side, lock);
        if !in_use.is_first {
            if !is_shared && let Some(branch) = in_use.tree.layout.branch()? {
                in_use.branch = branch;
            }
            return Ok(in_use);
        }
        in_use.is_unused = !self.is_open(&in_use.tree.layout);
        if is_shared {
            self.refresh_the_shared_tree(&in_use.tree, node, context)?;
        } else {
            in_use.branch = self.bring_to_the_cards_commit(&in_use.tree, node, context)?;
        }
        self.registry.update(&name, |record| record.retained_at = None)?;
        Ok(in_use)
    }

    /// Gives a talk turn the card's tree as it stands, or else one that is detached at the card's
    /// commit. The turn cannot write it, so it keeps no other job out.
    pub fn enter_to_talk(&self, context: &mut JobContext) -> Result<TreeLayout> {
        let job = &context.job.assignment;
        let lock = self.registry.lock(job.card_ref.as_str());
        let name = self.take_a_work_tree(job.card_ref.as_str())?;
        let tree = self.job_tree(&name, context.tools, &[])?;
        let layout = tree.layout.clone();
        if self.registry.users(&name).is_none() {
            let mut in_use =
                TreeInUse::new(self, tree, job.vars.branch.clone(), SandboxSide::Inside, lock);
            branch::obtain_commits(context)?;
            let commit = match (&job.git_sha, &job.parent) {
                (Some(commit), _) => commit.clone(),
                (None, Some(parent)) => parent.git_sha.clone(),
                (None, None) => context.tools.publisher.fetch_base()?,
            };
            self.open_or_fill(&in_use.tree, None, &commit, context)?;
            in_use.tree.follow(layout.branch()?.as_ref())?;
            in_use.finish(context)?;
        }
        Ok(layout)
    }

    /// Gives the card a work tree if it has none, and returns its name. The card must be locked.
    pub(super) fn take_a_work_tree(&self, card_ref: &str) -> Result<String> {
        if let Some(name) = self.registry.work_tree_of(card_ref) {
            return Ok(name);
        }
        let last = self.notes.of(card_ref)?.last_tree;
        let lock = self.registry.take(TreePool::Work, card_ref, last.as_deref(), &self.folder)?;
        self.notes.edit(card_ref, |notes| notes.last_tree = Some(lock.key.clone()))?;
        Ok(lock.key.clone())
    }

    /// Takes the tree's lock once no job is at work on the other side of the sandbox. The shared
    /// tree cannot be moved under other jobs, so one that needs other commits there waits too.
    fn wait_for(
        &self,
        node: &NodeAssignment,
        side: SandboxSide,
        context: &mut JobContext,
    ) -> Result<TreeLock<'_>> {
        let job = &context.job.assignment;
        let is_shared = node.isolation == Isolation::SharedClean;
        let key = if is_shared { SHARED } else { job.card_ref.as_str() };
        let mut has_said_so = false;
        loop {
            let lock = self.registry.lock(key);
            let name = self.registry.work_tree_of(key).unwrap_or_else(|| key.to_owned());
            let Some(users) = self.registry.users(&name) else { return Ok(lock) };
            let has_the_commits =
                !is_shared || self.shared_tree_suits(node, context.tools.publisher)?;
            if users.side == side && has_the_commits {
                return Ok(lock);
            }
            drop(lock);
            if !has_said_so {
                has_said_so = true;
                context.log.line("[Waiting for the other jobs in this tree to end.]");
            }
            context.job.control.check()?;
            std::thread::sleep(LOOK_AGAIN_AFTER);
        }
    }

    /// Whether the shared tree is on what a node's card starts from, with its blockers' work.
    fn shared_tree_suits(&self, node: &NodeAssignment, publisher: &Publisher) -> Result<bool> {
        if self.unstored.lock().shared_tree_is_on != name_of_the_start(publisher) {
            return Ok(false);
        }
        Ok(publisher.parent.is_some()
            || self.repo.holds_all(&self.layout(SHARED).head()?, &node.commits.blockers)?)
    }

    /// Puts the tree on the card's branch, and brings that up to date. Returns the branch.
    fn bring_to_the_cards_commit(
        &self,
        tree: &JobTree,
        node: &NodeAssignment,
        context: &mut JobContext,
    ) -> Result<BranchName> {
        let job = &context.job.assignment;
        let (branch, commit) = branch::choose(&tree.layout, node, context)?;
        self.note_a_new_branch(&job.card_ref, &branch, &commit)?;
        match self.open_or_fill(tree, Some(&branch), &commit, context) {
            // Only an agent can mend such a commit.
            Err(error) if error.is::<RefusedObjects>() && node.node_type == NodeType::Agent => {
                return Ok(branch);
            }
            opened => opened?,
        }
        tree.follow(Some(&branch))?;
        let salvage = branch::return_to(tree, &branch, job, &commit)?;
        context.announce(salvage);
        context.announce(tree.export()?);
        if !tree.inside.is_rebasing()? {
            BranchCatchUp { trees: self, tree, node, branch: &branch, context }.run()?;
        }
        Ok(branch)
    }

    /// Brings the shared tree up to date, once for each run that finds it idle.
    fn refresh_the_shared_tree(
        &self,
        tree: &JobTree,
        node: &NodeAssignment,
        context: &mut JobContext,
    ) -> Result<()> {
        let publisher = context.tools.publisher;
        let is_fresh = self.unstored.lock().shared_tree_was_refreshed_for == Some(node.run_id)
            && node.commits.blockers.is_empty()
            && publisher.parent.is_none();
        let is_fresh = is_fresh && self.shared_tree_suits(node, publisher)?;
        branch::obtain_the_parents_commits(context)?;
        let commit = if is_fresh {
            publisher.base.commit(&self.repo)?
        } else {
            branch::start_for(node, publisher)?
        };
        self.open_or_fill(tree, None, &commit, context)?;
        tree.follow(None)?;
        if is_fresh {
            return Ok(());
        }
        let head = tree.inside.head()?;
        let mut kept = Vec::from_iter(tree.salvage_loose_files(SHARED)?);
        if head != commit {
            kept.extend(tree.salvage_commit(SHARED, &head)?);
            self.check_out(tree, None, &commit, context.tools)?;
            kept.extend(tree.export()?);
        }
        for salvage in kept {
            context.log.line(salvage);
        }
        let mut unstored = self.unstored.lock();
        unstored.shared_tree_was_refreshed_for = Some(node.run_id);
        unstored.shared_tree_is_on = name_of_the_start(publisher);
        Ok(())
    }

    /// Whether a tree may hold work. One of which there is no record may too.
    fn is_open(&self, layout: &TreeLayout) -> bool {
        let is_whole = self.registry.record(&layout.key).is_none_or(|record| record.is_complete);
        is_whole && layout.tree.exists()
    }

    /// Opens the tree with whatever an interrupted job left in it, or fills it at `commit`.
    fn open_or_fill(
        &self,
        tree: &JobTree,
        branch: Option<&BranchName>,
        commit: &CommitId,
        context: &mut JobContext,
    ) -> Result<()> {
        let name = &tree.layout.key;
        if self.is_open(&tree.layout) {
            self.registry.update(name, |record| record.is_complete = true)?;
            self.open_inside(tree, commit, context.tools)?;
        } else {
            self.fill(tree, branch, commit, context.tools, context.log)?;
        }
        context.announce(tree.export()?);
        self.registry.update(name, |record| record.is_complete = true)
    }
}

/// The id of the parent's commit that a card starts from, or else the name of its base.
fn name_of_the_start(publisher: &Publisher) -> String {
    match &publisher.parent {
        Some(parent) => parent.git_sha.to_string(),
        None => publisher.base.to_string(),
    }
}
