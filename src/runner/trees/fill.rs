//! Gives a tree the files of a commit. Of what an earlier card left there, only what set-up installed
//! and the build caches stay.

use anyhow::Result;

use super::kept::{Checkout, Installed};
use super::{Tools, Trees, cargo, python};
use crate::model::ids::{BranchName, CommitId};
use crate::model::text;
use crate::repo::job_tree::JobTree;
use crate::repo::{ChangedPath, TrackedPaths, UntrackedFiles, remove_folder};
use crate::runner::link::JobLog;
use crate::runner::supervisor::Stop;

impl Trees {
    /// Makes a tree's git folders, and puts it at `commit`: on `branch`, or else detached. Whatever
    /// work was in it must have been saved.
    pub(super) fn fill(
        &self,
        tree: &JobTree,
        branch: Option<&BranchName>,
        commit: &CommitId,
        tools: Tools,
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
            Err(error) if was_used && !error.is::<Stop>() => {
                log.line(format!("[The tree could not be reused, and is made again. {error:#}]"));
                self.delete_files(name)?;
                self.make_git_folders(tree, branch, commit, tools)?;
                self.replace_files(tree, branch, commit, &tracked)?
            }
            installed => installed?,
        };
        python::redirect_editable_installs(&tree.layout, &tracked)?;
        let copies = self.digest_of_copies()?;
        let Some(installed) = installed.filter(|installed| installed.copies == copies) else {
            return self.start_afresh(tree, &tracked, tools, log);
        };
        self.ignore_in(&tree.layout, &installed.unignored)?;
        tree.restore_git_settings(&installed.git_settings)?;
        self.registry.update_in_memory(name, |record| record.install = installed.install);
        Ok(())
    }

    /// Deletes what set-up has installed in a tree that no job has used since it was filled, and
    /// copies the checkout's files again.
    pub(super) fn start_afresh(
        &self,
        tree: &JobTree,
        tracked: &TrackedPaths,
        tools: Tools,
        log: &mut JobLog,
    ) -> Result<()> {
        let layout = &tree.layout;
        let kept = self.kept(&layout.key);
        kept.forget_what_is_installed()?;
        self.registry.update(&layout.key, |record| record.install = None)?;
        let untracked = UntrackedFiles { tree: &layout.tree, tracked };
        untracked.clean_all()?;
        if python::renew_manifests(&tree.inside.files()?, tracked)? {
            tree.refresh_and_save_the_index(&kept.index())?;
        }
        self.ignore_in(layout, &[])?;
        python::make_a_user_base(&kept.python_user_base(), tracked)?;
        let copies = self.digest_of_copies()?;
        self.copy_files_into(tree, tools, log)?;
        kept.set_installed(&Installed {
            copies,
            files: untracked.snapshot()?,
            python_files: kept.snapshot_of_python_files()?,
            ..Installed::default()
        })
    }

    fn make_git_folders(
        &self,
        tree: &JobTree,
        branch: Option<&BranchName>,
        commit: &CommitId,
        tools: Tools,
    ) -> Result<()> {
        tree.layout.create()?;
        self.open_inside(tree, commit, tools)?;
        self.fetch_files_for(tree, commit, tools)?;
        if !self.is_for_judging(&tree.layout.key) {
            tree.follow(branch)?;
        }
        Ok(())
    }

    /// Returns what was installed in the tree, if that is all still as it was.
    fn replace_files(
        &self,
        tree: &JobTree,
        branch: Option<&BranchName>,
        commit: &CommitId,
        tracked: &TrackedPaths,
    ) -> Result<Option<Installed>> {
        let kept = self.kept(&tree.layout.key);
        let untracked = UntrackedFiles { tree: &tree.layout.tree, tracked };
        let installed = kept.installed()?;
        let nothing = Installed::default();
        let wanted = installed.as_ref().unwrap_or(&nothing);
        let is_intact = untracked.clean_back_to(&wanted.files)?
            && kept.clean_python_files_back_to(&wanted.python_files)?;

        let patterns = text::digest(self.repo.sparse_patterns()?.unwrap_or_default());
        let checkout = Checkout { commit: commit.to_owned(), patterns };
        let changes = self.changes_since(kept.checkout()?, &checkout)?;
        if changes.is_none() {
            kept.forget_the_index()?;
            remove_folder(&tree.layout.tree)?;
            std::fs::create_dir(&tree.layout.tree)?;
            tree.layout.point_at_the_private_folder()?;
        }
        tree.force_files_to(branch, commit, &kept.index())?;
        if let Some(changes) = &changes {
            cargo::forget_build_script_outputs(&tree.inside.files()?, tracked, changes)?;
        }
        kept.set_checkout(&checkout)?;
        if !is_intact || changes.is_none() {
            return Ok(None);
        }
        Ok(installed)
    }

    /// What differs from an earlier checkout. There is no answer if that is no good to start from:
    /// git does not write a file again merely because its attributes have changed.
    fn changes_since(
        &self,
        earlier: Option<Checkout>,
        now: &Checkout,
    ) -> Result<Option<Vec<ChangedPath>>> {
        let Some(earlier) = earlier.filter(|earlier| earlier.patterns == now.patterns) else {
            return Ok(None);
        };
        let changes = self.repo.changed_paths(&earlier.commit, &now.commit)?;
        let is_of_attributes = |change: &ChangedPath| change.path.ends_with(".gitattributes");
        Ok(changes.filter(|changes| !changes.iter().any(is_of_attributes)))
    }
}
