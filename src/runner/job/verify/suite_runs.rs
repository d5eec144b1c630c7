//! Remembers what the test command reported on each set of files. What a card was tested on is
//! mostly the next card's base, so the base seldom has to be run for its counts.

use std::collections::VecDeque;

use anyhow::Result;
use parking_lot::Mutex;

use crate::model::evidence::CountsBeforeAndAfter;
use crate::model::evidence::measurement::ReportedCounts;
use crate::model::evidence::verdict::SuiteRun;
use crate::model::ids::CommitId;
use crate::model::protocol::BoardCommands;
use crate::repo::Repo;
use crate::runner::commands::CommandResult;

const REMEMBERED_MAX: usize = 200;

/// The latest runs of the test command on this runner, newest first, each under its key.
#[derive(Default)]
pub struct SuiteRuns(Mutex<VecDeque<(String, SuiteRun)>>);

impl SuiteRuns {
    /// Names a commit's files together with the commands that test them.
    pub fn key(repo: &Repo, commit: &CommitId, commands: &BoardCommands) -> Result<String> {
        let BoardCommands { setup_command, verify_command } = commands;
        Ok(format!("{} {setup_command:?} {verify_command:?}", repo.tree_of(commit)?))
    }

    /// Remembers a run, and returns it as it is remembered.
    pub fn add(&self, key: String, ran: &CommandResult) -> SuiteRun {
        let run = SuiteRun { passed: ran.succeeded(), report: ran.tests.clone() };
        let mut runs = self.0.lock();
        runs.push_front((key, run.clone()));
        runs.truncate(REMEMBERED_MAX);
        run
    }

    pub fn get(&self, key: &str) -> Option<SuiteRun> {
        let runs = self.0.lock();
        runs.iter().find(|(other, _)| other == key).map(|(_, run)| run.clone())
    }

    /// Remembers a run on a commit, and returns its counts with those at `start`, as far as they are
    /// known.
    pub(super) fn counts_of(
        &self,
        repo: &Repo,
        commit: &CommitId,
        start: &CommitId,
        commands: &BoardCommands,
        ran: &CommandResult,
    ) -> Result<ReportedCounts> {
        self.add(SuiteRuns::key(repo, commit, commands)?, ran);
        let at_the_start = self.get(&SuiteRuns::key(repo, start, commands)?);
        let tests = CountsBeforeAndAfter {
            base: at_the_start.and_then(|run| run.report.counts),
            card: ran.tests.counts,
        };
        Ok(ReportedCounts { git_sha: commit.clone(), base_sha: start.clone(), tests })
    }
}
