//! The branches that this runner has made in its clone, and their removal once their card has landed.
//!
//! A card may land on another runner, or while this one is away. So this does not wait to be told.

use anyhow::Result;

use super::Trees;
use crate::model::api::endpoints;
use crate::model::ids::{BranchName, CardRef, CommitId};
use crate::model::refusal::RefusalCode;
use crate::runner::link::BoardLink;

impl Trees {
    /// Notes a branch that is about to be made at this commit, unless the clone has it already or a
    /// person has named it.
    pub(super) fn note_a_new_branch(
        &self,
        card_ref: &CardRef,
        branch: &BranchName,
        commit: &CommitId,
    ) -> Result<()> {
        let card = card_ref.tried_card().unwrap_or_else(|| card_ref.clone());
        let rest_of_its_name = branch.as_str().strip_prefix(&card.as_str().to_lowercase());
        let is_named_by_relay = rest_of_its_name.is_some_and(|rest| rest.starts_with(['-', '.']));
        if !is_named_by_relay || self.repo.tip(branch)?.is_some() {
            return Ok(());
        }
        self.notes.edit(card_ref.as_str(), |notes| {
            notes.own_branches.insert(branch.clone(), commit.clone());
        })
    }

    /// Notes where the runner leaves a card's branches, so that a person's later commits show.
    pub(super) fn note_where_branches_are_left(&self, card_ref: &str) -> Result<()> {
        let mut branches = self.notes.of(card_ref)?.own_branches;
        for (branch, left_at) in &mut branches {
            if let Some(tip) = self.repo.tip(branch)? {
                *left_at = tip;
            }
        }
        self.notes.edit(card_ref, |notes| notes.own_branches = branches)
    }

    /// Whether a branch is this runner's own, and nobody has added to it.
    pub(super) fn left_a_branch_at(
        &self,
        card_ref: &CardRef,
        branch: &BranchName,
        tip: &CommitId,
    ) -> Result<bool> {
        Ok(self.notes.of(card_ref.as_str())?.own_branches.get(branch) == Some(tip))
    }

    /// Forgets each card that has left a branch here, and has landed since.
    pub fn forget_cards_that_have_landed(&self, link: &BoardLink) -> Result<()> {
        for name in self.notes.cards()? {
            let has_a_tree = || self.registry.work_tree_of(name.as_str()).is_some();
            if has_a_tree() || self.notes.of(name.as_str())?.own_branches.is_empty() {
                continue;
            }
            // For a try that was picked, the board answers with its card.
            let card = match link.client.call(endpoints::GET_CARD.at(&name)) {
                Err(error) if error.is(RefusalCode::NotFound) => None,
                card => Some(card?.summary),
            };
            let _lock = self.registry.lock(name.as_str());
            if has_a_tree() {
                continue;
            }
            match card {
                Some(card) if card.done && card.landed_sha.is_some() => {
                    self.forget_a_landed_card(&name, card.git_sha.as_ref())?;
                }
                Some(card) if !card.done && !card.archived => {}
                // It will not land, so its branches stay.
                _ => self.notes.edit(name.as_str(), |notes| notes.own_branches.clear())?,
            }
        }
        Ok(())
    }

    /// Deletes a landed card's branches and records, and has its salvage expire. `last_commit` is
    /// the card's, which needs no salvage.
    pub(super) fn forget_a_landed_card(
        &self,
        card_ref: &CardRef,
        last_commit: Option<&CommitId>,
    ) -> Result<()> {
        for (branch, left_at) in self.notes.of(card_ref.as_str())?.own_branches {
            // A branch stays if someone has added to it since, or has it checked out.
            let is_unchanged = self.repo.tip(&branch)?.as_ref() == Some(&left_at);
            if !is_unchanged || self.repo.checkout_of(&branch)?.is_some() {
                continue;
            }
            if Some(&left_at) != last_commit {
                let salvage = self.repo.keep_commit(card_ref.as_str(), &left_at)?;
                log::info!("{card_ref} has landed, so {branch} is deleted. {salvage}");
            }
            self.repo.delete_branch(&branch)?;
        }
        self.own_commits.forget(card_ref)?;
        self.expiring_salvage.add(self.repo.salvage_of(card_ref.as_str())?)?;
        self.notes.forget(card_ref.as_str())
    }
}
