//! The consequences of a change for cards: runs that end, commits that are lost, cards that count
//! as done too soon, and stacks that lose a card.

use std::collections::{BTreeMap, BTreeSet};

use crate::board::{ReadTx, Result};
use crate::model::ids::{CardId, StageId};
use crate::model::stack::ParentState;
use crate::model::terminal::{Terminal, TerminalWork};
use crate::model::text;
use crate::model::workspace::Workspace;

/// The work that is under way or waited for, at one instant.
pub struct CardOutlook {
    running: Vec<CardId>,
    /// Each `(blocker, dependant)` pair whose blocker has not landed, in the order of the blockers.
    waits: Vec<(CardId, CardId)>,
    /// Each open parent that has not landed, with the open cards on it.
    parents: BTreeMap<CardId, Vec<CardId>>,
    /// The workspaces whose commits only their runner has.
    at_risk: Vec<Workspace>,
    picked_tries: Vec<CardId>,
    /// The terminals whose work only a runner's tree has.
    in_trees: Vec<Terminal>,
    last_stage: StageId,
}

impl ReadTx<'_> {
    pub(super) fn card_outlook(&self) -> Result<CardOutlook> {
        Ok(CardOutlook {
            running: self.db.cards_with_an_active_run()?,
            waits: self.db.unlanded_blockers()?,
            parents: self.open_parents()?,
            at_risk: self.db.workspaces_with_commits_only_on_a_runner()?,
            picked_tries: self.db.picked_tries()?,
            in_trees: self.db.terminals_with_work_in_the_tree()?,
            last_stage: self.columns.last().id,
        })
    }

    pub(super) fn consequences_for_cards(&self, before: &CardOutlook) -> Result<Vec<String>> {
        let mut consequences = Vec::new();
        for &card in &before.running {
            if self.db.active_run(card)?.is_none() {
                consequences.push(format!("The run of {} will be cancelled.", self.ref_of(card)));
            }
        }
        let picked: BTreeSet<_> = self.db.picked_tries()?.into_iter().collect();
        for &former in before.picked_tries.iter().filter(|one| !picked.contains(one)) {
            consequences.push(self.replaced_try(former)?);
        }
        for workspace in &before.at_risk {
            consequences.extend(self.lost_commits(workspace)?);
        }
        for terminals in
            before.in_trees.chunk_by(|one, other| one.workspace_id == other.workspace_id)
        {
            consequences.extend(self.lost_work_of_a_person(&terminals[0])?);
        }
        for waits in before.waits.chunk_by(|one, other| one.0 == other.0) {
            let blocker = self.db.card(waits[0].0)?;
            if self.is_finished(&blocker) {
                let dependants: Vec<_> =
                    waits.iter().map(|(_, card)| self.ref_of(*card).to_string()).collect();
                consequences.push(format!(
                    "{} will no longer wait for {}, though nothing of it has landed.",
                    text::some_of(&dependants),
                    self.ref_of(blocker.id)
                ));
            }
        }
        for (parent, children) in &before.parents {
            consequences.extend(self.lost_parent(*parent, children)?);
        }
        consequences.extend(self.done_by_a_new_last_stage(before)?);
        Ok(consequences)
    }

    fn replaced_try(&self, former: CardId) -> Result<String> {
        let mut news = format!(
            "{} has been picked already. It will be set aside with all that has been done on it since, \
             and any approval is void.",
            self.ref_of(former)
        );
        if let Some(branch) = self.db.card(former)?.workspace.branch {
            news += &format!(
                " Commits that people have added to {branch} stay there, and will not land."
            );
        }
        Ok(news)
    }

    fn open_parents(&self) -> Result<BTreeMap<CardId, Vec<CardId>>> {
        let mut parents = BTreeMap::<_, Vec<_>>::new();
        for card in self.db.open_stacked_cards()? {
            if let Some(parent) = self.parent_of(&card.workspace)?
                && !matches!(parent.state, ParentState::Landed | ParentState::Archived)
            {
                parents.entry(parent.id).or_default().push(card.id);
            }
        }
        Ok(parents)
    }

    /// Tells of the cards on a parent that has been archived, or counts as done without landing.
    fn lost_parent(&self, parent: CardId, children: &[CardId]) -> Result<Option<String>> {
        let card = self.db.card(parent)?;
        let name = self.ref_of(parent);
        let children: Vec<_> = children.iter().map(|id| self.ref_of(*id).to_string()).collect();
        let children = text::some_of(&children);
        if self.is_finished(&card) {
            return Ok(Some(format!(
                "{children} will move to the base without the work of {name}, which has not landed."
            )));
        }
        if card.archived {
            return Ok(Some(format!("{children} cannot land while {name} is archived.")));
        }
        Ok(None)
    }

    /// Tells of a card that has left a workspace whose commits only one runner has.
    fn lost_commits(&self, workspace: &Workspace) -> Result<Option<String>> {
        let card = self.db.card(workspace.card_id)?;
        let Some(runner) = workspace.runner_id else { return Ok(None) };
        // A pick leaves each workspace with the runner that it had.
        if self.db.workspace(workspace.id)?.runner_id.is_some()
            && !self.db.tries(card.id)?.is_empty()
        {
            return Ok(None);
        }
        // A rewind has its own account of what it leaves.
        if card.workspace.id == workspace.id || self.db.rewind_into(card.workspace.id)?.is_some() {
            return Ok(None);
        }
        let mut news = format!(
            "{} will lose its commits, since only {} has them.",
            self.ref_of(card.id),
            self.db.runner(runner)?.name
        );
        if !card.archived && !self.is_finished(&card) {
            let stage = &self.columns.get(card.stage_id).name;
            news += &format!(" It will go back to {stage}, to start again.");
        }
        Ok(Some(news))
    }

    fn lost_work_of_a_person(&self, before: &Terminal) -> Result<Option<String>> {
        if self.db.terminal(&before.job_id)?.work != TerminalWork::LeftBehind {
            return Ok(None);
        }
        Ok(Some(format!(
            "{} will go on without the work that {} left in its tree, since only {} has that.",
            self.ref_of(self.db.workspace(before.workspace_id)?.card_id),
            before.author,
            self.db.runner(before.runner_id)?.name
        )))
    }

    fn done_by_a_new_last_stage(&self, before: &CardOutlook) -> Result<Option<String>> {
        let last = self.columns.last();
        if last.id == before.last_stage {
            return Ok(None);
        }
        let mut cards = self.db.cards_in(last.id, false)?;
        cards.retain(|card| !card.is_finished && !card.status.needs_you());
        if cards.is_empty() {
            return Ok(None);
        }
        let cards = text::count(cards.len(), "card");
        Ok(Some(format!(
            "{} will be the last stage, so its {cards} will count as done.",
            last.name
        )))
    }
}
