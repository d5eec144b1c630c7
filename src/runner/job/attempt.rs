//! One attempt at a node, as the code for each type of node is given it.

use std::path::Path;

use anyhow::{Context, Result};

use super::launcher::JobLauncher;
use crate::model::flow::{Isolation, NodeType};
use crate::model::ids::{BranchName, CommitId};
use crate::model::protocol::{Assignment, CheckpointUpload, JobReport, NodeAssignment};
use crate::repo::Salvage;
use crate::runner::link::make_checkpoint;
use crate::runner::trees::{JobContext, TreeInUse, Trees};

/// A node at work in its tree.
pub struct RunningAttempt<'a, 'job> {
    pub launcher: &'a JobLauncher<'job>,
    pub node: &'job NodeAssignment,
    pub tree: &'a mut TreeInUse<'job>,
    pub context: &'a mut JobContext<'job>,
    /// What is known of the result besides its verdict, such as the session and its cost.
    pub report: &'a mut JobReport,
    /// It ran nothing, and so can have pushed nothing.
    pub has_reused_a_pass: bool,
    /// The commit at which the node found the card's branch.
    pub start: Option<CommitId>,
}

impl<'a, 'job> RunningAttempt<'a, 'job> {
    pub fn job(&self) -> &'job Assignment {
        self.launcher.job
    }

    pub fn trees(&self) -> &'job Trees {
        &self.launcher.parts.trees
    }

    /// The card's branch, unless the node works in the shared tree.
    pub fn branch(&self) -> Option<&'a BranchName> {
        if self.has_a_branch() { Some(&self.launcher.branch) } else { None }
    }

    pub fn has_a_branch(&self) -> bool {
        self.node.isolation == Isolation::Exclusive
    }

    pub fn has_the_tree_to_itself(&self) -> bool {
        self.has_a_branch() && !self.node.in_fan_out
    }

    /// Sets the loose files aside, so that only what would land is judged.
    pub fn clear_the_tree(&self) -> Result<Option<Salvage>> {
        if !self.has_the_tree_to_itself() {
            return Ok(None);
        }
        self.tree.tree.salvage_loose_files(self.job().card_ref.as_str())
    }

    /// Sets aside what a gate or a check has left. Only large salvage is put on the card.
    pub fn clear_away_a_commands_files(&mut self) -> Result<()> {
        match self.clear_the_tree()? {
            Some(salvage) if salvage.is_large() => self.context.announce([salvage]),
            Some(salvage) => self.context.log.line(salvage),
            None => {}
        }
        Ok(())
    }

    /// Reports the branch's commit, and returns its checkpoint if the board does not have that yet.
    pub fn checkpoint(&mut self, bundle: &Path) -> Result<Option<CheckpointUpload>> {
        if !self.has_a_branch() {
            return Ok(None);
        }
        let job = self.job();
        let publisher = self.context.tools.publisher;
        let tip = self.tip()?;
        let mut checkpoint = None;
        if Some(&tip) != job.git_sha.as_ref() || self.node.commits.lacks_checkpoint {
            let fork = self.trees().own_commits.diff_base(&job.card_ref, publisher, &tip)?;
            let start = self.start_of_its_own_change(&tip)?;
            let known = &self.node.commits;
            checkpoint = Some(make_checkpoint(publisher, job, known, &fork, start, &tip, bundle)?);
        }
        self.report.git_sha = Some(tip);
        Ok(checkpoint)
    }

    /// Where the node began, if it has made a change of its own. A shell node that rewrites the
    /// branch, as in landing it, has not.
    fn start_of_its_own_change(&self, tip: &CommitId) -> Result<Option<&CommitId>> {
        let Some(start) = self.start.as_ref().filter(|start| *start != tip) else {
            return Ok(None);
        };
        let repo = &self.launcher.parts.publisher.repo;
        let is_its_own = self.node.node_type == NodeType::Agent || repo.is_ancestor(start, tip)?;
        Ok(is_its_own.then_some(start))
    }

    /// The commit of the card's branch in the clone.
    pub fn tip(&self) -> Result<CommitId> {
        let repo = &self.launcher.parts.publisher.repo;
        repo.tip(&self.launcher.branch)?.context("The node deleted the card's branch.")
    }
}
