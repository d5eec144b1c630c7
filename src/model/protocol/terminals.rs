//! What runners and the board say to each other about a person's terminal.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::ids::CommitId;

/// What the runner found when a person left a card's tree.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TerminalReport {
    pub folder: String,
    /// Nothing is in the tree besides the reported commit, and the person no longer works there.
    pub is_all_committed: bool,
}

/// What an agent is told of people's work in its tree.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PersonsWork {
    /// Their names, as a list in words.
    pub authors: String,
    /// The commit that the first of them found.
    pub start_sha: CommitId,
}
