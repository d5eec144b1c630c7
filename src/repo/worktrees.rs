//! Adds and removes Relay's own worktrees with `git2`. It never touches anyone else's.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use git2::{BranchType, Repository, Signature, WorktreeAddOptions, WorktreePruneOptions};
use parking_lot::Mutex;

use super::Repo;
use super::tree::REBASE_FOLDERS;
use crate::model::ids::BranchName;

/// libgit2 reads every worktree's files while it adds one, and fails on one that is half made.
static ADDING_OR_REMOVING: Mutex<()> = Mutex::new(());

/// Makes a worktree's git folder in a repository, detached at an empty commit. The worktree's own
/// folder is not touched, since it may be in use. `scratch` is a path that is free to use.
pub(super) fn add(common_dir: &Path, name: &str, path: &Path, scratch: &Path) -> Result<()> {
    let _lock = ADDING_OR_REMOVING.lock();
    let git_dir = common_dir.join("worktrees").join(name);
    remove_folder(&git_dir)?;
    remove_folder(scratch)?;
    let repository = Repository::open(common_dir)?;
    // libgit2 skips content filters and cannot fetch missing objects, so the git program fills it.
    let relay = Signature::new("Relay", "relay@localhost", &git2::Time::new(0, 0))?;
    let no_files = repository.find_tree(repository.treebuilder(None)?.write()?)?;
    let empty = repository.commit(None, &relay, &relay, "Empty", &no_files, &[])?;
    // libgit2 can add a tree only on a branch, so one is made for the moment that this takes.
    let branch_name = format!("{name}-adding");
    let branch = repository.branch(&branch_name, &repository.find_commit(empty)?, true)?;
    let added = repository
        .worktree(name, scratch, Some(WorktreeAddOptions::new().reference(Some(branch.get()))))
        .and_then(|worktree| Repository::open_from_worktree(&worktree)?.set_head_detached(empty));
    if added.is_err() {
        remove_folder(&git_dir)?;
    }
    repository.find_branch(&branch_name, BranchType::Local)?.delete()?;
    added.with_context(|| format!("Could not add a worktree at {}", path.display()))?;
    // libgit2 writes an absolute path here, which would not survive a move of the clone.
    replace_file(&git_dir.join("commondir"), b"../..\n")?;
    replace_file(&git_dir.join("gitdir"), format!("{}/.git\n", path.display()).as_bytes())?;
    remove_folder(scratch)
}

impl Repo {
    /// Removes the clone's record of a worktree, and not the worktree's own folder.
    pub(super) fn prune_worktree(&self, name: &str) -> Result<()> {
        let _lock = ADDING_OR_REMOVING.lock();
        // One that was half made or half removed is not found, and only its folder is left.
        if let Ok(worktree) = self.open()?.find_worktree(name) {
            worktree.prune(Some(WorktreePruneOptions::new().valid(true).locked(true)))?;
        }
        remove_folder(&self.common_dir.join("worktrees").join(name))
    }

    /// Where a branch is checked out, if anywhere.
    pub fn checkout_of(&self, branch: &BranchName) -> Result<Option<PathBuf>> {
        // git's list gives a checkout with a separate git folder as that folder.
        let current = self.git().ask(&["symbolic-ref", "--quiet", "HEAD"])?;
        if !self.is_bare() && current == Some(branch.full_ref()) {
            return Ok(Some(self.root.clone()));
        }
        let listing = self.git().run(&["worktree", "list", "--porcelain", "-z"])?;
        let wanted = format!("branch refs/heads/{branch}");
        let record =
            listing.split("\0\0").find(|record| record.split('\0').any(|field| field == wanted));
        Ok(record
            .and_then(|record| record.split('\0').next()?.strip_prefix("worktree "))
            .map(PathBuf::from))
    }

    /// Whether a branch is being rebased. That detaches HEAD, so it does not show as checked out.
    pub fn is_being_rebased(&self, branch: &BranchName) -> Result<bool> {
        let mut git_dirs = vec![self.common_dir.clone()];
        let linked = self.common_dir.join("worktrees");
        if linked.exists() {
            for entry in linked.read_dir()? {
                git_dirs.push(entry?.path());
            }
        }
        let wanted = branch.full_ref();
        for git_dir in git_dirs.iter().filter(|path| path.is_dir()) {
            for folder in REBASE_FOLDERS {
                let name = super::read_if_there(&git_dir.join(folder).join("head-name"))?;
                if name.is_some_and(|name| name.trim_ascii() == wanted.as_bytes()) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// The option that makes a new repository name its objects as this one does.
    pub(super) fn object_format_option(&self) -> Result<String> {
        Ok(format!(
            "--object-format={}",
            self.ask_about_settings(&["rev-parse", "--show-object-format"])?.unwrap_or_default()
        ))
    }
}

/// Removes a folder with all that is in it. Some tools make their folders read-only.
pub fn remove_folder(folder: &Path) -> Result<()> {
    let removed = match std::fs::remove_dir_all(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            make_writable(folder).and_then(|()| std::fs::remove_dir_all(folder))
        }
        removed => removed,
    };
    removed.with_context(|| format!("Could not remove {}", folder.display()))
}

fn make_writable(folder: &Path) -> std::io::Result<()> {
    std::fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    for entry in folder.read_dir()? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            make_writable(&entry.path())?;
        }
    }
    Ok(())
}

/// Replaces a file that only the runner writes. A reader sees the old one or the new one.
pub(super) fn replace_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let folder = path.parent().context("a file is in a folder")?;
    let write = || {
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        std::io::Write::write_all(&mut file, bytes)?;
        file.as_file().sync_data()?;
        file.persist(path).map(drop).map_err(std::io::Error::from)
    };
    write().with_context(|| format!("Could not write {}", path.display()))
}
