//! Identifiers, each its own type so that one cannot stand in for another.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! row_ids {
    ($($name:ident),+) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize, JsonSchema)]
        pub struct $name(pub i64);

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(f)
            }
        }
    )+};
}

row_ids!(
    AttachmentId,
    BranchId,
    CardId,
    EntryId,
    ExecutionId,
    KeyId,
    PartId,
    RunId,
    RunnerId,
    StageId,
    TaskId,
    TextVersionId,
    UserId
);

/// Random, so that an id from a restored or different board never names a job on this one.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct JobId(pub String);

impl std::fmt::Display for JobId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

pub fn random_hex(bytes: usize) -> String {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random).expect("the system has a source of randomness");
    hex::encode(random)
}

impl CardId {
    /// Reads `RLY-12`, `rly-12`, `RLY12` or `12`.
    pub fn from_ref(board_key: &str, text: &str) -> Option<Self> {
        let text = text.trim().to_ascii_uppercase();
        let digits = match text.strip_prefix(board_key) {
            Some(rest) => rest.strip_prefix('-').unwrap_or(rest),
            None => &text,
        };
        digits.bytes().all(|byte| byte.is_ascii_digit()).then(|| digits.parse().ok().map(Self))?
    }

    pub fn to_ref(self, board_key: &str) -> String {
        format!("{board_key}-{self}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ref_is_read_in_each_of_its_spellings() {
        for text in ["RLY-12", "rly-12", "RLY12", "12", " 12 "] {
            assert_eq!(CardId::from_ref("RLY", text), Some(CardId(12)), "{text}");
        }
        for text in ["", "RLY-", "-12", "+12", "ABC-12", "RLY--12", "99999999999999999999"] {
            assert_eq!(CardId::from_ref("RLY", text), None, "{text}");
        }
    }
}
