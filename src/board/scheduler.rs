//! Gathers what the scheduler needs to know, carries out its plan, and explains it.

use super::runs::Progress;
use super::{Error, Result, Tx};
use crate::engine::explain::{self, Case};
use crate::engine::plan::{self, Line, Ruling, Snapshot};
use crate::model::card::{Card, Status};
use crate::model::diagnosis::Diagnosis;
use crate::model::refusal::Code;
use crate::model::run::{FlowHead, JobState};
use crate::model::timeline::EntryType;
use crate::model::views::WaitingCard;
use crate::store;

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
        for id in self.db.ids_with_status(Status::Queued)? {
            if !without_a_slot.remove(&id) {
                self.set_status(&mut self.db.card(id)?, Status::Ready)?;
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
    pub fn inbox(&self) -> Result<Vec<WaitingCard>> {
        let snapshot = self.snapshot(Reach::CardsThatCanStart)?;
        let mut cards = Vec::new();
        for status in Status::ALL.iter().filter(|status| status.needs_you()) {
            cards.extend(self.db.cards_with_status(*status)?);
        }
        cards.sort_by_key(|card| (card.status_since, card.id));
        let item =
            |card| Ok(WaitingCard { why: self.explain(card, &snapshot)?, card: self.face(card)? });
        cards.iter().map(item).collect()
    }

    /// A card that is held up by the runners or the board's set-up, if any is. It does not count as
    /// needing a person, but nothing will move it until one acts.
    pub fn stoppage(&self) -> Result<Option<WaitingCard>> {
        let snapshot = self.snapshot(Reach::CardsThatCanStart)?;
        let mut decisions = plan::plan(&snapshot);
        decisions.retain(|decision| {
            matches!(decision.ruling, Ruling::NoSlot | Ruling::FlowPaused | Ruling::Held(_))
        });
        decisions.dedup_by_key(|decision| decision.flow_key);
        let queued = snapshot.jobs.iter().filter(|live| live.job.state == JobState::Queued);
        for id in queued
            .map(|live| live.job.card_id)
            .chain(decisions.iter().map(|decision| decision.card_id))
        {
            let card = self.db.card(id)?;
            let why = self.explain(&card, &snapshot)?;
            if why.verdict.is_a_stoppage() {
                return Ok(Some(WaitingCard { card: self.face(&card)?, why }));
            }
        }
        Ok(None)
    }

    pub(super) fn snapshot(&self, reach: Reach) -> Result<Snapshot> {
        let enabled = self.db.flows()?.into_iter().filter(|flow| flow.enabled);
        Ok(Snapshot {
            columns: self.columns.clone(),
            allowance: self.allowance()?,
            lines: enabled.map(|flow| self.line(flow, reach)).collect::<Result<_>>()?,
            runners: self.connected_runners()?,
            jobs: self.live_jobs()?,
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

    pub(super) fn explain(&self, card: &Card, snapshot: &Snapshot) -> Result<Diagnosis> {
        use EntryType::{
            Answer, Moved, Question, RunCancelled, RunFailed, RunParked, RunResumed, RunStarted,
        };
        let latest_run = self.db.latest_run(card.id)?;
        let awaits_an_answer = match &latest_run {
            Some(run) => self.has_an_open_question(run)?,
            None => false,
        };
        let timeline = self.db.timeline(card.id)?;
        let since_it_last_moved =
            timeline.rsplit(|entry| matches!(entry.kind, Answer | Moved | RunStarted | RunResumed));
        let last_words = since_it_last_moved.take(1).flatten().filter(|entry| match card.status {
            Status::NeedsInput => matches!(entry.kind, Question | RunParked),
            _ => matches!(entry.kind, RunFailed | RunCancelled),
        });
        let retry_refusal = match latest_run.as_ref().map(|run| self.check_retry(card, run, None)) {
            None => Some(Code::NotFound.because("It has never run.")),
            Some(Ok(_)) => None,
            Some(Err(Error::Refused(refusal))) => Some(refusal),
            Some(Err(fault)) => return Err(fault),
        };
        let flow = self
            .flow_in(card.stage_id)?
            .map(|head| self.db.shared_flow_version(&head.key, head.version))
            .transpose()?;
        let blocker = |blocker: &Card| {
            self.ref_of(blocker.id) + if blocker.archived { " (archived)" } else { "" }
        };
        let attempts = latest_run
            .iter()
            .filter(|run| run.status.is_active())
            .map(|run| self.db.executions(run.id))
            .next()
            .transpose()?;
        let said = attempts
            .iter()
            .flatten()
            .rev()
            .take(2)
            .map(|attempt| self.db.execution_text(attempt.id));
        let reason_for_waiting =
            said.collect::<store::Result<Vec<_>>>()?.into_iter().find_map(|text| text.detail);
        let mut blockers = self.db.blockers(card.id)?;
        blockers.retain(|blocker| !self.columns.is_finished(blocker.stage_id));
        Ok(explain::explain(&Case {
            card,
            card_ref: &self.ref_of(card.id),
            owners: self.db.owners(card.id)?.into_iter().map(|(_, name)| name).collect(),
            latest_run,
            last_words: last_words.map(|entry| entry.text.clone()).collect(),
            lacks_tasks: flow.map_or(Ok(false), |flow| self.lacks_tasks(card, &flow))?,
            retry_refusal,
            reason_for_waiting,
            awaits_an_answer,
            open_blockers: blockers.iter().map(blocker).collect(),
            snapshot,
            flows: &self.db.flows()?,
            runners: &self.all_runners()?,
        }))
    }
}
