//! Checkpoints of cards' commits, and what is known of the base's own tests.

use std::collections::HashSet;

use crate::model::ids::{CardId, CommitId, StageId, WorkspaceId};
use crate::model::protocol::BaseCheck;
use crate::model::time::Time;
use crate::model::workspace::{Checkpoint, CommitsSoFar, StepChange, Workspace};
use crate::store::columns::JsonColumn;
use crate::store::db::sql;
use crate::store::rows::record;
use crate::store::{ReadDb, Result, WriteDb};

record!(Checkpoint {
    workspace_id, git_sha, base_sha, change_blob, bundle_blob, same_change_as, is_portable, created_at,
    contents_blob, attempt_id, step_start_sha;
    json: paths, patch_blobs
});
record!(CommitsSoFar {
    workspace_id, job_id, lease_hash, git_sha, change_blob, contents_blob;
    json: patch_blobs
});
record!(StepChange { attempt_id, node_key, step_start_sha, git_sha });
record!(BaseCheck { base_sha, passed, is_known_to_this_card });

impl ReadDb<'_> {
    pub fn checkpoint(self, card: CardId, git_sha: &CommitId) -> Result<Option<Checkpoint>> {
        self.optional(sql!(checkpoints / get), (card, git_sha))
    }

    /// The commit of each of a card's checkpoints.
    pub fn commits_with_a_checkpoint(self, card: CardId) -> Result<Vec<CommitId>> {
        self.values(sql!(checkpoints / commits), [card])
    }

    /// The name of the blob with a commit's diffs.
    pub fn change_blob(self, card: CardId, git_sha: &CommitId) -> Result<Option<String>> {
        self.optional_value(sql!(checkpoints / change_blob), (card, git_sha))
    }

    /// The reviewed commit that this one adds nothing to, if there is one.
    pub fn same_change_as(self, card: CardId, git_sha: &CommitId) -> Result<Option<CommitId>> {
        self.optional_value(sql!(checkpoints / same_change_as), (card, git_sha))
    }

    /// The steps whose own changes are kept, oldest first.
    pub fn step_changes(self, workspace: WorkspaceId) -> Result<Vec<StepChange>> {
        self.all(sql!(checkpoints / steps), [workspace])
    }

    /// What the job that is at work in a workspace has committed, if its runner has said.
    pub fn commits_so_far(self, workspace: WorkspaceId) -> Result<Option<CommitsSoFar>> {
        self.optional(sql!(checkpoints / so_far), [workspace])
    }

    pub fn has_patch(self, card: CardId, name: &str) -> Result<bool> {
        self.value(sql!(checkpoints / has_patch), (card, name))
    }

    /// The paths that each card changes, unless it is landed, finished or archived.
    pub fn paths_of_open_cards(
        self,
        last_stage: StageId,
        beside: &Workspace,
    ) -> Result<Vec<(CardId, Vec<String>)>> {
        let values = (last_stage, beside.repo_id, &beside.base);
        let rows = self.all(sql!(checkpoints / paths_of_open_cards), values)?;
        Ok(rows.into_iter().map(|(card, JsonColumn(paths))| (card, paths)).collect())
    }

    /// The names of the blobs that a checkpoint or an attachment refers to.
    pub fn blobs_in_use(self) -> Result<HashSet<String>> {
        let names = self.values(sql!(checkpoints / blobs_in_use), [])?;
        Ok(names.into_iter().collect())
    }

    /// The latest results of a command on the base, newest first.
    pub fn base_checks(self, command: &str, card: CardId) -> Result<Vec<BaseCheck>> {
        self.all(sql!(checkpoints / base_checks), (command, card))
    }
}

impl WriteDb<'_> {
    pub fn save_checkpoint(self, checkpoint: &Checkpoint) -> Result<()> {
        self.save(sql!(checkpoints / save), checkpoint)
    }

    pub fn save_commits_so_far(self, commits: &CommitsSoFar) -> Result<()> {
        self.save(sql!(checkpoints / save_so_far), commits)
    }

    /// Removes the commits so far of jobs that have ended.
    pub fn expire_commits_so_far(self) -> Result<()> {
        self.execute(sql!(checkpoints / expire_so_far), [])
    }

    pub fn expire_checkpoints(self, landed_before: Time, superseded_before: Time) -> Result<()> {
        self.execute(sql!(checkpoints / expire), (landed_before, superseded_before))
    }

    pub fn add_base_check(self, command: &str, card: CardId, check: &BaseCheck) -> Result<()> {
        self.execute(
            sql!(checkpoints / add_base_check),
            (command, &check.base_sha, card, check.passed),
        )
    }
}
