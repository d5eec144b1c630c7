//! Carries a tree's state between its two git folders.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{JobTree, PRIVATE_GIT_DIR, Record, TreeLayout};
use crate::model::ids::{BranchName, CommitId};
use crate::model::text;
use crate::repo::worktrees::remove_folder;
use crate::repo::{BaseBranch, Git, JobFolder, Salvage, Submodule, WorkingTree, git};

/// What git keeps in a tree's git folder while a rebase, a merge or the like is under way.
const OPERATION_FILES: [&str; 9] = [
    "rebase-merge",
    "rebase-apply",
    "sequencer",
    "MERGE_HEAD",
    "MERGE_MSG",
    "MERGE_MODE",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "REBASE_HEAD",
];
/// The size of an index that is only a header and a checksum.
const EMPTY_INDEX_BYTES: u64 = 32;
/// A person's git may hold the lock of the card's branch, but only for a moment.
const LOCK_AGE_MAX: Duration = Duration::from_secs(5);

/// Where one of a tree's git folders stands.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Position {
    /// `None` on a branch that has no commit yet.
    head: Option<CommitId>,
    on_branch: Option<BranchName>,
    /// The commit of the card's branch.
    tip: Option<CommitId>,
    /// A digest of what is staged.
    pub index: String,
    /// A digest of the index's file. While that stays the same, git need not be asked for the above.
    index_file: Option<String>,
}

impl Position {
    /// `earlier` is where the same folder stood before, if that is known.
    pub fn of(
        tree: &WorkingTree,
        branch: Option<&BranchName>,
        earlier: Option<&Position>,
    ) -> Result<Position> {
        let file = JobFolder::open(&tree.common_dir)?.open_file(tree.git_dir.join("index"))?;
        let bytes = file.as_ref().map(File::metadata).transpose()?.map(|about| about.len());
        let is_empty = bytes.is_none_or(|bytes| bytes == EMPTY_INDEX_BYTES);
        let index_file = file.map(text::digest_of).transpose()?.map(|(digest, _)| digest);
        let index = match earlier {
            Some(earlier) if index_file.is_some() && earlier.index_file == index_file => {
                earlier.index.clone()
            }
            _ if is_empty => text::digest(""),
            _ => index_digest(tree)?,
        };
        let tip = match branch {
            Some(branch) => tree.tip(branch)?,
            None => None,
        };
        Ok(Position {
            head: tree.head_if_born()?,
            on_branch: tree.branch()?,
            tip,
            index,
            index_file,
        })
    }

    fn is_the_same_as(&self, other: Option<&Position>) -> bool {
        other.is_some_and(|other| {
            self.head == other.head
                && self.on_branch == other.on_branch
                && self.tip == other.tip
                && self.index == other.index
        })
    }
}

pub(super) fn index_digest(tree: &WorkingTree) -> Result<String> {
    Ok(text::digest(tree.git.bytes(&["ls-files", "-z", "--stage"], &[])?))
}

impl JobTree {
    /// Makes the private folder ready for jobs, and the one that the tree uses. If the tree was not
    /// left, as after a crash, [`JobTree::export`] and [`JobTree::follow`] then settle the rest.
    pub fn enter(&self, base: &BaseBranch, submodules: &[Submodule]) -> Result<()> {
        let layout = &self.layout;
        layout.with_record(|record| {
            if !layout.registered().exists() {
                ensure!(
                    layout.git_common_dir().exists(),
                    "{} is no longer a worktree, and Relay will not delete files that it cannot \
                     save. Move that folder away.",
                    layout.tree.display()
                );
                layout.register()?;
                record.is_entered = true;
                record.private = None;
            }
            layout.put_nested_repositories_back(record)?;
            layout.move_node_files_out_of_the_clone()?;
            record.submodules = submodules.to_vec();
            self.prepare_the_private_folder(record, base)?;
            layout.point_at(&layout.git_dir())
        })
    }

    /// Gives the private folder whatever a shell node or a person has done in the tree since it was
    /// left. `branch` is the card's, if it has one.
    pub fn follow(&self, branch: Option<&BranchName>) -> Result<()> {
        let layout = &self.layout;
        layout.with_record(|record| {
            let registered = Position::of(&layout.outside(), branch, record.registered.as_ref())?;
            let is_known = registered.is_the_same_as(record.registered.as_ref());
            if !is_known || record.branch.as_ref() != branch {
                record.branch = branch.cloned();
                let before = record.private.take();
                let index = layout.registered().join("index");
                self.copy_to_the_private_folder(&registered, branch, &index, before.as_ref())?;
                let has_moved =
                    before.as_ref().is_some_and(|before| before.head != registered.head);
                record.private = Some(Position::of(&self.inside, branch, before.as_ref())?);
                record.registered = Some(registered);
                if has_moved && !self.inside.is_rebasing()? {
                    self.inside.update_submodules()?;
                }
            }
            record.is_entered = true;
            Ok(())
        })
    }

    /// Gives the clone the tree's new commits, and moves the card's branch there. If someone else
    /// has moved that too, their commits are kept and returned.
    pub fn export(&self) -> Result<Option<Salvage>> {
        self.layout.with_record(|record| {
            if !record.is_entered {
                return Ok(None);
            }
            let branch = record.branch.as_ref();
            let private = Position::of(&self.inside, branch, record.private.as_ref())?;
            let mut salvage = None;
            if !private.is_the_same_as(record.private.as_ref()) {
                salvage = self.copy_to_the_clone(&private, record)?;
                let earlier = record.registered.as_ref();
                record.registered = Some(Position::of(&self.layout.outside(), branch, earlier)?);
            }
            record.private = Some(private);
            Ok(salvage)
        })
    }

    /// Makes the tree a worktree of the clone again. It must just have been exported.
    pub fn leave(&self) -> Result<()> {
        self.layout.with_record(|record| {
            record.is_entered = false;
            self.layout.point_at_the_clone()
        })
    }

    pub(super) fn copy_to_the_private_folder(
        &self,
        position: &Position,
        branch: Option<&BranchName>,
        index: &Path,
        earlier: Option<&Position>,
    ) -> Result<()> {
        let found = Position::of(&self.inside, branch, earlier)?;
        let registered = self.layout.registered();
        let private = JobFolder::open(&self.layout.git_common_dir())?;
        let git_dir = Path::new(PRIVATE_GIT_DIR);
        for name in OPERATION_FILES {
            if registered.join(name).exists() {
                private.copy_in(git_dir.join(name), &registered.join(name))?;
            } else {
                private.remove(git_dir.join(name))?;
            }
        }
        // With another index, git would have to read every file again.
        if index.exists() && found.index != position.index {
            // A split index keeps most of its entries in one of these.
            for entry in registered.read_dir()? {
                let entry = entry?;
                if entry.file_name().to_string_lossy().starts_with("sharedindex.") {
                    private.copy_in(git_dir.join(entry.file_name()), &entry.path())?;
                }
            }
            private.copy_in(git_dir.join("index"), index)?;
        }

        let git = &self.inside.git;
        if let Some((branch, tip)) = branch.zip(position.tip.as_ref())
            && found.tip != position.tip
        {
            git.run(&["update-ref", &branch.full_ref(), tip.as_str()])?;
        }
        match (&position.on_branch, &position.head) {
            (Some(other), Some(head)) if branch != Some(other) => {
                git.run(&["update-ref", &other.full_ref(), head.as_str()])?;
                self.inside.attach_to(other)
            }
            (Some(_), _) if found.on_branch == position.on_branch => Ok(()),
            (Some(on_branch), _) => self.inside.attach_to(on_branch),
            (None, _) if found.on_branch.is_none() && found.head == position.head => Ok(()),
            (None, Some(head)) => self.inside.detach_at(head),
            (None, None) => Ok(()),
        }
    }

    fn copy_to_the_clone(&self, private: &Position, record: &Record) -> Result<Option<Salvage>> {
        let layout = &self.layout;
        let Some(commit) = private.tip.as_ref().or(private.head.as_ref()) else { return Ok(None) };
        self.import(&[commit.as_str()])?;
        let mut salvage = None;
        match record.branch.as_ref().filter(|_| private.tip.is_some()) {
            Some(branch) => {
                let found = layout.repo.tip(branch)?;
                let expected =
                    record.registered.as_ref().and_then(|position| position.tip.as_ref());
                if let Some(found) = found.as_ref().filter(|found| Some(*found) != expected)
                    && !layout.repo.is_ancestor(found, commit)?
                {
                    salvage = Some(layout.repo.keep_commit(&layout.owner, found)?);
                }
                if found.as_ref() != Some(commit) {
                    layout.repo.move_branch(branch, found.as_ref(), commit)?;
                }
                if layout.branch()?.as_ref() != Some(branch) {
                    layout.outside().attach_to(branch)?;
                }
            }
            None => layout.outside().detach_at(commit)?,
        }
        for name in OPERATION_FILES {
            let path = layout.registered().join(name);
            if path.is_file() {
                std::fs::remove_file(&path)?;
            }
            remove_folder(&path)?;
        }
        let is_at_the_commit = private.head.as_ref() == Some(commit);
        let staged = if is_at_the_commit { self.staged_tree()? } else { None };
        self.stage_in_the_clone(
            &layout.index_only_git(),
            staged.as_deref().unwrap_or(commit.as_str()),
        )?;
        Ok(salvage)
    }

    /// What is staged in the private folder, as a tree that the clone now has. An index with a
    /// conflict makes none.
    pub(super) fn staged_tree(&self) -> Result<Option<String>> {
        let Ok(tree) = self.inside.git.attempt(&["write-tree"])? else { return Ok(None) };
        self.import(&[&tree])?;
        Ok(Some(tree))
    }

    pub(super) fn stage_in_the_clone(&self, outside: &Git, tree: &str) -> Result<()> {
        outside.run(&["read-tree", "--reset", "-i", "--no-recurse-submodules", tree])?;
        if self.layout.registered().join("info/sparse-checkout").exists() {
            // Without these marks, what a sparse checkout leaves out would count as deleted.
            let marks = self.inside.git.bytes(&["ls-files", "-z", "-t"], &[])?;
            let staged = outside.bytes(&["ls-files", "-z"], &[])?;
            let staged: std::collections::HashSet<_> = git::byte_fields(&staged).collect();
            let left_out = git::byte_fields(&marks).filter_map(|entry| entry.strip_prefix(b"S "));
            let paths: Vec<_> = left_out.filter(|path| staged.contains(path)).collect();
            let mark = ["update-index", "-z", "--skip-worktree", "--stdin"];
            outside.run_with_input(&mark, &paths.join(&0))?;
        }
        Ok(())
    }
}

impl TreeLayout {
    /// git for the registered index that is not shown the tree's files, and so runs no filter.
    pub(super) fn index_only_git(&self) -> Git {
        let git_dir = self.registered();
        Git::at(&git_dir)
            .with_variable("GIT_DIR", &git_dir)
            .with_variable("GIT_WORK_TREE", &git_dir)
            .with_setting("core.sparseCheckout=false")
    }

    /// A tree that version 0.1 made has its nodes' files in the clone.
    fn move_node_files_out_of_the_clone(&self) -> Result<()> {
        let old = self.registered().join("relay");
        if old.exists() {
            JobFolder::open(&self.private)?
                .copy_in(self.node_files().strip_prefix(&self.private)?, &old)?;
        }
        remove_folder(&old)
    }

    pub(super) fn remove_stale_locks_in_the_clone(&self) -> Result<()> {
        for entry in self.registered().read_dir()? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "lock") {
                std::fs::remove_file(path)?;
            }
        }
        let Some(branch) = self.branch()? else { return Ok(()) };
        let lock = self.repo.common_dir.join(format!("refs/heads/{branch}.lock"));
        let Ok(made_at) = lock.metadata().and_then(|about| about.modified()) else { return Ok(()) };
        // It lies in the future if the clock has been set back since.
        if made_at.elapsed().unwrap_or_else(|future| future.duration()) > LOCK_AGE_MAX {
            std::fs::remove_file(lock)?;
        }
        Ok(())
    }
}
