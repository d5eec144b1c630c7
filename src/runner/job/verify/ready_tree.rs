//! A judging tree that has been set up, and runs of the tests in it.

use std::cell::Cell;

use anyhow::{Result, bail};

use super::port_conflicts::{RunPolicy, TestRunner};
use crate::model::ids::{CommitId, JobId};
use crate::runner::commands::{CommandResult, TreeCommands};
use crate::runner::job::{RunnerParts, requests};
use crate::runner::link::JobLog;
use crate::runner::sandbox::HomeKind;
use crate::runner::trees::{JudgingTree, SetUpFailure, SetUpRequest, TreeTools};

/// Runs the tests once, with these commands of a judging tree.
pub type RunTests<'a> = &'a dyn Fn(&TreeCommands, &mut JobLog) -> Result<CommandResult>;

/// A judging tree, with all that setting it up and running the tests there needs.
pub struct TestTree<'a> {
    pub commands: TreeCommands<'a>,
    parts: &'a RunnerParts,
    tree: JudgingTree<'a>,
    setup_command: Option<&'a str>,
    tools: TreeTools<'a>,
    /// The tests have run in it since it was filled.
    is_used: Cell<bool>,
}

impl<'a> TestTree<'a> {
    /// Sets up a judging tree. The inner error is a set-up command that ran and failed.
    pub fn set_up(
        parts: &'a RunnerParts,
        tree: JudgingTree<'a>,
        commands: TreeCommands<'a>,
        setup_command: Option<&'a str>,
        tools: TreeTools<'a>,
        log: &mut JobLog,
    ) -> Result<Result<TestTree<'a>, SetUpFailure>> {
        let commands = commands.with_ci_set();
        let is_used = Cell::new(false);
        let ready = TestTree { commands, parts, tree, setup_command, tools, is_used };
        match ready.run_set_up(log)? {
            Some(failure) => Ok(Err(failure)),
            None => Ok(Ok(ready)),
        }
    }

    pub fn commit(&self) -> &CommitId {
        &self.tree.commit
    }

    /// Runs the tests, and again if they may have got in the way of another job's. `job` is the one
    /// that they are for.
    pub fn run(
        &self,
        job: Option<&JobId>,
        policy: RunPolicy,
        log: &mut JobLog,
        run: RunTests,
    ) -> Result<CommandResult> {
        let control = &self.tools.commands.control;
        let tests =
            TestRunner { parts: self.parts, control, job, tree: &self.commands.layout.tree };
        let ran = tests.run_clear_of_others(policy, log, |log| {
            self.undo_the_last_run(log)?;
            run(&self.commands, log)
        })?;
        self.parts.trees.large_outputs.add_from(&self.tree.tree, log)?;
        Ok(ran)
    }

    /// Puts the tree back as it was before the tests. A checker that mends a file and fails would
    /// otherwise pass the second time.
    fn undo_the_last_run(&self, log: &mut JobLog) -> Result<()> {
        if self.is_used.replace(true) {
            self.tree.fill(log)?;
            if let Some(failure) = self.run_set_up(log)? {
                bail!(failure.explain());
            }
        }
        Ok(())
    }

    fn run_set_up(&self, log: &mut JobLog) -> Result<Option<SetUpFailure>> {
        self.tools.commands.empty_the_temporary_folder(requests::SOCKET)?;
        let set_up = SetUpRequest {
            tree: &self.tree.tree,
            commands: self.commands.clone(),
            command: self.setup_command,
            home: HomeKind::Judging,
            is_unused: true,
        };
        self.parts.trees.set_up(set_up, self.tools, log)
    }
}
