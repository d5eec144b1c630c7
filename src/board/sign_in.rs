//! One-time links, and the browser sessions that rest on a key.

use std::time::Duration;

use super::error::{refuse, refuse_with};
use super::keys::new_secret;
use super::{Board, ReadTx, Result, WriteTx};
use crate::model::api::requests::NewKey;
use crate::model::api::views::{BrowserSession, MintedKey};
use crate::model::board::access::{Caller, Key, LinkGrant, Role, UnusedLink};
use crate::model::board::stage::same_name;
use crate::model::input::limits;
use crate::model::refusal::RefusalCode;
use crate::model::remedy::{Remedy, ShowTarget};
use crate::model::text;

const LINK_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);
pub const SESSION_LIFETIME: Duration = Duration::from_secs(90 * 24 * 60 * 60);

impl Board {
    /// Finds whose browser sent these cookies. With a proof, it must be that session's own.
    pub fn authenticate_browser(&self, sessions: &[String], proof: Option<&str>) -> Result<Caller> {
        let proof = proof.map(text::digest);
        self.store.read(|db| {
            for session in sessions {
                let hash = text::digest(session);
                if let Some(key) = db.key_of_session(&hash, proof.as_deref(), self.now())? {
                    return Ok(Caller::Key(key));
                }
            }
            let message = "This browser is no longer signed in. Run `relay open`, or ask an admin \
                           for a link.";
            refuse(RefusalCode::Unauthorized, message)
        })
    }
}

impl WriteTx<'_> {
    /// Returns the token of a link that gives one key, once.
    pub fn mint_link(&self, NewKey { name, role }: &NewKey) -> Result<String> {
        if *role == Role::Runner {
            return refuse_with(
                RefusalCode::Invalid,
                "A person is an admin or a member. A runner gets a key instead.",
                Remedy::CreateRunnerKey,
            );
        }
        self.store_link(&LinkGrant {
            name: limits::line("name", name, limits::NAME_CHARS)?,
            role: *role,
            key_id: None,
        })
    }

    /// A link that signs a browser in on the caller's own key, and gives no key.
    pub fn mint_own_link(&self) -> Result<String> {
        let Caller::Key(Key { id, name, role, .. }) = self.caller else {
            return refuse(RefusalCode::Forbidden, "Only a person can sign in.");
        };
        self.store_link(&LinkGrant { name: name.clone(), role: *role, key_id: Some(*id) })
    }

    /// Uses a link up, for a new key.
    pub fn redeem_link(&self, token: &str) -> Result<MintedKey> {
        match self.use_up(token)? {
            LinkGrant { name, role, key_id: None } => self.mint_key(&NewKey { name, role }),
            _ => refuse(RefusalCode::Invalid, "That link signs in a browser only. Open it in one."),
        }
    }

    /// Signs a browser in with a link, and returns its cookie's value and the reply.
    pub fn open_session(&self, token: &str) -> Result<(String, BrowserSession)> {
        let (key_id, key) = match self.use_up(token)? {
            LinkGrant { key_id: Some(id), .. } => (id, None),
            LinkGrant { name, role, .. } => {
                let minted = self.mint_key(&NewKey { name, role })?;
                (minted.record.id, Some(minted.key))
            }
        };
        let session = new_secret("session");
        let proof = new_secret("proof");
        self.db.insert_session(
            &text::digest(&session),
            &text::digest(&proof),
            key_id,
            self.now + SESSION_LIFETIME,
        )?;
        Ok((session, BrowserSession { key, proof }))
    }

    pub fn close_sessions(&self, sessions: &[String]) -> Result<()> {
        for session in sessions {
            self.db.delete_session(&text::digest(session), self.now)?;
        }
        Ok(())
    }

    /// Revokes a person's keys and links. The timeline keeps their name.
    pub fn remove_user(&self, name: &str) -> Result<Vec<Key>> {
        let is_theirs = |key: &Key| {
            key.user_id.is_some() && key.revoked_at.is_none() && same_name(&key.name, name)
        };
        let links = self.revoke_links_of(name)?;
        let mut revoked = Vec::new();
        for key in self.keys()?.into_iter().filter(is_theirs) {
            revoked.push(self.revoke_key(key.id)?);
        }
        if links.is_empty() && revoked.is_empty() {
            return refuse_with(
                RefusalCode::NotFound,
                format!("Nobody called {name:?} has a key or a link."),
                Remedy::See(ShowTarget::Users),
            );
        }
        Ok(revoked)
    }

    pub fn revoke_link(&self, id: &str) -> Result<UnusedLink> {
        let Some(link) = self.unused_links()?.into_iter().find(|link| link.id == id) else {
            let message = format!(
                "There is no unused link {id:?}. If it has been used, revoke the key that it gave."
            );
            return refuse_with(
                RefusalCode::NotFound,
                message,
                Remedy::See(ShowTarget::UnusedLinks),
            );
        };
        self.db.revoke_link(&link)?;
        Ok(link)
    }

    /// Revokes the links that would give a person a new key. Their others end with their keys.
    pub(super) fn revoke_links_of(&self, name: &str) -> Result<Vec<UnusedLink>> {
        let mut links = self.unused_links()?;
        links.retain(|link| link.key_id.is_none() && same_name(&link.name, name));
        for link in &links {
            self.db.revoke_link(link)?;
        }
        Ok(links)
    }

    fn store_link(&self, grant: &LinkGrant) -> Result<String> {
        let token = new_secret("link");
        self.db.insert_link(&text::digest(&token), grant, self.now + LINK_LIFETIME)?;
        Ok(token)
    }

    fn use_up(&self, token: &str) -> Result<LinkGrant> {
        let grant = self.link(token)?;
        self.db.delete_link(&text::digest(token), self.now)?;
        Ok(grant)
    }
}

impl ReadTx<'_> {
    /// What a link would give, if it is still valid.
    pub fn link(&self, token: &str) -> Result<LinkGrant> {
        let used = || {
            RefusalCode::Unauthorized.because(
                "This sign-in link has been used or has expired. Ask an admin for another.",
            )
        };
        Ok(self.db.valid_link(&text::digest(token), self.now)?.ok_or_else(used)?)
    }

    pub fn unused_links(&self) -> Result<Vec<UnusedLink>> {
        Ok(self.db.unused_links(self.now)?)
    }
}
