//! Keys, the people they belong to, and sign-in links. Secrets are only ever seen as hashes.

use crate::model::board::access::{Key, LinkGrant, Role, UnusedLink};
use crate::model::ids::{KeyId, UserId};
use crate::model::time::Time;
use crate::store::db::sql;
use crate::store::rows::record;
use crate::store::{ReadDb, Result, WriteDb};

record!(LinkGrant { name, role, key_id });
record!(UnusedLink { id, name, role, key_id, expires_at });
record!(Key { id, name, role, user_id, created_at, revoked_at });

impl ReadDb<'_> {
    pub fn keys(self) -> Result<Vec<Key>> {
        self.all(sql!(keys / all), [])
    }

    pub fn key(self, id: KeyId) -> Result<Option<Key>> {
        self.optional(sql!(keys / get), [id])
    }

    pub fn valid_key(self, hash: &str) -> Result<Option<Key>> {
        self.optional(sql!(keys / with_hash), [hash])
    }

    pub fn user_name(self, id: UserId) -> Result<Option<String>> {
        self.optional_value(sql!(keys / user_name), [id])
    }

    pub fn valid_link(self, hash: &str, now: Time) -> Result<Option<LinkGrant>> {
        self.optional(sql!(keys / link), (hash, now))
    }

    pub fn unused_links(self, now: Time) -> Result<Vec<UnusedLink>> {
        self.all(sql!(keys / unused_links), [now])
    }

    pub fn key_of_session(
        self,
        hash: &str,
        proof_hash: Option<&str>,
        now: Time,
    ) -> Result<Option<Key>> {
        self.optional(sql!(keys / of_session), (hash, proof_hash, now))
    }
}

impl WriteDb<'_> {
    pub fn insert_key(
        self,
        name: &str,
        role: Role,
        user: Option<UserId>,
        hash: &str,
        now: Time,
    ) -> Result<Key> {
        self.one(sql!(keys / insert), (name, role, user, hash, now))
    }

    pub fn revoke_key(self, id: KeyId, now: Time) -> Result<Option<Key>> {
        self.optional(sql!(keys / revoke), (id, now))
    }

    pub fn ensure_user(self, name: &str) -> Result<UserId> {
        self.value(sql!(keys / ensure_user), [name])
    }

    pub fn insert_link(self, hash: &str, grant: &LinkGrant, expires_at: Time) -> Result<()> {
        self.execute(
            sql!(keys / insert_link),
            (hash, &grant.name, grant.role, grant.key_id, expires_at),
        )
    }

    pub fn revoke_link(self, link: &UnusedLink) -> Result<()> {
        self.execute(sql!(keys / revoke_link), [&link.id])
    }

    pub fn insert_session(
        self,
        hash: &str,
        proof_hash: &str,
        key: KeyId,
        expires_at: Time,
    ) -> Result<()> {
        self.execute(sql!(keys / insert_session), (hash, proof_hash, key, expires_at))
    }

    /// Deletes a session, and any that have expired.
    pub fn delete_session(self, hash: &str, now: Time) -> Result<()> {
        self.execute(sql!(keys / delete_session), (hash, now))
    }

    /// Deletes a link, and any that have expired.
    pub fn delete_link(self, hash: &str, now: Time) -> Result<()> {
        self.execute(sql!(keys / delete_link), (hash, now))
    }
}
