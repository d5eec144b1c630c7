//! Whose card it is: the agent's or people's, never both. Taking over and handing back.

use crate::board::error::refuse;
use crate::board::runs::RunDriver;
use crate::board::{Result, WriteTx};
use crate::model::card::timeline::EntryType;
use crate::model::card::{Card, OwnerKind, Status};
use crate::model::ids::UserId;
use crate::model::refusal::Code;

impl WriteTx<'_> {
    pub(super) fn change_owners(&self, card: &mut Card, owners: &[String]) -> Result<()> {
        let (mut users, mut names) = (Vec::new(), Vec::new());
        for owner in owners.iter().filter(|owner| *owner != "agent") {
            let id = owner.strip_prefix("user:").and_then(|id| id.parse().ok()).map(UserId);
            let Some((id, Some(name))) = id.zip(id.map(|id| self.db.user_name(id)).transpose()?)
            else {
                let message = format!(
                    "{owner:?} is no owner. Use \"agent\", or \"user:ID\" with a person's id."
                );
                return refuse(Code::Invalid, message);
            };
            users.push(id);
            names.push(name);
        }
        let (holder, text) = match (owners.len() > users.len(), users.is_empty()) {
            (true, false) => {
                return refuse(
                    Code::Invalid,
                    "A card is the agent's or people's, never both. Choose one.",
                );
            }
            (true, true) => (Some(OwnerKind::Ai), "Handed the card to the agent.".to_owned()),
            (false, false) => {
                (Some(OwnerKind::Human), format!("Gave the card to {}.", names.join(" and ")))
            }
            (false, true) => (None, "Released the card.".to_owned()),
        };
        let was_a_persons = card.is_owned_by_a_person();
        self.write_owners(card, holder, &users)?;
        self.record(card.id, EntryType::OwnersChanged, text)?;

        let is_owned_by_a_person = card.is_owned_by_a_person();
        match RunDriver::of_active_run(self, card)? {
            Some(mut run) if is_owned_by_a_person && !was_a_persons => run.take_over(),
            Some(mut run) if was_a_persons && !is_owned_by_a_person => run.hand_back(),
            Some(_) => Ok(()),
            None => match card.status {
                Status::Working
                    if !is_owned_by_a_person && self.columns.get(card.stage_id).ai_enabled =>
                {
                    self.set_status(card, Status::Ready)
                }
                _ => Ok(()),
            },
        }
    }

    pub(in crate::board) fn write_owners(
        &self,
        card: &mut Card,
        holder: Option<OwnerKind>,
        users: &[UserId],
    ) -> Result<()> {
        card.active_owner = holder;
        self.db.replace_owners(card.id, users)?;
        Ok(self.db.save_card(card)?)
    }
}
