//! Gathers what the scheduler needs to know, and carries out its plan.

use std::collections::{BTreeMap, BTreeSet};

use super::runs::RunDriver;
use super::{ReadTx, Result, WriteTx};
use crate::engine::plan::{self, BoardSnapshot, FlowQueue, Occupancy, StartDecision};
use crate::model::board::stage::{Stage, StageType};
use crate::model::card::CardStatus;
use crate::model::flow::FlowHead;
use crate::model::ids::{CardId, StageId};
use crate::model::stack::ParentState;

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
        let restacks = self.queue_restacks()?;
        let snapshot = self.snapshot(SnapshotScope::CardsThatCanStart)?;
        let decisions = plan::plan(&snapshot);
        let ruled = |ruling| decisions.iter().filter(move |decision| decision.ruling == ruling);
        self.mark_as_queued(
            ruled(StartDecision::NoSlot).map(|decision| decision.card_id).collect(),
        )?;
        for decision in ruled(StartDecision::Start) {
            let flow = &snapshot.lines[decision.line].flow;
            let mut card = self.db.card(decision.card_id)?;
            if !self.ask_about_the_issue(&mut card, flow.stage_id)? {
                RunDriver::start(self, &mut card, flow, None)?;
            }
        }
        Ok(restacks + ruled(StartDecision::Start).count())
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
            board_key: self.board.key.clone(),
            columns: self.columns.clone(),
            allowance: self.allowance()?,
            lines: enabled.map(|flow| self.line(flow, scope)).collect::<Result<_>>()?,
            repositories: self.all_repositories()?,
            runners: self.connected_runners()?,
            jobs: self.live_jobs()?,
            decisions: Default::default(),
        })
    }

    fn line(&self, flow: FlowHead, scope: SnapshotScope) -> Result<FlowQueue> {
        let stage = self.columns.get(flow.stage_id);
        let occupancy = self.occupancy_of(&flow)?;
        let mut candidates = self.db.candidates(stage.id, stage.id)?;
        let has_room = stage.wip_limit.is_none_or(|limit| occupancy.may_have_room(limit));
        if let Some(before) = self.columns.before(stage.id)
            && (has_room || scope == SnapshotScope::EveryCardInLine)
        {
            candidates.extend(self.db.candidates(before.id, stage.id)?);
        }
        let mut parents = BTreeMap::new();
        for card in candidates.iter().filter(|card| card.location.is_stacked) {
            if let Some(parent) = self.parent_of(&self.db.card(card.id)?.workspace)? {
                parents.insert(card.id, parent);
            }
        }
        let ships = !parents.is_empty() && self.ships(&flow)?;
        Ok(FlowQueue { flow, occupancy, candidates, parents, ships })
    }

    /// Whether a flow takes approved work to the base: it says so, or it is the first after the last
    /// review on a board where no flow does.
    pub(super) fn ships(&self, flow: &FlowHead) -> Result<bool> {
        let mut landing_flows = Vec::new();
        let flows = self.db.flows()?;
        for head in flows.iter().filter(|head| head.enabled) {
            if self.db.shared_flow_version(&head.key, head.version)?.lands() {
                landing_flows.push(&head.key);
            }
        }
        if !landing_flows.is_empty() {
            return Ok(landing_flows.contains(&&flow.key));
        }
        let stages = self.stages();
        let Some(review) = stages.iter().rposition(|stage| stage.kind == StageType::Review) else {
            return Ok(false);
        };
        let has_a_flow = |stage: &&Stage| flows.iter().any(|head| head.stage_id == stage.id);
        Ok(stages[review..].iter().find(has_a_flow).is_some_and(|stage| stage.id == flow.stage_id))
    }

    /// The cards that count against the WIP limit of a flow's stage.
    pub fn occupancy_of(&self, flow: &FlowHead) -> Result<Occupancy> {
        if self.columns.get(flow.stage_id).wip_limit.is_none() {
            return Ok(Occupancy::Total(0));
        }
        if self.db.shared_flow_version(&flow.key, flow.version)?.lands() {
            let mut locations = Vec::new();
            for lane in self.columns.with_sublanes(flow.stage_id) {
                for id in self.db.ids_in_stage(lane.id)? {
                    let card = self.db.card(id)?;
                    // Anyone may close their own issue, and that must not stop every landing.
                    if !self.waits_only_for_its_issue(&card)? {
                        locations.push(self.db.workspace_location(card.workspace.id)?);
                    }
                }
            }
            return Ok(Occupancy::ForEachBase(locations));
        }
        let mut total = 0;
        for lane in self.columns.with_sublanes(flow.stage_id) {
            let count = self.db.count_cards_in(lane.id)?;
            if count > 0 {
                total += count - self.cards_behind_a_parent_in(lane.id)?;
            }
        }
        Ok(Occupancy::Total(total))
    }

    /// How many cards rest in a lane until a parent has landed. If they took up room there, they
    /// could keep that parent out.
    fn cards_behind_a_parent_in(&self, lane: StageId) -> Result<u32> {
        let mut count = 0;
        for card in self.db.stacked_cards_at_rest_in(lane)? {
            let parent = self.parent_of(&card.workspace)?;
            if parent.is_some_and(|parent| parent.state != ParentState::Landed) {
                count += 1;
            }
        }
        Ok(count)
    }
}
