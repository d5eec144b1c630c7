//! A person chooses a card's repository or base, which they can until work has begun.

use crate::board::error::{refuse, refuse_with};
use crate::board::{ReadTx, Result, WriteTx};
use crate::model::card::Card;
use crate::model::ids::{BranchName, CardId};
use crate::model::refusal::{Refusal, RefusalCode};
use crate::model::remedy::Remedy;
use crate::model::run::job::JobState;
use crate::model::workspace::BranchOrigin;

impl ReadTx<'_> {
    /// Whether a card has a branch with work on it, so that its repository and base are settled.
    pub fn work_has_begun(&self, card: CardId) -> Result<bool> {
        let card = self.db.card(card)?;
        let workspace = &card.workspace;
        if self.has_open_tries(card.id)? {
            return Ok(true);
        }
        if workspace.has_landed() {
            // One that has been reopened gets another workspace.
            return Ok(self.is_finished(&card) || self.db.active_run(card.id)?.is_some());
        }
        Ok(workspace.start_sha.is_some() || workspace.head_sha.is_some())
    }

    /// Whether a card has this base, or would get it from its repository.
    fn is_its_base(&self, card: &Card, base: Option<&BranchName>) -> Result<bool> {
        let own = card.workspace.base.clone().or(self.repository(card.workspace.repo_id)?.base);
        Ok(base.is_some_and(|base| own.as_deref() == Some(base.as_str())))
    }
}

impl WriteTx<'_> {
    /// Moves a card to the repository of this name, and says whether that changed anything.
    pub(in crate::board) fn change_repo(&self, card: &mut Card, name: &str) -> Result<bool> {
        let repo = self.find_repository(Some(name))?;
        if repo.id == card.workspace.repo_id {
            return Ok(false);
        }
        self.refuse_a_choice_in_a_stack(card, "repository")?;
        self.open_for_a_choice(card, "repository")?;
        card.workspace.repo_id = repo.id;
        card.workspace.base = None;
        card.workspace.base_is_chosen = false;
        self.db.save_workspace(&card.workspace)?;
        self.pass_choices_up_the_stack(card)?;
        Ok(true)
    }

    /// Gives a card a base of its own, or with `None` its repository's. Says whether that changed
    /// anything. Naming the base that it has already confirms a branch that it is to adopt.
    pub(in crate::board) fn change_base(
        &self,
        card: &mut Card,
        name: Option<&str>,
    ) -> Result<bool> {
        let base = BranchName::of_a_base(name).map_err(Refusal::from)?;
        if card.workspace.branch_origin == BranchOrigin::Named
            && !self.work_has_begun(card.id)?
            && self.is_its_base(card, base.as_ref())?
        {
            card.workspace.branch_origin = BranchOrigin::Confirmed;
            self.db.save_workspace(&card.workspace)?;
        }
        if card.workspace.chosen_base() == base.as_ref().map(BranchName::as_str) {
            return Ok(false);
        }
        if card.workspace.parent_id.is_some() && self.is_its_base(card, base.as_ref())? {
            return Ok(false);
        }
        self.refuse_a_choice_in_a_stack(card, "base")?;
        self.open_for_a_choice(card, "base")?;
        if let Some(base) = &base
            && card.workspace.branch.as_ref() == Some(base)
        {
            let name = self.ref_of(card.id);
            let message = format!(
                "{base} is the branch of {name}, and cannot be its base too. Clear its branch first."
            );
            return refuse(RefusalCode::Invalid, message);
        }
        if let Some(base) = &base
            && let Some(other) = self.db.other_card_on_branch(base, &card.workspace)?
        {
            let other = self.ref_of(other);
            let message = format!(
                "{base} is the branch of {other}. To build on that card, use `--on {other}`."
            );
            return refuse(RefusalCode::Invalid, message);
        }
        card.workspace.base_is_chosen = base.is_some();
        card.workspace.base = base.map(|base| base.to_string());
        self.db.save_workspace(&card.workspace)?;
        self.pass_choices_up_the_stack(card)?;
        Ok(true)
    }

    /// Refuses to change where a card's work goes once that has begun. Otherwise it leaves the card
    /// with a workspace that no runner has.
    pub(in crate::board) fn open_for_a_choice(&self, card: &mut Card, what: &str) -> Result<()> {
        let name = self.ref_of(card.id);
        if self.work_has_begun(card.id)? {
            let message = format!(
                "Work on {name} has begun, so its {what} cannot change. Archive it, and write \
                 another card."
            );
            return refuse(RefusalCode::Conflict, message);
        }
        if self.db.revert_by(card.id)?.is_some() {
            let message = format!("{name} is a revert, so it has the {what} of what it undoes.");
            return refuse(RefusalCode::Conflict, message);
        }
        if let Some(run) = self.db.active_run(card.id)?
            && self.db.live_jobs_in(run.id)?.iter().any(|job| job.state == JobState::Claimed)
        {
            let cause = format!("A runner is at work on {name}, so its {what} cannot change now.");
            let remedy = Remedy::CancelRun { card: name, run: run.id };
            return refuse_with(RefusalCode::Conflict, cause, remedy);
        }
        if card.workspace.has_landed() {
            self.start_another_workspace(card)?;
        }
        card.workspace.runner_id = None;
        card.workspace.wants_its_tree_released = false;
        Ok(())
    }
}
