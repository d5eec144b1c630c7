//! A card's tries, as the API shows them.

use crate::board::scheduler::SnapshotScope;
use crate::board::{DiffStart, ReadTx, Result};
use crate::engine::explain::TryFacts;
use crate::engine::plan::BoardSnapshot;
use crate::model::api::views::{TriesProgress, TryView, WrittenText};
use crate::model::card::Card;
use crate::model::card::text_version::{FieldText, TextField};
use crate::model::card::tries::{Try, TryState};
use crate::model::ids::{BranchName, CardId, CardRef};
use crate::model::run::spend::Spend;
use crate::model::workspace::BranchOrigin;

impl ReadTx<'_> {
    /// The tries of a card's latest round.
    pub fn tries(&self, card_ref: &str) -> Result<Vec<TryView>> {
        let card = self.card(card_ref)?.id;
        let round = self.latest_round(card.tried_card().unwrap_or(card))?;
        if round.is_empty() {
            return Ok(Vec::new());
        }
        let snapshot = self.snapshot(SnapshotScope::CardsThatCanStart)?;
        round.iter().map(|one| self.try_view(one, &snapshot)).collect()
    }

    /// The try from which a card has its workspace, if it has that from one.
    pub(in crate::board) fn try_behind(&self, card: &Card) -> Result<Option<CardRef>> {
        for one in self.db.tries(card.id)?.iter().rev().filter(|one| one.is_picked) {
            if self.db.card(one.card_id)?.workspace.id == card.workspace.id {
                return Ok(Some(self.ref_of(one.card_id)));
            }
        }
        Ok(None)
    }

    /// The branch of a try's card, if the try is about to make its own from that.
    pub(in crate::board) fn branch_that_a_try_starts_from(
        &self,
        one: &Card,
    ) -> Result<Option<BranchName>> {
        let Some(tried) = one.id.tried_card() else { return Ok(None) };
        let cards = self.db.card(tried)?.workspace;
        let starts_there = one.workspace.branch_origin == BranchOrigin::Proposed
            && cards.branch_origin == BranchOrigin::Created
            && cards.head_sha.is_some()
            && cards.head_sha == one.workspace.head_sha;
        Ok(if starts_there { cards.branch } else { None })
    }

    /// How far a card's open tries are, if it has any.
    pub(in crate::board) fn progress_of_tries(
        &self,
        card: CardId,
    ) -> Result<Option<TriesProgress>> {
        let tries = self.db.open_tries(card)?;
        if tries.is_empty() {
            return Ok(None);
        }
        let mut progress = TriesProgress { total: tries.len(), ended: 0, needing_input: 0 };
        for one in &tries {
            let state = self.state_of_a_try(one)?;
            progress.ended += usize::from(state.has_ended());
            progress.needing_input += usize::from(state == TryState::NeedsInput);
        }
        Ok(Some(progress))
    }

    /// What a card's diagnosis needs to know of its open tries.
    pub(in crate::board) fn facts_of_tries(
        &self,
        card: CardId,
        snapshot: &BoardSnapshot,
    ) -> Result<Vec<TryFacts>> {
        let facts = |one: &Card| {
            Ok(TryFacts {
                card_ref: self.ref_of(one.id),
                state: self.state_of_a_try(one)?,
                why: self.explain(one, snapshot)?,
            })
        };
        self.db.open_tries(card)?.iter().map(facts).collect()
    }

    fn try_view(&self, one: &Try, snapshot: &BoardSnapshot) -> Result<TryView> {
        let own = self.db.card(one.card_id)?;
        let state = self.state_of_a_try(&own)?;
        // A try that has been picked is shown as its card has carried it on.
        let holder = self.card_in_workspace(own.workspace.card_id, own.workspace.id)?;
        let is_current = self.db.card(holder.id)?.workspace.id == own.workspace.id;
        let mut view = TryView {
            number: one.number,
            card_ref: self.ref_of(own.id),
            agent: own.agent.clone(),
            state,
            picked: one.is_picked,
            set_aside: own.archived && !one.is_picked,
            why: None,
            git_sha: own.workspace.head_sha.clone(),
            summary: None,
            evidence: self.evidence_of(&holder)?,
            files: Vec::new(),
            texts: Vec::new(),
            seconds: 0.0,
            cost: None,
            tokens: None,
        };
        if state != TryState::Finished && !own.archived {
            view.why = Some(self.explain(&own, snapshot)?);
        }
        if is_current && let Some(first) = self.summarising_attempts(holder.id)?.into_iter().next()
        {
            view.summary = first.detail;
        }
        if is_current && view.evidence.is_some() {
            let holder = self.ref_of(holder.id);
            view.files = self.whole_and_new(holder.as_str(), &DiffStart::Base)?.0.files;
        }
        view.texts = self.texts_written_in(own.id, view.git_sha.is_none())?;
        // That a try has changed nothing is no warning until it has finished.
        if state != TryState::Finished && view.files.is_empty() {
            view.evidence = None;
        }
        self.add_time_and_cost(&mut view, &holder, &one.flow_key)?;
        Ok(view)
    }

    fn texts_written_in(&self, one: CardId, with_its_tasks: bool) -> Result<Vec<WrittenText>> {
        let mut written = Vec::new();
        for FieldText { field, text, .. } in self.texts(one)? {
            let is_shown = match field {
                TextField::Task => with_its_tasks,
                _ => self.db.last_change_to(one, field)?.is_some(),
            };
            if is_shown && let Some(text) = text {
                written.push(WrittenText { field, text });
            }
        }
        Ok(written)
    }

    /// Adds up the attempts that a workspace has had in a flow. Time in a queue does not count.
    fn add_time_and_cost(&self, view: &mut TryView, holder: &Card, flow_key: &str) -> Result<()> {
        let mut spend = Spend::default();
        for run in self.db.runs(holder.id)? {
            if run.workspace_id != holder.workspace.id || run.flow_key != flow_key {
                continue;
            }
            for attempt in self.db.attempts(run.id)? {
                spend = spend + Spend { cost: attempt.cost, tokens: attempt.tokens };
                if let Some(start) = attempt.started_at {
                    let end = attempt.finished_at.or(run.finished_at).unwrap_or(self.now);
                    view.seconds += end.since(start).as_secs_f64();
                }
            }
        }
        view.cost = spend.cost;
        view.tokens = spend.tokens;
        Ok(())
    }
}
