//! Adds and removes Relay's own worktrees with `git2`. It never touches anyone else's.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use git2::{BranchType, Repository, Signature, WorktreeAddOptions, WorktreePruneOptions};
use parking_lot::Mutex;

use super::tree::REBASE_FOLDERS;
use super::{Repo, Tree};

/// libgit2 reads every worktree's files while it adds one, and fails on one that is half made.
static TURN: Mutex<()> = Mutex::new(());

impl Repo {
    /// Adds a tree that is detached at `commit`, after clearing away any debris under its name.
    pub fn add_worktree(&self, name: &str, path: &Path, commit: &str) -> Result<Tree> {
        let turn = TURN.lock();
        self.clear_away(name, path)?;
        std::fs::create_dir_all(path.parent().unwrap_or(path))?;
        let repository = self.open()?;
        // libgit2 skips content filters and cannot fetch missing objects, so it adds the tree at
        // an empty commit, and the git program fills it.
        let relay = Signature::new("Relay", "relay@localhost", &git2::Time::new(0, 0))?;
        let no_files = repository.find_tree(repository.treebuilder(None)?.write()?)?;
        let empty = repository.commit(None, &relay, &relay, "Empty", &no_files, &[])?;
        let target = repository.find_commit(empty)?;
        // libgit2 can add a tree only on a branch, so one is made for the moment that this takes.
        let scaffold =
            repository.branch(&format!("{name}-adding"), &target, true)?.into_reference();
        let added = repository
            .worktree(name, path, Some(WorktreeAddOptions::new().reference(Some(&scaffold))))
            .and_then(|worktree| {
                Repository::open_from_worktree(&worktree)?.set_head_detached(target.id())
            });
        if added.is_err() {
            self.clear_away(name, path)?;
        }
        repository.find_branch(&format!("{name}-adding"), BranchType::Local)?.delete()?;
        added.with_context(|| format!("Could not add a worktree at {}", path.display()))?;
        // libgit2 writes an absolute path here, which would not survive a move of the clone.
        let pointer = self.common_dir.join("worktrees").join(name).join("commondir");
        std::fs::write(pointer.with_extension("new"), "../..\n")?;
        std::fs::rename(pointer.with_extension("new"), pointer)?;
        drop(turn);
        let tree = Tree::open(path)?;
        tree.check_out(None, commit)?;
        tree.refuse_lfs_pointers()?;
        Ok(tree)
    }

    /// Deletes the tree with whatever is in it. Salvage comes first.
    pub fn remove_worktree(&self, name: &str, path: &Path) -> Result<()> {
        let _turn = TURN.lock();
        if let Ok(worktree) = self.open()?.find_worktree(name) {
            worktree
                .prune(Some(
                    WorktreePruneOptions::new().valid(true).working_tree(true).locked(true),
                ))
                .ok();
        }
        self.clear_away(name, path)
    }

    /// Points a tree at this clone again, after the clone has been moved.
    pub fn repair_worktree(&self, path: &Path) {
        self.git().run(&["worktree".as_ref(), "repair".as_ref(), path.as_os_str()]).ok();
    }

    /// Where a branch is checked out, if anywhere.
    pub fn checkout_of(&self, branch: &str) -> Result<Option<PathBuf>> {
        let listing = self.git().run(&["worktree", "list", "--porcelain", "-z"])?;
        let wanted = format!("branch refs/heads/{branch}");
        let record =
            listing.split("\0\0").find(|record| record.split('\0').any(|field| field == wanted));
        Ok(record
            .and_then(|record| record.split('\0').next()?.strip_prefix("worktree "))
            .map(PathBuf::from))
    }

    /// A rebase detaches HEAD, so the branch does not show as checked out while it goes on.
    pub fn is_being_rebased(&self, branch: &str) -> bool {
        let linked = self.common_dir.join("worktrees").read_dir().into_iter().flatten().flatten();
        let mut git_dirs = linked.map(|entry| entry.path()).chain([self.common_dir.clone()]);
        git_dirs.any(|git_dir| {
            let head_name =
                |folder| std::fs::read_to_string(git_dir.join(folder).join("head-name"));
            let mut names = REBASE_FOLDERS.into_iter().flat_map(head_name);
            names.any(|name| name.trim().strip_prefix("refs/heads/") == Some(branch))
        })
    }

    fn clear_away(&self, name: &str, path: &Path) -> Result<()> {
        for folder in [path, &self.common_dir.join("worktrees").join(name)] {
            match std::fs::remove_dir_all(folder) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                removed => {
                    removed.with_context(|| format!("Could not remove {}", folder.display()))?
                }
            }
        }
        Ok(())
    }
}
