//! Gives a tree the files of a commit. Of what an earlier card left there, only what set-up installed
//! and the build caches stay.

use anyhow::Result;

use super::kept::{Checkout, Installed};
use super::{Tools, Trees, python};
use crate::model::text;
use crate::repo::job_tree::JobTree;
use crate::repo::{TrackedPaths, Untracked};
use crate::runner::link::JobLog;
use crate::runner::supervisor::Stop;

impl Trees {
    /// Makes a tree's git folders, and puts it at `commit`: on `branch`, or else detached. Whatever
    /// work was in it must have been saved.
    pub(super) fn fill(
        &self,
        tree: &JobTree,
        branch: Option<&str>,
        commit: &str,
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
        self.registry.update(name, |record| record.install = installed.install)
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
        let untracked = Untracked { tree: &layout.tree, tracked };
        untracked.clean_all()?;
        self.ignore_in(layout, &[])?;
        let copies = self.digest_of_copies()?;
        self.copy_files_into(tree, tools, log)?;
        kept.set_installed(&Installed {
            copies,
            files: untracked.snapshot()?,
            ..Installed::default()
        })
    }

    fn make_git_folders(
        &self,
        tree: &JobTree,
        branch: Option<&str>,
        commit: &str,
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
        branch: Option<&str>,
        commit: &str,
        tracked: &TrackedPaths,
    ) -> Result<Option<Installed>> {
        let kept = self.kept(&tree.layout.key);
        let untracked = Untracked { tree: &tree.layout.tree, tracked };
        let installed = kept.installed()?;
        let nothing = Installed::default();
        let is_intact = untracked.clean_back_to(&installed.as_ref().unwrap_or(&nothing).files)?;

        let patterns = text::digest(self.repo.sparse_patterns()?.unwrap_or_default());
        let checkout = Checkout { commit: commit.to_owned(), patterns };
        if !self.is_checked_out_alike(kept.checkout()?, &checkout)? {
            kept.forget_the_index()?;
            Untracked { tracked: &TrackedPaths::default(), ..untracked }.clean_all()?;
            tree.force_files_to(branch, commit, &kept.index())?;
            kept.set_checkout(&checkout)?;
            return Ok(None);
        }
        tree.force_files_to(branch, commit, &kept.index())?;
        kept.set_checkout(&checkout)?;
        Ok(installed.filter(|_| is_intact))
    }

    /// Whether git writes the same bytes for the same file both times. It does not write a file
    /// again merely because its attributes have changed.
    fn is_checked_out_alike(&self, earlier: Option<Checkout>, now: &Checkout) -> Result<bool> {
        let Some(earlier) = earlier else { return Ok(false) };
        let Some(changes) = self.repo.changed_paths(&earlier.commit, &now.commit)? else {
            return Ok(false);
        };
        let has_new_attributes =
            changes.iter().any(|change| change.path.ends_with(".gitattributes"));
        Ok(earlier.patterns == now.patterns && !has_new_attributes)
    }
}
