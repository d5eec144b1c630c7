//! Makes a node's own tree ready, and decides whose fault a failed set-up is.

use anyhow::{Result, bail};

use super::attempt::RunningAttempt;
use super::outcome::NodeResult;
use crate::model::flow::NodeType;
use crate::model::run::Outcome;
use crate::runner::sandbox::HomeKind;
use crate::runner::trees::{SetUpFailure, SetUpRequest};

/// Runs set-up if the tree is not ready for this home. If it fails, that is an error, which blocks
/// the card. But where the card's own changes broke it, the failure is returned as a verdict.
pub fn prepare(attempt: &mut RunningAttempt, home: HomeKind) -> Result<Option<NodeResult>> {
    let tree = &attempt.tree.tree;
    // An agent may be here to put the repository's folder back.
    let cannot_start = home == HomeKind::Agents && tree.layout.start_folder().is_err();
    if cannot_start || tree.inside.is_rebasing()? {
        return Ok(None);
    }
    let set_up = SetUpRequest {
        tree,
        commands: attempt.launcher.commands_in(&tree.layout),
        command: attempt.node.setup_command.as_deref(),
        home,
        is_unused: attempt.tree.is_unused,
    };
    let trees = attempt.trees();
    let Some(failure) = trees.set_up(set_up, attempt.context.tools, attempt.context.log)? else {
        return Ok(None);
    };
    let node_result = result_of(attempt, &failure)?;
    if home == HomeKind::Agents {
        // An agent is here to mend that.
        return Ok(None);
    }
    Ok(Some(node_result))
}

/// The verdict on a failed set-up, or an error if the card is not to blame.
pub fn result_of(attempt: &RunningAttempt, failure: &SetUpFailure) -> Result<NodeResult> {
    if attempt.node.node_type == NodeType::Shell || !may_be_the_cards_fault(attempt, failure)? {
        bail!(failure.explain());
    }
    Ok(NodeResult::new(Outcome::Failed, failure.blame_the_card()))
}

fn may_be_the_cards_fault(attempt: &RunningAttempt, failure: &SetUpFailure) -> Result<bool> {
    if failure.ran.refusal.is_some() {
        return Ok(false);
    }
    let parts = attempt.launcher.parts;
    let tree = &attempt.tree.tree.inside;
    let fork = attempt.context.tools.publisher.start_of(&tree.head()?)?;
    let has_loose_work = !attempt.tree.is_unused && !tree.loose()?.is_empty();
    Ok(has_loose_work || parts.trees.inputs_differ(&fork, &tree.head()?, &failure.line)?)
}
