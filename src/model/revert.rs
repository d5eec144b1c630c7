//! Undoing a landing.

use crate::model::card::timeline::Author;
use crate::model::ids::{CardId, WorkspaceId};

/// A person's request to undo a landing, which a card of its own carries out.
#[derive(Clone, Debug)]
pub struct Revert {
    /// The card that carries it out.
    pub card_id: CardId,
    /// The workspace whose landing it undoes.
    pub original_id: WorkspaceId,
    pub author: Author,
    pub reason: String,
    /// The person's word still approves it, and it goes ahead of other cards. That ends when it is
    /// done, sent back, or moved by hand.
    pub is_urgent: bool,
    /// The workspace in which the original card began again, once the revert is done.
    pub successor_id: Option<WorkspaceId>,
}
