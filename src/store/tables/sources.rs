//! The outside items that cards were made from.

use crate::model::card::source::{CardSource, SourceRecord};
use crate::model::ids::CardId;
use crate::store::db::sql;
use crate::store::rows::record;
use crate::store::{ReadDb, Result, WriteDb};

record!(CardSource { identity, key, url });
record!(SourceRecord { card_id, item_digest, card_digest; nested: source });

impl ReadDb<'_> {
    pub fn source_of(self, card: CardId) -> Result<Option<CardSource>> {
        self.optional(sql!(sources / of_card), [card])
    }

    pub fn source_with_identity(self, identity: &str) -> Result<Option<SourceRecord>> {
        self.optional(sql!(sources / with_identity), [identity])
    }

    /// Whether items from more than one site have had this identity.
    pub fn is_also_at_another_site(self, identity: &str) -> Result<bool> {
        self.value(sql!(sources / is_also_at_another_site), [identity])
    }

    /// The latest card that any trigger made for the subject with this digest.
    pub fn card_triggered_for(self, subject: &str) -> Result<Option<CardId>> {
        self.optional_value(sql!(sources / card_triggered_for), [subject])
    }
}

impl WriteDb<'_> {
    /// Has a card's source go by a new address, unless that is another card's.
    pub fn readdress_source(self, card: CardId, source: &CardSource) -> Result<()> {
        let CardSource { identity, key, url } = source;
        self.execute(sql!(sources / readdress), (card, identity, key, url))
    }

    pub fn save_source(self, record: &SourceRecord) -> Result<()> {
        let SourceRecord { card_id, source, item_digest, card_digest } = record;
        let CardSource { identity, key, url } = source;
        self.execute(sql!(sources / save), (card_id, identity, key, url, item_digest, card_digest))
    }
}
