//! Gets a tree the objects and files that it needs for a commit, which it cannot fetch itself.

use anyhow::Result;

use super::{TreeTools, Trees};
use crate::model::ids::{BranchName, CommitId};
use crate::repo::JobFolder;
use crate::repo::job_tree::JobTree;
use crate::runner::sandbox::HomeKind;

impl Trees {
    /// Fetches the base again, for a job that asks from inside the sandbox.
    pub fn fetch_the_base_for(&self, tree: &JobTree, tools: TreeTools) -> Result<()> {
        tools.publisher.take_the_listing();
        let commit = tools.publisher.fetch_base()?;
        tools.publisher.fetch_files(&commit)?;
        tools.publisher.fetch_submodules(&self.mirrors(), &commit)?;
        let mut judging = Vec::from_iter(self.unstored.lock().judging.values().cloned());
        judging.retain(|other| other.layout.owner == tree.layout.owner);
        for tree in judging.iter().chain([tree]) {
            tree.update_the_base(&tools.publisher.base)?;
        }
        Ok(())
    }

    /// Makes the private git folder the tree's, with all that it needs of the base and of `wanted`.
    pub(super) fn open_inside(
        &self,
        tree: &JobTree,
        wanted: &CommitId,
        tools: TreeTools,
    ) -> Result<()> {
        let TreeTools { commands, publisher } = tools;
        let layout = &tree.layout;
        let base = publisher.base.commit(&self.repo)?;
        let record = self.registry.record(&layout.key).unwrap_or_default();
        if record.fetched_for.as_ref() != Some(&base) {
            publisher.fetch_files(&base)?;
            self.registry.update_in_memory(&layout.key, |record| record.fetched_for = Some(base));
        }
        let submodules = publisher.fetch_submodules(&self.mirrors(), wanted)?;
        tree.enter(&publisher.base, &submodules)?;
        let sandbox = &commands.executor.sandbox;
        if sandbox.is_on() {
            let settings = std::fs::read(layout.global_settings_file())?;
            for home in HomeKind::ALL {
                JobFolder::open(&sandbox.home(home))?.write_if_changed(".gitconfig", &settings)?;
            }
        }
        Ok(())
    }

    /// Moves a clean tree to one of the clone's commits.
    pub(super) fn check_out(
        &self,
        tree: &JobTree,
        branch: Option<&BranchName>,
        commit: &CommitId,
        tools: TreeTools,
    ) -> Result<()> {
        self.fetch_files_for(tree, commit, tools)?;
        tree.check_out(branch, commit)
    }

    /// Fetches the LFS files, missing objects and submodules that a tree needs for a commit.
    pub(super) fn fetch_files_for(
        &self,
        tree: &JobTree,
        commit: &CommitId,
        tools: TreeTools,
    ) -> Result<()> {
        let record = self.registry.record(&tree.layout.key).unwrap_or_default();
        if record.fetched_for.as_ref() != Some(commit) {
            tools.publisher.fetch_files(commit)?;
            tools.publisher.fetch_submodules(&self.mirrors(), commit)?;
        }
        Ok(())
    }
}
