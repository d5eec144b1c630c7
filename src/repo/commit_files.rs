//! The files of one commit, read without checking it out.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};

use super::{Git, Repo, git};
use crate::model::ids::CommitId;

const EXECUTABLE_MODE: &str = "100755";
const LINK_MODE: &str = "120000";

/// The files that a tree would have at a commit.
pub struct CommitFiles {
    git: Git,
    entries: BTreeMap<String, TreeEntry>,
}

/// One file of a commit: git's mode for it, and the id of its content.
struct TreeEntry {
    mode: String,
    object: String,
}

impl Repo {
    /// Lists a commit's files. In a sparse clone, it leaves out what the checkout leaves out.
    pub fn files_of(&self, commit: &CommitId) -> Result<CommitFiles> {
        let listing =
            self.git().output(&["ls-tree", "-r", "-z", "--full-tree", commit.as_str()])?;
        let mut entries = BTreeMap::new();
        for line in git::fields(&listing) {
            if let Some((description, path)) = line.split_once('\t')
                && let Some((mode, object)) = description.split_once(" blob ")
            {
                let entry = TreeEntry { mode: mode.to_owned(), object: object.to_owned() };
                entries.insert(path.to_owned(), entry);
            }
        }
        if self.sparse_patterns()?.is_some() {
            entries.retain(|path, _| self.root.join(path).exists());
        }
        Ok(CommitFiles { git: self.git(), entries })
    }
}

impl CommitFiles {
    /// The paths that begin with this text, in order and without it.
    pub fn after(&self, prefix: &str) -> impl Iterator<Item = &str> + use<'_> {
        let prefix = prefix.to_owned();
        self.entries.range(prefix.clone()..).map_while(move |(path, _)| path.strip_prefix(&prefix))
    }

    pub fn has(&self, path: &str) -> bool {
        self.entries.contains_key(path)
    }

    pub fn is_executable(&self, path: &str) -> bool {
        self.entries.get(path).is_some_and(|entry| entry.mode == EXECUTABLE_MODE)
    }

    /// Reads a file. It follows one link, if that leads to a file beside or below it.
    pub fn read(&self, path: &str) -> Result<Vec<u8>> {
        let entry = self.entries.get(path).with_context(|| format!("There is no {path}"))?;
        let bytes = self.content(entry)?;
        if entry.mode != LINK_MODE {
            return Ok(bytes);
        }
        let target = String::from_utf8_lossy(&bytes);
        let target = Path::new(path).with_file_name(target.trim_start_matches("./"));
        match self.entries.get(target.to_string_lossy().as_ref()) {
            Some(entry) => self.content(entry),
            None => Ok(Vec::new()),
        }
    }

    fn content(&self, entry: &TreeEntry) -> Result<Vec<u8>> {
        self.git.output_bytes(&["cat-file", "blob", &entry.object], &[])
    }
}
