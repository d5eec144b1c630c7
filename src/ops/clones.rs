//! Which clone is which. An id in `.git` names a clone wherever it is moved, but a copy of its folder
//! has the same id, and a fresh clone has none. So Relay also records where it last saw each.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::added_clones::AddedClone;
use super::up_options::SavedUpOptions;
use crate::client::home;
use crate::model::ids::CommitId;
use crate::model::text;
use crate::repo::{Repo, without_credentials};
use crate::runner::RunnerSetup;
use crate::store::Store;

const FILE: &str = "clone.json";

/// A clone, as its runner last saw it.
#[derive(Serialize, Deserialize)]
struct CloneRecord {
    repo: Repo,
    remote_url: Option<String>,
    base_commit: Option<CommitId>,
}

/// Finds the clone around a folder. One that is a copy of another loses the id that it came with.
pub fn find(folder: &Path) -> Result<Repo> {
    let repo = Repo::discover(folder)?;
    if let Some(original) = original_of(&repo)? {
        repo.forget_id()?;
        log::warn!(
            "This folder is a copy of {}. That clone keeps its board and its worktrees, and this one \
             gets its own.",
            original.root.display()
        );
    }
    Ok(repo)
}

/// Reads a clone's settings, and takes the right to be its runner.
pub fn open(repo: Repo) -> Result<RunnerSetup> {
    let setup = RunnerSetup::read(repo)?.lock()?;
    record(&setup)?;
    Ok(setup)
}

/// Records where a clone is now.
pub fn record(setup: &RunnerSetup) -> Result<()> {
    home::write_private(&setup.folder.join(FILE), &serde_json::to_vec(&CloneRecord::of(setup)?)?)
}

/// The clone with this id, where it was last seen. It may have gone since.
pub fn last_seen(clone_id: &str) -> Result<Option<Repo>> {
    let file = RunnerSetup::folder_of_clone(clone_id)?.join(FILE);
    Ok(home::read_json(&file)?.map(|record: CloneRecord| record.repo))
}

/// A sentence for each board with cards that `relay up` has made in another clone of this repository.
pub fn other_boards(setup: &RunnerSetup) -> Result<Vec<String>> {
    let own = CloneRecord::of(setup)?;
    let mut sentences = Vec::new();
    for entry in setup.folder.parent().unwrap_or(&setup.folder).read_dir()? {
        let folder = entry?.path();
        if folder == setup.folder || !folder.is_dir() {
            continue;
        }
        match describe_board(&own, &folder) {
            Ok(sentence) => sentences.extend(sentence),
            Err(error) => log::warn!("Could not look at another clone's board: {error:#}"),
        }
    }
    sentences.sort();
    Ok(sentences)
}

/// The clone that this one was copied from, if that is still where it was.
fn original_of(repo: &Repo) -> Result<Option<Repo>> {
    let Some(folder) = RunnerSetup::existing_folder(repo)? else { return Ok(None) };
    let Some(CloneRecord { repo: last_seen, .. }) = home::read_json(&folder.join(FILE))? else {
        return Ok(None);
    };
    let is_a_copy = last_seen.existing_id() == repo.existing_id()
        && !is_the_same_folder(&last_seen.common_dir, &repo.common_dir)?;
    Ok(is_a_copy.then_some(last_seen))
}

/// Whether two paths lead to one folder, as they can through a link or a mount.
fn is_the_same_folder(one: &Path, other: &Path) -> Result<bool> {
    let identity = |path: &Path| path.metadata().map(|metadata| (metadata.dev(), metadata.ino()));
    Ok(identity(one)? == identity(other)?)
}

/// Says where another clone's board is, if that is of the same repository and has cards.
///
/// `folder` is the other clone's folder of state, which is named after its id.
fn describe_board(own: &CloneRecord, folder: &Path) -> Result<Option<String>> {
    let clone_id = folder.file_name().unwrap_or_default().to_string_lossy();
    let record: Option<CloneRecord> = home::read_json(&folder.join(FILE))?;
    if let Some(record) = &record
        && !own.is_of_the_same_repository(record)?
    {
        return Ok(None);
    }
    if let Some(CloneRecord { repo, .. }) = &record
        && let Some(added) = AddedClone::of(repo)?
        && let Some(board_clone) = last_seen(&added.board_clone)?
    {
        return Ok(Some(format!(
            "The clone at {} is on the board of {}. To use that board from this clone too, stop \
             Relay, and run `relay repo add DIR` in that one, with this clone's path.",
            repo.root.display(),
            board_clone.root.display()
        )));
    }
    let data = SavedUpOptions::read(folder)?.data_folder(&clone_id)?;
    let Some((name, cards)) = Store::name_and_cards(&data)? else { return Ok(None) };
    // Earlier versions kept no record, and named a board after its clone's folder.
    if cards == 0 || (record.is_none() && name != own.repo.name()) {
        return Ok(None);
    }
    let cards = text::count(cards, "card");
    let data = data.to_string_lossy();
    let command = format!("relay up --data {}", shlex::try_quote(&data)?);
    let how_to_use_it = format!("To use it here, stop Relay and run `{command}`.");
    let Some(CloneRecord { repo, .. }) = record else {
        return Ok(Some(format!(
            "Another clone named {name} has a board with {cards}. {how_to_use_it}"
        )));
    };
    let root = repo.root.display();
    let is_still_there = repo.existing_id().as_deref() == Some(&clone_id);
    let sentences = if is_still_there {
        format!(
            "The clone at {root} has a board with {cards}. Run `relay up` there, or to use that \
             board here, stop Relay in both and run `{command}`."
        )
    } else {
        format!("The clone that was at {root} left a board with {cards}. {how_to_use_it}")
    };
    Ok(Some(sentences))
}

impl CloneRecord {
    fn of(setup: &RunnerSetup) -> Result<CloneRecord> {
        let RunnerSetup { repo, base, .. } = setup;
        let remote_url = match &base.remote {
            Some(remote) => Some(without_credentials(&repo.remote_url(remote)?)),
            None => None,
        };
        let base_commit = repo.commit_of(&base.full_ref())?;
        Ok(CloneRecord { repo: repo.clone(), remote_url, base_commit })
    }

    fn is_of_the_same_repository(&self, other: &CloneRecord) -> Result<bool> {
        if self.remote_url.is_some() && self.remote_url == other.remote_url {
            return Ok(true);
        }
        match &other.base_commit {
            Some(commit) => self.repo.has_commit(commit),
            None => Ok(false),
        }
    }
}
