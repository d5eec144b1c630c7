//! Gives an attempt a judging tree for its commit, and compares that with the attempt's own tree.

use std::path::Path;

use anyhow::Result;

use super::ready_tree::TestTree;
use crate::model::evidence::measurement::ReportedCounts;
use crate::model::protocol::{BoardCommands, NodeAssignment};
use crate::model::text;
use crate::runner::commands::CommandResult;
use crate::runner::job::attempt::RunningAttempt;
use crate::runner::job::launcher::JobLauncher;
use crate::runner::link::JobLog;
use crate::runner::trees::{CommitToJudge, JudgingTree, SetUpFailure, TreeTools};

const IGNORED_FILES_NAMED_MAX: usize = 20;

/// Takes a judging tree for the commit that the node's own tree is at, and sets it up.
pub fn prepare<'job>(
    attempt: &mut RunningAttempt<'_, 'job>,
) -> Result<Result<TestTree<'job>, SetUpFailure>> {
    attempt.context.announce(attempt.tree.tree.export()?);
    let commit = attempt.tree.tree.inside.head()?;
    let launcher = attempt.launcher;
    let branch = attempt.branch();
    let subject =
        CommitToJudge { card_ref: launcher.job.card_ref.as_str(), branch, commit: &commit };
    let tools = attempt.context.tools;
    let tree = launcher.parts.trees.take_a_judging_tree(subject, tools, attempt.context.log)?;
    set_up(launcher, attempt.node, tree, tools, attempt.context.log)
}

/// Sets up a judging tree with the node's set-up command.
pub(super) fn set_up<'a>(
    launcher: &JobLauncher<'a>,
    node: &'a NodeAssignment,
    tree: JudgingTree<'a>,
    tools: TreeTools<'a>,
    log: &mut JobLog,
) -> Result<Result<TestTree<'a>, SetUpFailure>> {
    let commands = launcher.commands_in(&tree.tree.layout);
    TestTree::set_up(launcher.parts, tree, commands, node.setup_command.as_deref(), tools, log)
}

/// Remembers a green run of the test command, and returns its counts with the base's, as far as this
/// runner knows those.
pub fn report_counts(
    launcher: &JobLauncher,
    verify_command: &str,
    tree: &TestTree,
    ran: &CommandResult,
) -> Result<Option<ReportedCounts>> {
    if !ran.succeeded() {
        return Ok(None);
    }
    let publisher = launcher.tools.publisher;
    let repo = &publisher.repo;
    let commands = BoardCommands {
        setup_command: launcher.job.node().and_then(|node| node.setup_command.clone()),
        verify_command: Some(verify_command.to_owned()),
    };
    let commit = tree.commit();
    let start = match publisher.start_in_its_stack(commit)? {
        Some(start) => Some(start),
        None => repo.merge_base(&publisher.base.commit(repo)?, commit)?,
    };
    let Some(start) = start else { return Ok(None) };
    Ok(Some(launcher.parts.suite_runs.counts_of(repo, commit, &start, &commands, ran)?))
}

/// Says which of the agent's files the tests did not have, because git ignores them. `output` is what
/// the tests printed.
pub fn note_on_ignored_files(
    attempt: &RunningAttempt,
    judging: &TestTree,
    output: &str,
) -> Result<Option<String>> {
    if !attempt.has_the_tree_to_itself() {
        return Ok(None);
    }
    let trees = attempt.trees();
    let work_tree = &attempt.tree.tree;
    let judging_tree = &judging.commands.layout.tree;
    trees.note_missed_files(work_tree, judging_tree, output)?;

    // Those that the tests have made in the judging tree too are only output.
    let is_output = |file: &String| judging_tree.join(file).symlink_metadata().is_ok();
    let ignored = trees.ignored_sources(work_tree)?;
    let (made, mut missing): (Vec<_>, Vec<_>) = ignored.into_iter().partition(is_output);
    let card_ref = attempt.job().card_ref.as_str();
    trees.notes.edit(card_ref, |notes| notes.made_by_tests.extend(made))?;
    if missing.is_empty() {
        return Ok(None);
    }

    let is_mentioned = |file: &String| {
        let stem = Path::new(file).file_stem().unwrap_or_default();
        output.contains(&*stem.to_string_lossy())
    };
    missing.sort_by_key(|file| !is_mentioned(file));
    let count = text::count(missing.len(), "file");
    missing.truncate(IGNORED_FILES_NAMED_MAX);
    Ok(Some(format!(
        "The tests run on the commit alone. The card's tree has {count} that git ignores, and that \
         the commit therefore lacks: {}. To add one, narrow the rule in .gitignore, or use \
         `git add --force`.",
        missing.join(", ")
    )))
}
