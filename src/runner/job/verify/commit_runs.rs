//! Runs the test command on a commit, for a job that has no tree of the card's.

use std::time::Duration;

use anyhow::Result;

use super::missing::missing_requirement;
use super::port_conflicts::RunPolicy;
use super::ready_tree::TestTree;
use crate::model::ids::CommitId;
use crate::model::protocol::{Assignment, BoardCommands};
use crate::runner::commands::CommandResult;
use crate::runner::job::outcome::NOT_YET;
use crate::runner::job::{RunnerParts, script};
use crate::runner::link::JobLog;
use crate::runner::sandbox::HomeKind;
use crate::runner::supervisor::{CommandEnding, StopReason};
use crate::runner::trees::{CommitToJudge, TreePool, TreeTools};

/// Runs a job's `run` as the test command, on any commit, in trees of one pool.
#[derive(Clone, Copy)]
pub(super) struct CommitTester<'a> {
    pub parts: &'a RunnerParts,
    pub job: &'a Assignment,
    pub setup_command: Option<&'a str>,
    pub pool: TreePool,
    pub tools: TreeTools<'a>,
}

impl CommitTester<'_> {
    /// Runs the test command on a commit. The inner error says why that showed nothing.
    pub fn run(
        &self,
        commit: &CommitId,
        policy: RunPolicy,
        log: &mut JobLog,
    ) -> Result<Result<CommandResult, String>> {
        let reason = match self.set_up_and_run(commit, policy, log) {
            Ok(Ok(ran)) => return Ok(Ok(ran)),
            Ok(Err(reason)) => reason,
            Err(stop) if stop.is::<StopReason>() => return Err(stop),
            Err(error) => format!("{error:#}"),
        };
        log.line(format!("[{reason}]"));
        Ok(Err(reason))
    }

    pub fn commands(&self) -> BoardCommands {
        BoardCommands {
            setup_command: self.setup_command.map(str::to_owned),
            verify_command: Some(self.job.run.clone()),
        }
    }

    /// The test command, with its placeholders filled in.
    pub fn script(&self) -> String {
        let job = self.job;
        script::script(&job.run, |name| self.parts.placeholder(job, &job.vars.branch, name))
    }

    fn set_up_and_run(
        &self,
        commit: &CommitId,
        policy: RunPolicy,
        log: &mut JobLog,
    ) -> Result<Result<CommandResult, String>> {
        let CommitTester { parts, job, setup_command, pool, tools } = *self;
        let card_ref = job.card_ref.as_str();
        let branch = &job.vars.branch;
        let subject = CommitToJudge { card_ref, branch: Some(branch), commit };
        let tree = parts.trees.take_a_tree_of(pool, subject, tools, log)?;
        let commands = parts.trees.commands_in(&tree.tree.layout, card_ref, branch.as_str(), tools);
        let tree = match TestTree::set_up(parts, tree, commands, setup_command, tools, log)? {
            Ok(tree) => tree,
            Err(failure) => return Ok(Err(format!("Set-up {}.", failure.ran.describe_end()))),
        };

        let script = self.script();
        let time_limit = Duration::from_secs_f64(job.timeout_s);
        let ran = tree.run(Some(&job.id), policy, log, &|commands, log| {
            commands.run_line(HomeKind::Judging, script.trim_end(), time_limit, log)
        })?;
        Ok(match why_it_shows_nothing(&ran) {
            Some(reason) => Err(reason),
            None => Ok(ran),
        })
    }
}

/// Why a run says nothing of the tests, if the machine or the clock decided how it ended.
fn why_it_shows_nothing(ran: &CommandResult) -> Option<String> {
    if !matches!(ran.ending, CommandEnding::Exited(code) if code != i32::from(NOT_YET)) {
        return Some(format!("The test command {}.", ran.describe_end()));
    }
    if let Some(refusal) = &ran.refusal {
        return Some(refusal.clone());
    }
    missing_requirement(ran).map(|missing| format!("The tests cannot run: {}.", missing.cause))
}
