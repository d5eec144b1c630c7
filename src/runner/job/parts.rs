//! The runner's parts, gathered for its jobs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;

use super::verify;
use crate::model::ids::{BranchName, CardRef, RunId};
use crate::model::protocol::Assignment;
use crate::runner::commands::CommandExecutor;
use crate::runner::config::RunnerConfig;
use crate::runner::harnesses::Harnesses;
use crate::runner::link::{BoardLink, Outbox};
use crate::runner::publisher::{Publisher, RemoteListing};
use crate::runner::trees::{TreeTools, Trees};

/// The runner's parts for one repository, as a job uses them.
///
/// All repositories share the link. Those that are folders of one clone share its executor and its
/// harnesses too.
pub struct RunnerParts {
    pub config: RunnerConfig,
    pub link: Arc<BoardLink>,
    pub outbox: Outbox,
    pub executor: Arc<CommandExecutor>,
    pub trees: Arc<Trees>,
    pub harnesses: Arc<Harnesses>,
    pub publisher: Publisher,
    /// What the remote said as each run's last node succeeded, for the next.
    pub listings: Mutex<BTreeMap<RunId, RemoteListing>>,
    /// Holds what each shell node's git needs while that node runs.
    pub shells: PathBuf,
    /// Holds the socket of each person's terminal until they have connected.
    pub terminals: PathBuf,
    /// The folder of what the runner stores for this board and repository.
    pub state: PathBuf,
    pub test_runs: verify::TestRuns,
    pub base_results: verify::BaseResults,
    pub suite_runs: verify::SuiteRuns,
    /// The cards and nodes that have been blocked once by something that the sandbox refuses.
    pub refusals: Mutex<BTreeSet<(CardRef, String)>>,
}

impl RunnerParts {
    /// The value of a `{placeholder}` for a job that works on this branch.
    pub fn placeholder(&self, job: &Assignment, branch: &BranchName, name: &str) -> Option<String> {
        let vars = &job.vars;
        let or_blank = |value: &Option<String>| value.clone().unwrap_or_default();
        Some(match name {
            "ref" => job.card_ref.to_string(),
            "branch" => branch.to_string(),
            // Prompts and commands compare with it, so in a stack it must leave the parent's work out.
            "base" => match &job.parent {
                Some(parent) => parent.git_sha.to_string(),
                None => self.publisher.for_a_job(job).base.to_string(),
            },
            "relay" => "relay".to_owned(),
            "url" => self.link.client.address().to_string(),
            "title" => vars.title.clone(),
            "task" => or_blank(&vars.task),
            "task_id" => or_blank(&vars.task_id),
            "findings" => or_blank(&vars.findings),
            "prior_detail" => or_blank(&vars.prior_detail),
            "guidance" => or_blank(&vars.guidance),
            _ => return None,
        })
    }

    /// Does work on trees that belongs to no job, and so has no lease to keep.
    pub fn without_a_job<T>(&self, work: impl FnOnce(TreeTools) -> Result<T>) -> Result<T> {
        let commands = self.executor.commands_without_a_job()?;
        let publisher = self.publisher.through(commands.outside());
        work(TreeTools { commands: &commands, publisher: &publisher })
    }
}
