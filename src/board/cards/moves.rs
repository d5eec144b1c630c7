//! A person moves, archives or restores a card.

use crate::board::error::refuse_with;
use crate::board::runs::RunDriver;
use crate::board::{Result, WriteTx};
use crate::model::api::requests::MoveRequest;
use crate::model::api::views::CardView;
use crate::model::board::stage::Stage;
use crate::model::card::timeline::EntryType;
use crate::model::card::{Card, CardStatus, OwnerKind};
use crate::model::refusal::RefusalCode;
use crate::model::remedy::Remedy;

impl WriteTx<'_> {
    pub fn move_card(&self, card_ref: &str, request: &MoveRequest) -> Result<CardView> {
        let mut card = self.card_on_the_board(card_ref)?;
        self.refuse_for_a_try(card.id, "be moved")?;
        let from = self.columns.get(card.stage_id);
        let to = self.columns.find(&request.stage)?;
        if from.id != to.id {
            self.refuse_to_ship_before_the_parent(&card, to)?;
            self.close_tries_for_a_move(card.id, to)?;
            self.db.end_a_reverts_urgency(card.id)?;
            if let Some(mut run) = RunDriver::of_active_run(self, &mut card)? {
                if to.id != self.columns.last().id {
                    let name = self.ref_of(run.card.id);
                    let cause = format!(
                        "{name} has an active run in {}. Cancel that, and then move it.",
                        from.name
                    );
                    let remedy = Remedy::CancelRun { card: name, run: run.run.id };
                    return refuse_with(RefusalCode::WouldStrandRun, cause, remedy);
                }
                run.cancel(Some("the card was moved to the last stage"))?;
            }
            self.record(
                card.id,
                EntryType::Moved,
                format!("Moved the card from {} to {}.", from.name, to.name),
            )?;
            self.arrive_by_hand(&mut card, to)?;
        }
        // The last stage stays in order of arrival, since the board shows only its latest cards.
        if let Some(index) = request.position
            && to.id != self.columns.last().id
        {
            card.position = self.db.open_position(to.id, card.id, index)?;
            self.db.save_card(&card)?;
        }
        self.view(&card)
    }

    pub fn archive(&self, card_ref: &str) -> Result<CardView> {
        let mut card = self.card(card_ref)?;
        self.refuse_for_a_try(card.id, "be archived")?;
        self.abandon_tries(&mut card, "its card was archived")?;
        if let Some(mut run) = RunDriver::of_active_run(self, &mut card)? {
            run.cancel(Some("the card was archived"))?;
        }
        if !card.archived {
            card.archived = true;
            self.db.end_a_reverts_urgency(card.id)?;
            self.db.save_card(&card)?;
            self.record(card.id, EntryType::Archived, "Archived the card.")?;
        }
        self.view(&card)
    }

    pub fn restore(&self, card_ref: &str) -> Result<CardView> {
        let mut card = self.card(card_ref)?;
        self.refuse_for_a_try(card.id, "be restored")?;
        if card.archived {
            self.refuse_a_second_revert(&card)?;
            card.archived = false;
            card.position = self.db.bottom_position(card.stage_id)?;
            // Its run was cancelled. Showing that asks a person before any more is spent on it.
            let was_in_a_run = card.active_owner == Some(OwnerKind::Ai)
                && self.columns.get(card.stage_id).ai_enabled
                && matches!(card.status, CardStatus::Working | CardStatus::NeedsInput);
            let status = if was_in_a_run { CardStatus::Failed } else { card.status };
            self.set_status(&mut card, status)?;
            self.record(card.id, EntryType::Restored, "Restored the card.")?;
        }
        self.view(&card)
    }

    /// Puts a card in a stage that someone chose. Whoever puts an unowned card where work is done
    /// has picked that work up.
    pub(super) fn arrive_by_hand(&self, card: &mut Card, stage: &Stage) -> Result<()> {
        if let Some(user) = self.caller.user_id()
            && stage.kind.is_worked()
            && card.active_owner.is_none()
        {
            self.write_owners(card, Some(OwnerKind::Human), &[user])?;
            self.record(card.id, EntryType::OwnersChanged, "Took the card.")?;
        }
        let status = match card.status {
            _ if stage.ai_enabled && card.active_owner == Some(OwnerKind::Ai) => CardStatus::Ready,
            CardStatus::Queued if stage.kind.can_be_pulled_from() => CardStatus::Ready,
            carried if stage.kind.statuses().contains(&carried) => carried,
            _ => stage.kind.statuses()[0],
        };
        self.place(card, stage.id, status)
    }
}
