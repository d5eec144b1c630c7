//! Stacks. This file has how a card stands to its parent; the others put a card on one, move its
//! commits when that changes, and show the chain.

mod links;
mod restacks;
mod views;

use super::{ReadTx, Result, WriteTx};
use crate::model::card::{Card, CardStatus};
use crate::model::ids::{CardId, CommitId};
use crate::model::protocol::AssignedParent;
use crate::model::run::RunStatus;
use crate::model::stack::{Parent, ParentState, RestackEnding};
use crate::model::workspace::{Workspace, WorkspaceUse};

impl ReadTx<'_> {
    /// The card that a workspace builds on, unless it has none or has landed itself.
    pub(super) fn parent_of(&self, workspace: &Workspace) -> Result<Option<Parent>> {
        match workspace.parent_id {
            Some(id) if !workspace.has_landed() => {
                Ok(Some(Parent { id, state: self.state_as_a_parent(&self.db.card(id)?)? }))
            }
            _ => Ok(None),
        }
    }

    /// The lowest card that holds this one up through its parent: the first that has yet to reach
    /// review, or if all have, the first that has yet to land.
    pub(super) fn first_in_the_stack_of(&self, card: &Card) -> Result<Option<CardId>> {
        let Some(mut first) = self.parent_of(&card.workspace)? else { return Ok(None) };
        while matches!(first.state, ParentState::NotReady | ParentState::Offers(_))
            && let Some(next) = self.parent_of(&self.db.card(first.id)?.workspace)?
            && next.state.holds_back(first.state != ParentState::NotReady)
        {
            first = next;
        }
        Ok(Some(first.id))
    }

    /// Where a workspace's own commits begin, for its runner, if that is not on the base.
    pub(super) fn assigned_parent(&self, workspace: &Workspace) -> Result<Option<AssignedParent>> {
        let Some(git_sha) = workspace.parent_sha.clone() else { return Ok(None) };
        let mut assigned =
            AssignedParent { card_ref: None, git_sha, newer: Vec::new(), landed_sha: None };
        if let Some(parent) = self.parent_of(workspace)? {
            assigned.card_ref = Some(self.ref_of(parent.id));
            assigned.landed_sha = self.db.card(parent.id)?.workspace.landed_sha;
            if let ParentState::Offers(commit) = parent.state {
                assigned.newer.push(commit);
            }
        }
        // The card's agent was told of this one, and the parent may have moved on since.
        let restacks = self.db.restacks(workspace.id)?;
        let last = restacks.into_iter().find(|restack| restack.ending.is_some());
        if let Some(last) = last.filter(|last| last.ending == Some(RestackEnding::Failed)) {
            assigned.newer.extend(last.onto_sha);
        }
        assigned.newer.retain(|commit| *commit != assigned.git_sha);
        assigned.newer.dedup();
        Ok(Some(assigned))
    }

    /// A workspace's commit, and then each earlier one that restacks have turned into it.
    pub(super) fn head_and_earlier_forms(&self, workspace: &Workspace) -> Result<Vec<CommitId>> {
        let mut forms = Vec::from_iter(workspace.head_sha.clone());
        for restack in self.db.restacks(workspace.id)? {
            if restack.new_sha.is_some() && restack.new_sha.as_ref() == forms.last() {
                forms.push(restack.old_sha);
            }
        }
        Ok(forms)
    }

    fn state_as_a_parent(&self, card: &Card) -> Result<ParentState> {
        let workspace = &card.workspace;
        if workspace.has_landed() || self.is_finished(card) {
            return Ok(ParentState::Landed);
        }
        if card.archived {
            return Ok(ParentState::Archived);
        }
        if card.status == CardStatus::Failed
            && self.db.latest_run(card.id)?.is_some_and(|run| run.status == RunStatus::Cancelled)
        {
            return Ok(ParentState::Cancelled);
        }
        // Ship's own rebase changes nothing that was approved, so the cards above need not follow it.
        let commit = match &workspace.approved_sha {
            Some(approved) => Some(approved),
            None if self.is_up_for_review(card)? => workspace.head_sha.as_ref(),
            None => None,
        };
        let Some(commit) = commit else { return Ok(ParentState::NotReady) };
        let checkpoint = self.db.checkpoint(card.id, commit)?;
        let has_changes = checkpoint.is_some_and(|checkpoint| checkpoint.base_sha != *commit);
        if !has_changes || self.db.is_being_restacked(workspace.id)? {
            return Ok(ParentState::NotReady);
        }
        Ok(ParentState::Offers(commit.clone()))
    }
}

impl WriteTx<'_> {
    /// Has a card with no branch yet start from its parent's commit, and land on its parent's base.
    pub(super) fn start_from_the_parent(&self, card: &mut Card) -> Result<()> {
        let Some(Parent { id, state }) = self.parent_of(&card.workspace)? else { return Ok(()) };
        if self.work_has_begun(card.id)? {
            return Ok(());
        }
        let parents = self.db.card(id)?.workspace;
        let workspace = &mut card.workspace;
        if parents.base.is_some() {
            workspace.base.clone_from(&parents.base);
            workspace.base_is_chosen = parents.base_is_chosen;
        }
        workspace.parent_sha = match state {
            ParentState::Offers(commit) => Some(commit),
            ParentState::Landed => None,
            // A person has started it by hand.
            ParentState::NotReady | ParentState::Cancelled | ParentState::Archived => {
                parents.head_sha.clone()
            }
        };
        let location = self.db.workspace_location(parents.id)?;
        if !location.can_move(WorkspaceUse::Reading) {
            workspace.runner_id = location.holder;
        }
        Ok(self.db.save_workspace(workspace)?)
    }

    /// Notes where the commits of a card in a stack begin, now that it has another commit. Only a
    /// restack takes it out of the stack, since only that is sure to leave the parent's behind.
    pub(super) fn follow_the_start_of_its_diff(&self, workspace: &mut Workspace) -> Result<()> {
        if workspace.parent_sha.is_some()
            && let Some(head) = &workspace.head_sha
            && let Some(checkpoint) = self.db.checkpoint(workspace.card_id, head)?
            && let Some(start) = checkpoint.base_sha.checked()
        {
            workspace.parent_sha = Some(start);
        }
        Ok(())
    }
}
