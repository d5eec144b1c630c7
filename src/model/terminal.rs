//! Terminals: a person's work in a card's tree, begun with `relay shell`.

use crate::model::ids::{AttemptId, CommitId, JobId, RunnerId, WorkspaceId};
use crate::model::run::spend::Spend;
use crate::model::time::Time;
use crate::model::vocabulary::vocabulary;

/// One use of `relay shell`, from the request until an agent has been told of it.
#[derive(Clone, Debug)]
pub struct Terminal {
    pub job_id: JobId,
    pub workspace_id: WorkspaceId,
    /// The runner on the person's machine. No other may take the job.
    pub runner_id: RunnerId,
    pub author: String,
    pub mode: TerminalMode,
    pub ending: Option<TerminalEnding>,
    pub detail: Option<String>,
    /// Where the tree is on that machine.
    pub folder: Option<String>,
    /// The commit that the person found. There is none until the tree is ready.
    pub start_sha: Option<CommitId>,
    /// The commit that they left.
    pub git_sha: Option<CommitId>,
    /// The runner has seen that nothing is in the tree besides that commit.
    pub is_all_committed: bool,
    /// The session in which the agent is to go on, with its harness and its totals so far.
    pub harness: Option<String>,
    pub session_id: Option<String>,
    pub session_spend: Spend,
    /// The attempt that was last told of it.
    pub attempt_id: Option<AttemptId>,
    pub created_at: Time,
}

vocabulary! {
    /// What a person is given: the agent's CLI, a shell, or the folder for an editor.
    TerminalMode { Agent = "agent", Shell = "shell", Folder = "folder" }
}

vocabulary! {
    /// How a terminal ended. One that was stopped or failed has left its work in the tree.
    TerminalEnding { Left = "left", Stopped = "stopped", Failed = "failed" }
}
