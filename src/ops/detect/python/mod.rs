//! Python. Whichever tool installs it, a project gets a `.venv` in its folder, and is tested in that.

mod dependencies;
mod install;
mod project;
mod test_command;

use anyhow::Result;

use self::project::PythonProject;
pub use self::project::is_manifest;
use self::test_command::{is_a_test, test_command};
use super::commands::ProjectCommands;
use super::folder::CommitFolder;
use super::outer_project::OuterProject;
use super::shell;

/// Activating it also puts the project's own programs on `PATH`, for tests that run them.
pub const ACTIVATE: &str = ". .venv/bin/activate";

pub fn detect(folder: &CommitFolder) -> Result<ProjectCommands> {
    let project = PythonProject::read(folder)?;
    let members = project.members()?;
    let mut tests = Vec::from_iter(test_command(&project)?);
    for (path, member) in &members {
        if let Some(command) = test_command(member)? {
            tests.push(shell::in_folder(path, &command));
        }
    }
    let install = install::plan(&project, &members)?;
    if tests.is_empty() && !install.has_dependencies {
        return Ok(ProjectCommands::default());
    }
    let mut verify_steps = Vec::new();
    if !tests.is_empty() {
        verify_steps.push(ACTIVATE.to_owned());
        verify_steps.extend(install.rebuild);
        verify_steps.extend(tests);
    }
    Ok(ProjectCommands {
        setup: shell::all_of(install.steps),
        verify: shell::all_of(verify_steps),
        members: members.into_iter().map(|(path, _)| path.to_owned()).collect(),
        ..ProjectCommands::default()
    })
}

/// The commands of a uv workspace's member. It gets a link to the workspace's `.venv`.
pub fn detect_member(workspace: &OuterProject) -> Result<ProjectCommands> {
    let tests = test_command(&PythonProject::read(&workspace.inner)?)?;
    Ok(ProjectCommands {
        setup: Some(format!("ln -sfn {}/.venv .venv", workspace.way_up())),
        verify: tests.map(|tests| format!("{ACTIVATE} && {tests}")),
        ..ProjectCommands::default()
    })
}

/// Works out the commands for a repository of plain scripts and their tests.
pub fn detect_without_a_manifest(folder: &CommitFolder) -> Result<ProjectCommands> {
    if folder.files().any(is_a_test) { detect(folder) } else { Ok(ProjectCommands::default()) }
}
