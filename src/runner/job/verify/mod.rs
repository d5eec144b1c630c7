//! Runs the board's test command on a commit, in a judging tree, so that its verdict is about that
//! commit and nothing else.

mod clashes;
mod gate;
pub mod lacks;
mod ready_tree;
mod red_base;
mod test_runs;

use anyhow::Result;

pub use self::gate::run as gate;
pub use self::ready_tree::{ReadyTree, RunTests};
pub use self::red_base::BaseResults;
pub use self::test_runs::TestRuns;
use super::attempt::RunningAttempt;
use super::workplace::Workplace;
use crate::model::protocol::NodeAssignment;
use crate::model::text;
use crate::runner::link::JobLog;
use crate::runner::trees::{JudgingTree, SetUpFailure, Subject, Tools};

const IGNORED_FILES_NAMED_MAX: usize = 20;

/// Takes a judging tree for the commit that the node's own tree is at, and sets it up.
pub fn prepare<'job>(
    attempt: &mut RunningAttempt<'_, 'job>,
) -> Result<Result<ReadyTree<'job>, SetUpFailure>> {
    attempt.context.announce(attempt.tree.tree.export()?);
    let commit = attempt.tree.tree.inside.head()?;
    let place = attempt.place;
    let branch = attempt.has_a_branch().then_some(&place.branch);
    let subject = Subject { card_ref: place.job.card_ref.as_str(), branch, commit: &commit };
    let tools = attempt.context.tools;
    let tree = place.parts.trees.take_a_judging_tree(subject, tools, attempt.context.log)?;
    set_up(place, attempt.node, tree, tools, attempt.context.log)
}

fn set_up<'a>(
    place: &Workplace<'a>,
    node: &'a NodeAssignment,
    tree: JudgingTree<'a>,
    tools: Tools<'a>,
    log: &mut JobLog,
) -> Result<Result<ReadyTree<'a>, SetUpFailure>> {
    let commands = place.commands_in(&tree.tree.layout);
    ReadyTree::set_up(place.parts, tree, commands, node.setup_command.as_deref(), tools, log)
}

impl ReadyTree<'_> {
    /// Says which of the agent's files the tests did not have, because git ignores them. Those that
    /// the tests have made here too are only output.
    pub fn note_on_ignored_files(
        &self,
        attempt: &RunningAttempt,
        output: &str,
    ) -> Result<Option<String>> {
        if !attempt.has_the_tree_to_itself() {
            return Ok(None);
        }
        let trees = &attempt.place.parts.trees;
        trees.note_missed_files(&attempt.tree.tree, &self.commands.layout.tree, output)?;
        let is_output =
            |file: &String| self.commands.layout.tree.join(file).symlink_metadata().is_ok();
        let (made, mut missing): (Vec<_>, Vec<_>) =
            trees.ignored_sources(&attempt.tree.tree)?.into_iter().partition(is_output);
        trees
            .notes
            .edit(attempt.job().card_ref.as_str(), |notes| notes.made_by_tests.extend(made))?;
        if missing.is_empty() {
            return Ok(None);
        }
        let is_mentioned = |file: &String| {
            let stem = std::path::Path::new(file).file_stem().unwrap_or_default();
            output.contains(&*stem.to_string_lossy())
        };
        missing.sort_by_key(|file| !is_mentioned(file));
        let count = text::count(missing.len(), "file");
        missing.truncate(IGNORED_FILES_NAMED_MAX);
        Ok(Some(format!(
            "The tests run on the commit alone. The card's tree has {count} that git ignores, and \
             that the commit therefore lacks: {}. To add one, narrow the rule in .gitignore, or use \
             `git add --force`.",
            missing.join(", ")
        )))
    }
}
