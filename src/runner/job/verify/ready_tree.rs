//! A judging tree that has been set up, and runs of the tests in it.

use std::cell::Cell;

use anyhow::{Result, bail};

use super::clashes::Tests;
use crate::model::ids::JobId;
use crate::runner::job::{Parts, requests};
use crate::runner::link::JobLog;
use crate::runner::sandbox::Home;
use crate::runner::tree_commands::{Ran, TreeCommands};
use crate::runner::trees::{JudgingTree, SetUp, SetUpFailure, Tools};

/// Runs the tests once, with these commands of a judging tree.
pub type RunTests<'a> = &'a dyn Fn(&TreeCommands, &mut JobLog) -> Result<Ran>;

/// A judging tree, with all that setting it up and running the tests there needs.
pub struct ReadyTree<'a> {
    pub commands: TreeCommands<'a>,
    parts: &'a Parts,
    tree: JudgingTree<'a>,
    setup_command: Option<&'a str>,
    tools: Tools<'a>,
    /// The tests have run in it since it was filled.
    is_used: Cell<bool>,
}

impl<'a> ReadyTree<'a> {
    pub fn set_up(
        parts: &'a Parts,
        tree: JudgingTree<'a>,
        commands: TreeCommands<'a>,
        setup_command: Option<&'a str>,
        tools: Tools<'a>,
        log: &mut JobLog,
    ) -> Result<Result<ReadyTree<'a>, SetUpFailure>> {
        let commands = commands.as_in_ci();
        let is_used = Cell::new(false);
        let ready = ReadyTree { commands, parts, tree, setup_command, tools, is_used };
        Ok(ready.run_set_up(log)?.map_or(Ok(ready), Err))
    }

    /// Runs the tests, and again if they may have clashed with another job's. `job` is the one that
    /// they are for.
    pub fn run(
        &self,
        job: Option<&JobId>,
        begins_alone: bool,
        log: &mut JobLog,
        run: RunTests,
    ) -> Result<Ran> {
        let control = &self.tools.commands.control;
        let tests = Tests { parts: self.parts, control, job, tree: &self.commands.layout.tree };
        let ran = tests.run_clear_of_others(begins_alone, log, |log| {
            self.undo_the_last_run(log)?;
            run(&self.commands, log)
        })?;
        self.parts.trees.note_large_outputs(&self.tree, log)?;
        Ok(ran)
    }

    /// A checker that mends a file and fails would pass the second time.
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
        let set_up = SetUp {
            tree: &self.tree.tree,
            commands: self.commands.clone(),
            command: self.setup_command,
            home: Home::Verdicts,
            is_unused: true,
        };
        self.parts.trees.set_up(set_up, self.tools, log)
    }
}
