//! Workspaces.

use crate::model::ids::{BranchName, CardId, RepoId, RunnerId, WorkspaceId};
use crate::model::workspace::{Workspace, WorkspaceLocation};
use crate::store::db::sql;
use crate::store::rows::record;
use crate::store::{ReadDb, Result, WriteDb};

record!(Workspace {
    id = "workspace_id", card_id, repo_id, base, base_is_chosen, parent_id, parent_sha,
    branch, branch_origin, start_sha,
    head_sha, approved_sha, reviewed_sha, remote_sha, landed_sha, pr_url, runner_id, wants_its_tree_released
});
record!(WorkspaceLocation {
    repo_id,
    git_repo_id,
    holder,
    base,
    base_is_chosen,
    is_stacked,
    has_landed,
    commits_are_portable,
    has_a_persons_work
});

impl ReadDb<'_> {
    pub fn workspace(self, id: WorkspaceId) -> Result<Workspace> {
        self.one(sql!(workspaces / get), [id])
    }

    pub fn workspace_location(self, id: WorkspaceId) -> Result<WorkspaceLocation> {
        self.one(sql!(workspaces / location), [id])
    }

    pub fn unlanded_workspaces_on(self, runner: RunnerId) -> Result<Vec<Workspace>> {
        self.all(sql!(workspaces / unlanded_on_runner), [runner])
    }

    /// The workspaces on this base whose runner has been removed.
    pub fn unlanded_workspaces_without_a_runner(
        self,
        repo: RepoId,
        base: &str,
    ) -> Result<Vec<Workspace>> {
        self.all(sql!(workspaces / unlanded_without_a_runner), (repo, base))
    }

    /// A runner's workspaces whose flows have nodes left after the landing.
    pub fn landed_workspaces_still_running_on(self, runner: RunnerId) -> Result<Vec<Workspace>> {
        self.all(sql!(workspaces / landed_with_an_active_run_on_runner), [runner])
    }

    pub fn workspaces_with_commits_only_on_a_runner(self) -> Result<Vec<Workspace>> {
        self.all(sql!(workspaces / with_commits_only_on_a_runner), [])
    }

    /// The card of any other workspace in the same repository that has yet to land this branch.
    pub fn other_card_on_branch(
        self,
        branch: &BranchName,
        workspace: &Workspace,
    ) -> Result<Option<CardId>> {
        let values = (branch, workspace.repo_id, workspace.id);
        self.optional_value(sql!(workspaces / other_card_on_branch), values)
    }
}

impl WriteDb<'_> {
    /// Makes an empty workspace, which becomes the card's current one.
    pub fn start_workspace(self, card: CardId, repo: RepoId) -> Result<WorkspaceId> {
        self.execute(sql!(workspaces / insert), (card, repo))?;
        let id = WorkspaceId(self.inserted_id());
        self.execute(sql!(cards / set_workspace), (card, id))?;
        Ok(id)
    }

    pub fn save_workspace(self, workspace: &Workspace) -> Result<()> {
        self.save(sql!(workspaces / save), workspace)
    }
}
