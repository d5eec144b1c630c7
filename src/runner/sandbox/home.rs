//! The two homes that a repository's commands run with.

use serde::{Deserialize, Serialize};

/// Which of a repository's two homes a command runs with.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize)]
pub enum Home {
    /// For agents and their trees.
    Agents,
    /// For commands whose result decides something. No agent can write it.
    Verdicts,
}

impl Home {
    pub const ALL: [Home; 2] = [Home::Agents, Home::Verdicts];

    pub(super) fn folder_name(self) -> &'static str {
        match self {
            Home::Agents => "agents",
            Home::Verdicts => "verdicts",
        }
    }
}
