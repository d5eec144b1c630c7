//! Keys and job tokens: minting, checking and revoking them.

use super::error::{refuse, refuse_with};
use super::{Board, ReadTx, Result, WriteTx};
use crate::model::api::requests::NewKey;
use crate::model::api::views::{Identity, MintedKey};
use crate::model::board::access::{Caller, Key, Role};
use crate::model::card::timeline::{Author, AuthorType};
use crate::model::ids::{KeyId, random_hex};
use crate::model::input::limits;
use crate::model::refusal::{Refusal, RefusalCode};
use crate::model::remedy::{Remedy, ShowTarget};
use crate::model::run::job::{JobState, Work};
use crate::model::text;

const KEY_CHARS_MIN: usize = 16;

/// A new random secret. Its prefix lets secret scanners, and Relay's own masking, recognise it.
pub(super) fn new_secret(kind: &str) -> String {
    format!("rly_{kind}_{}", random_hex(24))
}

impl Board {
    /// Finds whose key or job token a secret is.
    pub fn authenticate(&self, secret: &str) -> Result<Caller> {
        let hash = text::digest(secret);
        if let Some(key) = self.known_keys.get(&hash) {
            return Ok(Caller::Key(key));
        }
        self.store.read(|db| match db.valid_key(&hash)? {
            Some(key) => {
                self.known_keys.remember(hash, key.clone());
                Ok(Caller::Key(key))
            }
            None => {
                let job = db.job_with_token(&hash)?.ok_or_else(unknown_credential)?;
                match job.work {
                    Work::Node(_) => Ok(Caller::Job { id: job.id, card_id: job.card_id }),
                    Work::Talk | Work::Terminal => Ok(Caller::Talk(job.id)),
                    // Their commands have no business with the board.
                    Work::Evidence | Work::Preview | Work::Restack | Work::Revert => {
                        Err(unknown_credential().into())
                    }
                }
            }
        })
    }
}

impl ReadTx<'_> {
    /// Refuses a caller whose key or job token has ended since it was checked.
    pub fn check_credential(&self, caller: &Caller) -> Result<()> {
        let is_valid = match caller {
            Caller::Relay | Caller::Anonymous => true,
            Caller::Key(key) => self.db.key(key.id)?.is_some_and(|key| key.revoked_at.is_none()),
            Caller::Job { id, .. } | Caller::Talk(id) => {
                self.db.job(id)?.is_some_and(|job| job.state == JobState::Claimed)
            }
        };
        if is_valid { Ok(()) } else { Err(unknown_credential().into()) }
    }

    pub fn identity(&self) -> Identity {
        Identity {
            name: self.author().name,
            role: self.caller.role(),
            user_id: self.caller.user_id(),
            board: self.board_name(),
        }
    }

    pub fn keys(&self) -> Result<Vec<Key>> {
        Ok(self.db.keys()?)
    }

    pub(super) fn author(&self) -> Author {
        match self.caller {
            Caller::Relay | Caller::Anonymous => Author::relay(),
            Caller::Job { .. } | Caller::Talk(_) => Author::agent(),
            Caller::Key(key) => {
                let kind = if key.user_id.is_some() { AuthorType::User } else { AuthorType::Relay };
                Author { kind, name: key.name.clone() }
            }
        }
    }
}

impl WriteTx<'_> {
    pub fn mint_key(&self, request: &NewKey) -> Result<MintedKey> {
        self.adopt_key(request, new_secret("key"))
    }

    /// Stores a key that was made elsewhere.
    pub fn adopt_key(&self, NewKey { name, role }: &NewKey, secret: String) -> Result<MintedKey> {
        if secret.len() < KEY_CHARS_MIN || !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            let rule =
                format!("A key needs at least {KEY_CHARS_MIN} ASCII characters and no spaces.");
            return refuse(RefusalCode::Invalid, rule + " Make one with `openssl rand -hex 24`.");
        }
        let name = limits::line("key's name", name, limits::NAME_CHARS)?;
        let user = match role {
            Role::Runner => None,
            Role::Admin | Role::Member => Some(self.db.ensure_user(&name)?),
        };
        let record = self.db.insert_key(&name, *role, user, &text::digest(&secret), self.now)?;
        Ok(MintedKey { record, key: secret })
    }

    /// Revokes a key. A person's unused links end too, since one would give them a new key.
    pub fn revoke_key(&self, id: KeyId) -> Result<Key> {
        let missing = || {
            RefusalCode::NotFound
                .because(format!("There is no key {id}."))
                .with(Remedy::See(ShowTarget::Keys))
        };
        self.known_keys.bypass(id);
        let revoked = self.db.revoke_key(id, self.now)?.ok_or_else(missing)?;
        if !self.db.keys()?.iter().any(|key| key.role == Role::Admin && key.revoked_at.is_none()) {
            return refuse_with(
                RefusalCode::InUse,
                "That is the last admin key. Make another first.",
                Remedy::CreateAdminKey,
            );
        }
        if revoked.user_id.is_some() {
            self.revoke_links_of(&revoked.name)?;
        }
        Ok(revoked)
    }
}

fn unknown_credential() -> Refusal {
    RefusalCode::Unauthorized.because(
        "This board does not know that key: it is mistyped, revoked or another board's, or its \
         job has ended. Sign in again with `relay login URL`.",
    )
}
