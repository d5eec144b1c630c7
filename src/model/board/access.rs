//! Who is calling, and the keys that say so.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::ids::{CardId, JobId, KeyId, UserId};
use crate::model::refusal::{Refusal, RefusalCode};
use crate::model::time::Time;
use crate::model::vocabulary::vocabulary;

vocabulary! {
    /// The role of a stored key. A job token is not a key, and has no role to be given.
    Role { Admin = "admin", Member = "member", Runner = "runner" }
}

/// An API key, without its secret.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Key {
    pub id: KeyId,
    pub name: String,
    pub role: Role,
    pub user_id: Option<UserId>,
    pub created_at: Time,
    pub revoked_at: Option<Time>,
}

/// What a sign-in link gives: a new key, or with `key_id`, only a browser's session on that key.
pub struct LinkGrant {
    pub name: String,
    pub role: Role,
    pub key_id: Option<KeyId>,
}

/// A sign-in link that has not been used and has not expired. Its token is not kept.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct UnusedLink {
    pub id: String,
    pub name: String,
    pub role: Role,
    /// Set for a link that only signs a browser in on this key.
    pub key_id: Option<KeyId>,
    pub expires_at: Time,
}

/// Whoever makes a request or causes an event.
#[derive(Clone, Debug)]
pub enum Caller {
    /// The daemon itself: its scheduler, reaper and set-up.
    Relay,
    /// Anyone, on a route that needs no key.
    Anonymous,
    Key(Key),
    Job {
        id: JobId,
        card_id: CardId,
    },
    /// A talk turn, which only reads.
    Talk(JobId),
}

impl Caller {
    pub fn user_id(&self) -> Option<UserId> {
        match self {
            Caller::Key(key) => key.user_id,
            _ => None,
        }
    }

    pub fn role(&self) -> Option<Role> {
        match self {
            Caller::Key(key) => Some(key.role),
            _ => None,
        }
    }

    pub fn is_job(&self) -> bool {
        matches!(self, Caller::Job { .. })
    }
}

/// Who may use a route.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Public,
    /// Any key or job token.
    Read,
    /// Any key, but no job token.
    Key,
    /// People, and job tokens within the limits of their own card.
    Contribute,
    /// Only job tokens, within the limits of their own card.
    Job,
    Member,
    Runner,
    Admin,
}

impl Access {
    /// Refuses a caller who may not use the route.
    pub fn check(self, caller: &Caller) -> Result<(), Refusal> {
        let role = caller.role();
        let is_a_person = matches!(role, Some(Role::Admin | Role::Member));
        let is_allowed = match self {
            Self::Public => true,
            Self::Read => !matches!(caller, Caller::Anonymous),
            Self::Key => role.is_some(),
            Self::Contribute => is_a_person || caller.is_job(),
            Self::Job => caller.is_job(),
            Self::Member => is_a_person,
            Self::Runner => matches!(role, Some(Role::Admin | Role::Runner)),
            Self::Admin => role == Some(Role::Admin),
        };
        if is_allowed {
            return Ok(());
        }
        let next = match role {
            Some(_) if self == Self::Job => {
                "this is not a job's token. Write a comment.".to_owned()
            }
            Some(role) => format!("this key's role is {role}. Ask an admin, or for another key."),
            None if !caller.is_job() => {
                "the token of a talk turn or of `relay shell` only reads.".to_owned()
            }
            None => "this is a job's token. Ask a person with `relay needs-input`.".to_owned(),
        };
        Err(RefusalCode::Forbidden.because(format!("Only {} may do that, and {next}", self.who())))
    }

    /// Those who may use the route, in words.
    pub fn who(self) -> &'static str {
        match self {
            Self::Public => "anyone",
            Self::Read => "those with a key",
            Self::Key => "a person or a runner",
            Self::Contribute => "a person or the card's own job",
            Self::Job => "the card's own job",
            Self::Member => "a person",
            Self::Runner => "a runner or an admin",
            Self::Admin => "an admin",
        }
    }
}

/// How the name of a browser's session cookie begins. Eight hex digits follow, for the board.
pub const SESSION_COOKIE_PREFIX: &str = "relay_session_";
