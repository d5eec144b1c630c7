//! The ids that the board gives to what it stores.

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
    FanOutBranchId,
    CardId,
    EntryId,
    AttemptId,
    KeyId,
    PartId,
    RepoId,
    ReviewCommentId,
    RuleId,
    RunId,
    RunnerId,
    StageId,
    TaskId,
    TextVersionId,
    UserId,
    WorkspaceId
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
