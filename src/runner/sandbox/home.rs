//! The two homes that a repository's commands run with.

use serde::{Deserialize, Serialize};

/// Which of a repository's two homes a command runs with.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize)]
pub enum HomeKind {
    /// For agents and their trees.
    Agents,
    /// For commands whose result decides something. No agent can write it.
    #[serde(rename = "Verdicts")]
    Judging,
}

impl HomeKind {
    pub const ALL: [HomeKind; 2] = [HomeKind::Agents, HomeKind::Judging];

    pub(super) fn folder_name(self) -> &'static str {
        match self {
            HomeKind::Agents => "agents",
            HomeKind::Judging => "verdicts",
        }
    }
}
