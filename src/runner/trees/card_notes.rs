//! What a runner knows of each card from one of its trees to the next, until the card lands.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::client::home;
use crate::model::ids::{BranchName, CardRef, CommitId};
use crate::model::time::Time;
use crate::repo::JobFolder;

/// A folder with a file of notes for each card.
pub struct CardNotesStore {
    folder: Mutex<PathBuf>,
}

/// What a runner remembers of one card.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CardNotes {
    /// The name of the work tree that the card last had.
    pub last_tree: Option<String>,
    /// The name of the tree in which each agent session was begun. CLIs tie a session to its folder.
    pub sessions: BTreeMap<String, String>,
    /// A digest of all that the card's last green run of the test command depended on.
    pub pass: Option<String>,
    /// Ignored files in its work tree that its tests make too.
    pub made_by_tests: BTreeSet<String>,
    /// Ignored files there that its tests have failed for want of.
    pub missed_by_tests: BTreeSet<String>,
    /// The time of the latest rewind for which its work tree has been taken back.
    pub rewound_at: Option<Time>,
    /// The branches that this runner has made for it, each with the commit at which it left that.
    pub own_branches: BTreeMap<BranchName, CommitId>,
}

impl CardNotesStore {
    pub(super) fn in_folder(state: &Path) -> CardNotesStore {
        CardNotesStore { folder: Mutex::new(state.join("cards")) }
    }

    pub fn of(&self, card_ref: &str) -> Result<CardNotes> {
        let folder = self.folder.lock();
        let notes = home::read_json(&folder.join(file_name(card_ref)))?;
        Ok(notes.unwrap_or_default())
    }

    pub fn edit(&self, card_ref: &str, edit: impl FnOnce(&mut CardNotes)) -> Result<()> {
        let folder = self.folder.lock();
        let file = folder.join(file_name(card_ref));
        let before: CardNotes = home::read_json(&file)?.unwrap_or_default();
        let mut notes = before.clone();
        edit(&mut notes);
        if notes == before {
            return Ok(());
        }
        home::write_private(&file, &serde_json::to_vec(&notes)?)
    }

    /// The cards that it has notes of.
    pub(super) fn cards(&self) -> Result<Vec<CardRef>> {
        let files = JobFolder::open(&self.folder.lock())?.entries("")?;
        Ok(files.iter().filter_map(|file| file.file_stem()?.to_str()?.parse().ok()).collect())
    }

    pub(super) fn forget(&self, card_ref: &str) -> Result<()> {
        JobFolder::open(&self.folder.lock())?.remove(file_name(card_ref))
    }
}

fn file_name(card_ref: &str) -> String {
    format!("{card_ref}.json")
}
