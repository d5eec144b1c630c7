//! The record of a set-up that has succeeded in a tree.

use serde::{Deserialize, Serialize};

use crate::model::ids::CommitId;
use crate::model::time::Time;
use crate::runner::sandbox::HomeKind;

/// What a successful set-up was run for.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct InstallRecord {
    /// The home that it ran with. What it installed may point there, as pnpm's store and uv's
    /// Python do.
    pub home: HomeKind,
    /// A digest of the line, the hook, and which folder the home was.
    pub recipe: String,
    pub commit: CommitId,
    /// It is known which files it opened.
    pub was_watched: bool,
    pub at: Time,
}
