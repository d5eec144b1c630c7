//! What is done in a tree before and after a node of any type.

use anyhow::Result;

use super::attempt::RunningAttempt;
use super::outcome::NodeResult;
use super::{agent, checked, commits_so_far, set_up, shell_node, verify};
use crate::model::flow::NodeType;
use crate::model::run::Outcome;
use crate::runner::sandbox::HomeKind;
use crate::runner::supervisor::StopReason;
use crate::runner::trees::HeadPosition;

/// Makes the tree ready, runs the node, and takes its work out of the tree.
pub fn run(attempt: &mut RunningAttempt) -> Result<NodeResult> {
    let note_on_loose_files = set_loose_files_aside_for_a_gate(attempt)?;
    let set_up_failure = prepare_the_tree(attempt)?;
    attempt.tree.begin(attempt.context)?;
    let mut start = None;
    if attempt.has_the_tree_to_itself() {
        start = Some(attempt.tree.head_position()?);
    }

    let node_result = match set_up_failure {
        Some(failure) => Ok(failure),
        None => commits_so_far::send_during(attempt, run_by_type),
    };
    // A job that was stopped can run no git. After any other error, its work is still taken out.
    if node_result.as_ref().is_err_and(|error| error.is::<StopReason>()) {
        return node_result;
    }
    take_out_the_work(attempt, start.as_ref())?;

    let mut node_result = node_result?;
    if node_result.outcome == Outcome::Failed {
        node_result = node_result.with_a_note(note_on_loose_files);
    }
    if attempt.has_a_branch() && !attempt.has_reused_a_pass {
        look_for_escaped_commits(attempt, &node_result)?;
    }
    Ok(node_result)
}

/// Leaves a gate only what is committed. Returns a note for its verdict if there was more.
fn set_loose_files_aside_for_a_gate(attempt: &mut RunningAttempt) -> Result<Option<String>> {
    if attempt.node.node_type != NodeType::Gate {
        return Ok(None);
    }
    let Some(salvage) = attempt.clear_the_tree()? else { return Ok(None) };
    let note = format!("The gate judges only what is committed. {salvage}");
    attempt.context.announce([salvage]);
    Ok(Some(note))
}

/// Sets the tree up, unless other jobs are at work in it or the node uses a judging tree. Returns the
/// verdict if the card's own changes have broken set-up.
fn prepare_the_tree(attempt: &mut RunningAttempt) -> Result<Option<NodeResult>> {
    let node = attempt.node;
    if !attempt.tree.is_first || node.runs_the_verify_command() {
        return Ok(None);
    }
    let home = match node.node_type {
        NodeType::Agent => HomeKind::Agents,
        NodeType::Shell => attempt.trees().home_of(&attempt.launcher.layout.key),
        _ => HomeKind::Judging,
    };
    let failure = set_up::prepare(attempt, home)?;
    if node.node_type == NodeType::Shell && attempt.has_a_branch() {
        prepare_to_publish(attempt)?;
    }
    Ok(failure)
}

fn run_by_type(attempt: &mut RunningAttempt) -> Result<NodeResult> {
    let node = attempt.node;
    match (node.node_type, &node.success_check) {
        (NodeType::Agent, Some(check)) => checked::run(attempt, check),
        (NodeType::Agent, None) => {
            let (node_result, _) = agent::run(attempt)?;
            Ok(node_result)
        }
        _ if node.runs_the_verify_command() => verify::gate(attempt),
        _ => shell_node::run(attempt),
    }
}

/// Takes the tree back from the node, salvages what it has dropped since `start`, and gives the clone
/// its commits.
pub(super) fn take_out_the_work(
    attempt: &mut RunningAttempt,
    start: Option<&HeadPosition>,
) -> Result<()> {
    let node = attempt.node;
    if !attempt.has_reused_a_pass {
        // The node may have pushed, so the remote has to be asked again.
        attempt.context.tools.publisher.take_the_listing();
    }
    attempt.tree.end(attempt.context, attempt.branch())?;
    if let Some(start) = start {
        attempt.tree.keep_dropped_commits(start, attempt.context)?;
    }
    if node.node_type == NodeType::Gate && !node.runs_the_verify_command() {
        attempt.clear_away_a_commands_files()?;
    }
    if attempt.has_a_branch() && node.node_type != NodeType::Shell {
        let moves = attempt.tree.tree.inside.reflog()?;
        attempt.trees().own_commits.add(&attempt.job().card_ref, &moves)?;
    }
    attempt.tree.finish(attempt.context)
}

/// Makes the card's commits fit for a shell node to push.
fn prepare_to_publish(attempt: &mut RunningAttempt) -> Result<()> {
    check_own_commits(attempt)?;
    attempt.trees().own_commits.begin_publishing(&attempt.job().card_ref)?;

    let tree = &attempt.tree.tree;
    if tree.inside.is_rebasing()? {
        return Ok(());
    }
    attempt.context.announce(tree.export()?);
    let publisher = attempt.context.tools.publisher;
    let tip = attempt.tip()?;
    let pushed = attempt.node.commits.remote_sha.as_ref();
    let masker = &attempt.context.log.masker;
    let prepared = publisher.prepare_commits(&tip, pushed, masker, attempt.job().vars.untrusted)?;
    if prepared != tip {
        tree.inside.check_out(Some(&attempt.launcher.branch), &prepared)?;
    }
    Ok(())
}

/// Raises the alarm if one of the card's commits is on the base, unless this node has published it.
fn look_for_escaped_commits(attempt: &mut RunningAttempt, node_result: &NodeResult) -> Result<()> {
    let has_published = node_result.landed_sha.is_some() || node_result.remote_sha.is_some();
    if attempt.node.node_type == NodeType::Shell && has_published {
        return attempt.trees().own_commits.publish_all(&attempt.job().card_ref);
    }
    check_own_commits(attempt)
}

/// Looks for the card's commits on the base. A remote or a board that is out of reach is no reason to
/// stop, since this is done again later.
fn check_own_commits(attempt: &mut RunningAttempt) -> Result<()> {
    let own_commits = &attempt.trees().own_commits;
    let publisher = attempt.context.tools.publisher;
    match own_commits.check(&attempt.job().card_ref, publisher, attempt.context.link) {
        Err(error) if error.is::<StopReason>() => return Err(error),
        Err(error) => attempt.context.log.line(format!("[Could not look at the base. {error:#}]")),
        Ok(()) => {}
    }
    Ok(())
}
