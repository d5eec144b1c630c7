//! Finds what has been changed in a tree since its commit.
//!
//! git calls some files modified that nobody has touched, such as one that was committed with CRLF
//! before an `eol` attribute came to cover it. Those are no one's work, and are told apart here.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{JobFolder, WorkingTree, git};
use crate::model::ids::random_hex;
use crate::model::text;

/// The paths that git reports in a tree.
#[derive(Default)]
pub(super) struct Status {
    /// Changed and untracked ones. An untracked folder ends in `/`.
    pub changed: Vec<PathBuf>,
    /// Files that git calls modified, though they are as a checkout left them.
    pub unedited: Vec<PathBuf>,
}

/// A line of `git status --porcelain=v2`.
enum Entry {
    /// A file whose contents alone differ from what is staged, with the id of that.
    Modified {
        staged: String,
    },
    /// A submodule at the right commit, in which only tracked files are modified.
    ModifiedSubmodule,
    Other,
}

impl WorkingTree {
    pub(super) fn status(&self) -> Result<Status> {
        let arguments = [
            "status",
            "--porcelain=v2",
            "-z",
            "--no-renames",
            "--untracked-files=normal",
            "--ignore-submodules=none",
        ];
        // A submodule's own status would otherwise follow the person's setting.
        let git = self.git.with_setting("status.showUntrackedFiles=normal");
        let listing = git.bytes(&arguments, &[])?;
        let mut changed = Vec::new();
        let mut modified = Vec::new();
        for line in git::byte_fields(&listing).filter(|line| !line.starts_with(b"#")) {
            let (entry, path) =
                Entry::read(line).context("git gave a status that cannot be read")?;
            match &entry {
                Entry::Modified { staged } => modified.push((path.clone(), staged.clone())),
                Entry::ModifiedSubmodule if !self.submodule(&path).has_changes()? => continue,
                Entry::ModifiedSubmodule | Entry::Other => {}
            }
            changed.push(path);
        }
        let unedited = self.unedited_among(modified)?;
        changed.retain(|path| unedited.binary_search(path).is_err());
        Ok(Status { changed, unedited })
    }

    pub(super) fn has_changes(&self) -> Result<bool> {
        Ok(!self.status()?.changed.is_empty())
    }

    /// A submodule's files, for asking what has changed in them.
    pub(super) fn submodule(&self, path: &Path) -> WorkingTree {
        let path = self.path.join(path);
        WorkingTree { git: self.git.in_the_tree(&path), path, ..self.clone() }
    }

    /// Runs `work` while git takes these files for unchanged.
    pub(super) fn overlooking<T>(
        &self,
        paths: &[PathBuf],
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if paths.is_empty() {
            return work();
        }
        self.mark("--assume-unchanged", paths)?;
        let done = work();
        self.reveal_hidden_edits()?;
        done
    }

    /// Makes git see the edits to files that are marked assume-unchanged or skip-worktree.
    pub(super) fn reveal_hidden_edits(&self) -> Result<()> {
        let files = self.files()?;
        let listing = self.git.bytes(&["ls-files", "-z", "-v"], &[])?;
        let mut assumed = Vec::new();
        let mut skipped = Vec::new();
        for entry in git::byte_fields(&listing) {
            let [mark, b' ', path @ ..] = entry else { continue };
            let path = Path::new(OsStr::from_bytes(path));
            if matches!(mark, b'h' | b's') {
                assumed.push(path.to_owned());
            }
            // A sparse checkout gives this mark to what it leaves out, which is not deleted.
            if matches!(mark, b'S' | b's') && files.metadata(path)?.is_some() {
                skipped.push(path.to_owned());
            }
        }
        self.mark("--no-assume-unchanged", &assumed)?;
        self.mark("--no-skip-worktree", &skipped)
    }

    fn mark(&self, option: &str, paths: &[PathBuf]) -> Result<()> {
        if !paths.is_empty() {
            self.git.bytes(&["update-index", "-z", option, "--stdin"], &joined(paths, 0))?;
        }
        Ok(())
    }

    /// Those of the files that have the very bytes that are staged, or those that a checkout would
    /// make of them. The answer is sorted.
    fn unedited_among(&self, modified: Vec<(PathBuf, String)>) -> Result<Vec<PathBuf>> {
        if modified.is_empty() {
            return Ok(Vec::new());
        }
        let (plain, odd): (Vec<_>, Vec<_>) =
            modified.into_iter().partition(|(path, _)| fits_on_a_line(path));
        let names: Vec<_> = plain.iter().map(|(path, _)| path.clone()).collect();
        let hash = ["hash-object", "--no-filters", "--stdin-paths"];
        let mut ids = Vec::new();
        // It stops at a file that has gone meanwhile, and the rest are then compared the other way.
        self.git.stream(&hash, git::file_with(&joined(&names, b'\n'))?, &mut ids)?;
        let ids = String::from_utf8_lossy(&ids);
        let mut ids = ids.lines();
        let mut unedited = Vec::new();
        let mut others: Vec<_> = odd.into_iter().map(|(path, _)| path).collect();
        for (path, staged) in plain {
            if ids.next() == Some(&staged) {
                unedited.push(path);
            } else {
                others.push(path);
            }
        }
        unedited.extend(self.same_as_a_fresh_checkout(others)?);
        unedited.sort();
        Ok(unedited)
    }

    fn same_as_a_fresh_checkout(&self, paths: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        if paths.is_empty() {
            return Ok(paths);
        }
        let files = self.files()?;
        let git_folder = JobFolder::open(&self.common_dir)?;
        let fresh = self.git_dir.join(format!("fresh-{}", random_hex(4)));
        let prefix = format!("--prefix={}/", self.common_dir.join(&fresh).display());
        let input = git::file_with(&joined(&paths, 0))?;
        let write = ["checkout-index", &prefix, "-z", "--stdin"];
        let compare = || {
            let exit = self.git.stream(&write, input, &mut std::io::sink())?;
            if exit.code != 0 {
                log::debug!("Files that git cannot check out count as edited: {}", exit.errors);
            }
            let mut same = Vec::new();
            for path in paths {
                let written = git_folder.open_file(fresh.join(&path))?.map(text::digest_of);
                let found = files.open_file(&path)?.map(text::digest_of);
                if let Some((written, found)) = written.zip(found)
                    && written? == found?
                {
                    same.push(path);
                }
            }
            Ok(same)
        };
        let same = compare();
        git_folder.remove(&fresh)?;
        same
    }
}

impl Entry {
    fn read(line: &[u8]) -> Option<(Entry, PathBuf)> {
        let field_count = match line.first()? {
            b'1' => 9,
            b'u' => 11,
            _ => 2,
        };
        let fields: Vec<_> = line.splitn(field_count, |byte| *byte == b' ').collect();
        let entry = match fields[..] {
            [b"1", b".M", b"S.M.", ..] => Entry::ModifiedSubmodule,
            [b"1", b".M", b"N...", _, staged_mode, mode, _, staged, _]
                if mode == staged_mode && mode.starts_with(b"100") =>
            {
                Entry::Modified { staged: String::from_utf8_lossy(staged).into_owned() }
            }
            _ => Entry::Other,
        };
        Some((entry, OsStr::from_bytes(fields.get(field_count - 1)?).into()))
    }
}

/// Whether git reads a path as it is, from a list with one on each line.
fn fits_on_a_line(path: &Path) -> bool {
    !path.as_os_str().as_bytes().iter().any(|byte| b"\"\r\n".contains(byte))
}

/// The paths as input for git, each followed by `end`.
fn joined(paths: &[PathBuf], end: u8) -> Vec<u8> {
    let mut input = Vec::new();
    for path in paths {
        input.extend(path.as_os_str().as_bytes());
        input.push(end);
    }
    input
}
