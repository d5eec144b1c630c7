//! Gathers what the scheduler needs to know, and carries out its plan.

use std::collections::BTreeSet;

use super::runs::RunDriver;
use super::{ReadTx, Result, WriteTx};
use crate::engine::plan::{self, BoardSnapshot, FlowQueue, StartDecision};
use crate::model::card::CardStatus;
use crate::model::flow::FlowHead;
use crate::model::ids::CardId;

/// Whether a snapshot takes in the cards behind a full stage, none of which can start.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum SnapshotScope {
    CardsThatCanStart,
    EveryCardInLine,
}

impl WriteTx<'_> {
    /// Makes one pass of the scheduler. Returns how many cards it started on.
    pub fn schedule(&self) -> Result<usize> {
        self.revoke_unwanted_jobs()?;
        let snapshot = self.snapshot(SnapshotScope::CardsThatCanStart)?;
        let decisions = plan::plan(&snapshot);
        let ruled = |ruling| decisions.iter().filter(move |decision| decision.ruling == ruling);
        self.mark_as_queued(
            ruled(StartDecision::NoSlot).map(|decision| decision.card_id).collect(),
        )?;
        for decision in ruled(StartDecision::Start) {
            let flow = &snapshot.lines[decision.line].flow;
            RunDriver::start(self, &mut self.db.card(decision.card_id)?, flow, None)?;
        }
        Ok(ruled(StartDecision::Start).count())
    }

    /// Gives the status `queued` to the cards that lack only a slot, and takes it from all others.
    fn mark_as_queued(&self, mut without_a_slot: BTreeSet<CardId>) -> Result<()> {
        for id in self.db.ids_with_status(CardStatus::Queued)? {
            if !without_a_slot.remove(&id) {
                self.set_status(&mut self.db.card(id)?, CardStatus::Ready)?;
            }
        }
        for id in without_a_slot {
            let mut card = self.db.card(id)?;
            if self.columns.get(card.stage_id).kind.can_be_pulled_from() {
                self.set_status(&mut card, CardStatus::Queued)?;
            }
        }
        Ok(())
    }
}

impl ReadTx<'_> {
    pub(super) fn snapshot(&self, scope: SnapshotScope) -> Result<BoardSnapshot> {
        let enabled = self.db.flows()?.into_iter().filter(|flow| flow.enabled);
        Ok(BoardSnapshot {
            columns: self.columns.clone(),
            allowance: self.allowance()?,
            lines: enabled.map(|flow| self.line(flow, scope)).collect::<Result<_>>()?,
            runners: self.connected_runners()?,
            jobs: self.live_jobs()?,
            decisions: Default::default(),
        })
    }

    fn line(&self, flow: FlowHead, scope: SnapshotScope) -> Result<FlowQueue> {
        let stage = self.columns.get(flow.stage_id);
        let mut occupancy = 0;
        if stage.wip_limit.is_some() {
            for lane in self.columns.with_sublanes(stage.id) {
                occupancy += self.db.count_cards_in(lane.id)?;
            }
        }
        let mut candidates = self.db.candidates(stage.id, stage.id)?;
        let has_room = stage.wip_limit.is_none_or(|limit| occupancy < limit);
        if let Some(before) = self.columns.before(stage.id)
            && (has_room || scope == SnapshotScope::EveryCardInLine)
        {
            candidates.extend(self.db.candidates(before.id, stage.id)?);
        }
        Ok(FlowQueue { flow, occupancy, candidates })
    }
}
