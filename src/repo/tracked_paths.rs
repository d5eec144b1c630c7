//! The files of a commit, and how those of two commits differ.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;

use super::Repo;
use crate::model::ids::CommitId;

const SUBMODULE_MODE: &str = "160000";
const FOLDER_MODE: &str = "040000";
const LINK_MODE: &str = "120000";

/// The paths that a commit tracks.
#[derive(Default)]
pub struct TrackedPaths {
    files: HashSet<PathBuf>,
    folders: HashSet<PathBuf>,
    submodules: HashSet<PathBuf>,
}

/// A file or a folder that differs between two commits.
pub struct ChangedPath {
    pub path: PathBuf,
    pub is_a_folder: bool,
    /// Only one of the commits has it.
    pub is_added_or_removed: bool,
    /// It is a link or a submodule, so its content is elsewhere.
    pub points_elsewhere: bool,
}

impl TrackedPaths {
    pub fn has_file(&self, path: &Path) -> bool {
        self.files.contains(path)
    }

    /// The top of the tree is a folder too, with an empty path.
    pub fn has_folder(&self, path: &Path) -> bool {
        self.folders.contains(path)
    }

    pub fn has_submodule(&self, path: &Path) -> bool {
        self.submodules.contains(path)
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter()
    }

    pub fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.folders.iter()
    }

    pub fn submodules(&self) -> impl Iterator<Item = &PathBuf> {
        self.submodules.iter()
    }
}

impl Repo {
    pub fn tracked_paths(&self, commit: &CommitId) -> Result<TrackedPaths> {
        let listing = self
            .git()
            .output_bytes(&["ls-tree", "-r", "-t", "-z", "--full-tree", commit.as_str()], &[])?;
        let mut list = TrackedPaths::default();
        list.folders.insert(PathBuf::new());
        for entry in listing.split(|byte| *byte == 0) {
            let Some(tab) = entry.iter().position(|byte| *byte == b'\t') else { continue };
            let path = path_of(&entry[tab + 1..]);
            if entry.starts_with(SUBMODULE_MODE.as_bytes()) {
                list.submodules.insert(path);
            } else if entry.starts_with(FOLDER_MODE.as_bytes()) {
                list.folders.insert(path);
            } else {
                list.files.insert(path);
            }
        }
        Ok(list)
    }

    /// What differs between two commits. There is no answer if the clone no longer has `older`.
    pub fn changed_paths(
        &self,
        older: &CommitId,
        newer: &CommitId,
    ) -> Result<Option<Vec<ChangedPath>>> {
        if older == newer {
            return Ok(Some(Vec::new()));
        }
        if !self.has_commit(older)? {
            return Ok(None);
        }
        let mut diff =
            vec!["diff-tree", "-r", "-t", "-z", "--no-renames", "--ignore-submodules=none"];
        diff.extend([older.as_str(), newer.as_str()]);
        let listing = self.git().output_bytes(&diff, &[])?;
        let fields = listing.split(|byte| *byte == 0);
        let mut changes = Vec::new();
        for (metadata, path) in fields.tuples() {
            let metadata = String::from_utf8_lossy(metadata);
            let description = metadata.trim_start_matches(':');
            let mut modes = description.split(' ').take(2);
            changes.push(ChangedPath {
                path: path_of(path),
                is_a_folder: description.starts_with(FOLDER_MODE),
                is_added_or_removed: !description.ends_with('M'),
                points_elsewhere: modes.any(|mode| mode == SUBMODULE_MODE || mode == LINK_MODE),
            });
        }
        Ok(Some(changes))
    }
}

fn path_of(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}
