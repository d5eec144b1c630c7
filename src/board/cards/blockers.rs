//! The cards that must be done before a card is pulled.

use crate::board::error::refuse_with;
use crate::board::{Result, WriteTx};
use crate::model::card::Card;
use crate::model::refusal::RefusalCode;
use crate::model::remedy::{Remedy, ShowTarget};

impl WriteTx<'_> {
    /// Replaces a card's blockers, and says whether that changed anything.
    pub(super) fn change_blockers(&self, card: &Card, refs: &[String]) -> Result<bool> {
        let mut blockers = Vec::new();
        let mut unknown = Vec::new();
        for card_ref in refs {
            match self.find_card(card_ref)? {
                Some(blocker) => {
                    self.refuse_for_a_try(blocker.id, "hold up a card")?;
                    blockers.push(blocker.id);
                }
                None => unknown.push(card_ref.as_str()),
            }
        }
        if !unknown.is_empty() {
            let message = format!("No card has the ref {}.", unknown.join(" or "));
            return refuse_with(RefusalCode::UnknownRefs, message, Remedy::See(ShowTarget::Board));
        }
        blockers.sort();
        blockers.dedup();
        let before: Vec<_> = self.db.blockers(card.id)?.iter().map(|blocker| blocker.id).collect();
        self.db.replace_blockers(card.id, &blockers)?;
        self.refuse_a_cycle(card.id)?;
        Ok(before != blockers)
    }
}
