//! Decides whose body may go to disk, and has large uploads and diffs take turns at the workers.

use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::{Mutex, MutexGuard};

use crate::board::Board;
use crate::model::board::access::Access;
use crate::model::input::limits::{self, KIB, MIB};
use crate::model::refusal::{Code, Refusal};
use crate::server::credentials::Credentials;
use crate::server::routes::Route;

/// A body up to this size is held in memory, and a larger one in a file with no name.
pub const IN_MEMORY_BYTES: usize = 64 * KIB;
pub const LARGE_BYTES: usize = MIB;

#[derive(Default)]
pub struct Bodies {
    /// The size of the bodies on disk whose senders have shown no key.
    keyless_bytes: AtomicUsize,
    upload_turn: Mutex<()>,
    diff_turn: Mutex<()>,
}

/// A share of the room for bodies that come with no key. It is given back when dropped.
pub struct KeylessRoom<'a> {
    bodies: &'a Bodies,
    bytes: usize,
}

impl Bodies {
    /// Refuses a body that would go to disk, before it is read, if its request would be refused.
    pub fn admit(
        &self,
        route: &Result<&Route, Refusal>,
        credentials: &Credentials,
        bytes: usize,
        board: &Board,
    ) -> Result<Option<KeylessRoom<'_>>, Refusal> {
        if bytes <= IN_MEMORY_BYTES {
            return Ok(None);
        }
        let route = route.clone()?;
        if route.access == Access::Public {
            return self.reserve(bytes).map(Some);
        }
        let caller = credentials.caller(board).map_err(|error| error.into_refusal())?;
        route.access.check(&caller)?;
        Ok(None)
    }

    /// Has a large upload wait until no other is with a worker, and likewise a request for a diff.
    /// So however many arrive at once, they take the memory of one, and leave the other workers free.
    pub fn wait_for_a_turn(&self, route: &Route, bytes: usize) -> Option<MutexGuard<'_, ()>> {
        if route.reads_a_diff {
            return Some(self.diff_turn.lock());
        }
        let is_an_upload = route.body_limit > limits::JSON_BODY_BYTES;
        (is_an_upload && bytes > LARGE_BYTES).then(|| self.upload_turn.lock())
    }

    fn reserve(&self, bytes: usize) -> Result<KeylessRoom<'_>, Refusal> {
        let taken = self.keyless_bytes.fetch_add(bytes, Ordering::Relaxed);
        let room = KeylessRoom { bodies: self, bytes };
        if taken + bytes > limits::KEYLESS_BODIES_BYTES {
            let limit = limits::KEYLESS_BODIES_BYTES / MIB;
            return Err(Code::Unavailable.because(format!(
                "The board is at its limit of {limit} MiB for large requests without a key. Try again shortly."
            )));
        }
        Ok(room)
    }
}

impl Drop for KeylessRoom<'_> {
    fn drop(&mut self) {
        self.bodies.keyless_bytes.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::server::routes;

    #[test]
    fn only_large_uploads_and_diffs_take_turns() {
        for (method, path, bytes, takes_a_turn) in [
            ("POST", "/api/cards/1/attachments", 2 * MIB, true),
            ("POST", "/api/node-jobs/1/checkpoint", 2 * MIB, true),
            ("POST", "/api/import", 2 * MIB, true),
            ("GET", "/api/cards/1/diff", 0, true),
            ("GET", "/cards/1/review", 0, true),
            ("POST", "/api/cards/1/attachments", KIB, false),
            ("POST", "/api/node-jobs/claim", 2 * MIB, false),
            ("GET", "/api/cards/1", 0, false),
        ] {
            let (route, _) = routes::find(method, path).unwrap();
            let bodies = Bodies::default();
            assert_eq!(bodies.wait_for_a_turn(route, bytes).is_some(), takes_a_turn, "{path}");
        }
    }
}
