//! The alarms that runners have raised on cards.

use crate::model::card::Card;
use crate::model::card::alarm::Alarm;
use crate::model::ids::CardId;
use crate::store::db::sql;
use crate::store::rows::record;
use crate::store::{ReadDb, Result, WriteDb};

record!(Alarm { git_sha, base, is_acknowledged });

impl ReadDb<'_> {
    /// All of a card's alarms, oldest first.
    pub fn alarms(self, card: CardId) -> Result<Vec<Alarm>> {
        self.all(sql!(alarms / of_card), [card])
    }

    pub fn has_an_open_alarm(self, card: CardId) -> Result<bool> {
        self.value(sql!(alarms / is_open_on_card), [card])
    }

    /// The cards on the board that have an alarm which no person has acknowledged.
    pub fn cards_with_an_open_alarm(self) -> Result<Vec<Card>> {
        self.all(sql!(alarms / cards_with_an_open_one), [])
    }
}

impl WriteDb<'_> {
    pub fn insert_alarm(self, card: CardId, alarm: &Alarm) -> Result<()> {
        self.execute(sql!(alarms / insert), (card, &alarm.git_sha, &alarm.base))
    }

    pub fn acknowledge_alarms(self, card: CardId) -> Result<()> {
        self.execute(sql!(alarms / acknowledge), [card])
    }
}
