//! Keeps a shell node's git from the repositories inside a tree.
//!
//! git looks into each submodule, and obeys the settings that it finds there, which a job may have
//! written. So their git folders are set aside while a shell node runs. A submodule that the base
//! names gets a fresh one for that time.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Record, TreeLayout};
use crate::model::ids::CommitId;
use crate::model::text;
use crate::repo::worktrees::remove_folder;
use crate::repo::{Git, JobFolder, Submodule, WorkingTree};

/// A repository whose git folder has been set aside.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Nested {
    /// From the top of the tree.
    path: PathBuf,
    /// The commit at which it was given a fresh git folder, if it was.
    replaced_at: Option<CommitId>,
    /// Its own git folder holds work that is nowhere else.
    has_work: bool,
}

impl TreeLayout {
    /// Sets aside the git folder of each repository that `parent` would look into. Calling it again
    /// undoes whatever a hook has since done to them.
    pub(super) fn set_nested_repositories_aside(
        &self,
        record: &mut Record,
        parent: &WorkingTree,
        with_work: &[String],
    ) -> Result<()> {
        let files = JobFolder::open(&self.tree)?;
        let parent_path = parent.path.strip_prefix(&self.tree)?;
        // Setting one aside may show another that is inside it.
        loop {
            let untracked = parent.untracked_repositories()?;
            for path in &untracked {
                self.set_aside(record, &parent_path.join(path), true)?;
            }
            if untracked.is_empty() {
                break;
            }
        }
        for (commit, path) in submodule_commits(parent)? {
            let path = parent_path.join(path);
            if files.metadata(path.join(".git"))?.is_none() {
                continue;
            }
            let has_work = with_work.iter().any(|other| path == Path::new(other));
            let index = self.set_aside(record, &path, has_work)?;
            let known = record.submodules.iter().find(|submodule| submodule.path == path);
            if let Some(submodule) = known.filter(|_| !record.nested[index].has_work)
                && self.replace_git_folder(submodule, &commit)?
            {
                record.nested[index].replaced_at = Some(commit);
                let submodule = WorkingTree::open(&self.tree.join(&path))?;
                self.set_nested_repositories_aside(record, &submodule, with_work)?;
            }
        }
        Ok(())
    }

    pub(super) fn put_nested_repositories_back(&self, record: &mut Record) -> Result<()> {
        let files = JobFolder::open(&self.tree)?;
        while let Some(nested) = record.nested.last() {
            let own = self.place_aside(&nested.path);
            let git_folder = nested.path.join(".git");
            let head = files.read(git_folder.join("HEAD"), 100).unwrap_or_default();
            // A shell node has moved the submodule, so only its fresh git folder fits its files.
            let has_moved = match (&nested.replaced_at, head) {
                (Some(commit), Some(head)) => head.trim_ascii() != commit.as_str().as_bytes(),
                _ => false,
            };
            let has_a_folder = files.metadata(&nested.path)?.is_some_and(|about| about.is_dir());
            if own.symlink_metadata().is_ok() && has_a_folder && !has_moved {
                files.move_in(git_folder, &own)?;
            }
            record.nested.pop();
        }
        self.move_submodules_out_of_the_clone(&self.registered().join("modules"))?;
        remove_folder(&self.registered().join("modules"))
    }

    /// Returns its place in the record.
    fn set_aside(&self, record: &mut Record, path: &Path, has_work: bool) -> Result<usize> {
        let files = JobFolder::open(&self.tree)?;
        if let Some(index) = record.nested.iter().position(|nested| nested.path == path) {
            files.remove(path.join(".git"))?;
            return Ok(index);
        }
        record.nested.push(Nested { path: path.to_owned(), replaced_at: None, has_work });
        self.save(record)?;
        let aside = self.place_aside(path);
        JobFolder::open(&self.private)?.remove(aside.strip_prefix(&self.private)?)?;
        files.move_out(path.join(".git"), &aside)?;
        Ok(record.nested.len() - 1)
    }

    /// Says whether it could, which it cannot for a commit that the submodule's remote lacks.
    fn replace_git_folder(&self, submodule: &Submodule, commit: &CommitId) -> Result<bool> {
        let scratch = self.scratch();
        remove_folder(&scratch)?;
        let mirror = submodule.mirror.to_string_lossy();
        let clone = ["clone", "--quiet", "--shared", "--no-checkout", "--template=", "--"];
        Git::at(&self.private)
            .run(&[&clone[..], &[&mirror, &scratch.to_string_lossy()]].concat())?;
        let git = Git::at(&scratch);
        if git.attempt(&["update-ref", "--no-deref", "HEAD", commit.as_str()])?.is_err() {
            return Ok(false);
        }
        git.run(&["read-tree", "HEAD"])?;
        git.run(&["config", "remote.origin.url", &submodule.url])?;
        git.run(&["config", "core.hooksPath", "/dev/null"])?;
        JobFolder::open(&self.tree)?.move_in(submodule.path.join(".git"), &scratch.join(".git"))?;
        Ok(true)
    }

    /// Moves into the tree the git folders of submodules that were filled from outside the sandbox.
    /// git keeps those in the clone, where a job cannot reach them.
    fn move_submodules_out_of_the_clone(&self, folder: &Path) -> Result<()> {
        if !folder.is_dir() {
            return Ok(());
        }
        if !folder.join("HEAD").is_file() {
            for entry in folder.read_dir()? {
                self.move_submodules_out_of_the_clone(&entry?.path())?;
            }
            return Ok(());
        }
        self.move_submodules_out_of_the_clone(&folder.join("modules"))?;
        let git = Git::at(&self.private);
        let settings = folder.join("config").to_string_lossy().into_owned();
        let Some(place) = git.ask(&["config", "--file", &settings, "core.worktree"])? else {
            return Ok(());
        };
        let Ok(place) = folder.join(place).canonicalize() else { return Ok(()) };
        let Ok(path) = place.strip_prefix(&self.tree) else { return Ok(()) };
        // The clone may be on another file system. It keeps its copy until the tree has one.
        let scratch = self.scratch();
        remove_folder(&scratch)?;
        let copied = Command::new("cp").arg("-pR").args([folder, &scratch]).output()?;
        ensure!(copied.status.success(), "{}", String::from_utf8_lossy(&copied.stderr));
        let settings = scratch.join("config").to_string_lossy().into_owned();
        git.run(&["config", "--file", &settings, "--unset", "core.worktree"])?;
        JobFolder::open(&self.tree)?.move_in(path.join(".git"), &scratch)?;
        remove_folder(folder)
    }

    fn place_aside(&self, path: &Path) -> PathBuf {
        let name: PathBuf = path.components().collect();
        self.private.join("nested").join(text::digest(name.as_os_str().as_encoded_bytes()))
    }
}

/// Each submodule that is staged in a tree, as its commit and its path.
fn submodule_commits(tree: &WorkingTree) -> Result<Vec<(CommitId, PathBuf)>> {
    use std::os::unix::ffi::OsStrExt;

    let listing = tree.git.bytes(&["ls-files", "-z", "--stage"], &[])?;
    let mut submodules = Vec::new();
    for entry in listing.split(|byte| *byte == 0).filter_map(|entry| entry.strip_prefix(b"160000 "))
    {
        let mut parts = entry.splitn(2, |byte| *byte == b'\t');
        let about = String::from_utf8_lossy(parts.next().unwrap_or_default());
        let commit = about.split(' ').next().unwrap_or_default().parse()?;
        let path = std::ffi::OsStr::from_bytes(parts.next().unwrap_or_default());
        submodules.push((commit, path.into()));
    }
    Ok(submodules)
}
