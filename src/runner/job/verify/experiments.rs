//! The job that measures a card's evidence. It runs the test command on mixes of the base's files and
//! the card's, in trees that no verdict depends on.

use anyhow::{Context, Result};

use super::commit_runs::CommitTester;
use super::port_conflicts::RunPolicy;
use super::suite_runs::SuiteRuns;
use crate::model::evidence::measurement::{ExperimentReport, ReportedCounts};
use crate::model::evidence::project_files::{FileRole, ProjectFiles};
use crate::model::evidence::verdict::{self, SuiteRun};
use crate::model::evidence::{CountsBeforeAndAfter, Experiment, manifests};
use crate::model::ids::CommitId;
use crate::model::protocol::{Assignment, EvidenceAssignment, JobReport};
use crate::repo::{FileSource, Repo};
use crate::runner::job::RunnerParts;
use crate::runner::job::outcome::NodeResult;
use crate::runner::link::JobLog;
use crate::runner::trees::{JobContext, TreePool};

/// The experiments on one commit, while they are under way.
struct RunningExperiments<'a> {
    tester: CommitTester<'a>,
    job: &'a Assignment,
    work: &'a EvidenceAssignment,
    commit: &'a CommitId,
    repo: &'a Repo,
    log: &'a mut JobLog,
}

/// Runs a job's experiments, and puts their results in its report.
pub fn run<'a>(
    parts: &'a RunnerParts,
    work: &'a EvidenceAssignment,
    context: JobContext<'a>,
    report: &mut JobReport,
) -> Result<NodeResult> {
    let job = &context.job.assignment;
    let commit = job.git_sha.as_ref().context("The job names no commit.")?;
    context.obtain(job.card_ref.as_str(), commit)?;

    let JobContext { log, tools, .. } = context;
    let setup_command = work.setup_command.as_deref();
    let tester = CommitTester { parts, job, setup_command, pool: TreePool::Experiment, tools };
    let repo = &tools.publisher.repo;
    let mut running = RunningExperiments { tester, job, work, commit, repo, log };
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
        let known_runs = &self.tester.parts.suite_runs;
        let key = SuiteRuns::key(self.repo, base, &self.tester.commands())?;
        if let Some(known) = known_runs.get(&key) {
            return Ok(Some(known));
        }
        self.log.line(format!("[The base, at {}.]", base.short()));
        let ran = self.tester.run(base, RunPolicy::Usual, self.log)?;
        Ok(ran.ok().map(|ran| known_runs.add(key, &ran)))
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
        let report = match self.tester.run(&mix, policy, self.log)? {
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
        let project = ProjectFiles::new(self.work.test_paths.as_deref(), Some(verify_command))
            .in_folder(&self.tester.parts.trees.repository_folder);
        let source_of = |path: &str| match project.role_of(path) {
            FileRole::Test | FileRole::TestSettings => FileSource::Other,
            FileRole::Manifest => FileSource::Both,
            FileRole::Code | FileRole::LockFile | FileRole::Other => FileSource::Own,
        };
        self.repo.mix(code, tests, source_of, &|path, own, other| {
            manifests::with_test_settings_of(path, own, other, verify_command)
        })
    }
}
