//! Triggers, and the cards that they have made.

use crate::model::card::Card;
use crate::model::ids::CardId;
use crate::model::webhooks::trigger::Trigger;
use crate::store::db::sql;
use crate::store::rows::record;
use crate::store::{ReadDb, Result, WriteDb};

record!(Trigger { name, repo_id, stage_id, secret, next_at; json: rule, last_firing });

impl ReadDb<'_> {
    pub fn triggers(self) -> Result<Vec<Trigger>> {
        self.all(sql!(triggers / all), [])
    }

    /// The trigger that made a card, if it has made no later one about the same subject.
    pub fn trigger_that_made(self, card: CardId) -> Result<Option<Trigger>> {
        self.optional(sql!(triggers / that_made), [card])
    }

    pub fn triggered_card(self, name: &str, subject: &str) -> Result<Option<Card>> {
        self.optional(sql!(triggers / card), [name, subject])
    }
}

impl WriteDb<'_> {
    pub fn save_trigger(self, trigger: &Trigger) -> Result<()> {
        self.save(sql!(triggers / save), trigger)
    }

    pub fn delete_trigger(self, name: &str) -> Result<()> {
        self.execute(sql!(triggers / delete), [name])
    }

    pub fn save_triggered_card(self, name: &str, subject: &str, card: CardId) -> Result<()> {
        self.execute(sql!(triggers / save_card), (name, subject, card))
    }
}
