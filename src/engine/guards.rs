//! Turns a success that was not earned into a failure, before any edge is consulted.

use crate::model::flow::{CardField, Node};
use crate::model::run::Attempt;
use crate::model::run::failure::RunFailure;

/// An attempt that says it succeeded, and what the card shows of that.
pub struct ReportedSuccess<'a> {
    pub attempt: &'a Attempt,
    /// An earlier visit to this node, for the same task, made a commit that the card still has.
    pub committed_before: bool,
    /// Those of the node's `writes` that are still empty on the card.
    pub blank_fields: &'a [CardField],
}

/// Why the success does not count, if it does not.
pub fn objection(node: &Node, success: &ReportedSuccess) -> Option<RunFailure> {
    let ReportedSuccess { attempt, committed_before, blank_fields } = success;
    let has_committed = attempt.git_sha.is_some() && attempt.git_sha != attempt.start_sha;
    if node.expects_commits && !has_committed {
        if !attempt.no_changes {
            return Some(RunFailure::NoCommits { node: node.key.clone() });
        }
        if !committed_before {
            return Some(RunFailure::NoChangesUnproven { node: node.key.clone() });
        }
    }
    if !blank_fields.is_empty() {
        let fields = blank_fields.to_vec();
        return Some(RunFailure::MissingWrites { node: node.key.clone(), fields });
    }
    None
}
