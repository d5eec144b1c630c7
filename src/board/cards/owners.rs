//! Whose card it is: the agent's or people's, never both. Taking over and handing back.

use crate::board::error::refuse;
use crate::board::runs::RunDriver;
use crate::board::{Result, WriteTx};
use crate::model::card::filter::THE_AGENT;
use crate::model::card::timeline::EntryType;
use crate::model::card::{Card, CardStatus, OwnerKind};
use crate::model::ids::UserId;
use crate::model::refusal::RefusalCode;

impl WriteTx<'_> {
    pub(in crate::board) fn change_owners(&self, card: &mut Card, owners: &[String]) -> Result<()> {
        let mut users = Vec::new();
        let mut names = Vec::new();
        for owner in owners.iter().filter(|owner| *owner != THE_AGENT) {
            let (id, name) = self.user_named_by(owner)?;
            users.push(id);
            names.push(name);
        }
        let has_the_agent = owners.iter().any(|owner| owner == THE_AGENT);
        if has_the_agent && !users.is_empty() {
            let message = "A card is the agent's or people's, never both. Choose one.";
            return refuse(RefusalCode::Invalid, message);
        }
        let (holder, text) = if has_the_agent {
            (Some(OwnerKind::Ai), "Handed the card to the agent.".to_owned())
        } else if users.is_empty() {
            (None, "Released the card.".to_owned())
        } else if users.iter().all(|user| Some(*user) == self.caller.user_id()) {
            (Some(OwnerKind::Human), "Took the card over.".to_owned())
        } else {
            (Some(OwnerKind::Human), format!("Gave the card to {}.", names.join(" and ")))
        };
        self.call_off_a_hand_back(card)?;
        if users.is_empty() {
            self.refuse_if_a_terminal_is_open(card)?;
        }
        self.record(card.id, EntryType::OwnersChanged, text)?;
        if has_the_agent && card.is_owned_by_a_person() && self.begin_a_hand_back(card)? {
            return Ok(());
        }
        self.set_owners(card, holder, &users)
    }

    /// Gives a card to its new owners, and stops or resumes its run to suit.
    pub(in crate::board) fn set_owners(
        &self,
        card: &mut Card,
        holder: Option<OwnerKind>,
        users: &[UserId],
    ) -> Result<()> {
        let was_a_persons = card.is_owned_by_a_person();
        let has_the_agent = holder == Some(OwnerKind::Ai);
        self.write_owners(card, holder, users)?;
        if was_a_persons && has_the_agent && self.go_on_after_a_terminal(card)? {
            return Ok(());
        }
        let is_owned_by_a_person = card.is_owned_by_a_person();
        match RunDriver::of_active_run(self, card)? {
            Some(mut run) if is_owned_by_a_person && !was_a_persons => run.take_over(),
            Some(mut run) if was_a_persons && !is_owned_by_a_person => run.hand_back(),
            Some(_) => Ok(()),
            None => match card.status {
                CardStatus::Working
                    if !is_owned_by_a_person && self.columns.get(card.stage_id).ai_enabled =>
                {
                    self.set_status(card, CardStatus::Ready)
                }
                _ => Ok(()),
            },
        }
    }

    /// The id and the name of the person that an owner such as `user:3` stands for.
    fn user_named_by(&self, owner: &str) -> Result<(UserId, String)> {
        if let Some(digits) = owner.strip_prefix("user:")
            && let Ok(id) = digits.parse().map(UserId)
            && let Some(name) = self.db.user_name(id)?
        {
            return Ok((id, name));
        }
        let message =
            format!("{owner:?} is no owner. Use \"agent\", or \"user:ID\" with a person's id.");
        refuse(RefusalCode::Invalid, message)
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
