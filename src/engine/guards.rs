//! Turns a success that was not earned into a failure, before any edge is consulted.

use crate::model::flow::{CardField, Node};
use crate::model::run::Attempt;

pub struct Evidence<'a> {
    pub attempt: &'a Attempt,
    /// An earlier visit to this node, for the same task, made a commit that the card still has.
    pub committed_before: bool,
    /// Those of the node's `writes` that are still empty on the card.
    pub blank_fields: &'a [CardField],
}

/// Why the success does not count, if it does not.
pub fn objection(node: &Node, evidence: &Evidence) -> Option<String> {
    let Evidence { attempt, committed_before, blank_fields } = evidence;
    let key = &node.key;
    let moved = attempt.git_sha.is_some() && attempt.git_sha != attempt.start_sha;
    if node.expects_commits && !moved && !attempt.no_changes {
        return Some(format!(
            "The node {key} reported success but committed nothing. Commit the work, or if an \
             earlier visit already did, declare success with --no-changes. (no_commits)"
        ));
    }
    if node.expects_commits && !moved && !committed_before {
        return Some(format!(
            "The node {key} reported that its work was already committed, but it has never made \
             a commit for this. (no_changes_unproven)"
        ));
    }
    let blank: Vec<_> = blank_fields.iter().map(|field| field.as_str()).collect();
    (!blank.is_empty()).then(|| {
        format!(
            "The node {key} reported success but left this empty on the card: {}. (missing_writes)",
            blank.join(", ")
        )
    })
}
