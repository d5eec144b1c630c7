//! Why cards wait. It gathers the facts, and the scheduler's own reasoning gives the answer.

use super::scheduler::Reach;
use super::{Error, ReadTx, Result};
use crate::engine::explain::{self, Case};
use crate::engine::plan::{self, Ruling, Snapshot};
use crate::model::api::views::WaitingCard;
use crate::model::card::diagnosis::Diagnosis;
use crate::model::card::timeline::EntryType;
use crate::model::card::{Card, Status};
use crate::model::refusal::{Code, Refusal};
use crate::model::run::Run;
use crate::model::run::job::JobState;

impl ReadTx<'_> {
    pub fn diagnose(&self, card_ref: &str) -> Result<Diagnosis> {
        self.explain(&self.card(card_ref)?, &self.snapshot(Reach::EveryCardInLine)?)
    }

    /// What needs a person, longest wait first.
    pub fn inbox(&self) -> Result<Vec<WaitingCard>> {
        let snapshot = self.snapshot(Reach::CardsThatCanStart)?;
        let mut cards = self.cards_waiting_only_for_an_alarm()?;
        for status in Status::ALL.iter().filter(|status| status.needs_you()) {
            cards.extend(self.db.cards_with_status(*status)?);
        }
        cards.sort_by_key(|card| (card.status_since, card.id));
        let item = |card| {
            Ok(WaitingCard { why: self.explain(card, &snapshot)?, card: self.summary(card)? })
        };
        cards.iter().map(item).collect()
    }

    /// The cards that need a person although their status does not say so.
    pub(super) fn cards_waiting_only_for_an_alarm(&self) -> Result<Vec<Card>> {
        let mut cards = self.db.cards_with_an_open_alarm()?;
        cards.retain(|card| !card.status.needs_you());
        Ok(cards)
    }

    /// A card that is held up by the runners or the board's set-up, if any is. It does not count as
    /// needing a person, but nothing will move it until one acts.
    pub fn stoppage(&self) -> Result<Option<WaitingCard>> {
        let snapshot = self.snapshot(Reach::CardsThatCanStart)?;
        let mut decisions = plan::plan(&snapshot);
        decisions.retain(|decision| {
            matches!(decision.ruling, Ruling::NoSlot | Ruling::FlowPaused | Ruling::Held(_))
        });
        decisions.dedup_by_key(|decision| decision.line);
        let queued = snapshot.node_jobs().filter(|live| live.job.state == JobState::Queued);
        for id in queued
            .map(|live| live.job.card_id)
            .chain(decisions.iter().map(|decision| decision.card_id))
        {
            let card = self.db.card(id)?;
            let why = self.explain(&card, &snapshot)?;
            if why.verdict.is_a_stoppage() {
                return Ok(Some(WaitingCard { card: self.summary(&card)?, why }));
            }
        }
        Ok(None)
    }

    pub(super) fn explain(&self, card: &Card, snapshot: &Snapshot) -> Result<Diagnosis> {
        let (latest_run, card_ref) = (self.db.latest_run(card.id)?, self.ref_of(card.id));
        let (flows, runners) = (self.db.flows()?, self.all_runners()?);
        let mut case = Case {
            card,
            card_ref: &card_ref,
            owners: self.db.owners(card.id)?.into_iter().map(|(_, name)| name).collect(),
            reason_for_waiting: self.reason_for_waiting(latest_run.as_ref())?,
            latest_run,
            open_alarms: self.open_alarms(card.id)?,
            last_words: Vec::new(),
            lacks_tasks: false,
            retry_refusal: None,
            awaits_an_answer: false,
            question_id: self.open_question(card)?,
            fingerprint: None,
            lacks_its_diff: false,
            open_blockers: self.open_blockers(card)?,
            snapshot,
            flows: &flows,
            runners: &runners,
        };
        // The board's page explains every card, so the costlier facts are read only where they count.
        if matches!(card.status, Status::NeedsInput | Status::Failed) {
            let run = case.latest_run.as_ref();
            case.last_words = self.last_words(card)?;
            case.retry_refusal = self.retry_refusal(card, run)?;
            case.awaits_an_answer = run.map_or(Ok(false), |run| self.has_an_open_question(run))?;
            if let Some(head) = self.flow_in(card.stage_id)? {
                let flow = self.db.shared_flow_version(&head.key, head.version)?;
                case.lacks_tasks = self.lacks_tasks(card, &flow)?;
            }
        }
        if card.status == Status::InReview {
            case.lacks_its_diff = self.lacks_its_diff(card)?;
            if card.workspace.head_sha.is_none() {
                case.fingerprint = Some(self.fingerprint(card)?);
            }
        }
        Ok(explain::explain(&case))
    }

    fn last_words(&self, card: &Card) -> Result<Vec<String>> {
        use EntryType::{
            Answer, Moved, Question, RunCancelled, RunFailed, RunParked, RunResumed, RunStarted,
        };
        let timeline = self.db.timeline(card.id)?;
        let since_it_last_moved =
            timeline.rsplit(|entry| matches!(entry.kind, Answer | Moved | RunStarted | RunResumed));
        let words = since_it_last_moved.take(1).flatten().filter(|entry| match card.status {
            Status::NeedsInput => matches!(entry.kind, Question | RunParked),
            _ => matches!(entry.kind, RunFailed | RunCancelled),
        });
        Ok(words.map(|entry| entry.text.clone()).collect())
    }

    fn retry_refusal(&self, card: &Card, run: Option<&Run>) -> Result<Option<Refusal>> {
        match run.map(|run| self.check_retry(card, run, None)) {
            None => Ok(Some(Code::NotFound.because("It has never run."))),
            Some(Ok(_)) => Ok(None),
            Some(Err(Error::Refused(refusal))) => Ok(Some(refusal)),
            Some(Err(fault)) => Err(fault),
        }
    }

    /// What the attempt that waits has said, or else the one before it.
    fn reason_for_waiting(&self, run: Option<&Run>) -> Result<Option<String>> {
        let Some(run) = run.filter(|run| run.status.is_active()) else { return Ok(None) };
        for attempt in self.db.attempts(run.id)?.iter().rev().take(2) {
            if let Some(detail) = self.db.attempt_text(attempt.id)?.detail {
                return Ok(Some(detail));
            }
        }
        Ok(None)
    }

    fn open_blockers(&self, card: &Card) -> Result<Vec<String>> {
        let blockers = self.db.blockers(card.id)?.into_iter();
        let open = blockers.filter(|blocker| !self.is_finished(blocker));
        Ok(open
            .map(|blocker| {
                self.ref_of(blocker.id).to_string()
                    + if blocker.archived { " (archived)" } else { "" }
            })
            .collect())
    }
}
