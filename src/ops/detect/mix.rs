//! Elixir's Mix.

use anyhow::Result;

use super::commands::ProjectCommands;
use super::folder::CommitFolder;
use super::outer_project::OuterProject;

/// Mix keeps Hex and Rebar in the home folder, and a job's home starts without them.
const SETUP: &str =
    "mix local.hex --force --if-missing && mix local.rebar --force --if-missing && mix deps.get";

pub fn detect(folder: &CommitFolder) -> Result<ProjectCommands> {
    let mut project = ProjectCommands {
        setup: Some(SETUP.to_owned()),
        verify: Some("mix test".to_owned()),
        ..ProjectCommands::default()
    };
    let is_an_umbrella = folder.text("mix.exs")?.contains("apps_path:");
    if is_an_umbrella {
        project.members = folder.folders_with("mix.exs").into_iter().map(str::to_owned).collect();
    }
    Ok(project)
}

/// The commands of an umbrella's app, which shares the umbrella's dependencies.
pub fn detect_member(umbrella: &OuterProject) -> Result<ProjectCommands> {
    Ok(ProjectCommands { setup: None, ..detect(&umbrella.inner)? })
}
