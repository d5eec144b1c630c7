//! Keeps the bases of the repository and its workspaces right when a branch is replaced.
//!
//! A workspace's base is fixed when work begins, and a runner with another base gets none of its
//! jobs. It changes in two cases only: its own runner comes back with another base, or its runner is
//! away or removed while the remote's default branch, which it was on, becomes another.

use crate::board::{Result, WriteTx};
use crate::model::card::timeline::{Author, EntryType};
use crate::model::runner::Runner;
use crate::model::workspace::Workspace;

impl WriteTx<'_> {
    /// Acts on the base that a runner has named. `before` is how the board knew it until now.
    pub(in crate::board) fn follow_a_runners_base(
        &self,
        runner: &Runner,
        before: Option<&Runner>,
    ) -> Result<()> {
        let Some(base) = &runner.base else { return Ok(()) };
        let is_connected = |runner: &Runner| runner.is_connected(&self.board.settings, self.now);
        // A runner asks its remote as it starts. What it repeats after that may be out of date.
        if before.is_some_and(|before| before.base == runner.base && is_connected(before)) {
            return Ok(());
        }
        if let Some(before) = before
            && before.base != runner.base
        {
            self.change_the_base_on(before, base)?;
        }

        let mut repo = self.db.first_repo()?;
        if runner.follows_the_default_branch
            && let Some(old) = &repo.base
            && old != base
        {
            for workspace in self.db.unlanded_workspaces_without_a_runner(old)? {
                self.change_the_base_of(workspace, base)?;
            }
        }
        let had_the_repos_base = before.is_some_and(|before| before.base == repo.base);
        if repo.base.is_none() || had_the_repos_base || runner.follows_the_default_branch {
            repo.base = Some(base.clone());
            self.db.save_repo(&repo)?;
        }

        if !runner.follows_the_default_branch {
            return Ok(());
        }
        for mut other in self.db.runners()? {
            if other.follows_the_default_branch
                && other.base != runner.base
                && !is_connected(&other)
            {
                self.change_the_base_on(&other, base)?;
                // If it comes back with the old base after all, that is a change like any other.
                other.base = Some(base.clone());
                self.db.save_runner(&other)?;
            }
        }
        Ok(())
    }

    /// Gives a new base to the workspaces that a runner holds for its old one.
    fn change_the_base_on(&self, holder: &Runner, base: &str) -> Result<()> {
        for workspace in self.db.unlanded_workspaces_on(holder.id)? {
            if holder.base.is_none() || workspace.base == holder.base {
                self.change_the_base_of(workspace, base)?;
            }
        }
        Ok(())
    }

    fn change_the_base_of(&self, mut workspace: Workspace, base: &str) -> Result<()> {
        if let Some(old) = workspace.base.replace(base.to_owned())
            && old != base
        {
            let news = format!("Its base is now {base}, in place of {old}.");
            self.record_as(Author::relay(), workspace.card_id, EntryType::Edited, news)?;
        }
        Ok(self.db.save_workspace(&workspace)?)
    }
}
