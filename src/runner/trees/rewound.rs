//! Keeps what a rewind has left behind out of the card's next tree.

use anyhow::{Context, Result};

use super::{JobContext, Trees};
use crate::model::protocol::NodeAssignment;

impl Trees {
    /// Takes back the card's tree if that is from before the card's latest rewind. Its commits stay on
    /// the old branch, and the rest of its work is salvaged. The card must be locked.
    pub(super) fn leave_a_rewound_tree(
        &self,
        node: &NodeAssignment,
        context: &JobContext,
    ) -> Result<()> {
        let card_ref = context.job.assignment.card_ref.as_str();
        let rewound_at = node.commits.rewound_at;
        if rewound_at.is_none() || self.notes.of(card_ref)?.rewound_at == rewound_at {
            return Ok(());
        }
        if let Some(name) = self.registry.work_tree_of(card_ref) {
            self.take_back(&name, context.link, context.tools)
                .context("The card was rewound, and the work in its old tree cannot be saved")?;
        }
        self.notes.edit(card_ref, |notes| {
            notes.rewound_at = rewound_at;
            // The old branch stays until a person deletes it.
            notes.own_branches.clear();
        })
    }
}
