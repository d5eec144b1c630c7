//! Recognising a request that is sent again because its reply was lost.

use super::{Result, Tx};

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
}
