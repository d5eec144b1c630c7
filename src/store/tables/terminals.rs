//! People's terminals in cards' trees.

use crate::model::ids::{AttemptId, CommitId, JobId, WorkspaceId};
use crate::model::terminal::Terminal;
use crate::model::time::Time;
use crate::store::db::sql;
use crate::store::rows::record;
use crate::store::{ReadDb, Result, WriteDb};

record!(Terminal {
    job_id, workspace_id, runner_id, author, mode, ending, detail, folder, start_sha, git_sha,
    work, taken_in_sha, taken_in_at, harness, session_id, attempt_id, created_at;
    json: session_spend, loose
});

impl ReadDb<'_> {
    pub fn terminal(self, job: &JobId) -> Result<Terminal> {
        self.one(sql!(terminals / get), [job])
    }

    pub fn latest_terminal(self, workspace: WorkspaceId) -> Result<Option<Terminal>> {
        self.optional(sql!(terminals / latest), [workspace])
    }

    /// The terminals that reached the tree, and after which no agent has gone on. Oldest first.
    pub fn unanswered_terminals(self, workspace: WorkspaceId) -> Result<Vec<Terminal>> {
        self.all(sql!(terminals / unanswered), [workspace])
    }

    /// The terminals that the next agent must be told of, oldest first.
    pub fn terminals_to_tell_of(self, workspace: WorkspaceId) -> Result<Vec<Terminal>> {
        self.all(sql!(terminals / to_tell_of), [workspace])
    }

    /// The terminals that reached the tree, oldest first.
    pub fn entered_terminals(self, workspace: WorkspaceId) -> Result<Vec<Terminal>> {
        self.all(sql!(terminals / entered), [workspace])
    }

    /// The terminals whose work only a runner's tree has, in the order of their workspaces.
    pub fn terminals_with_work_in_the_tree(self) -> Result<Vec<Terminal>> {
        self.all(sql!(terminals / with_work_in_the_tree), [])
    }

    /// Whether an attempt was told of a person who found another commit in the tree than this.
    pub fn has_a_terminal_before(self, attempt: AttemptId, commit: &CommitId) -> Result<bool> {
        self.value(sql!(terminals / is_any_before), (attempt, commit))
    }
}

impl WriteDb<'_> {
    pub fn insert_terminal(self, terminal: &Terminal) -> Result<()> {
        self.save(sql!(terminals / insert), terminal)
    }

    /// Notes that what people had left in a workspace's tree has been dealt with, in this commit.
    pub fn take_in_peoples_work(
        self,
        workspace: WorkspaceId,
        commit: &CommitId,
        now: Time,
    ) -> Result<()> {
        self.execute(sql!(terminals / take_in), (workspace, commit, now))
    }

    pub fn leave_peoples_work_behind(self, workspace: WorkspaceId) -> Result<()> {
        self.execute(sql!(terminals / leave_behind), [workspace])
    }

    pub fn save_terminal(self, terminal: &Terminal) -> Result<()> {
        self.save(sql!(terminals / save), terminal)
    }
}
