//! Go, which needs no set-up. Its tests run with `-v`, without which they cannot be counted.

use anyhow::Result;
use itertools::Itertools;

use super::commands::ProjectCommands;
use super::folder::{CommitFolder, is_within};
use super::shell::quote;

pub fn detect(folder: &CommitFolder) -> Result<ProjectCommands> {
    if folder.has("go.work") { workspace(folder) } else { Ok(module(folder)) }
}

/// The commands of a folder that is inside a module, and so has no `go.mod` of its own.
pub fn packages_of_an_outer_module(folder: &CommitFolder) -> ProjectCommands {
    if folder.has("go.mod") || !folder.ancestors().any(|above| above.has("go.mod")) {
        return ProjectCommands::default();
    }
    module(folder)
}

fn module(folder: &CommitFolder) -> ProjectCommands {
    let has = |ending: &str| folder.files().any(|path| path.ends_with(ending));
    let mut project = ProjectCommands::default();
    // A module that only pins tools has no package, and `go test` fails on that.
    if has("_test.go") || (folder.path().is_empty() && has(".go")) {
        project.verify = Some("go test -v ./...".to_owned());
    }
    project
}

fn workspace(folder: &CommitFolder) -> Result<ProjectCommands> {
    let members = used_modules(&folder.text("go.work")?);
    let mut verify = None;
    if !members.is_empty() {
        // `./...` does not reach into other modules, so each is named.
        let patterns = members.iter().map(|module| packages_of(module)).join(" ");
        verify = Some(format!("go test -v {patterns}"));
    }
    // Go refuses to work in a module that the workspace around it does not use.
    let mut excluded: Vec<_> =
        folder.folders_with("go.mod").into_iter().map(str::to_owned).collect();
    excluded.retain(|module| !members.contains(module));
    Ok(ProjectCommands { verify, members, excluded, ..ProjectCommands::default() })
}

/// The pattern for all packages of a module.
fn packages_of(module: &str) -> String {
    if module == "." { "./...".to_owned() } else { quote(&format!("./{module}/...")) }
}

/// The folders that the `use` directives of a `go.work` name, if they are in the repository.
fn used_modules(work: &str) -> Vec<String> {
    let mut modules = Vec::new();
    let mut is_in_a_block = false;
    for line in work.lines() {
        let line = line.split("//").next().unwrap_or_default().trim();
        let entry = match line.strip_prefix("use") {
            _ if is_in_a_block => line,
            Some(rest) => rest.trim(),
            None => continue,
        };
        is_in_a_block = (is_in_a_block || entry.starts_with('(')) && !entry.ends_with(')');
        let path = entry.trim_matches(['(', ')', ' ', '\t', '"', '`']);
        if !path.is_empty() && !path.starts_with('/') && !is_within(path, "..") {
            modules.push(path.trim_end_matches('/').trim_start_matches("./").to_owned());
        }
    }
    modules
}
