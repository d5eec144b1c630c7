//! The board's repositories.

use itertools::Itertools;

use super::layout::{indent, or_if_empty, table};
use super::style::{STRONG, paint};
use crate::model::api::views::RepoView;

pub fn list(repos: Vec<RepoView>) -> String {
    repos.iter().map(repository).join("\n")
}

/// A repository's name, and a row for each thing that it has.
pub fn repository(repo: &RepoView) -> String {
    let commands = &repo.commands;
    let rows = [
        ("Remote", repo.remotes.join(", ")),
        ("Folder", repo.folder.clone().unwrap_or_default()),
        ("Base", repo.base.clone().unwrap_or_default()),
        ("Tests", commands.verify_command.as_deref().unwrap_or("none").to_owned()),
        ("Set-up", commands.setup_command.clone().unwrap_or_default()),
        ("Preview", commands.preview_command.clone().unwrap_or_default()),
        ("Test paths", commands.test_paths.clone().unwrap_or_default()),
        ("Runners", or_if_empty(repo.runners.join(", "), "none")),
    ];
    let filled = rows.into_iter().filter(|(_, value)| !value.is_empty());
    let rows = table(filled.map(|(label, value)| [label.to_owned(), value]));
    format!("{}\n{}", paint(STRONG, &repo.name), indent(&rows, 2))
}
