//! The consequences of a change for cards: runs that end, commits that are lost, and cards that
//! count as done too soon.

use crate::board::{ReadTx, Result};
use crate::model::ids::{CardId, StageId};
use crate::model::text;
use crate::model::workspace::Workspace;

/// The work that is under way or waited for, at one instant.
pub struct CardOutlook {
    running: Vec<CardId>,
    /// Each `(blocker, dependant)` pair whose blocker has not landed, in the order of the blockers.
    waits: Vec<(CardId, CardId)>,
    /// The workspaces whose commits only their runner has.
    at_risk: Vec<Workspace>,
    last_stage: StageId,
}

impl ReadTx<'_> {
    pub(super) fn card_outlook(&self) -> Result<CardOutlook> {
        Ok(CardOutlook {
            running: self.db.cards_with_an_active_run()?,
            waits: self.db.unlanded_blockers()?,
            at_risk: self.db.workspaces_with_commits_only_on_a_runner()?,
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
        for workspace in &before.at_risk {
            consequences.extend(self.lost_commits(workspace)?);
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
        consequences.extend(self.done_by_a_new_last_stage(before)?);
        Ok(consequences)
    }

    /// Tells of a card that has left a workspace whose commits only one runner has.
    fn lost_commits(&self, workspace: &Workspace) -> Result<Option<String>> {
        let card = self.db.card(workspace.card_id)?;
        let Some(runner) = workspace.runner_id else { return Ok(None) };
        if card.workspace.id == workspace.id {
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
