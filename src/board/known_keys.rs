//! The keys that have been seen to be valid, so that a request needs no transaction to name its caller.

use std::collections::{BTreeSet, HashMap};

use parking_lot::Mutex;

use crate::model::board::access::Key;
use crate::model::ids::KeyId;

/// A cache of valid keys, by the hashes of their secrets.
#[derive(Default)]
pub(super) struct KnownKeys(Mutex<Entries>);

/// The cached keys, and those for which the cache must not be used.
#[derive(Default)]
struct Entries {
    by_hash: HashMap<String, Key>,
    bypassed: BTreeSet<KeyId>,
}

impl KnownKeys {
    pub fn get(&self, hash: &str) -> Option<Key> {
        let known = self.0.lock();
        known.by_hash.get(hash).filter(|key| !known.bypassed.contains(&key.id)).cloned()
    }

    pub fn remember(&self, hash: String, key: Key) {
        self.0.lock().by_hash.insert(hash, key);
    }

    /// From now on only the database speaks for this key. That is right whether or not its
    /// revocation is then committed, and whatever a reader of an older snapshot remembers.
    pub fn bypass(&self, id: KeyId) {
        self.0.lock().bypassed.insert(id);
    }
}
