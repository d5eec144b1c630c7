//! Recognising a request that is sent again because its reply was lost.

use std::time::Duration;

use super::{Result, WriteTx};
use crate::model::board::access::Caller;
use crate::model::text;

/// A browser keeps an unanswered request with its draft, so a repeat may come after a holiday.
const KEY_LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);

impl WriteTx<'_> {
    /// Remembers that the caller sent this key to this place, and says whether they had before.
    pub fn note_request(&self, place: &str, idempotency_key: Option<&str>) -> Result<bool> {
        let Some(key) = idempotency_key else { return Ok(false) };
        let key = self.stored_key(place, key);
        if self.db.created_under(&key)?.is_some() {
            return Ok(true);
        }
        self.db.remember_created_until(&key, 0, self.now + KEY_LIFETIME)?;
        Ok(false)
    }

    /// Creates something once for each `Idempotency-Key` that a caller sends to one place. Such a
    /// key is kept for good, since a script may use it to create each of its items only once.
    pub(super) fn once(
        &self,
        place: &str,
        idempotency_key: Option<&str>,
        create: impl FnOnce() -> Result<i64>,
    ) -> Result<i64> {
        let Some(key) = idempotency_key else { return create() };
        let key = self.stored_key(place, key);
        if let Some(id) = self.db.created_under(&key)? {
            return Ok(id);
        }
        let id = create()?;
        self.db.remember_created(&key, id)?;
        Ok(id)
    }

    fn stored_key(&self, place: &str, key: &str) -> String {
        let sender = match self.caller {
            Caller::Key(key) => format!("key {}", key.id),
            Caller::Job { card_id, .. } => format!("card {card_id}"),
            Caller::Relay | Caller::Anonymous | Caller::Talk(_) => "relay".to_owned(),
        };
        text::digest(format!("{sender}\n{place}\n{key}"))
    }
}
