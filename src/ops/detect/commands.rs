//! What each build system's detection gives back.

/// The commands of one folder's project. They run in that folder.
#[derive(Default)]
pub struct ProjectCommands {
    pub setup: Option<String>,
    pub verify: Option<String>,
    pub build: Option<String>,
    /// The folders below it whose projects these commands cover too.
    pub members: Vec<String>,
    /// The folders below it that it keeps out on purpose.
    pub excluded: Vec<String>,
}
