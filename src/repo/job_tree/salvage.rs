//! Keeps in the clone what is only in a job's tree or its private repository.

use anyhow::Result;

use super::JobTree;
use crate::model::ids::CommitId;
use crate::repo::Salvage;

impl JobTree {
    /// Sets the loose files aside in the clone, and leaves the tree clean.
    pub fn salvage_loose_files(&self, owner: &str) -> Result<Option<Salvage>> {
        let import = |commit: &CommitId| self.import(&[commit.as_str()]);
        let salvage = self.inside.salvage_loose_files(&self.layout.repo, owner, import)?;
        if salvage.is_some() {
            self.inside.update_submodules()?;
        }
        Ok(salvage)
    }

    /// Keeps these ignored files of a tree that has no loose ones, and removes them.
    pub fn salvage_ignored_files(&self, owner: &str, files: &[String]) -> Result<Option<Salvage>> {
        if files.is_empty() {
            return Ok(None);
        }
        let add = ["update-index", "--add", "-z", "--stdin"];
        self.inside.git.run_with_input(&add, files.join("\0").as_bytes())?;
        self.salvage_loose_files(owner)
    }

    /// Keeps one of the tree's commits in the clone, unless some ref there already leads to it.
    pub fn salvage_commit(&self, owner: &str, commit: &CommitId) -> Result<Option<Salvage>> {
        self.import(&[commit.as_str()])?;
        self.layout.repo.salvage_commit(owner, commit)
    }

    /// Keeps those of the commits that the tree has been at which it no longer holds.
    pub fn salvage_dropped_commits(
        &self,
        owner: &str,
        visited: &[CommitId],
    ) -> Result<Vec<Salvage>> {
        let head = self.inside.head()?;
        let mut dropped: Vec<_> = visited.iter().filter(|commit| **commit != head).collect();
        if dropped.is_empty() {
            return Ok(Vec::new());
        }
        let mut list = vec!["rev-list", "--ignore-missing"];
        list.extend(dropped.iter().map(|commit| commit.as_str()));
        list.extend(["--not", head.as_str(), "--"]);
        let not_held = self.inside.git.output(&list)?;
        dropped.retain(|commit| not_held.contains(commit.as_str()));
        self.import(&[head.as_str()])?;
        let imported = self.import_what_git_accepts(&dropped)?;
        self.layout.repo.salvage_dropped_commits(owner, &imported, &head)
    }

    /// Keeps the private repository's stashes and branches, which would go with the tree.
    pub fn salvage_stashes_and_branches(&self, owner: &str) -> Result<Vec<Salvage>> {
        let git = &self.inside.git;
        let mut tips = Vec::new();
        if !self.inside.is_known_to_lack("refs/stash")? {
            tips = git.list_commits(&["stash", "list", "--no-show-signature", "--format=%H"])?;
        }
        let list_branches = ["rev-list", "--no-walk", "HEAD", "--branches", "--"];
        tips.extend(git.list_commits(&list_branches)?);
        let mut kept = Vec::new();
        for tip in tips {
            kept.extend(self.salvage_commit(owner, &tip)?);
        }
        Ok(kept)
    }
}
