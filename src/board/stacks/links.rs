//! A person puts a card on a parent, or takes it off.

use itertools::Itertools;

use crate::board::error::{refuse, refuse_with};
use crate::board::{ReadTx, Result, WriteTx};
use crate::engine::dependencies;
use crate::model::board::stage::Stage;
use crate::model::card::Card;
use crate::model::ids::CardId;
use crate::model::refusal::RefusalCode;
use crate::model::remedy::{Remedy, ShowTarget};
use crate::model::stack::{self, ParentState};

impl WriteTx<'_> {
    /// Gives a card a parent, whose repository and base become its own, or with `None` takes it off
    /// its stack. Says whether that changed anything.
    pub(in crate::board) fn change_parent(
        &self,
        card: &mut Card,
        parent_ref: Option<&str>,
    ) -> Result<bool> {
        let parent_ref = parent_ref.map(str::trim).filter(|name| !name.is_empty());
        let parent = parent_ref.map(|name| self.card(name)).transpose()?;
        if card.workspace.parent_id == parent.as_ref().map(|parent| parent.id) {
            return Ok(false);
        }
        match parent {
            Some(parent) => self.put_on(card, &parent)?,
            None => self.take_off_its_stack(card)?,
        }
        Ok(true)
    }

    /// Gives the cards above this one its repository and base, which have just been chosen.
    pub(in crate::board) fn pass_choices_up_the_stack(&self, parent: &Card) -> Result<()> {
        for mut child in self.db.children(parent.id)? {
            if !child.workspace.has_landed() {
                self.open_for_a_choice(&mut child, "repository or base")?;
                self.follow_the_choices_of(parent, &mut child)?;
            }
        }
        Ok(())
    }

    /// Refuses blockers or a parent by which cards would wait for one another.
    pub(in crate::board) fn refuse_a_cycle(&self, card: CardId) -> Result<()> {
        let Some(cycle) = dependencies::cycle(card, &self.db.blocker_chains(card)?) else {
            return Ok(());
        };
        let message = format!(
            "These cards would wait for one another: {}. Remove one of those links first.",
            cycle.into_iter().map(|id| self.ref_of(id)).join(" → ")
        );
        refuse(RefusalCode::DependencyCycle, message)
    }

    fn put_on(&self, card: &mut Card, parent: &Card) -> Result<()> {
        let name = self.ref_of(parent.id);
        self.refuse_for_a_try(parent.id, "be built on")?;
        if parent.archived {
            let cause = format!("{name} is archived, so nothing can build on it.");
            return refuse_with(RefusalCode::Invalid, cause, Remedy::Restore { card: name });
        }
        self.open_for_a_choice(card, "parent")?;
        card.workspace.parent_id = Some(parent.id);
        self.db.save_workspace(&card.workspace)?;
        self.refuse_a_cycle(card.id)?;
        self.refuse_to_ship_before_the_parent(card, self.columns.get(card.stage_id))?;
        if self.ancestors_of(card)?.len() >= stack::DEPTH_MAX {
            let message = format!(
                "A stack has at most {} cards. Land some of those below {name} first.",
                stack::DEPTH_MAX
            );
            return refuse(RefusalCode::TooLarge, message);
        }
        self.follow_the_choices_of(parent, card)
    }

    fn follow_the_choices_of(&self, parent: &Card, child: &mut Card) -> Result<()> {
        child.workspace.repo_id = parent.workspace.repo_id;
        child.workspace.base = parent.workspace.chosen_base().map(str::to_owned);
        child.workspace.base_is_chosen = parent.workspace.base_is_chosen;
        child.workspace.parent_sha = None;
        self.db.save_workspace(&child.workspace)?;
        if self.db.active_run(child.id)?.is_some() {
            self.start_from_the_parent(child)?;
        }
        self.pass_choices_up_the_stack(child)
    }

    /// A card that has commits keeps them, and is restacked on the base without its parent's.
    fn take_off_its_stack(&self, card: &mut Card) -> Result<()> {
        if !self.work_has_begun(card.id)? {
            self.open_for_a_choice(card, "parent")?;
            card.workspace.parent_sha = None;
        }
        card.workspace.parent_id = None;
        Ok(self.db.save_workspace(&card.workspace)?)
    }
}

impl ReadTx<'_> {
    /// Refuses to let a card into a stage that lands it while its parent has not landed. It would
    /// take up the place there that its parent needs.
    pub(in crate::board) fn refuse_to_ship_before_the_parent(
        &self,
        card: &Card,
        stage: &Stage,
    ) -> Result<()> {
        if let Some(parent) = self.parent_of(&card.workspace)?
            && parent.state != ParentState::Landed
            && let Some(head) = self.flow_in(stage.id)?
            && self.ships(&head)?
        {
            let parent = self.ref_of(parent.id);
            let cause = format!(
                "{} builds on {parent}, so it stays out of {} until that has landed.",
                self.ref_of(card.id),
                stage.name
            );
            let remedy = Remedy::See(ShowTarget::WhyItWaits(parent));
            return refuse_with(RefusalCode::Conflict, cause, remedy);
        }
        Ok(())
    }

    /// Refuses a choice that a card in a stack gets from its parent.
    pub(in crate::board) fn refuse_a_choice_in_a_stack(
        &self,
        card: &Card,
        what: &str,
    ) -> Result<()> {
        let Some(parent) = self.parent_of(&card.workspace)? else { return Ok(()) };
        let parent = self.ref_of(parent.id);
        let message = format!(
            "A card that builds on {parent} has that card's {what}. Change it there, or do without \
             the parent."
        );
        refuse(RefusalCode::Invalid, message)
    }

    /// The cards below this one that have not landed, and the first that has. The nearest is first.
    pub(in crate::board) fn ancestors_of(&self, card: &Card) -> Result<Vec<Card>> {
        let mut ancestors = Vec::new();
        let mut next = card.workspace.parent_id;
        while let Some(id) = next {
            let ancestor = self.db.card(id)?;
            next = ancestor.workspace.parent_id.filter(|_| !ancestor.workspace.has_landed());
            ancestors.push(ancestor);
        }
        Ok(ancestors)
    }
}
