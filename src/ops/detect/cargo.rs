//! Cargo, which needs no set-up.

use anyhow::Result;

use super::commands::ProjectCommands;
use super::folder::{CommitFolder, is_member, is_within, strings};

pub fn detect(folder: &CommitFolder) -> Result<ProjectCommands> {
    let manifest = folder.toml("Cargo.toml")?;
    let Some(workspace) = manifest.get("workspace") else {
        // It links only inside Python, and Python's tests build it.
        let is_an_extension_module = strings(&manifest["lib"]["crate-type"]) == ["cdylib"]
            && folder.text("pyproject.toml")?.contains("maturin");
        if is_an_extension_module {
            return Ok(ProjectCommands::default());
        }
        return Ok(ProjectCommands {
            verify: Some("cargo test".to_owned()),
            ..ProjectCommands::default()
        });
    };
    // Without the flag, a root package or `default-members` would be tested alone.
    let mut project = ProjectCommands {
        verify: Some("cargo test --workspace".to_owned()),
        ..ProjectCommands::default()
    };
    let members = strings(&workspace["members"]);
    let exclusions = strings(&workspace["exclude"]);
    let mut other_workspaces = Vec::new();
    for path in folder.folders_with("Cargo.toml") {
        let is_excluded =
            exclusions.iter().any(|excluded| is_within(path, excluded.trim_start_matches("./")));
        if is_member(&members, path) && !is_excluded {
            project.members.push(path.to_owned());
        } else if is_excluded {
            project.excluded.push(path.to_owned());
        } else if folder.child(path).text("Cargo.toml")?.contains("[workspace") {
            other_workspaces.push(path);
        } else {
            // A dependency by path is a member without being listed.
            project.members.push(path.to_owned());
        }
    }
    project.members.retain(|path| !other_workspaces.iter().any(|other| is_within(path, other)));
    Ok(project)
}
