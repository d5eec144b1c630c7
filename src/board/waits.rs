//! Why cards wait. It gathers the facts, and the scheduler's own reasoning gives the answer.

use super::scheduler::SnapshotScope;
use super::{Error, ReadTx, Result};
use crate::engine::explain::{self, CardFacts, StoppedCardFacts};
use crate::engine::plan::{self, BoardSnapshot, StartDecision};
use crate::model::api::views::WaitingCard;
use crate::model::card::diagnosis::Diagnosis;
use crate::model::card::filter::CardFilter;
use crate::model::card::timeline::{self, EntryType, TimelineEntry};
use crate::model::card::{Card, CardStatus};
use crate::model::ids::CardId;
use crate::model::refusal::RefusalCode;
use crate::model::remedy::ReviewTarget;
use crate::model::run::agent_choice::AgentChoice;
use crate::model::run::job::JobState;
use crate::model::run::{Run, RunStatus};

impl ReadTx<'_> {
    pub fn diagnose(&self, card_ref: &str) -> Result<Diagnosis> {
        self.explain(&self.card(card_ref)?, &self.snapshot(SnapshotScope::EveryCardInLine)?)
    }

    /// All that needs a person, longest wait first.
    pub fn inbox(&self) -> Result<Vec<WaitingCard>> {
        self.filtered_inbox(&CardFilter::default())
    }

    /// The cards of the inbox that pass a filter.
    pub fn filtered_inbox(&self, filter: &CardFilter) -> Result<Vec<WaitingCard>> {
        let filter = self.resolve_filter(filter)?;
        let snapshot = self.snapshot(SnapshotScope::CardsThatCanStart)?;
        let mut waiting = self.cards_waiting_only_for_an_alarm()?;
        for status in CardStatus::ALL.iter().filter(|status| status.needs_you()) {
            waiting.extend(self.db.cards_with_status(*status)?);
        }
        let mut cards = Vec::new();
        for card in waiting {
            if self.db.passes(card.id, &filter)? {
                cards.push(card);
            }
        }
        cards.sort_by_key(|card| (card.status_since, card.id));
        let item = |card| {
            Ok(WaitingCard {
                why: self.explain(card, &snapshot)?,
                evidence: self.evidence_under_review(card)?,
                card: self.summary(card)?,
            })
        };
        cards.iter().map(item).collect()
    }

    pub fn count_waiting(&self) -> Result<usize> {
        Ok(self.ids_of_waiting_cards()?.len())
    }

    /// How many of the cards that need a person a filter hides.
    pub fn count_hidden_waiting(&self, filter: &CardFilter) -> Result<usize> {
        let filter = self.resolve_filter(filter)?;
        let mut count = 0;
        for id in self.ids_of_waiting_cards()? {
            if !self.db.passes(id, &filter)? {
                count += 1;
            }
        }
        Ok(count)
    }

    fn ids_of_waiting_cards(&self) -> Result<Vec<CardId>> {
        let with_an_alarm = self.cards_waiting_only_for_an_alarm()?;
        let mut ids: Vec<_> = with_an_alarm.iter().map(|card| card.id).collect();
        for status in CardStatus::ALL.iter().filter(|status| status.needs_you()) {
            ids.extend(self.db.ids_with_status(*status)?);
        }
        Ok(ids)
    }

    /// The cards that need a person although their status does not say so.
    fn cards_waiting_only_for_an_alarm(&self) -> Result<Vec<Card>> {
        let mut cards = self.db.cards_with_an_open_alarm()?;
        cards.retain(|card| !card.status.needs_you());
        Ok(cards)
    }

    /// A card that is held up by the runners or the board's set-up, if any is. It does not count as
    /// needing a person, but nothing will move it until one acts.
    pub fn stoppage(&self) -> Result<Option<WaitingCard>> {
        let snapshot = self.snapshot(SnapshotScope::CardsThatCanStart)?;
        let mut decisions = plan::plan(&snapshot);
        decisions.retain(|decision| {
            matches!(
                decision.ruling,
                StartDecision::NoSlot | StartDecision::FlowPaused | StartDecision::Held(_)
            )
        });
        decisions.dedup_by_key(|decision| decision.line);
        let queued =
            snapshot.jobs_that_hold_cards().filter(|live| live.job.state == JobState::Queued);
        let with_a_job = queued.map(|live| live.job.card_id);
        let first_in_line = decisions.iter().map(|decision| decision.card_id);
        for id in with_a_job.chain(first_in_line) {
            let card = self.db.card(id)?;
            let why = self.explain(&card, &snapshot)?;
            if why.verdict.is_a_stoppage() {
                return Ok(Some(WaitingCard { card: self.summary(&card)?, why, evidence: None }));
            }
        }
        Ok(None)
    }

    pub(super) fn explain(&self, card: &Card, snapshot: &BoardSnapshot) -> Result<Diagnosis> {
        let latest_run = self.db.latest_run(card.id)?;
        let rewind = match &latest_run {
            Some(run) if run.status == RunStatus::Running => self.rewind_that_began(run)?,
            _ => None,
        };
        Ok(explain::explain(&CardFacts {
            rewound_to: rewind.map(|rewind| rewind.attempt_id),
            card,
            card_ref: self.ref_of(card.id),
            owners: self.db.owners(card.id)?.into_iter().map(|(_, name)| name).collect(),
            open_alarms: self.open_alarms(card.id)?,
            open_blockers: self.open_blockers(card)?,
            parent: self
                .parent_of(&card.workspace)?
                .map(|parent| (self.ref_of(parent.id), parent.state)),
            first_in_its_stack: self.first_in_the_stack_of(card)?.map(|id| self.ref_of(id)),
            latest_detail: self.latest_detail(latest_run.as_ref())?,
            stop: self.stop(card, latest_run.as_ref())?,
            under_review: self.under_review(card)?,
            concern: self.evidence_under_review(card)?.and_then(|evidence| evidence.concern()),
            replaced_by: if card.archived { self.revert_in_place_of(card)? } else { None },
            tries: self.facts_of_tries(card.id, snapshot)?,
            as_a_try: match self.db.find_try(card.id)? {
                Some(stored) => Some((stored.number, self.state_of_a_try(card)?)),
                None => None,
            },
            has_a_tree_to_open: self.has_a_tree_to_open(card) && !card.id.is_a_try(),
            issue_notice: self.issue_notice(card)?,
            persons_work: self.facts_of_peoples_work(card)?,
            latest_run,
            snapshot,
            flows: &self.db.flows()?,
            runners: &self.all_runners()?,
        }))
    }

    /// The board's page explains every card, so these facts are read only for one that has stopped.
    fn stop(&self, card: &Card, run: Option<&Run>) -> Result<StoppedCardFacts> {
        let mut stop = StoppedCardFacts::default();
        match card.status {
            CardStatus::NeedsInput => {
                for entry in timeline::unanswered(&self.db.timeline(card.id)?) {
                    stop.last_words.push(entry.text.clone());
                    stop.question = Some(entry.id);
                }
            }
            CardStatus::Failed => stop.last_words = self.how_it_failed(card)?,
            CardStatus::Ready | CardStatus::Queued | CardStatus::Working | CardStatus::InReview => {
                return Ok(stop);
            }
        }
        if let Some(head) = self.flow_in(card.stage_id)? {
            let flow = self.db.shared_flow_version(&head.key, head.version)?;
            stop.lacks_tasks = self.lacks_tasks(card, &flow)?;
            let repo = self.repository(card.workspace.repo_id)?;
            let choice = AgentChoice::named(card.agent.clone());
            if let Some(node) = run.and_then(|run| flow.node(&run.current_node))
                && let Err(lack) = self.resolve_node(node, &repo, &choice)?
            {
                stop.missing_set_up = lack.remedies().to_vec();
            }
        }
        let Some(run) = run else {
            stop.retry_refusal = Some(RefusalCode::NotFound.because("It has never run."));
            return Ok(stop);
        };
        stop.awaits_an_answer = self.has_an_open_question(run)?;
        stop.idle_agent = self.idle_agent_after_a_refusal(card)?;
        stop.latest_attempt = self.latest_attempt_of(run)?;
        stop.retry_refusal = match self.check_retry(card, run, None) {
            Ok(_) => None,
            Err(Error::Refused(refusal)) => Some(refusal),
            Err(fault) => return Err(fault),
        };
        Ok(stop)
    }

    /// The entries on a failure or a cancellation since the card last moved or went on.
    fn how_it_failed(&self, card: &Card) -> Result<Vec<String>> {
        use EntryType::{Answer, Moved, RunCancelled, RunFailed, RunResumed, RunStarted};
        let timeline = self.db.timeline(card.id)?;
        let went_on =
            |entry: &TimelineEntry| matches!(entry.kind, Answer | Moved | RunStarted | RunResumed);
        let since = timeline.rsplit(went_on).next().unwrap_or_default();
        let endings = since.iter().filter(|entry| matches!(entry.kind, RunFailed | RunCancelled));
        Ok(endings.map(|entry| entry.text.clone()).collect())
    }

    fn under_review(&self, card: &Card) -> Result<Option<ReviewTarget>> {
        if card.status != CardStatus::InReview || self.lacks_its_diff(card)? {
            return Ok(None);
        }
        Ok(Some(match &card.workspace.head_sha {
            Some(commit) => ReviewTarget::Commit(commit.clone()),
            None => ReviewTarget::Text { fingerprint: self.fingerprint(card)? },
        }))
    }

    /// What the attempt that waits has said, or else the one before it.
    fn latest_detail(&self, run: Option<&Run>) -> Result<Option<String>> {
        let Some(run) = run.filter(|run| run.status.is_active()) else { return Ok(None) };
        for attempt in self.db.attempts(run.id)?.iter().rev().take(2) {
            if let Some(detail) = self.db.attempt_text(attempt.id)?.detail {
                return Ok(Some(detail));
            }
        }
        Ok(None)
    }

    pub(super) fn open_blockers(&self, card: &Card) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for blocker in self.db.blockers(card.id)? {
            if !self.is_finished(&blocker) {
                let note = if blocker.archived { " (archived)" } else { "" };
                names.push(format!("{}{note}", self.ref_of(blocker.id)));
            }
        }
        Ok(names)
    }
}
