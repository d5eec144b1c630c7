//! Adds and removes Relay's own worktrees with `git2`. It never touches anyone else's.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use git2::{BranchType, Oid, Repository, Signature, WorktreeAddOptions, WorktreePruneOptions};
use parking_lot::Mutex;

use super::Repo;
use super::files::{read_if_there, remove_folder, replace_file};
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
    let empty = empty_commit(&repository)?;
    // libgit2 can add a tree only on a branch, so one is made for the moment that this takes.
    let branch_name = format!("{name}-adding");
    let branch = repository.branch(&branch_name, &repository.find_commit(empty)?, true)?;
    let add_and_detach = || {
        let mut options = WorktreeAddOptions::new();
        options.reference(Some(branch.get()));
        let worktree = repository.worktree(name, scratch, Some(&options))?;
        Repository::open_from_worktree(&worktree)?.set_head_detached(empty)
    };
    let added = add_and_detach();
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

/// Makes a commit with no files and no parent. It is the same one each time.
fn empty_commit(repository: &Repository) -> Result<Oid> {
    let relay = Signature::new("Relay", "relay@localhost", &git2::Time::new(0, 0))?;
    let no_files = repository.find_tree(repository.treebuilder(None)?.write()?)?;
    Ok(repository.commit(None, &relay, &relay, "Empty", &no_files, &[])?)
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
        let current = self.git().optional_output(&["symbolic-ref", "--quiet", "HEAD"])?;
        if !self.is_bare() && current == Some(branch.full_ref()) {
            return Ok(Some(self.root.clone()));
        }
        let listing = self.git().output(&["worktree", "list", "--porcelain", "-z"])?;
        let wanted = format!("branch refs/heads/{branch}");
        let mut path = None;
        for field in listing.split('\0') {
            if let Some(next_path) = field.strip_prefix("worktree ") {
                path = Some(PathBuf::from(next_path));
            } else if field == wanted {
                return Ok(path);
            }
        }
        Ok(None)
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
                let name = read_if_there(&git_dir.join(folder).join("head-name"))?;
                if name.is_some_and(|name| name.trim_ascii() == wanted.as_bytes()) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// The option that makes a new repository name its objects as this one does.
    pub(super) fn object_format_option(&self) -> Result<String> {
        let format = self.query_settings(&["rev-parse", "--show-object-format"])?;
        Ok(format!("--object-format={}", format.unwrap_or_default()))
    }
}
