//! Events on cards. This file has what they all share: finding a card, placing it, writing its
//! status and adding to its timeline.

mod alarms;
mod attachments;
mod blockers;
mod changes;
mod draft_comments;
mod edits;
mod file_contents;
mod filters;
mod history;
mod imports;
mod moves;
mod on_the_board;
mod owners;
mod partial_changes;
mod questions;
mod review;
mod review_comments;
mod search;
mod sources;
mod stale_edits;
mod tasks;
mod tiles;
mod uploads;
mod viewing;
mod views;

pub(super) use self::changes::CheckpointDiffs;
pub use self::changes::DiffStart;
pub use self::file_contents::FileContents;
pub use self::filters::{FilterChoices, OwnerChoice};
pub use self::search::SearchResults;
pub use self::tiles::{BoardTiles, CardTile, DONE_SHOWN};
use super::error::{refuse, refuse_with};
use super::{ReadTx, Result, WriteTx};
use crate::model::board::access::Caller;
use crate::model::card::timeline::{Author, EntryType, TimelineEntry};
use crate::model::card::{Card, CardStatus};
use crate::model::ids::{CardId, CardRef, EntryId, StageId};
use crate::model::refusal::RefusalCode;
use crate::model::remedy::{Remedy, ShowTarget};

impl ReadTx<'_> {
    /// The card that a ref names. That of a try which has been picked names its card.
    pub(super) fn card(&self, card_ref: &str) -> Result<Card> {
        match self.find_card(card_ref)? {
            Some(card) if card.workspace.card_id != card.id => {
                Ok(self.db.card(card.workspace.card_id)?)
            }
            Some(card) => Ok(card),
            None => refuse_with(
                RefusalCode::NotFound,
                format!("There is no card {card_ref:?}."),
                Remedy::See(ShowTarget::Search),
            ),
        }
    }

    pub(super) fn find_card(&self, card_ref: &str) -> Result<Option<Card>> {
        let Some(id) = CardId::from_ref(&self.board.key, card_ref) else { return Ok(None) };
        Ok(self.db.find_card(id)?)
    }

    /// A card that the caller may change. A job may change only its own.
    pub(super) fn card_to_change(&self, card_ref: &str) -> Result<Card> {
        let card = self.card(card_ref)?;
        match self.caller {
            Caller::Job { card_id, .. } if *card_id != card.id => refuse(
                RefusalCode::Forbidden,
                format!("This job may change only its own card, {}.", self.ref_of(*card_id)),
            ),
            _ => Ok(card),
        }
    }

    /// A card that the caller may change, and that is not archived.
    pub(super) fn card_on_the_board(&self, card_ref: &str) -> Result<Card> {
        let card = self.card_to_change(card_ref)?;
        if card.archived
            && let Some(tried) = card.id.tried_card()
        {
            let cause = format!("The try {} has been set aside.", self.ref_of(card.id));
            let remedy = Remedy::PickATry { card: self.ref_of(tried) };
            return refuse_with(RefusalCode::Invalid, cause, remedy);
        }
        if card.archived {
            let name = self.ref_of(card.id);
            return refuse_with(
                RefusalCode::Invalid,
                format!("{name} is archived."),
                Remedy::Restore { card: name },
            );
        }
        Ok(card)
    }

    pub(super) fn ref_of(&self, id: CardId) -> CardRef {
        id.to_ref(&self.board.key)
    }

    /// Whether the cards that depend on this one may go ahead.
    pub(super) fn is_finished(&self, card: &Card) -> bool {
        card.is_finished || self.columns.is_finished(card.stage_id)
    }
}

impl WriteTx<'_> {
    /// Sets a card's status, as nothing else does, and saves the card. A status that
    /// the stage does not allow becomes its default.
    pub(super) fn set_status(&self, card: &mut Card, wanted: CardStatus) -> Result<()> {
        let allowed = self.columns.get(card.stage_id).kind.statuses();
        let may_rest = card.is_finished || card.stage_id == self.columns.last().id;
        let is_done = wanted == CardStatus::Ready && may_rest;
        let status = if is_done || allowed.contains(&wanted) { wanted } else { allowed[0] };
        if status != card.status {
            card.status = status;
            card.status_since = self.now;
            if !card.id.is_a_try() || status == CardStatus::NeedsInput {
                self.changed_cards.borrow_mut().insert(card.id);
            }
        }
        self.db.save_card(card)?;
        match card.id.tried_card() {
            Some(tried) => self.follow_its_tries(tried),
            None => Ok(()),
        }
    }

    /// Puts a card at the bottom of a stage.
    pub(super) fn place(&self, card: &mut Card, stage: StageId, status: CardStatus) -> Result<()> {
        if card.stage_id != stage {
            card.position = self.db.bottom_position(stage)?;
            card.stage_id = stage;
            card.status_since = self.now;
        }
        let is_done = status == CardStatus::Ready && stage == self.columns.last().id;
        card.is_finished = is_done || self.columns.is_finished(stage);
        card.next_work_stage_id = match self.columns.work_stage_for(stage) {
            Some(next) if !is_done => Some(next.id),
            _ => None,
        };
        self.set_status(card, status)
    }

    /// Adds to the timeline in the caller's name.
    pub(super) fn record(
        &self,
        card: CardId,
        kind: EntryType,
        text: impl Into<String>,
    ) -> Result<EntryId> {
        self.record_as(self.author(), card, kind, text)
    }

    pub(super) fn record_as(
        &self,
        author: Author,
        card: CardId,
        kind: EntryType,
        text: impl Into<String>,
    ) -> Result<EntryId> {
        Ok(self.db.insert_entry(card, &TimelineEntry::new(kind, author, text.into(), self.now))?)
    }
}
