//! What the runner stores of a tree's two git folders, so that it can tell what has changed in each.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::TreeLayout;
use crate::model::ids::{BranchName, CommitId};
use crate::model::text;
use crate::repo::files::{read_if_there, replace_file};
use crate::repo::{JobFolder, Submodule, WorkingTree, git};

/// The size of an index that is only a header and a checksum.
const EMPTY_INDEX_BYTES: u64 = 32;
/// How a submodule begins in a list of what is staged.
pub(super) const SUBMODULE: &[u8] = b"160000 ";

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
    /// Where the registered one stood when it was last left for a shell node.
    pub before_a_shell: Option<GitFolderState>,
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
    /// No submodule is staged.
    #[serde(default)]
    pub lacks_submodules: bool,
    /// A stamp of the index's file. While that stays the same, git need not be asked for the above.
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
            index_file = Some(stamp_of_an_index(&file)?);
        }
        let (index, lacks_submodules) = match earlier {
            Some(earlier) if index_file.is_some() && earlier.index_file == index_file => {
                (earlier.index.clone(), earlier.lacks_submodules)
            }
            _ if is_empty => (text::digest(""), true),
            _ => {
                let staged = list_staged(tree)?;
                let has_one = git::byte_fields(&staged).any(|entry| entry.starts_with(SUBMODULE));
                (text::digest(staged), !has_one)
            }
        };
        let tip = match branch {
            Some(branch) => tree.tip(branch)?,
            None => None,
        };
        let head = tree.head_if_born()?;
        let on_branch = tree.branch()?;
        Ok(GitFolderState { head, on_branch, tip, index, lacks_submodules, index_file })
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
    Ok(text::digest(list_staged(tree)?))
}

/// The mode, id, stage and path of each file that is staged in a tree.
pub(super) fn list_staged(tree: &WorkingTree) -> Result<Vec<u8>> {
    tree.git.output_bytes(&["ls-files", "-z", "--stage"], &[])
}

/// A short text that changes whenever an index does, and needs no reading of the whole file.
///
/// An index ends with a checksum of the rest, unless git has been told to skip that. No program can
/// set the time at which a file was last changed.
fn stamp_of_an_index(file: &File) -> Result<String> {
    const CHECKSUM_BYTES_MAX: u64 = 32;
    let metadata = file.metadata()?;
    let length = metadata.len();
    let start = length.saturating_sub(CHECKSUM_BYTES_MAX);
    let mut end = vec![0; (length - start) as usize];
    file.read_exact_at(&mut end, start)?;
    let changed_at = format!("{}.{}", metadata.ctime(), metadata.ctime_nsec());
    Ok(format!("{} {length} {changed_at} {}", metadata.ino(), hex::encode(end)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::repo::Repo;

    #[test]
    fn what_is_staged_is_read_again_after_each_change_to_the_index() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.txt"), "a").unwrap();
        let settings =
            [("user.name", "Ada"), ("user.email", "ada@example.com"), ("index.skipHash", "true")];
        Repo::create(folder.path(), &settings, "First").unwrap();
        let tree = WorkingTree::open(folder.path()).unwrap();
        let first = GitFolderState::of(&tree, None, None).unwrap();
        assert!(first.lacks_submodules);

        let remembered = GitFolderState { index: "remembered".into(), ..first.clone() };
        assert_eq!(GitFolderState::of(&tree, None, Some(&remembered)).unwrap().index, "remembered");

        // This leaves the index as long as it was.
        let submodule = format!("160000,{},a.txt", tree.head().unwrap());
        tree.git.run(&["update-index", "--cacheinfo", &submodule]).unwrap();
        let second = GitFolderState::of(&tree, None, Some(&first)).unwrap();
        assert_ne!(second.index, first.index);
        assert!(!second.lacks_submodules);
    }
}
