//! Removes or retains a card's tree when its run has ended. If its work cannot be saved, it stays.

use anyhow::Result;

use super::{Tools, Trees};
use crate::model::ids::JobId;
use crate::model::protocol::Release;
use crate::model::run::RunStatus;
use crate::runner::link::Link;

impl Trees {
    /// Gives up a tree that the board no longer needs. `reporter` is the job whose result ended the
    /// run, which the runner still holds.
    pub fn release(&self, release: &Release, reporter: Option<&JobId>, link: &Link, tools: Tools) {
        let card_ref = &release.card_ref;
        self.with_an_idle_tree(card_ref, reporter, link, || {
            if release.status == RunStatus::Failed {
                return self.retain(card_ref);
            }
            self.remove(card_ref, link, tools)?;
            let Some(branch) = &release.landed_branch else { return Ok(()) };
            // The branch stays if someone has added to it since, or has it checked out.
            if self.repo.tip(branch)? == release.git_sha && self.repo.checkout_of(branch)?.is_none()
            {
                self.repo.delete_branch(branch)?;
            }
            self.own_commits.forget(card_ref)?;
            self.expiring_salvage.add(self.repo.salvage_of(card_ref)?)
        });
        for card_ref in self.retained_beyond_the_limit() {
            self.with_an_idle_tree(&card_ref, None, link, || self.remove(&card_ref, link, tools));
        }
    }

    /// Deletes a tree, and saves nothing.
    pub(super) fn discard(&self, key: &str) -> Result<()> {
        // From here on, whatever a crash leaves of it is known to be worthless.
        self.registry.update(key, |record| record.is_complete = false)?;
        self.layout(key).remove()?;
        self.registry.forget(key)
    }

    fn with_an_idle_tree(
        &self,
        card_ref: &str,
        reporter: Option<&JobId>,
        link: &Link,
        action: impl FnOnce() -> Result<()>,
    ) {
        let _lock = self.registry.lock(card_ref);
        let is_wanted = link.held_jobs().iter().any(|held| {
            held.assignment.card_ref == card_ref && Some(&held.assignment.id) != reporter
        });
        if is_wanted || self.registry.record(card_ref).is_none() {
            return;
        }
        if let Err(error) = action() {
            let path = self.layout(card_ref).tree;
            let trouble = format!("The worktree {} stays. {error:#}", path.display());
            if self.memory.lock().troubles.insert(trouble.clone()) {
                link.announce(card_ref, &trouble);
            }
        }
    }

    fn retain(&self, key: &str) -> Result<()> {
        let now = jiff::Timestamp::now().into();
        self.registry.update(key, |record| record.retained_at = record.retained_at.or(Some(now)))
    }

    fn remove(&self, key: &str, link: &Link, tools: Tools) -> Result<()> {
        let layout = self.layout(key);
        if layout.tree.exists()
            && self.registry.record(key).is_some_and(|record| record.is_complete)
        {
            let saved = self.save_the_work(key, link, tools);
            if saved.is_err() {
                layout.point_at_the_clone()?;
                return saved;
            }
            self.run_the_cleanup_hook(&layout, tools);
        }
        self.discard(key)
    }

    fn save_the_work(&self, key: &str, link: &Link, tools: Tools) -> Result<()> {
        let tree = self.job_tree(key, tools.commands, &[])?;
        self.open_inside(&tree, &tools.publisher.base.commit(&self.repo)?, tools)?;
        let mut kept = Vec::from_iter(tree.export()?);
        tree.follow(tree.layout.branch()?.as_deref())?;
        if let Err(error) = tree.inside.refuse_work_in_nested_repositories() {
            tree.leave()?;
            return Err(error);
        }
        kept.extend(tree.salvage_loose_files(key)?);
        kept.extend(tree.salvage_stashes_and_branches(key)?);
        for salvage in kept {
            link.announce(key, &salvage);
        }
        Ok(())
    }

    fn retained_beyond_the_limit(&self) -> Vec<String> {
        let records = self.registry.records().into_iter();
        let mut retained: Vec<_> =
            records.filter_map(|(key, record)| Some((record.retained_at?, key))).collect();
        retained.sort();
        retained.into_iter().rev().skip(self.max_retained_failed).map(|(_, key)| key).collect()
    }
}
