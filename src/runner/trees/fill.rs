//! Gives a tree the files of a commit. Of what an earlier card left there, only what set-up installed
//! and the build caches stay.

use anyhow::Result;

use super::metadata::{InstalledFiles, LastCheckout};
use super::{TreeTools, Trees, cargo, python};
use crate::model::ids::{BranchName, CommitId};
use crate::model::text;
use crate::repo::job_tree::JobTree;
use crate::repo::{ChangedPath, TrackedPaths, UntrackedFiles, remove_folder};
use crate::runner::link::JobLog;
use crate::runner::supervisor::StopReason;

impl Trees {
    /// Makes a tree's git folders, and puts it at `commit`: on `branch`, or else detached. Whatever
    /// work was in it must have been saved.
    pub(super) fn fill(
        &self,
        tree: &JobTree,
        branch: Option<&BranchName>,
        commit: &CommitId,
        tools: TreeTools,
        log: &mut JobLog,
    ) -> Result<()> {
        let name = &tree.layout.key;
        self.registry.update(name, |record| {
            record.is_complete = false;
            record.install = None;
        })?;
        let was_used = tree.layout.tree.exists();
        self.make_git_folders(tree, branch, commit, tools)?;
        let tracked = self.repo.tracked_paths(commit)?;
        let installed = match self.replace_files(tree, branch, commit, &tracked) {
            Err(error) if was_used && !error.is::<StopReason>() => {
                log.line(format!("[The tree could not be reused, and is made again. {error:#}]"));
                self.delete_files(name)?;
                self.make_git_folders(tree, branch, commit, tools)?;
                self.replace_files(tree, branch, commit, &tracked)?
            }
            installed => installed?,
        };
        python::redirect_editable_installs(&tree.layout, &tracked)?;
        let copies = self.digest_of_copies()?;
        let installed = match installed {
            Some(installed) if installed.copies == copies => installed,
            _ => return self.reset_install(tree, &tracked, tools, log),
        };
        self.large_outputs.ignore_in(&tree.layout, &installed.unignored)?;
        tree.restore_git_settings(&installed.git_settings)?;
        self.registry.update_in_memory(name, |record| record.install = installed.install);
        Ok(())
    }

    /// Deletes what set-up has installed in a tree that no job has used since it was filled, and
    /// copies the checkout's files again.
    pub(super) fn reset_install(
        &self,
        tree: &JobTree,
        tracked: &TrackedPaths,
        tools: TreeTools,
        log: &mut JobLog,
    ) -> Result<()> {
        let layout = &tree.layout;
        let metadata = self.metadata_of(&layout.key);
        metadata.forget_what_is_installed()?;
        self.registry.update(&layout.key, |record| record.install = None)?;
        let untracked = UntrackedFiles { tree: &layout.tree, tracked };
        untracked.clean_all()?;
        if python::renew_manifests(&tree.inside.files()?, tracked)? {
            tree.refresh_and_save_the_index(&metadata.index())?;
        }
        self.large_outputs.ignore_in(layout, &[])?;
        python::make_a_user_base(&metadata.python_user_base(), tracked)?;
        let copies = self.digest_of_copies()?;
        self.copy_files_into(tree, tools, log)?;
        metadata.set_installed(&InstalledFiles {
            copies,
            files: untracked.snapshot()?,
            python_files: metadata.snapshot_of_python_files()?,
            ..InstalledFiles::default()
        })
    }

    fn make_git_folders(
        &self,
        tree: &JobTree,
        branch: Option<&BranchName>,
        commit: &CommitId,
        tools: TreeTools,
    ) -> Result<()> {
        tree.layout.create()?;
        self.open_inside(tree, commit, tools)?;
        self.fetch_files_for(tree, commit, tools)?;
        if !self.is_for_judging(&tree.layout.key) {
            tree.follow(branch)?;
        }
        Ok(())
    }

    /// Puts a commit's files in place of the last card's. Returns what was installed in the tree, if
    /// that is all still as it was.
    fn replace_files(
        &self,
        tree: &JobTree,
        branch: Option<&BranchName>,
        commit: &CommitId,
        tracked: &TrackedPaths,
    ) -> Result<Option<InstalledFiles>> {
        let metadata = self.metadata_of(&tree.layout.key);
        let untracked = UntrackedFiles { tree: &tree.layout.tree, tracked };
        let installed = metadata.installed()?;
        let nothing = InstalledFiles::default();
        let wanted = installed.as_ref().unwrap_or(&nothing);
        let is_intact = untracked.clean_back_to(&wanted.files)?
            && metadata.clean_python_files_back_to(&wanted.python_files)?;

        let patterns = text::digest(self.repo.sparse_patterns()?.unwrap_or_default());
        let checkout = LastCheckout { commit: commit.to_owned(), patterns };
        let changes = self.changes_since(metadata.checkout()?, &checkout)?;
        if changes.is_none() {
            metadata.forget_the_index()?;
            remove_folder(&tree.layout.tree)?;
            std::fs::create_dir(&tree.layout.tree)?;
            tree.layout.point_at_the_private_folder()?;
        }
        tree.force_files_to(branch, commit, &metadata.index())?;
        if let Some(changes) = &changes {
            cargo::forget_build_script_outputs(&tree.inside.files()?, tracked, changes)?;
        }
        metadata.set_checkout(&checkout)?;
        if !is_intact || changes.is_none() {
            return Ok(None);
        }
        Ok(installed)
    }

    /// What differs from an earlier checkout. There is no answer if that is no good to start from:
    /// git does not write a file again merely because its attributes have changed.
    fn changes_since(
        &self,
        earlier: Option<LastCheckout>,
        now: &LastCheckout,
    ) -> Result<Option<Vec<ChangedPath>>> {
        let Some(earlier) = earlier else { return Ok(None) };
        if earlier.patterns != now.patterns {
            return Ok(None);
        }
        let Some(changes) = self.repo.changed_paths(&earlier.commit, &now.commit)? else {
            return Ok(None);
        };
        if changes.iter().any(|change| change.path.ends_with(".gitattributes")) {
            return Ok(None);
        }
        Ok(Some(changes))
    }
}
