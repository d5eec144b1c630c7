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
    /// The files that they left with edits, if the runner saw the tree after they had gone.
    pub loose: Option<Vec<String>>,
    pub work: TerminalWork,
    /// The commit with which their work was taken in, and when.
    pub taken_in_sha: Option<CommitId>,
    pub taken_in_at: Option<Time>,
    /// The session in which the agent is to go on, with its harness and its totals so far.
    pub harness: Option<String>,
    pub session_id: Option<String>,
    pub session_spend: Spend,
    /// The attempt that was last told of it.
    pub attempt_id: Option<AttemptId>,
    pub created_at: Time,
}

impl Terminal {
    /// Whether the tree may hold commits and edits of which the board knows nothing.
    pub fn has_unseen_work(&self) -> bool {
        self.work == TerminalWork::InTheTree && self.loose.is_none()
    }
}

vocabulary! {
    /// What a person is given: the agent's CLI, a shell, or the folder for an editor. Only the board
    /// queues a `hand_back`, in which the runner takes their work out of the tree without them.
    TerminalMode { Agent = "agent", Shell = "shell", Folder = "folder", HandBack = "hand_back" }
}

vocabulary! {
    /// Where a person's work is. It is left behind if its runner is removed before taking it in.
    TerminalWork { InTheTree = "in_the_tree", TakenIn = "taken_in", LeftBehind = "left_behind" }
}

vocabulary! {
    /// How a terminal ended. One that was stopped or failed has left its work in the tree.
    TerminalEnding { Left = "left", Stopped = "stopped", Failed = "failed" }
}
