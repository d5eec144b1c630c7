//! What this clone's runners have left on this machine, read without taking their place.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::link::Outbox;
use super::trees::Trees;
use super::{Config, setup};
use crate::client::home;
use crate::repo::Repo;

#[derive(Default)]
pub struct Survey {
    pub trees: Vec<PathBuf>,
    /// Folders beside the trees, of which no runner has a record.
    pub leftovers: Vec<PathBuf>,
    pub undelivered_results: usize,
}

pub fn survey(repo: &Repo, config: &Config) -> Result<Survey> {
    let mut survey = Survey::default();
    let data_home = home::data()?;
    let Some(clone_id) = repo.existing_id() else { return Ok(survey) };
    // There is one for each board that it has worked for.
    for (pairing, state) in entries(&setup::folder_of(&data_home, &clone_id))? {
        if !state.is_dir() {
            continue;
        }
        let known = Trees::known_in(&state)?;
        for (name, path) in entries(&setup::trees_parent(repo, config, &data_home).join(pairing))? {
            if known.contains(&name) {
                survey.trees.push(path);
            } else if !name.starts_with('.') {
                survey.leftovers.push(path);
            }
        }
        survey.undelivered_results += Outbox::in_folder(&state).count()?;
    }
    Ok(survey)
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
