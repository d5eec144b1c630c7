//! Runs, their attempts and their logs.

use crate::model::api::lenient;
use crate::model::flow::NodeType;
use crate::model::ids::{AttemptId, BranchName, CardRef, CommitId, JobId, RunId, TaskId};
use crate::model::preview::PreviewStatus;
use crate::model::run::failure::FailureCode;
use crate::model::run::label::{StatusLabel, Tone};
use crate::model::run::{Outcome, Run, RunStatus};
use crate::model::terminal::{TerminalEnding, TerminalMode};
use crate::model::time::Time;
use crate::model::view_structs::views;

views! {
    /// A run with its attempts.
    pub struct RunView {
        #[serde(flatten)]
        pub run: Run,
        #[serde(rename = "node_executions")]
        pub attempts: Vec<AttemptView>,
        /// The rewind that began it, if one did.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub rewind: Option<RewindView>,
    }

    /// A card's return to an earlier attempt.
    pub struct RewindView {
        /// The run that it began.
        pub run_id: RunId,
        /// The attempt that is made again, and its node.
        pub attempt_id: AttemptId,
        pub node: String,
        /// The commit that the card goes on from, unless it starts from its base or its parent.
        pub git_sha: Option<CommitId>,
        /// The commit, the branch and the pull request that the card had.
        pub left_sha: Option<CommitId>,
        pub left_branch: Option<BranchName>,
        /// Relay made that branch, and no person named it.
        pub left_branch_is_relays: bool,
        pub left_pr_url: Option<String>,
        /// Sentences on what is left behind, and how to get it back.
        pub consequences: Vec<String>,
    }

    /// One attempt at a node, with its detail.
    pub struct AttemptView {
        pub id: AttemptId,
        pub node_key: String,
        pub node_type: NodeType,
        pub visit: u32,
        pub attempt: u32,
        pub outcome: Option<Outcome>,
        pub detail: Option<String>,
        /// How much of the detail is prose, if a program's output follows that.
        pub prose_bytes: Option<u32>,
        /// Why the board did not count the success that it reported.
        #[serde(default, deserialize_with = "lenient::optional")]
        pub failure_code: Option<FailureCode>,
        pub git_sha: Option<CommitId>,
        pub session_id: Option<String>,
        pub no_changes: bool,
        pub cost: Option<f64>,
        pub tokens: Option<i64>,
        pub sub_task_id: Option<TaskId>,
        pub runner: Option<String>,
        pub started_at: Option<Time>,
        pub finished_at: Option<Time>,
        pub agent: Option<String>,
        pub check_exit: Option<i32>,
        pub artifact: Option<String>,
        /// It has put a question to a person.
        pub asked: bool,
        /// A rewind has gone back to before it, so its work is no longer the card's.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub left_behind: bool,
    }

    /// A stretch of one attempt's output.
    pub struct LogPage {
        #[serde(rename = "execution_id")]
        pub attempt_id: AttemptId,
        pub node_key: String,
        pub offset: u64,
        pub next_offset: u64,
        pub size: u64,
        pub text: String,
    }

    /// A stretch of a log.
    pub struct LogText {
        pub offset: u64,
        pub next_offset: u64,
        pub size: u64,
        pub text: String,
    }

    /// A card's app, as a runner runs it for a reviewer.
    pub struct PreviewView {
        pub id: JobId,
        pub status: PreviewStatus,
        pub git_sha: CommitId,
        /// Who asked for it.
        pub author: String,
        pub runner: Option<String>,
        /// Its link, while it is running.
        pub url: Option<String>,
        pub stops_at: Option<Time>,
        /// Why it has ended, or what is wrong with its first page.
        pub detail: Option<String>,
    }

    /// A person's work in a card's tree, with `relay shell`.
    pub struct TerminalView {
        pub id: JobId,
        #[serde(rename = "ref")]
        pub card_ref: CardRef,
        pub author: String,
        pub mode: TerminalMode,
        pub runner: String,
        /// The id of that runner's clone.
        pub clone: Option<String>,
        /// The runner has begun to make the tree ready.
        pub is_claimed: bool,
        /// There is none while it waits or is open.
        pub ending: Option<TerminalEnding>,
        /// What the person left, or why it ended.
        pub detail: Option<String>,
        /// Where the tree is on the runner's machine, once the terminal has ended.
        pub folder: Option<String>,
    }

    /// The reply to cancelling a run.
    pub struct CancelledRun {
        pub status: String,
        pub run_id: RunId,
        #[serde(rename = "ref")]
        pub card_ref: CardRef,
        pub previous_status: RunStatus,
        pub node: String,
    }

    /// The reply to retrying or advancing a run.
    pub struct ResumedRun { pub status: String, pub run_id: RunId, pub node: String, pub retries: u32 }

    /// How many stalled runs were retried, and how many could not be.
    pub struct RestartedRuns { pub status: String, pub restarted: usize, pub refused: usize }
}

impl AttemptView {
    pub fn name(&self) -> String {
        let mut name = self.node_key.clone();
        if let Some(task) = self.sub_task_id {
            name += &format!(", task {task}");
        }
        if self.visit > 1 {
            name += &format!(", visit {}", self.visit);
        }
        if self.attempt > 1 {
            name += &format!(", attempt {}", self.attempt);
        }
        name
    }
}

impl AttemptView {
    pub fn label(&self, run: &Run) -> StatusLabel {
        if let Some(outcome) = self.outcome {
            return outcome.label();
        }
        let ended_with_the_run = self.finished_at == run.finished_at;
        match (self.started_at, self.finished_at) {
            (None, None) => StatusLabel::new(Tone::Plain, "queued"),
            (Some(_), None) => StatusLabel::new(Tone::Live, "running"),
            _ if ended_with_the_run && run.status == RunStatus::Cancelled => run.label(),
            _ => StatusLabel::new(Tone::Plain, "stopped"),
        }
    }
}
