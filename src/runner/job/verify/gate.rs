//! The gate that runs the board's test command.

use anyhow::{Result, bail};

use super::for_attempt;
use super::missing::{missing_requirement, refuse_a_doubtful_pass};
use super::port_conflicts::RunPolicy;
use super::ready_tree::RunTests;
use super::red_base::{self, CardFailureKind};
use crate::model::ids::CommitId;
use crate::model::run::Outcome;
use crate::model::text;
use crate::runner::commands::TreeCommands;
use crate::runner::job::attempt::RunningAttempt;
use crate::runner::job::outcome::NodeResult;
use crate::runner::job::{RunnerParts, shell_node};
use crate::runner::link::JobLog;
use crate::runner::trees::TreeTools;

const PASS_REUSED: &str = "[The tests are not run again: they passed for this card on this runner \
    today, with the same files, commands and copied files.]";

const TREE_AT_FAULT: &str =
    "[The base fails only in a tree that has been used, so the card is judged again in a new one.]";

/// Runs the gate, and reaches its verdict.
pub fn run(attempt: &mut RunningAttempt) -> Result<NodeResult> {
    let job = attempt.job();
    let notes = &attempt.trees().notes;
    let conditions = digest_of_conditions(
        attempt.launcher.parts,
        &attempt.tree.tree.inside.head()?,
        attempt.node.setup_command.as_deref(),
        &shell_node::script_of(attempt.launcher),
        attempt.context.tools,
    )?;
    let is_approved = attempt.node.commits.approved_sha.is_some();
    if is_approved && notes.of(job.card_ref.as_str())?.pass.as_ref() == Some(&conditions) {
        attempt.context.log.line(PASS_REUSED);
        attempt.has_reused_a_pass = true;
        return Ok(NodeResult::succeeded());
    }
    notes.edit(job.card_ref.as_str(), |notes| notes.pass = None)?;
    let launcher = attempt.launcher;
    let run_tests =
        |commands: &TreeCommands, log: &mut JobLog| shell_node::run_a_gate(launcher, commands, log);
    let (mut node_result, failure) = judge(attempt, &run_tests)?;
    if node_result.outcome == Outcome::Failed {
        node_result = match red_base::blame_if_red(attempt, node_result, failure, &run_tests)? {
            Some(node_result) => node_result,
            None => {
                attempt.context.log.line(TREE_AT_FAULT);
                let (node_result, _) = judge(attempt, &run_tests)?;
                node_result
            }
        };
    }
    if node_result.outcome == Outcome::Succeeded {
        notes.edit(job.card_ref.as_str(), |notes| notes.pass = Some(conditions))?;
    }
    Ok(node_result)
}

/// Returns the verdict on the card's commit, and what kind of failure that is if it is one.
fn judge(
    attempt: &mut RunningAttempt,
    run_tests: RunTests,
) -> Result<(NodeResult, CardFailureKind)> {
    let tree = match for_attempt::prepare(attempt)? {
        Ok(tree) => tree,
        Err(failure) if failure.ran.refusal.is_some() || !attempt.has_a_branch() => {
            bail!(failure.explain())
        }
        Err(failure) => {
            let node_result = NodeResult::new(Outcome::Failed, failure.blame_the_card());
            return Ok((node_result, CardFailureKind::SetUp));
        }
    };
    let ran =
        tree.run(Some(&attempt.job().id), RunPolicy::Usual, attempt.context.log, run_tests)?;
    refuse_a_doubtful_pass(&ran)?;
    attempt.report.tests =
        for_attempt::report_counts(attempt.launcher, &attempt.job().run, &tree, &ran)?;
    let note = for_attempt::note_on_ignored_files(attempt, &tree, &ran.output)?;
    let mut node_result = shell_node::result_of(attempt, &ran);
    if node_result.outcome == Outcome::Failed {
        node_result = node_result.with_a_note(note);
    }
    let failure = if missing_requirement(&ran).is_some() {
        CardFailureKind::MissingRequirement
    } else {
        CardFailureKind::Tests
    };
    Ok((node_result, failure))
}

/// A digest of all that a pass depends on.
pub(super) fn digest_of_conditions(
    parts: &RunnerParts,
    commit: &CommitId,
    setup_command: Option<&str>,
    script: &str,
    tools: TreeTools,
) -> Result<String> {
    let files = tools.publisher.repo.tree_of(commit)?;
    let set_up = parts.trees.digest_of_set_up(setup_command, tools)?;
    let today = jiff::ZonedDateTime::now().date();
    Ok(text::digest(format!("{files} {set_up} {today} {script}")))
}
