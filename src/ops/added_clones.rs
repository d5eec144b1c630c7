//! The clones that have been added to a board which `relay up` keeps for another clone.
//!
//! `relay repo add` writes one record for each, and the running `relay up` reads them.

use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::client::home;
use crate::model::repository::CloneIdentity;
use crate::repo::Repo;

/// A clone whose commands go to another clone's board.
#[derive(Clone, Serialize, Deserialize)]
pub struct AddedClone {
    pub(super) id: String,
    /// Where it was when it was added.
    pub(super) repo: Repo,
    pub(super) identity: CloneIdentity,
    /// The id of the clone in which `relay up` made the board.
    pub(super) board_clone: String,
    /// Another clone of the same repository does the work.
    pub(super) is_spare: bool,
}

/// The id of the clone whose `relay up` keeps this one's board. That is its own unless it was added.
pub fn board_clone_of(repo: &Repo) -> Result<Option<String>> {
    match AddedClone::of(repo)? {
        Some(added) => Ok(Some(added.board_clone)),
        None => Ok(repo.existing_id()),
    }
}

impl AddedClone {
    /// A clone's record, if it has been added to a board.
    pub(super) fn of(repo: &Repo) -> Result<Option<AddedClone>> {
        let Some(id) = repo.existing_id() else { return Ok(None) };
        home::read_json(&file_of(&id)?)
    }

    /// Every record on this machine, in the order of the clones' paths.
    pub(super) fn all() -> Result<Vec<AddedClone>> {
        let folder = folder()?;
        if !folder.exists() {
            return Ok(Vec::new());
        }
        let mut all: Vec<AddedClone> = Vec::new();
        for entry in folder.read_dir()? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "json") {
                all.extend(home::read_json(&path)?);
            }
        }
        all.sort_by(|one, other| one.repo.root.cmp(&other.repo.root));
        Ok(all)
    }

    /// The clones that were added to one clone's board.
    pub(super) fn on_the_board_of(board_clone: &str) -> Result<Vec<AddedClone>> {
        let mut all = AddedClone::all()?;
        all.retain(|added| added.board_clone == board_clone);
        Ok(all)
    }

    pub(super) fn is_still_there(&self) -> bool {
        self.repo.existing_id().as_ref() == Some(&self.id)
    }

    pub(super) fn save(&self) -> Result<()> {
        home::write_private(&file_of(&self.id)?, &serde_json::to_vec(self)?)
    }

    pub(super) fn forget(&self) -> Result<()> {
        let file = file_of(&self.id)?;
        match std::fs::remove_file(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.with_context(|| format!("Could not remove {}", file.display())),
        }
    }
}

fn folder() -> Result<PathBuf> {
    Ok(home::data()?.join("added"))
}

fn file_of(clone_id: &str) -> Result<PathBuf> {
    Ok(folder()?.join(format!("{clone_id}.json")))
}
