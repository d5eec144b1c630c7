//! Recognising a request that is sent again because its reply was lost.

use std::time::Duration;

use super::{Result, Tx};
use crate::model::access::Caller;
use crate::model::text;

/// A browser keeps an unanswered request with its draft, so a repeat may come after a holiday.
const KEY_LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);

impl Tx<'_> {
    /// Remembers that the caller sent this key to this place, and says whether they had before.
    pub fn note_request(&self, place: &str, idempotency_key: Option<&str>) -> Result<bool> {
        let mut is_a_repeat = true;
        self.once(place, idempotency_key, || {
            is_a_repeat = false;
            Ok(0)
        })?;
        Ok(is_a_repeat)
    }

    /// Creates something once for each `Idempotency-Key` that a caller sends to one place.
    pub(super) fn once(
        &self,
        place: &str,
        idempotency_key: Option<&str>,
        create: impl FnOnce() -> Result<i64>,
    ) -> Result<i64> {
        let Some(key) = idempotency_key else { return create() };
        let sender = match self.caller {
            Caller::Key(key) => format!("key {}", key.id),
            Caller::Job { card_id, .. } => format!("card {card_id}"),
            Caller::Relay | Caller::Anonymous | Caller::Talk(_) => "relay".to_owned(),
        };
        let key = text::digest(format!("{sender}\n{place}\n{key}"));
        if let Some(id) = self.db.created_under(&key)? {
            return Ok(id);
        }
        let id = create()?;
        self.db.remember_created_until(&key, id, self.now + KEY_LIFETIME)?;
        Ok(id)
    }
}
