//! Go, which needs no set-up.

use anyhow::Result;

use super::Part;
use super::folder::{Folder, is_within};
use super::shell::quote;

pub fn detect(folder: &Folder) -> Result<Part> {
    if !folder.has("go.work") {
        let has = |ending: &str| folder.files().any(|path| path.ends_with(ending));
        // A module that only pins tools has no package, and `go test` fails on that.
        let is_worth_a_run = has("_test.go") || (folder.path().is_empty() && has(".go"));
        let verify = is_worth_a_run.then(|| "go test ./...".to_owned());
        return Ok(Part { verify, ..Part::default() });
    }
    // `./...` does not reach into other modules, so each is named.
    let members = used_modules(&folder.text("go.work")?);
    let pattern = |module: &String| match module.as_str() {
        "." => "./...".to_owned(),
        _ => quote(&format!("./{module}/...")),
    };
    let patterns: Vec<_> = members.iter().map(pattern).collect();
    // Go refuses to work in a module that the workspace around it does not use.
    let mut excluded: Vec<_> =
        folder.folders_with("go.mod").into_iter().map(str::to_owned).collect();
    excluded.retain(|module| !members.contains(module));
    let verify = (!patterns.is_empty()).then(|| format!("go test {}", patterns.join(" ")));
    Ok(Part { verify, members, excluded, ..Part::default() })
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
