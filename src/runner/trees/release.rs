//! Takes back or retains a card's trees when its run has ended. If its work cannot be saved, the card
//! keeps its tree.

use anyhow::Result;
use itertools::Itertools;

use super::{TreeTools, Trees};
use crate::model::ids::JobId;
use crate::model::protocol::TreeToRelease;
use crate::model::run::RunStatus;
use crate::runner::link::BoardLink;

impl Trees {
    /// Gives up a tree that the board no longer needs. `reporter` is the job whose result ended the
    /// run, which the runner still holds.
    pub fn release(
        &self,
        release: &TreeToRelease,
        reporter: Option<&JobId>,
        link: &BoardLink,
        tools: TreeTools,
    ) {
        let card_ref = release.card_ref.as_str();
        self.with_an_idle_tree(card_ref, reporter, link, |name| {
            if release.status == RunStatus::Failed {
                return self.retain(name);
            }
            self.take_back(name, link, tools)?;
            self.forget_if_landed(release)
        });
        for card_ref in self.retained_beyond_the_limit() {
            self.with_an_idle_tree(&card_ref, None, link, |name| self.take_back(name, link, tools));
        }
        self.take_back_judging_trees(tools);
    }

    /// Takes back the judging trees of cards that no longer have a work tree.
    pub fn take_back_judging_trees(&self, tools: TreeTools) {
        for name in self.registry.records().keys() {
            if !self.is_for_judging(name) {
                continue;
            }
            let Some(_lock) = self.registry.try_lock(name) else { continue };
            let Some(card_ref) = self.registry.record(name).and_then(|record| record.card) else {
                continue;
            };
            if self.registry.work_tree_of(&card_ref).is_some() {
                continue;
            }
            self.run_the_cleanup_hook(&self.layout(name), tools);
            if let Err(error) = self.give_back(name) {
                log::warn!("{name}: {error:#}");
            }
        }
    }

    /// Whether [`Trees::take_back_judging_trees`] may have work to do.
    pub fn has_a_judging_tree_out(&self) -> bool {
        let records = self.registry.records();
        records.values().any(|record| record.only_runs_commits() && !record.is_idle())
    }

    /// Deletes the branch and the records of a card that has landed, and has its salvage expire.
    fn forget_if_landed(&self, release: &TreeToRelease) -> Result<()> {
        let Some(branch) = &release.landed_branch else { return Ok(()) };
        // The branch stays if someone has added to it since, or has it checked out.
        let is_unchanged = self.repo.tip(branch)? == release.git_sha;
        if is_unchanged && self.repo.checkout_of(branch)?.is_none() {
            self.repo.delete_branch(branch)?;
        }
        // Any others are from before the card was reverted or reopened.
        self.notes
            .edit(release.card_ref.as_str(), |notes| _ = notes.own_branches.remove(branch))?;
        self.forget_a_landed_card(&release.card_ref, release.git_sha.as_ref())
    }

    /// Acts on a card's work tree, unless a job other than `reporter` wants it. A failure is put on
    /// the card.
    pub(super) fn with_an_idle_tree(
        &self,
        card_ref: &str,
        reporter: Option<&JobId>,
        link: &BoardLink,
        action: impl FnOnce(&str) -> Result<()>,
    ) {
        let _lock = self.registry.lock(card_ref);
        let jobs = link.jobs_in_the_tree_of(card_ref);
        let is_wanted = jobs.iter().any(|held| Some(&held.assignment.id) != reporter);
        if is_wanted {
            return;
        }
        let Some(name) = self.registry.work_tree_of(card_ref) else { return };
        if let Err(error) = action(&name) {
            let path = self.folder.join(name);
            let message = format!("The worktree {} stays. {error:#}", path.display());
            if self.unstored.lock().reported_failures.insert(message.clone()) {
                link.announce(card_ref, &message);
            }
        }
    }

    fn retain(&self, name: &str) -> Result<()> {
        let now = jiff::Timestamp::now().into();
        self.registry.update(name, |record| record.retained_at = record.retained_at.or(Some(now)))
    }

    pub(super) fn take_back(&self, name: &str, link: &BoardLink, tools: TreeTools) -> Result<()> {
        let layout = self.layout(name);
        layout.move_back_from_an_editor()?;
        if layout.tree.exists()
            && self.registry.record(name).is_some_and(|record| record.is_complete)
        {
            if let Err(error) = self.save_the_work(name, link, tools) {
                layout.point_at_the_clone()?;
                return Err(error);
            }
            self.run_the_cleanup_hook(&layout, tools);
        }
        if let Some(card_ref) = self.registry.record(name).and_then(|record| record.card) {
            self.note_where_branches_are_left(&card_ref)?;
        }
        self.give_back(name)
    }

    fn save_the_work(&self, name: &str, link: &BoardLink, tools: TreeTools) -> Result<()> {
        let tree = self.job_tree(name, tools, &[])?;
        let card_ref = &tree.layout.owner;
        self.open_inside(&tree, &tools.publisher.base.commit(&self.repo)?, tools)?;
        let mut kept = Vec::from_iter(tree.export()?);
        tree.follow(tree.layout.branch()?.as_ref())?;
        if let Err(error) = tree.inside.refuse_work_in_nested_repositories() {
            tree.leave()?;
            return Err(error);
        }
        kept.extend(tree.salvage_loose_files(card_ref)?);
        kept.extend(tree.salvage_stashes_and_branches(card_ref)?);
        let made_by_tests = self.notes.of(card_ref)?.made_by_tests;
        let mut ignored = self.ignored_sources(&tree)?;
        ignored.retain(|file| !made_by_tests.contains(file));
        kept.extend(tree.salvage_ignored_files(card_ref, &ignored)?);
        for salvage in kept {
            link.announce(card_ref, &salvage);
        }
        Ok(())
    }

    /// The cards whose failed runs' trees are older than the last few that are kept.
    fn retained_beyond_the_limit(&self) -> Vec<String> {
        let records = self.registry.records().into_values();
        let retained = records.filter_map(|record| record.retained_at.zip(record.card));
        let newest_first = retained.sorted().rev();
        newest_first.skip(self.max_retained_failed).map(|(_, card_ref)| card_ref).collect()
    }
}
