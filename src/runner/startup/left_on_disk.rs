//! What this clone's runners have left on this machine, read without taking their place.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::client::home;
use crate::repo::Repo;
use crate::runner::clones::folder_of;
use crate::runner::config::RunnerConfig;
use crate::runner::link::Outbox;
use crate::runner::trees::Trees;

/// The trees and results that a clone's runners have on disk.
#[derive(Default)]
pub struct LeftOnDisk {
    pub trees: Vec<PathBuf>,
    /// Folders beside the trees, of which no runner has a record.
    pub leftovers: Vec<PathBuf>,
    pub undelivered_results: usize,
}

/// Lists them, and changes nothing.
pub fn left_on_disk(repo: &Repo, config: &RunnerConfig) -> Result<LeftOnDisk> {
    let mut found = LeftOnDisk::default();
    let data_home = home::data()?;
    let Some(clone_id) = repo.existing_id() else { return Ok(found) };
    let trees_parent = config.trees_parent(repo, &data_home);
    // There is a folder for each board that the clone has worked for, and for each of its folders
    // that was a repository there.
    for (clone_and_board, state) in entries(&folder_of(&data_home, &clone_id))? {
        if !state.is_dir() {
            continue;
        }
        let known = Trees::known_in(&state)?;
        for (name, path) in entries(&trees_parent.join(clone_and_board))? {
            if known.contains(&name) {
                found.trees.push(path);
            } else if !name.starts_with('.') {
                found.leftovers.push(path);
            }
        }
        found.undelivered_results += Outbox::in_folder(&state).count()?;
    }
    Ok(found)
}

/// The name and path of each thing in a folder, which may be missing.
fn entries(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    if !folder.exists() {
        return Ok(Vec::new());
    }
    let mut entries = Vec::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        entries.push((entry.file_name().to_string_lossy().into_owned(), entry.path()));
    }
    Ok(entries)
}
