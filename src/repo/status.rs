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
pub(super) struct TreeStatus {
    /// Changed and untracked ones. An untracked folder ends in `/`.
    pub changed: Vec<PathBuf>,
    /// Files that git calls modified, though they are as a checkout left them.
    pub unedited: Vec<PathBuf>,
}

/// A line of `git status --porcelain=v2`.
enum StatusEntry {
    /// A file whose contents alone differ from what is staged, with the id of that.
    Modified {
        staged: String,
    },
    /// A submodule at the right commit, in which only tracked files are modified.
    ModifiedSubmodule,
    Other,
}

/// A file that git calls modified.
struct ModifiedFile {
    path: PathBuf,
    /// The id of the content that is staged for it.
    staged_id: String,
}

impl WorkingTree {
    pub(super) fn status(&self) -> Result<TreeStatus> {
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
        let listing = git.output_bytes(&arguments, &[])?;
        let mut changed = Vec::new();
        let mut modified = Vec::new();
        for line in git::byte_fields(&listing).filter(|line| !line.starts_with(b"#")) {
            let (entry, path) =
                StatusEntry::parse(line).context("git gave a status that cannot be read")?;
            match &entry {
                StatusEntry::Modified { staged } => {
                    modified.push(ModifiedFile { path: path.clone(), staged_id: staged.clone() })
                }
                StatusEntry::ModifiedSubmodule if !self.submodule(&path).has_changes()? => continue,
                StatusEntry::ModifiedSubmodule | StatusEntry::Other => {}
            }
            changed.push(path);
        }
        let unedited = self.unedited_among(modified)?;
        changed.retain(|path| unedited.binary_search(path).is_err());
        Ok(TreeStatus { changed, unedited })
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
    pub(super) fn while_assuming_unchanged<T>(
        &self,
        paths: &[PathBuf],
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if paths.is_empty() {
            return work();
        }
        self.set_flag("--assume-unchanged", paths)?;
        let done = work();
        self.reveal_hidden_edits()?;
        done
    }

    /// Makes git see the edits to files that are marked assume-unchanged or skip-worktree.
    pub(super) fn reveal_hidden_edits(&self) -> Result<()> {
        let files = self.files()?;
        let listing = self.git.output_bytes(&["ls-files", "-z", "-v"], &[])?;
        let mut assumed = Vec::new();
        let mut skipped = Vec::new();
        for entry in git::byte_fields(&listing) {
            let [flag, b' ', path @ ..] = entry else { continue };
            let path = Path::new(OsStr::from_bytes(path));
            if matches!(flag, b'h' | b's') {
                assumed.push(path.to_owned());
            }
            // A sparse checkout gives this flag to what it leaves out, which is not deleted.
            if matches!(flag, b'S' | b's') && files.metadata(path)?.is_some() {
                skipped.push(path.to_owned());
            }
        }
        self.set_flag("--no-assume-unchanged", &assumed)?;
        self.set_flag("--no-skip-worktree", &skipped)
    }

    fn set_flag(&self, option: &str, paths: &[PathBuf]) -> Result<()> {
        if !paths.is_empty() {
            self.git
                .run_with_input(&["update-index", "-z", option, "--stdin"], &joined(paths, 0))?;
        }
        Ok(())
    }

    /// Those of the files that have the very bytes that are staged, or those that a checkout would
    /// make of them. The answer is sorted.
    fn unedited_among(&self, modified: Vec<ModifiedFile>) -> Result<Vec<PathBuf>> {
        if modified.is_empty() {
            return Ok(Vec::new());
        }
        let mut hashable = Vec::new();
        let mut undecided = Vec::new();
        for file in modified {
            if fits_on_a_line(&file.path) {
                hashable.push(file);
            } else {
                undecided.push(file.path);
            }
        }
        let ids = self.ids_of_contents(&hashable)?;
        let mut unedited = Vec::new();
        for (index, file) in hashable.into_iter().enumerate() {
            if ids.get(index) == Some(&file.staged_id) {
                unedited.push(file.path);
            } else {
                undecided.push(file.path);
            }
        }
        unedited.extend(self.same_as_a_fresh_checkout(undecided)?);
        unedited.sort();
        Ok(unedited)
    }

    /// The id of each file's bytes, with no filter. The list ends early at a file that has gone.
    fn ids_of_contents(&self, files: &[ModifiedFile]) -> Result<Vec<String>> {
        let paths: Vec<_> = files.iter().map(|file| file.path.clone()).collect();
        let input = git::input_file(&joined(&paths, b'\n'))?;
        let mut ids = Vec::new();
        self.git.stream(&["hash-object", "--no-filters", "--stdin-paths"], input, &mut ids)?;
        Ok(git::lines(&String::from_utf8_lossy(&ids)))
    }

    fn same_as_a_fresh_checkout(&self, paths: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        if paths.is_empty() {
            return Ok(paths);
        }
        let git_folder = JobFolder::open(&self.common_dir)?;
        let scratch = self.git_dir.join(format!("fresh-{}", random_hex(4)));
        let same = self.check_out_and_compare(paths, &git_folder, &scratch);
        git_folder.remove(&scratch)?;
        same
    }

    /// Checks files out into `scratch`, and returns those that are the same as in the tree.
    fn check_out_and_compare(
        &self,
        paths: Vec<PathBuf>,
        git_folder: &JobFolder,
        scratch: &Path,
    ) -> Result<Vec<PathBuf>> {
        let prefix = format!("--prefix={}/", self.common_dir.join(scratch).display());
        let check_out = ["checkout-index", &prefix, "-z", "--stdin"];
        let input = git::input_file(&joined(&paths, 0))?;
        let exit = self.git.stream(&check_out, input, &mut std::io::sink())?;
        if exit.code != 0 {
            log::debug!("Files that git cannot check out count as edited: {}", exit.errors);
        }
        let files = self.files()?;
        let mut same = Vec::new();
        for path in paths {
            if let Some(fresh) = git_folder.open_file(scratch.join(&path))?
                && let Some(found) = files.open_file(&path)?
                && text::digest_of(fresh)? == text::digest_of(found)?
            {
                same.push(path);
            }
        }
        Ok(same)
    }
}

impl StatusEntry {
    fn parse(line: &[u8]) -> Option<(StatusEntry, PathBuf)> {
        let field_count = match line.first()? {
            b'1' => 9,
            b'u' => 11,
            _ => 2,
        };
        let fields: Vec<_> = line.splitn(field_count, |byte| *byte == b' ').collect();
        let entry = match fields[..] {
            [b"1", b".M", b"S.M.", ..] => StatusEntry::ModifiedSubmodule,
            [b"1", b".M", b"N...", _, staged_mode, mode, _, staged, _]
                if mode == staged_mode && mode.starts_with(b"100") =>
            {
                StatusEntry::Modified { staged: String::from_utf8_lossy(staged).into_owned() }
            }
            _ => StatusEntry::Other,
        };
        let path = OsStr::from_bytes(fields.get(field_count - 1)?);
        Some((entry, path.into()))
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
