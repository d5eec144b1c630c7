//! A project that lies above the folder which is being looked at, as a monorepo's workspace does.

use anyhow::Result;

use super::commands::ProjectCommands;
use super::folder::CommitFolder;
use super::shell;

/// A project above a folder, as it is seen from that folder.
pub struct OuterProject<'a> {
    pub folder: CommitFolder<'a>,
    pub commands: ProjectCommands,
    pub inner: CommitFolder<'a>,
}

impl OuterProject<'_> {
    /// The path from the project down to the inner folder.
    pub fn inner_path(&self) -> String {
        self.folder.path_to(&self.inner)
    }

    /// The path from the inner folder up to the project.
    pub fn way_up(&self) -> String {
        self.inner.path_to(&self.folder)
    }

    /// Whether it is a workspace that takes in the inner folder.
    pub fn has_it_as_a_member(&self) -> bool {
        self.commands.members.contains(&self.inner_path())
    }

    /// The project's set-up, as a command that is run in `start`.
    pub fn setup_from(&self, start: &CommitFolder) -> Option<String> {
        let command = self.commands.setup.as_ref()?;
        Some(shell::in_folder(&start.path_to(&self.folder), command))
    }
}

/// Works out the commands of a workspace's member. They run in the member's folder, after the
/// workspace's own set-up.
pub type DetectMember = fn(&OuterProject) -> Result<ProjectCommands>;
