//! Removes or retains a card's tree when its run has ended. If its work cannot be saved, it stays.

use anyhow::Result;

use super::Turn;
use crate::model::ids::JobId;
use crate::model::protocol::Release;
use crate::model::run::RunStatus;
use crate::repo::Tree;
use crate::runner::Runner;

impl Runner {
    /// `reporter` is the job whose result ended the run, which is still on the list.
    pub(in crate::runner) fn release(&self, release: &Release, reporter: Option<&JobId>) {
        self.with_idle_tree(&release.card_ref, reporter, |turn| {
            if release.status == RunStatus::Failed {
                return self.retain(turn);
            }
            self.remove(turn)?;
            let Some(branch) = &release.landed_branch else { return Ok(()) };
            self.delete_landed_branch(branch, release)?;
            self.let_salvage_expire(&release.card_ref)
        });
        for card_ref in self.retained_beyond_the_limit() {
            self.with_idle_tree(&card_ref, None, |turn| self.remove(turn));
        }
    }

    fn with_idle_tree(
        &self,
        card_ref: &str,
        reporter: Option<&JobId>,
        action: impl FnOnce(&Turn) -> Result<()>,
    ) {
        let turn = self.trees.turn(card_ref);
        let is_wanted = self
            .jobs
            .lock()
            .running
            .iter()
            .any(|(id, job)| job.card_ref == card_ref && Some(id) != reporter);
        if is_wanted || turn.record().is_none() {
            return;
        }
        if let Err(error) = action(&turn) {
            let trouble = format!("The worktree {} stays. {error:#}", turn.path().display());
            if self.trees.state.lock().troubles.insert(trouble.clone()) {
                self.announce(card_ref, &trouble);
            }
        }
    }

    fn retain(&self, turn: &Turn) -> Result<()> {
        let now = jiff::Timestamp::now().into();
        turn.update(|record| record.retained_at = record.retained_at.or(Some(now)))
    }

    fn remove(&self, turn: &Turn) -> Result<()> {
        let path = turn.path();
        if path.exists() && turn.record().is_some_and(|record| record.is_complete) {
            let tree = Tree::open(&path)?;
            tree.remove_stale_locks();
            tree.refuse_work_in_nested_repositories()?;
            let loose = tree.salvage_loose_files(&turn.key)?;
            let commits = self.repo.salvage_commit(&turn.key, &tree.head()?)?;
            loose.iter().chain(&commits).for_each(|salvage| self.announce(&turn.key, salvage));
            self.run_cleanup_hook(&tree, &turn.key);
        }
        self.discard(turn)
    }

    /// Saves nothing.
    pub(super) fn discard(&self, turn: &Turn) -> Result<()> {
        // From here on, what is left of it after a crash is debris.
        turn.update(|record| record.is_complete = false)?;
        self.repo.remove_worktree(&turn.worktree_name(), &turn.path())?;
        turn.forget()
    }

    /// Unless someone has added to it since, or has it checked out.
    fn delete_landed_branch(&self, branch: &str, release: &Release) -> Result<()> {
        if self.repo.tip(branch)? == release.git_sha && self.repo.checkout_of(branch)?.is_none() {
            self.repo.git().run(&["branch", "--quiet", "-D", "--", branch])?;
        }
        Ok(())
    }

    fn retained_beyond_the_limit(&self) -> Vec<String> {
        let state = self.trees.state.lock();
        let mut retained: Vec<_> = state
            .records
            .iter()
            .filter_map(|(key, record)| Some((record.retained_at?, key.clone())))
            .collect();
        retained.sort();
        retained
            .into_iter()
            .rev()
            .skip(self.config.max_retained_failed)
            .map(|(_, key)| key)
            .collect()
    }
}
