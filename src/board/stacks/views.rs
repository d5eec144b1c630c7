//! A card's chain, as the API shows it.

use crate::board::error::refuse;
use crate::board::{ReadTx, Result};
use crate::model::api::views::{LogText, StackedCard};
use crate::model::card::Card;
use crate::model::refusal::RefusalCode;
use crate::model::stack::{self, ParentState};

impl ReadTx<'_> {
    /// The cards below a card, the card, and those above it, from the bottom up. It is empty for a
    /// card that is in no stack.
    pub(in crate::board) fn stack_of(&self, card: &Card) -> Result<Vec<StackedCard>> {
        let mut cards = vec![card.clone()];
        while let Some(id) = cards[0].workspace.parent_id
            && cards.len() < stack::DEPTH_MAX
            && cards.iter().all(|known| known.id != id)
        {
            cards.insert(0, self.db.card(id)?);
        }
        self.add_the_cards_above(card, &mut cards)?;
        if cards.len() == 1 {
            return Ok(Vec::new());
        }
        cards.iter().map(|card| self.stacked_card(card)).collect()
    }

    /// A stretch of the log of a card's latest restack.
    pub fn restack_log(&self, card_ref: &str, offset: u64, limit: usize) -> Result<LogText> {
        let card = self.card(card_ref)?;
        let Some(restack) = self.db.restacks(card.workspace.id)?.into_iter().next() else {
            let message = format!("{} has not been restacked.", self.ref_of(card.id));
            return refuse(RefusalCode::NotFound, message);
        };
        self.log_text(&restack.job_id, offset, limit)
    }

    fn add_the_cards_above(&self, card: &Card, cards: &mut Vec<Card>) -> Result<()> {
        for child in self.db.children(card.id)? {
            if !child.archived && cards.iter().all(|known| known.id != child.id) {
                cards.push(child.clone());
                self.add_the_cards_above(&child, cards)?;
            }
        }
        Ok(())
    }

    fn stacked_card(&self, card: &Card) -> Result<StackedCard> {
        let workspace = &card.workspace;
        let state = self.parent_of(workspace)?.map_or(ParentState::Landed, |parent| parent.state);
        Ok(StackedCard {
            card_ref: self.ref_of(card.id),
            title: card.title.clone(),
            on: workspace.parent_id.map(|id| self.ref_of(id)),
            stage: self.columns.get(card.stage_id).name.clone(),
            status: card.status,
            archived: card.archived,
            approved: workspace.approved_sha.is_some(),
            landed: workspace.has_landed(),
            done: self.is_finished(card),
            being_restacked: self.db.is_being_restacked(workspace.id)?,
            out_of_date: workspace.unlanded_commit().is_some()
                && state.restack_target(workspace.parent_sha.as_ref()).is_some(),
        })
    }
}
