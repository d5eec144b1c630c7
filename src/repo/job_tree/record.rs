//! What the runner stores of a tree's two git folders, so that it can tell what has changed in each.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::TreeLayout;
use crate::model::ids::{BranchName, CommitId};
use crate::model::text;
use crate::repo::files::{read_if_there, replace_file};
use crate::repo::{JobFolder, Submodule, WorkingTree};

/// The size of an index that is only a header and a checksum.
const EMPTY_INDEX_BYTES: u64 = 32;

/// What the runner knows of a tree's two git folders.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct GitFoldersRecord {
    /// The private folder may hold work that the clone lacks.
    pub is_entered: bool,
    /// The card's branch. It is the only one of the clone's that the tree can move.
    pub branch: Option<BranchName>,
    /// Where each folder stood when they last agreed.
    pub registered: Option<GitFolderState>,
    pub private: Option<GitFolderState>,
    /// A digest of the private folder's key files, when git last worked on it and updated its base.
    pub usable_with: Option<String>,
    /// The clone's tags that the private folder has been given.
    pub tags: BTreeMap<String, String>,
    pub submodules: Vec<Submodule>,
    pub nested: Vec<NestedRepository>,
}

/// Where one of a tree's git folders stands.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct GitFolderState {
    /// `None` on a branch that has no commit yet.
    pub head: Option<CommitId>,
    pub on_branch: Option<BranchName>,
    /// The commit of the card's branch.
    pub tip: Option<CommitId>,
    /// A digest of what is staged.
    pub index: String,
    /// A digest of the index's file. While that stays the same, git need not be asked for the above.
    index_file: Option<String>,
}

/// A repository inside the tree, whose git folder has been set aside.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct NestedRepository {
    /// From the top of the tree.
    pub path: PathBuf,
    /// The commit at which it was given a fresh git folder, if it was.
    pub replaced_at: Option<CommitId>,
    /// Its own git folder holds work that is nowhere else.
    pub has_work: bool,
}

impl TreeLayout {
    /// Changes the record, and keeps other threads and processes from the git folders until that is
    /// done. What `change` has done is saved even if it then fails.
    pub(super) fn with_record<T>(
        &self,
        change: impl FnOnce(&mut GitFoldersRecord) -> Result<T>,
    ) -> Result<T> {
        std::fs::create_dir_all(&self.private)?;
        let lock = File::create(self.private.join("lock"))?;
        lock.lock()?;
        let saved = read_if_there(&self.record_file())?.unwrap_or_else(|| b"{}".to_vec());
        let mut record: GitFoldersRecord = serde_json::from_slice(&saved)
            .with_context(|| format!("{} is damaged. Remove it", self.record_file().display()))?;
        let outcome = change(&mut record);
        if serde_json::to_vec(&record)? != saved {
            self.save(&record)?;
        }
        // A child that another thread has just forked shares the lock until it starts its program.
        lock.unlock()?;
        outcome
    }

    pub(super) fn save(&self, record: &GitFoldersRecord) -> Result<()> {
        replace_file(&self.record_file(), &serde_json::to_vec(record)?)
    }

    fn record_file(&self) -> PathBuf {
        self.private.join("record.json")
    }
}

impl GitFolderState {
    /// Reads where a folder stands. `earlier` is where it stood before, if that is known.
    pub fn of(
        tree: &WorkingTree,
        branch: Option<&BranchName>,
        earlier: Option<&GitFolderState>,
    ) -> Result<GitFolderState> {
        let mut index_file = None;
        let mut is_empty = true;
        if let Some(file) =
            JobFolder::open(&tree.common_dir)?.open_file(tree.git_dir.join("index"))?
        {
            is_empty = file.metadata()?.len() == EMPTY_INDEX_BYTES;
            let (digest, _) = text::digest_of(file)?;
            index_file = Some(digest);
        }
        let index = match earlier {
            Some(earlier) if index_file.is_some() && earlier.index_file == index_file => {
                earlier.index.clone()
            }
            _ if is_empty => text::digest(""),
            _ => index_digest(tree)?,
        };
        let tip = match branch {
            Some(branch) => tree.tip(branch)?,
            None => None,
        };
        let head = tree.head_if_born()?;
        let on_branch = tree.branch()?;
        Ok(GitFolderState { head, on_branch, tip, index, index_file })
    }

    pub fn is_the_same_as(&self, other: Option<&GitFolderState>) -> bool {
        let Some(other) = other else { return false };
        self.head == other.head
            && self.on_branch == other.on_branch
            && self.tip == other.tip
            && self.index == other.index
    }
}

/// A digest of what is staged in a tree.
pub(super) fn index_digest(tree: &WorkingTree) -> Result<String> {
    Ok(text::digest(tree.git.output_bytes(&["ls-files", "-z", "--stage"], &[])?))
}
