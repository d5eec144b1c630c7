//! What this clone's runners have left on this machine, read without taking their place.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Map, Value};

use super::{Config, site, trees};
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
        for (path, name) in entries(&folder)
            .filter_map(|path| Some((path.clone(), path.file_name()?.to_str()?.to_owned())))
        {
            if !name.starts_with('.') {
                if known.contains_key(&name) { &mut survey.trees } else { &mut survey.leftovers }
                    .push(path);
            }
        }
        survey.undelivered_results += entries(&state.join("outbox"))
            .filter(|path| path.extension().is_some_and(|extension| extension == "json"))
            .count();
    }
    Ok(survey)
}
