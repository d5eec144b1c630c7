//! Keeps the bases of a repository and its workspaces right when a branch is replaced.
//!
//! A workspace's base is fixed when work begins. One that no person chose changes in two cases only:
//! its own runner comes back with another base, or its runner is away or removed while the remote's
//! default branch, which it was on, becomes another.

use crate::board::{Result, WriteTx};
use crate::model::card::timeline::{Author, EntryType};
use crate::model::ids::RepoId;
use crate::model::runner::{Runner, RunnerRepo};
use crate::model::workspace::Workspace;

impl WriteTx<'_> {
    /// Acts on the bases that a runner has named. `before` is how the board knew it until now.
    pub(in crate::board) fn follow_a_runners_bases(
        &self,
        runner: &Runner,
        before: Option<&Runner>,
    ) -> Result<()> {
        for served in &runner.repos {
            self.follow_a_base(served, before)?;
        }
        Ok(())
    }

    fn follow_a_base(&self, served: &RunnerRepo, before: Option<&Runner>) -> Result<()> {
        let Some(base) = &served.base else { return Ok(()) };
        let repo_id = served.repo_id;
        let is_connected = |runner: &Runner| runner.is_connected(&self.board.settings, self.now);
        let served_before = before.and_then(|before| before.repo(repo_id));
        let is_as_before = served_before.is_some_and(|old| old.base == served.base);
        let mut repo = self.repository(repo_id)?;
        // A runner asks its remote as it starts. What it repeats after that may be out of date.
        if is_as_before && before.is_some_and(is_connected) && repo.base.is_some() {
            return Ok(());
        }
        if let Some(before) = before
            && !is_as_before
        {
            self.change_the_base_on(before, repo_id, base)?;
        }

        if !repo.base_is_chosen {
            if served.follows_the_default_branch
                && let Some(old) = &repo.base
                && old != base
            {
                for workspace in self.db.unlanded_workspaces_without_a_runner(repo_id, old)? {
                    self.change_the_base_of(workspace, base)?;
                }
            }
            let had_the_repos_base = served_before.is_some_and(|old| old.base == repo.base);
            if repo.base.is_none() || had_the_repos_base || served.follows_the_default_branch {
                repo.base = Some(base.clone());
                self.db.save_repo(&repo)?;
            }
        }

        if !served.follows_the_default_branch {
            return Ok(());
        }
        let is_behind = |other: &RunnerRepo| {
            other.repo_id == repo_id
                && other.follows_the_default_branch
                && other.base != served.base
        };
        for mut other in self.db.runners()? {
            if let Some(index) = other.repos.iter().position(is_behind)
                && !is_connected(&other)
            {
                self.change_the_base_on(&other, repo_id, base)?;
                // If it comes back with the old base after all, that is a change like any other.
                other.repos[index].base = Some(base.clone());
                self.db.save_runner(&other)?;
            }
        }
        Ok(())
    }

    /// Gives a new base to the workspaces that a runner holds for its old one.
    fn change_the_base_on(&self, holder: &Runner, repo_id: RepoId, base: &str) -> Result<()> {
        let Some(RunnerRepo { base: old, .. }) = holder.repo(repo_id) else { return Ok(()) };
        for workspace in self.db.unlanded_workspaces_on(holder.id)? {
            if workspace.repo_id == repo_id && (old.is_none() || workspace.base == *old) {
                self.change_the_base_of(workspace, base)?;
            }
        }
        Ok(())
    }

    fn change_the_base_of(&self, mut workspace: Workspace, base: &str) -> Result<()> {
        if workspace.base_is_chosen {
            return Ok(());
        }
        if let Some(old) = workspace.base.replace(base.to_owned())
            && old != base
            && self.db.card(workspace.card_id)?.workspace.id == workspace.id
        {
            let news = format!("Its base is now {base}, in place of {old}.");
            self.record_as(Author::relay(), workspace.card_id, EntryType::Edited, news)?;
        }
        Ok(self.db.save_workspace(&workspace)?)
    }
}
