//! The job that measures a card's evidence. It runs the test command on mixes of the base's files and
//! the card's, in trees that no verdict depends on.

use std::time::Duration;

use anyhow::{Context, Result};

use super::missing::missing_requirement;
use super::port_conflicts::RunPolicy;
use super::ready_tree::TestTree;
use super::suite_runs::SuiteRuns;
use crate::model::evidence::measurement::{ExperimentReport, ReportedCounts};
use crate::model::evidence::project_files::{FileRole, ProjectFiles};
use crate::model::evidence::verdict::{self, SuiteRun};
use crate::model::evidence::{CountsBeforeAndAfter, Experiment, manifests};
use crate::model::ids::CommitId;
use crate::model::protocol::{Assignment, BoardCommands, EvidenceAssignment, JobReport};
use crate::repo::FileSource;
use crate::runner::commands::CommandResult;
use crate::runner::job::outcome::{NOT_YET, NodeResult};
use crate::runner::job::{RunnerParts, script};
use crate::runner::link::{JobLog, obtain_commit};
use crate::runner::sandbox::HomeKind;
use crate::runner::supervisor::{CommandEnding, StopReason};
use crate::runner::trees::{CommitToJudge, JobContext, TreePool, TreeTools};

/// The experiments on one commit, while they are under way.
struct RunningExperiments<'a> {
    parts: &'a RunnerParts,
    job: &'a Assignment,
    work: &'a EvidenceAssignment,
    commit: &'a CommitId,
    tools: TreeTools<'a>,
    log: &'a mut JobLog,
}

/// Runs a job's experiments, and puts their results in its report.
pub fn run<'a>(
    parts: &'a RunnerParts,
    work: &'a EvidenceAssignment,
    context: JobContext<'a>,
    report: &mut JobReport,
) -> Result<NodeResult> {
    let JobContext { job: held, link, log, tools } = context;
    let job = &held.assignment;
    let commit = job.git_sha.as_ref().context("The job names no commit.")?;
    link.until_answered(&held.control, || {
        obtain_commit(&link.client, tools.publisher, job.card_ref.as_str(), commit)
    })?;

    let mut running = RunningExperiments { parts, job, work, commit, tools, log };
    let base = running.run_on_the_base()?;
    let tests =
        CountsBeforeAndAfter { base: base.as_ref().and_then(|run| run.report.counts), card: None };
    let base_sha = work.base_sha.clone();
    report.tests = Some(ReportedCounts { git_sha: commit.clone(), base_sha, tests });
    for name in &work.experiments {
        report.experiments.push(running.run_experiment(*name, base.as_ref())?);
    }
    Ok(NodeResult::succeeded())
}

impl RunningExperiments<'_> {
    /// How the test command does on the base alone, if that can be found out.
    fn run_on_the_base(&mut self) -> Result<Option<SuiteRun>> {
        let base = &self.work.base_sha;
        let commands = BoardCommands {
            setup_command: self.work.setup_command.clone(),
            verify_command: Some(self.job.run.clone()),
        };
        let key = SuiteRuns::key(&self.tools.publisher.repo, base, &commands)?;
        if let Some(known) = self.parts.suite_runs.get(&key) {
            return Ok(Some(known));
        }
        self.log.line(format!("[The base, at {}.]", base.short()));
        let ran = self.run_the_tests(base, RunPolicy::Usual)?;
        Ok(ran.ok().map(|ran| self.parts.suite_runs.add(key, &ran)))
    }

    fn run_experiment(
        &mut self,
        name: Experiment,
        base: Option<&SuiteRun>,
    ) -> Result<ExperimentReport> {
        let Some(mix) = self.make_the_mix(name)? else {
            return Ok(match name {
                Experiment::OldTestsPass => ExperimentReport::shown_by_the_gate(),
                Experiment::NewTestsFailWithoutChange => {
                    ExperimentReport::not_checked(name, "The card changes no file of tests.")
                }
            });
        };
        let policy = match name {
            Experiment::OldTestsPass => RunPolicy::Usual,
            Experiment::NewTestsFailWithoutChange => RunPolicy::FailureIsExpected,
        };
        let start = self.job.log_offset + self.log.bytes_written();
        self.log.line(format!("[The test command on {}.]", name.method()));
        let report = match self.run_the_tests(&mix, policy)? {
            Ok(ran) => {
                let run = SuiteRun { passed: ran.succeeded(), report: ran.tests };
                verdict::of(name, &run, base)
            }
            Err(reason) => ExperimentReport::not_checked(name, self.log.masker.mask(&reason)),
        };
        let end = self.job.log_offset + self.log.bytes_written();
        Ok(ExperimentReport { log: Some(start..end), ..report })
    }

    /// Makes a commit with one side's code and dependencies, and the other's tests and test settings.
    fn make_the_mix(&self, name: Experiment) -> Result<Option<CommitId>> {
        let (code, tests) = match name {
            Experiment::OldTestsPass => (self.commit, &self.work.base_sha),
            Experiment::NewTestsFailWithoutChange => (&self.work.base_sha, self.commit),
        };
        let verify_command = &self.job.run;
        let project = ProjectFiles::new(self.work.test_paths.as_deref(), Some(verify_command));
        let source_of = |path: &str| match project.role_of(path) {
            FileRole::Test | FileRole::TestSettings => FileSource::Other,
            FileRole::Manifest => FileSource::Both,
            FileRole::Code | FileRole::LockFile | FileRole::Other => FileSource::Own,
        };
        self.tools.publisher.repo.mix(code, tests, source_of, &|path, own, other| {
            manifests::with_test_settings_of(path, own, other, verify_command)
        })
    }

    /// Runs the test command on a commit. The inner error says why that showed nothing.
    fn run_the_tests(
        &mut self,
        commit: &CommitId,
        policy: RunPolicy,
    ) -> Result<Result<CommandResult, String>> {
        let reason = match self.set_up_and_run(commit, policy) {
            Ok(Ok(ran)) => return Ok(Ok(ran)),
            Ok(Err(reason)) => reason,
            Err(stop) if stop.is::<StopReason>() => return Err(stop),
            Err(error) => format!("{error:#}"),
        };
        self.log.line(format!("[{reason}]"));
        Ok(Err(reason))
    }

    fn set_up_and_run(
        &mut self,
        commit: &CommitId,
        policy: RunPolicy,
    ) -> Result<Result<CommandResult, String>> {
        let RunningExperiments { parts, job, work, tools, .. } = *self;
        let card_ref = job.card_ref.as_str();
        let branch = &job.vars.branch;
        let subject = CommitToJudge { card_ref, branch: Some(branch), commit };
        let tree = parts.trees.take_a_tree_of(TreePool::Experiment, subject, tools, self.log)?;
        let commands = parts.trees.commands_in(&tree.tree.layout, card_ref, branch.as_str(), tools);
        let setup_command = work.setup_command.as_deref();
        let tree = match TestTree::set_up(parts, tree, commands, setup_command, tools, self.log)? {
            Ok(tree) => tree,
            Err(failure) => return Ok(Err(format!("Set-up {}.", failure.ran.describe_end()))),
        };

        let script = script::script(&job.run, |name| parts.placeholder(job, branch, name));
        let time_limit = Duration::from_secs_f64(job.timeout_s);
        let ran = tree.run(Some(&job.id), policy, self.log, &|commands, log| {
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
