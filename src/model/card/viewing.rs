//! How a person reads diffs: the files that they have viewed, and the layout that they chose.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A person's mark on one of a card's files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ViewedFile {
    pub path: String,
    /// What Review calls the file's content and mode, as they were viewed. Null removes the mark.
    pub version: Option<String>,
}

/// How Review lays out diffs for one person.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DiffOptions {
    pub side_by_side: bool,
    /// Lines that differ only in white space count as unchanged.
    pub hide_white_space: bool,
}
