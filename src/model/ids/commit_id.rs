//! The id of a git commit.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::checked_text::{InvalidId, checked_text};
use crate::model::text;

const SHA1_DIGITS: usize = 40;
const SHA256_DIGITS: usize = 64;

checked_text! {
    /// A commit's id in full. A short id, a ref or `HEAD` is not one.
    CommitId
}

impl CommitId {
    /// Its first digits, as people are shown it.
    pub fn short(&self) -> &str {
        text::short_sha(&self.0)
    }

    /// The same id as git spells it.
    pub fn to_lowercase(&self) -> CommitId {
        CommitId(self.0.to_ascii_lowercase())
    }
}

impl FromStr for CommitId {
    type Err = InvalidId;

    fn from_str(text: &str) -> Result<CommitId, InvalidId> {
        let is_full = matches!(text.len(), SHA1_DIGITS | SHA256_DIGITS);
        if !is_full || !text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            let problem = "is not a full commit id, which has 40 or 64 hexadecimal digits";
            return Err(InvalidId::new(text, problem));
        }
        Ok(CommitId(text.to_owned()))
    }
}

/// What a runner gave as a commit's id, where the protocol takes any text and boards have stored it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline)]
pub struct UncheckedCommitId(pub String);

impl UncheckedCommitId {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The commit's id, if that is what it is.
    pub fn checked(&self) -> Option<CommitId> {
        self.0.parse().ok()
    }
}

impl From<CommitId> for UncheckedCommitId {
    fn from(commit: CommitId) -> UncheckedCommitId {
        UncheckedCommitId(commit.0)
    }
}

impl PartialEq<CommitId> for UncheckedCommitId {
    fn eq(&self, commit: &CommitId) -> bool {
        self.0 == commit.0
    }
}

impl fmt::Display for UncheckedCommitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
