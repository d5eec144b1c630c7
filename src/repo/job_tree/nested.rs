//! Keeps a shell node's git from the repositories inside a tree.
//!
//! git looks into each submodule, and obeys the settings that it finds there, which a job may have
//! written. So their git folders are set aside while a shell node runs. A submodule that the base
//! names gets a fresh one for that time.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::TreeLayout;
use super::record::{GitFoldersRecord, NestedRepository, SUBMODULE, list_staged};
use crate::model::ids::CommitId;
use crate::model::text;
use crate::repo::files::remove_folder;
use crate::repo::{Git, JobFolder, Submodule, WorkingTree, git};

impl TreeLayout {
    /// Sets aside the git folder of each repository that `parent` would look into. Calling it again
    /// undoes whatever a hook has since done to them.
    pub(super) fn set_nested_repositories_aside(
        &self,
        record: &mut GitFoldersRecord,
        parent: &WorkingTree,
        with_work: &[String],
    ) -> Result<()> {
        self.set_untracked_repositories_aside(record, parent)?;
        self.set_submodules_aside(record, parent, with_work)
    }

    pub(super) fn set_untracked_repositories_aside(
        &self,
        record: &mut GitFoldersRecord,
        parent: &WorkingTree,
    ) -> Result<()> {
        let parent_path = parent.path.strip_prefix(&self.tree)?;
        // Setting one aside may show another that is inside it.
        loop {
            let untracked = parent.untracked_repositories()?;
            for path in &untracked {
                self.set_aside(record, &parent_path.join(path), true)?;
            }
            if untracked.is_empty() {
                return Ok(());
            }
        }
    }

    pub(super) fn set_submodules_aside(
        &self,
        record: &mut GitFoldersRecord,
        parent: &WorkingTree,
        with_work: &[String],
    ) -> Result<()> {
        let files = JobFolder::open(&self.tree)?;
        let parent_path = parent.path.strip_prefix(&self.tree)?;
        for (commit, path) in submodule_commits(parent)? {
            let path = parent_path.join(path);
            if files.metadata(path.join(".git"))?.is_none() {
                continue;
            }
            let has_work = with_work.iter().any(|other| path == Path::new(other));
            let index = self.set_aside(record, &path, has_work)?;
            let known = record.submodules.iter().find(|submodule| submodule.path == path);
            if let Some(submodule) = known
                && !record.nested[index].has_work
                && self.replace_git_folder(submodule, &commit)?
            {
                record.nested[index].replaced_at = Some(commit);
                let submodule = WorkingTree::open(&self.tree.join(&path))?;
                self.set_nested_repositories_aside(record, &submodule, with_work)?;
            }
        }
        Ok(())
    }

    /// Gives each repository its own git folder again, once the shell node has ended.
    pub(super) fn put_nested_repositories_back(&self, record: &mut GitFoldersRecord) -> Result<()> {
        let files = JobFolder::open(&self.tree)?;
        while let Some(nested) = record.nested.last() {
            let own_folder = self.set_aside_path(&nested.path);
            let is_set_aside = own_folder.symlink_metadata().is_ok();
            // If a shell node has moved the submodule, only its fresh git folder fits its files.
            if is_set_aside && files.is_a_folder(&nested.path)? && !has_moved(nested, &files) {
                files.move_in(nested.path.join(".git"), &own_folder)?;
            }
            record.nested.pop();
        }
        let modules = self.registered().join("modules");
        self.move_submodules_out_of_the_clone(&modules)?;
        remove_folder(&modules)
    }

    /// Moves one repository's git folder out of the tree. Returns its index in the record.
    fn set_aside(
        &self,
        record: &mut GitFoldersRecord,
        path: &Path,
        has_work: bool,
    ) -> Result<usize> {
        let files = JobFolder::open(&self.tree)?;
        if let Some(index) = record.nested.iter().position(|nested| nested.path == path) {
            files.remove(path.join(".git"))?;
            return Ok(index);
        }
        record.nested.push(NestedRepository { path: path.to_owned(), replaced_at: None, has_work });
        self.save(record)?;
        let aside = self.set_aside_path(path);
        JobFolder::open(&self.private)?.remove(aside.strip_prefix(&self.private)?)?;
        files.move_out(path.join(".git"), &aside)?;
        Ok(record.nested.len() - 1)
    }

    /// Gives a submodule a fresh git folder at `commit`. Says whether it could, which it cannot for a
    /// commit that the submodule's remote lacks.
    fn replace_git_folder(&self, submodule: &Submodule, commit: &CommitId) -> Result<bool> {
        let scratch = self.scratch();
        remove_folder(&scratch)?;
        let mirror = submodule.mirror.to_string_lossy();
        let target = scratch.to_string_lossy();
        let mut clone = vec!["clone", "--quiet", "--shared", "--no-checkout", "--template="];
        clone.extend(["--", &mirror, &target]);
        Git::at(&self.private).run(&clone)?;
        let git = Git::at(&scratch);
        if git.try_output(&["update-ref", "--no-deref", "HEAD", commit.as_str()])?.is_err() {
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
        let Some(place) = git.optional_output(&["config", "--file", &settings, "core.worktree"])?
        else {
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

    fn set_aside_path(&self, path: &Path) -> PathBuf {
        let name: PathBuf = path.components().collect();
        self.private.join("nested").join(text::digest(name.as_os_str().as_encoded_bytes()))
    }
}

/// Whether a submodule that was given a fresh git folder is now at another commit.
fn has_moved(nested: &NestedRepository, files: &JobFolder) -> bool {
    const HEAD_BYTES_MAX: usize = 100;
    let Some(commit) = &nested.replaced_at else { return false };
    match files.read(nested.path.join(".git/HEAD"), HEAD_BYTES_MAX) {
        Ok(Some(head)) => head.trim_ascii() != commit.as_str().as_bytes(),
        Ok(None) => false,
        Err(error) => {
            log::debug!("A submodule gets its own git folder back. {error:#}");
            false
        }
    }
}

/// Each submodule that is staged in a tree, as its commit and its path.
fn submodule_commits(tree: &WorkingTree) -> Result<Vec<(CommitId, PathBuf)>> {
    let listing = list_staged(tree)?;
    let mut submodules = Vec::new();
    for entry in git::byte_fields(&listing) {
        let Some(entry) = entry.strip_prefix(SUBMODULE) else { continue };
        let (commit, _stage, path) = entry
            .splitn(3, |byte| matches!(byte, b' ' | b'\t'))
            .collect_tuple()
            .context("git listed a submodule that cannot be read")?;
        let commit = String::from_utf8_lossy(commit).parse()?;
        submodules.push((commit, OsStr::from_bytes(path).into()));
    }
    Ok(submodules)
}
