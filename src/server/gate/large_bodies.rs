//! Decides whose body may go to disk, and lets one large upload and one diff be at work at a time.

use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::{Mutex, MutexGuard};

use super::head::RequestHead;
use crate::board::Board;
use crate::model::board::access::Access;
use crate::model::input::limits::{self, KIB, MIB};
use crate::model::refusal::{Refusal, RefusalCode};
use crate::server::router::Route;

/// A body up to this size is held in memory, and a larger one in a file with no name.
pub const IN_MEMORY_BYTES: usize = 64 * KIB;
pub const LARGE_BYTES: usize = MIB;

/// The limits that large requests share.
#[derive(Default)]
pub struct LargeBodies {
    /// The size of the bodies on disk whose senders have shown no key.
    keyless_bytes: AtomicUsize,
    upload_lock: Mutex<()>,
    diff_lock: Mutex<()>,
}

/// A share of the room for bodies that come with no key. It is given back when dropped.
pub struct KeylessReservation<'a> {
    bodies: &'a LargeBodies,
    bytes: usize,
}

impl LargeBodies {
    /// Refuses a body that would go to disk, before it is read, if its request would be refused.
    pub fn admit(
        &self,
        head: &RequestHead,
        board: &Board,
    ) -> Result<Option<KeylessReservation<'_>>, Refusal> {
        if head.body_bytes <= IN_MEMORY_BYTES {
            return Ok(None);
        }
        let route = head.route.clone()?;
        if route.access == Access::Public {
            return Ok(Some(self.reserve(head.body_bytes)?));
        }
        let caller = head.credentials.caller(board).map_err(|error| error.into_refusal())?;
        route.access.check(&caller)?;
        Ok(None)
    }

    /// Has a large upload wait until no other is with a worker, and likewise a request for a diff.
    /// However many arrive at once, they take the memory of one and leave other workers free.
    pub fn lock_if_large(&self, route: &Route, body_bytes: usize) -> Option<MutexGuard<'_, ()>> {
        if route.reads_a_diff {
            return Some(self.diff_lock.lock());
        }
        let is_an_upload = route.body_bytes_max > limits::JSON_BODY_BYTES;
        if is_an_upload && body_bytes > LARGE_BYTES {
            return Some(self.upload_lock.lock());
        }
        None
    }

    fn reserve(&self, bytes: usize) -> Result<KeylessReservation<'_>, Refusal> {
        let taken = self.keyless_bytes.fetch_add(bytes, Ordering::Relaxed);
        // Made before the check, so that a refusal gives the bytes back.
        let reservation = KeylessReservation { bodies: self, bytes };
        if taken + bytes > limits::KEYLESS_BODIES_BYTES {
            let limit = limits::KEYLESS_BODIES_BYTES / MIB;
            return Err(RefusalCode::Unavailable.because(format!(
                "The board is at its limit of {limit} MiB for large requests without a key. Try \
                 again shortly."
            )));
        }
        Ok(reservation)
    }
}

impl Drop for KeylessReservation<'_> {
    fn drop(&mut self) {
        self.bodies.keyless_bytes.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::server::routes::ROUTER;

    #[test]
    fn only_large_uploads_and_diffs_go_one_at_a_time() {
        for (method, path, bytes, is_locked) in [
            ("POST", "/api/cards/1/attachments", 2 * MIB, true),
            ("POST", "/api/node-jobs/1/checkpoint", 2 * MIB, true),
            ("POST", "/api/import", 2 * MIB, true),
            ("GET", "/api/cards/1/diff", 0, true),
            ("GET", "/cards/1/review", 0, true),
            ("POST", "/api/cards/1/attachments", KIB, false),
            ("POST", "/api/node-jobs/claim", 2 * MIB, false),
            ("GET", "/api/cards/1", 0, false),
        ] {
            let route = ROUTER.find(method, path).unwrap().route;
            let bodies = LargeBodies::default();
            assert_eq!(bodies.lock_if_large(route, bytes).is_some(), is_locked, "{path}");
        }
    }
}
