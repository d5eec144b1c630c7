//! What this clone's runners have left on this machine, read without taking their place.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Map, Value};

use super::{Config, delivery, site, trees};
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
    let (mut survey, data_home) = (Survey::default(), home::data()?);
    let Some(clone_id) = repo.existing_id() else { return Ok(survey) };
    let entries =
        |folder: &Path| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    // There is one for each board that it has worked for.
    for state in entries(&site::folder_of(&data_home, &clone_id)).filter(|path| path.is_dir()) {
        let known: Map<String, Value> =
            home::read_json(&state.join(trees::RECORDS))?.unwrap_or_default();
        let folder = trees::parent_folder(repo, config, &data_home)
            .join(state.file_name().unwrap_or_default());
        for path in entries(&folder) {
            match path.file_name().and_then(|name| name.to_str()) {
                Some(name) if name.starts_with('.') => {}
                Some(name) if known.contains_key(name) => survey.trees.push(path),
                Some(_) => survey.leftovers.push(path),
                None => {}
            }
        }
        survey.undelivered_results += entries(&state.join(delivery::OUTBOX))
            .filter(|path| path.extension().is_some_and(|extension| extension == "json"))
            .count();
    }
    Ok(survey)
}
