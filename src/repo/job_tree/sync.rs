//! Carries a tree's state between its two git folders.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::layout::PRIVATE_GIT_DIR;
use super::record::{GitFolderState, GitFoldersRecord};
use super::{JobTree, TreeLayout};
use crate::model::ids::{BranchName, CommitId};
use crate::repo::{BaseBranch, Git, JobFolder, Salvage, Submodule, git, remove_folder};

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

/// A person's git may hold the lock of the card's branch, but only for a moment.
const LOCK_AGE_MAX: Duration = Duration::from_secs(5);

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
            let earlier = record.registered.as_ref().or(record.before_a_shell.as_ref());
            let registered = GitFolderState::of(&layout.outside(), branch, earlier)?;
            let is_unchanged = registered.is_the_same_as(record.registered.as_ref());
            if !is_unchanged || record.branch.as_ref() != branch {
                record.branch = branch.cloned();
                self.bring_the_private_folder_to(registered, record)?;
            }
            record.is_entered = true;
            Ok(())
        })
    }

    fn bring_the_private_folder_to(
        &self,
        registered: GitFolderState,
        record: &mut GitFoldersRecord,
    ) -> Result<()> {
        let branch = record.branch.as_ref();
        let before = record.private.take();
        let index = self.layout.registered().join("index");
        self.copy_to_the_private_folder(&registered, branch, &index, before.as_ref())?;
        let has_moved = before.as_ref().is_some_and(|before| before.head != registered.head);
        record.private = Some(GitFolderState::of(&self.inside, branch, before.as_ref())?);
        record.registered = Some(registered);
        if has_moved && !self.inside.is_rebasing()? {
            self.inside.update_submodules()?;
        }
        Ok(())
    }

    /// Gives the clone the tree's new commits, and moves the card's branch there. If someone else
    /// has moved that too, their commits are kept and returned.
    pub fn export(&self) -> Result<Option<Salvage>> {
        self.layout.with_record(|record| {
            if !record.is_entered {
                return Ok(None);
            }
            let branch = record.branch.as_ref();
            let private = GitFolderState::of(&self.inside, branch, record.private.as_ref())?;
            let mut salvage = None;
            if !private.is_the_same_as(record.private.as_ref()) {
                salvage = self.copy_to_the_clone(&private, record)?;
                let earlier = record.registered.as_ref();
                record.registered =
                    Some(GitFolderState::of(&self.layout.outside(), branch, earlier)?);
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

    /// Makes the private folder stand as the registered one does, which is `wanted`.
    ///
    /// `index` is the file to take what is staged from, and `earlier` where the private folder last stood.
    pub(super) fn copy_to_the_private_folder(
        &self,
        wanted: &GitFolderState,
        branch: Option<&BranchName>,
        index: &Path,
        earlier: Option<&GitFolderState>,
    ) -> Result<()> {
        let found = GitFolderState::of(&self.inside, branch, earlier)?;
        let private = JobFolder::open(&self.layout.git_common_dir())?;
        self.copy_operation_files(&private)?;
        // With another index, git would have to read every file again.
        if index.exists() && found.index != wanted.index {
            self.copy_the_index(index, &private)?;
        }
        if let Some(branch) = branch
            && let Some(tip) = &wanted.tip
            && found.tip != wanted.tip
        {
            self.inside.git.run(&["update-ref", &branch.full_ref(), tip.as_str()])?;
        }
        self.move_the_private_head(&found, wanted, branch)
    }

    fn copy_operation_files(&self, private: &JobFolder) -> Result<()> {
        for name in OPERATION_FILES {
            let source = self.layout.registered().join(name);
            let copy = Path::new(PRIVATE_GIT_DIR).join(name);
            if source.exists() {
                private.copy_in(copy, &source)?;
            } else {
                private.remove(copy)?;
            }
        }
        Ok(())
    }

    fn copy_the_index(&self, index: &Path, private: &JobFolder) -> Result<()> {
        let git_dir = Path::new(PRIVATE_GIT_DIR);
        // A split index keeps most of its entries in one of these.
        for entry in self.layout.registered().read_dir()? {
            let entry = entry?;
            if entry.file_name().to_string_lossy().starts_with("sharedindex.") {
                private.copy_in(git_dir.join(entry.file_name()), &entry.path())?;
            }
        }
        private.copy_in(git_dir.join("index"), index)
    }

    fn move_the_private_head(
        &self,
        found: &GitFolderState,
        wanted: &GitFolderState,
        card_branch: Option<&BranchName>,
    ) -> Result<()> {
        let Some(branch) = &wanted.on_branch else {
            if let Some(head) = &wanted.head
                && (found.on_branch.is_some() || found.head != wanted.head)
            {
                self.inside.detach_at(head)?;
            }
            return Ok(());
        };
        if card_branch != Some(branch)
            && let Some(head) = &wanted.head
        {
            self.inside.git.run(&["update-ref", &branch.full_ref(), head.as_str()])?;
            return self.inside.attach_to(branch);
        }
        if found.on_branch != wanted.on_branch {
            self.inside.attach_to(branch)?;
        }
        Ok(())
    }

    /// Makes the registered folder stand as the private one does.
    fn copy_to_the_clone(
        &self,
        private: &GitFolderState,
        record: &GitFoldersRecord,
    ) -> Result<Option<Salvage>> {
        let layout = &self.layout;
        let Some(commit) = private.tip.as_ref().or(private.head.as_ref()) else { return Ok(None) };
        self.import(&[commit.as_str()])?;
        let mut salvage = None;
        if let Some(branch) = &record.branch
            && private.tip.is_some()
        {
            let expected = record.registered.as_ref().and_then(|state| state.tip.as_ref());
            salvage = layout.move_the_branch(branch, expected, commit)?;
        } else {
            layout.outside().detach_at(commit)?;
        }
        layout.remove_operation_files()?;
        let is_at_the_commit = private.head.as_ref() == Some(commit);
        let staged = if is_at_the_commit { self.staged_tree()? } else { None };
        let tree = staged.as_deref().unwrap_or(commit.as_str());
        self.stage_in_the_clone(&layout.index_only_git(), tree)?;
        Ok(salvage)
    }

    /// What is staged in the private folder, as a tree that the clone now has. An index with a
    /// conflict makes none.
    pub(super) fn staged_tree(&self) -> Result<Option<String>> {
        let Ok(tree) = self.inside.git.try_output(&["write-tree"])? else { return Ok(None) };
        self.import(&[&tree])?;
        Ok(Some(tree))
    }

    /// Makes the index of the `outside` git that of a tree, which is given by its id or a commit's.
    pub(super) fn stage_in_the_clone(&self, outside: &Git, tree: &str) -> Result<()> {
        outside.run(&["read-tree", "--reset", "-i", "--no-recurse-submodules", tree])?;
        if self.layout.registered().join("info/sparse-checkout").exists() {
            self.copy_skip_worktree_flags(outside)?;
        }
        Ok(())
    }

    /// Flags what a sparse checkout leaves out, which would otherwise count as deleted.
    fn copy_skip_worktree_flags(&self, outside: &Git) -> Result<()> {
        let flagged = self.inside.git.output_bytes(&["ls-files", "-z", "-t"], &[])?;
        let staged = outside.output_bytes(&["ls-files", "-z"], &[])?;
        let staged: HashSet<_> = git::byte_fields(&staged).collect();
        let mut left_out = Vec::new();
        for entry in git::byte_fields(&flagged) {
            if let Some(path) = entry.strip_prefix(b"S ")
                && staged.contains(path)
            {
                left_out.push(path);
            }
        }
        let set_flag = ["update-index", "-z", "--skip-worktree", "--stdin"];
        outside.run_with_input(&set_flag, &left_out.join(&0))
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

    /// Moves the card's branch in the clone, and puts the tree on it. If the branch is not where it was
    /// `expected`, someone else has moved it, and any commits that it would lose are kept.
    fn move_the_branch(
        &self,
        branch: &BranchName,
        expected: Option<&CommitId>,
        commit: &CommitId,
    ) -> Result<Option<Salvage>> {
        let found = self.repo.tip(branch)?;
        let mut salvage = None;
        if let Some(found) = &found
            && Some(found) != expected
            && !self.repo.is_ancestor(found, commit)?
        {
            salvage = Some(self.repo.keep_commit(&self.owner, found)?);
        }
        if found.as_ref() != Some(commit) {
            self.repo.move_branch(branch, found.as_ref(), commit)?;
        }
        if self.branch()?.as_ref() != Some(branch) {
            self.outside().attach_to(branch)?;
        }
        Ok(salvage)
    }

    fn remove_operation_files(&self) -> Result<()> {
        for name in OPERATION_FILES {
            let path = self.registered().join(name);
            if path.is_file() {
                std::fs::remove_file(&path)?;
            }
            remove_folder(&path)?;
        }
        Ok(())
    }

    /// Moves nodes' files to where they now belong. A tree that version 0.1 made has them in the clone.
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
        let Ok(made_at) = lock.metadata().and_then(|metadata| metadata.modified()) else {
            return Ok(());
        };
        // It lies in the future if the clock has been set back since.
        if made_at.elapsed().unwrap_or_else(|future| future.duration()) > LOCK_AGE_MAX {
            std::fs::remove_file(lock)?;
        }
        Ok(())
    }
}
