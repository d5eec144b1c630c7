//! What runners and the board say to each other about a person's terminal.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::ids::CommitId;

/// What the runner found when a person left a card's tree.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TerminalReport {
    pub folder: String,
    /// The files with edits that are not committed. It is left out while an editor has the tree.
    #[serde(default)]
    pub loose: Option<Vec<String>>,
}

/// What an agent is told of people's work in its tree.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PersonsWork {
    /// Their names, as a list in words.
    pub authors: String,
    /// The commit that the first of them found.
    pub start_sha: CommitId,
    /// The runner that was removed before it had taken all of their work in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub left_behind_on: Option<String>,
}
