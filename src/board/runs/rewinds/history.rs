//! Which of a card's past still counts after its rewinds.

use std::collections::BTreeSet;

use crate::board::{ReadTx, Result};
use crate::model::ids::{AttemptId, CardId, CommitId, WorkspaceId};
use crate::model::rewind::Rewind;
use crate::model::run::{Attempt, Run};
use crate::model::time::Time;
use crate::model::workspace::Workspace;

impl ReadTx<'_> {
    /// The rewinds that led to a workspace, newest first. One that a later rewind undid is left out.
    pub(in crate::board) fn rewinds_behind(&self, workspace: WorkspaceId) -> Result<Vec<Rewind>> {
        let mut rewinds = Vec::new();
        let mut next = workspace;
        while let Some(rewind) = self.db.rewind_into(next)? {
            next = rewind.source_id;
            rewinds.push(rewind);
        }
        Ok(rewinds)
    }

    /// The attempts that a workspace has from before a rewind, and then its own, oldest first.
    pub(in crate::board) fn attempts_behind(&self, workspace: &Workspace) -> Result<Vec<Attempt>> {
        let mut attempts = self.attempts_kept_for(workspace)?;
        attempts.extend(self.attempts_in(workspace.id)?);
        Ok(attempts)
    }

    /// The attempts of earlier workspaces whose work this one began with, oldest first.
    pub(in crate::board) fn attempts_kept_for(
        &self,
        workspace: &Workspace,
    ) -> Result<Vec<Attempt>> {
        let mut attempts = Vec::new();
        for rewind in self.rewinds_behind(workspace.id)?.iter().rev() {
            let in_the_source = self.attempts_in(rewind.source_id)?;
            attempts.extend(in_the_source.into_iter().filter(|kept| kept.id < rewind.attempt_id));
        }
        Ok(attempts)
    }

    /// A run's attempts. If a rewind began it, those that it goes on from come first.
    pub(in crate::board) fn attempts_leading_through(&self, run: &Run) -> Result<Vec<Attempt>> {
        let mut attempts = Vec::new();
        if let Some(rewind) = self.rewind_that_began(run)? {
            let earlier_run = self.db.run(self.db.attempt(rewind.attempt_id)?.run_id)?;
            attempts = self.attempts_leading_through(&earlier_run)?;
            attempts.retain(|kept| kept.id < rewind.attempt_id);
        }
        attempts.extend(self.db.attempts(run.id)?);
        Ok(attempts)
    }

    pub(in crate::board) fn rewind_that_began(&self, run: &Run) -> Result<Option<Rewind>> {
        let rewind = self.db.rewind_into(run.workspace_id)?;
        Ok(rewind.filter(|rewind| rewind.run_id == run.id))
    }

    /// When a run began, or the run that a rewind has made it go on from.
    pub(in crate::board) fn start_of_its_guidance(&self, run: &Run) -> Result<Time> {
        Ok(self.rewind_that_began(run)?.map_or(run.started_at, |rewind| rewind.guidance_since))
    }

    /// A card's attempts that its rewinds have left behind.
    pub(in crate::board) fn attempts_left_behind(
        &self,
        card: CardId,
    ) -> Result<BTreeSet<AttemptId>> {
        let rewinds = self.db.rewinds(card)?;
        let mut left = BTreeSet::new();
        for rewind in &rewinds {
            left.extend(self.attempts_in(rewind.left_id)?.iter().map(|attempt| attempt.id));
        }
        for rewind in &rewinds {
            let was_left_in_turn = rewinds.iter().any(|later| later.left_id == rewind.workspace_id);
            if !was_left_in_turn {
                for kept in self.attempts_kept_for(&self.db.workspace(rewind.workspace_id)?)? {
                    left.remove(&kept.id);
                }
            }
        }
        Ok(left)
    }

    /// A commit whose bundle holds this one, if a rewind went to this one and it has no checkpoint.
    pub(in crate::board) fn carrier_of(
        &self,
        card: CardId,
        commit: &CommitId,
    ) -> Result<Option<CommitId>> {
        let mut rewinds = self.db.rewinds(card)?;
        rewinds.retain(|rewind| rewind.git_sha.as_ref() == Some(commit));
        Ok(rewinds.into_iter().find_map(|rewind| rewind.carrier_sha))
    }

    fn attempts_in(&self, workspace: WorkspaceId) -> Result<Vec<Attempt>> {
        // A workspace may have passed between a card and one of its tries.
        let card = self.db.workspace(workspace)?.card_id;
        let mut attempts = Vec::new();
        for run in self.db.runs(card)?.iter().rev().filter(|run| run.workspace_id == workspace) {
            attempts.extend(self.db.attempts(run.id)?);
        }
        Ok(attempts)
    }
}
