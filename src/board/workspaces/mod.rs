//! Workspaces: making one, giving it to a runner, its base, and its tree.

mod bases;
mod choices;
mod trees;

use super::{ReadTx, Result, WriteTx};
use crate::model::card::Card;
use crate::model::ids::{CardId, WorkspaceId};
use crate::model::runner::Runner;
use crate::model::workspace::{Workspace, WorkspaceUse};

impl ReadTx<'_> {
    /// A card, with the workspace that one of its jobs or runs is in.
    pub(super) fn card_in_workspace(&self, id: CardId, workspace: WorkspaceId) -> Result<Card> {
        let mut card = self.db.card(id)?;
        if card.workspace.id != workspace {
            card.workspace = self.db.workspace(workspace)?;
        }
        Ok(card)
    }

    /// The base that a workspace has, or would get from this runner.
    pub(super) fn base_on(&self, runner: &Runner, workspace: &Workspace) -> Result<Option<String>> {
        if workspace.base.is_some() {
            return Ok(workspace.base.clone());
        }
        let repo = self.repository(workspace.repo_id)?;
        let runners_own = runner.repo(repo.id).and_then(|served| served.base.clone());
        Ok(if repo.base_is_chosen { repo.base } else { runners_own.or(repo.base) })
    }

    /// The runner that a workspace cannot leave, if that one is not connected.
    pub(super) fn absent_runner_needed_by(
        &self,
        workspace: WorkspaceId,
        wanted_for: WorkspaceUse,
    ) -> Result<Option<Runner>> {
        let location = self.db.workspace_location(workspace)?;
        let Some(holder) = location.holder else { return Ok(None) };
        let holder = self.db.runner(holder)?;
        if location.can_move(wanted_for) || holder.is_connected(&self.board.settings, self.now) {
            return Ok(None);
        }
        Ok(Some(holder))
    }
}

impl WriteTx<'_> {
    /// Gives a card an empty workspace in the same repository, with any base that a person chose. The
    /// old one stays as it is.
    pub(super) fn start_another_workspace(&self, card: &mut Card) -> Result<()> {
        let id = self.db.start_workspace(card.id, card.workspace.repo_id)?;
        let old = std::mem::replace(&mut card.workspace, self.db.workspace(id)?);
        if old.base_is_chosen {
            card.workspace.base = old.base;
            card.workspace.base_is_chosen = true;
        }
        Ok(self.db.save_workspace(&card.workspace)?)
    }

    /// Notes that a runner is to work in a workspace's tree. The first to do so fixes its base.
    pub(super) fn give_to_a_runner(
        &self,
        workspace: &mut Workspace,
        runner: &Runner,
    ) -> Result<()> {
        let is_settled = workspace.runner_id == Some(runner.id) && workspace.base.is_some();
        if is_settled && !workspace.wants_its_tree_released {
            return Ok(());
        }
        workspace.runner_id = Some(runner.id);
        workspace.wants_its_tree_released = false;
        if workspace.base.is_none() {
            workspace.base = self.base_on(runner, workspace)?;
            workspace.base_is_chosen = self.repository(workspace.repo_id)?.base_is_chosen;
        }
        Ok(self.db.save_workspace(workspace)?)
    }
}
