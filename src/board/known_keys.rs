//! The keys that have been seen to be valid, so that a request needs no transaction to name its caller.

use std::collections::{BTreeSet, HashMap};

use parking_lot::Mutex;

use crate::model::board::access::Key;
use crate::model::ids::KeyId;

#[derive(Default)]
pub(super) struct KnownKeys(Mutex<Known>);

#[derive(Default)]
struct Known {
    by_hash: HashMap<String, Key>,
    doubted: BTreeSet<KeyId>,
}

impl KnownKeys {
    pub fn get(&self, hash: &str) -> Option<Key> {
        let known = self.0.lock();
        known.by_hash.get(hash).filter(|key| !known.doubted.contains(&key.id)).cloned()
    }

    pub fn remember(&self, hash: String, key: Key) {
        self.0.lock().by_hash.insert(hash, key);
    }

    /// From now on only the database speaks for this key. That is right whether or not its
    /// revocation is then committed, and whatever a reader of an older snapshot remembers.
    pub fn doubt(&self, id: KeyId) {
        self.0.lock().doubted.insert(id);
    }
}
