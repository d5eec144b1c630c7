//! Gathers what the scheduler needs to know, carries out its plan, and explains it.

use super::runs::Progress;
use super::{Result, Tx};
use crate::engine::explain::{self, Case};
use crate::engine::plan::{self, Line, Ruling, Snapshot};
use crate::model::card::{Card, Status};
use crate::model::diagnosis::Diagnosis;
use crate::model::run::FlowHead;
use crate::model::timeline::EntryType;
use crate::model::views::InboxItem;

/// Whether a snapshot takes in the cards behind a full stage, none of which can start.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    CardsThatCanStart,
    EveryCardInLine,
}

impl Tx<'_> {
    /// One pass. Returns how many cards it started on.
    pub fn schedule(&self) -> Result<usize> {
        let snapshot = self.snapshot(Reach::CardsThatCanStart)?;
        let decisions = plan::plan(&snapshot);
        let ruled = |ruling| decisions.iter().filter(move |decision| decision.ruling == ruling);

        let mut without_a_slot: std::collections::BTreeSet<_> =
            ruled(Ruling::NoSlot).map(|decision| decision.card_id).collect();
        for mut card in self.db.cards_with_status(Status::Queued)? {
            if !without_a_slot.remove(&card.id) {
                self.set_status(&mut card, Status::Ready)?;
            }
        }
        for id in without_a_slot {
            let mut card = self.db.card(id)?;
            if self.columns.get(card.stage_id).kind.can_be_pulled_from() {
                self.set_status(&mut card, Status::Queued)?;
            }
        }
        for decision in ruled(Ruling::Start) {
            let line = snapshot.lines.iter().find(|line| line.flow.key == decision.flow_key);
            let flow = &line.expect("each decision is about a line").flow;
            Progress::start(self, &mut self.db.card(decision.card_id)?, flow, None)?;
        }
        Ok(ruled(Ruling::Start).count())
    }

    pub fn diagnose(&self, card_ref: &str) -> Result<Diagnosis> {
        self.explain(&self.card(card_ref)?, &self.snapshot(Reach::EveryCardInLine)?)
    }

    /// What needs a person, longest wait first.
    pub fn inbox(&self) -> Result<Vec<InboxItem>> {
        let snapshot = self.snapshot(Reach::CardsThatCanStart)?;
        let mut cards = Vec::new();
        for status in Status::ALL.iter().filter(|status| status.needs_you()) {
            cards.extend(self.db.cards_with_status(*status)?);
        }
        cards.sort_by_key(|card| (card.status_since, card.id));
        let item =
            |card| Ok(InboxItem { why: self.explain(card, &snapshot)?, card: self.face(card)? });
        cards.iter().map(item).collect()
    }

    pub(super) fn snapshot(&self, reach: Reach) -> Result<Snapshot> {
        let enabled = self.db.flows()?.into_iter().filter(|flow| flow.enabled);
        let mut runners = self.db.runners()?;
        runners.retain(|runner| runner.is_connected(&self.board.settings, self.now));
        Ok(Snapshot {
            columns: self.columns.clone(),
            paused: self.board.paused,
            lines: enabled.map(|flow| self.line(flow, reach)).collect::<Result<_>>()?,
            runners,
            jobs: self.live_jobs()?,
            now: self.now,
        })
    }

    fn line(&self, flow: FlowHead, reach: Reach) -> Result<Line> {
        let stage = self.columns.get(flow.stage_id);
        let mut occupancy = 0;
        if stage.wip_limit.is_some() {
            for lane in self.columns.with_sublanes(stage.id) {
                occupancy += self.db.count_cards_in(lane.id)?;
            }
        }
        let mut candidates = self.db.candidates(stage.id)?;
        let has_room = stage.wip_limit.is_none_or(|limit| occupancy < limit);
        if let Some(before) = self.columns.before(stage.id)
            && (has_room || reach == Reach::EveryCardInLine)
        {
            candidates.extend(self.db.candidates(before.id)?);
        }
        Ok(Line { flow, occupancy, candidates })
    }

    fn explain(&self, card: &Card, snapshot: &Snapshot) -> Result<Diagnosis> {
        use EntryType::{Question, RunCancelled, RunFailed, RunParked};
        let latest_run = self.db.latest_run(card.id)?;
        let awaits_an_answer = match &latest_run {
            Some(run) => self.has_an_open_question(run)?,
            None => false,
        };
        let last_words = self.db.timeline(card.id)?.into_iter().rfind(|entry| match card.status {
            Status::NeedsInput if awaits_an_answer => entry.kind == Question,
            Status::NeedsInput => matches!(entry.kind, Question | RunParked),
            _ => matches!(entry.kind, RunFailed | RunCancelled),
        });
        let mut blockers = self.db.blockers(card.id)?;
        blockers.retain(|blocker| !self.columns.is_finished(blocker.stage_id));
        Ok(explain::explain(&Case {
            card,
            card_ref: &self.ref_of(card.id),
            owners: self.db.owners(card.id)?.into_iter().map(|(_, name)| name).collect(),
            latest_run,
            last_words: last_words.map(|entry| entry.text),
            awaits_an_answer,
            open_blockers: blockers.iter().map(|blocker| self.ref_of(blocker.id)).collect(),
            snapshot,
            flows: &self.db.flows()?,
            runners: &self.db.runners()?,
        }))
    }
}
