//! Where a card goes on when it is handed back after a person has been in its tree.

use super::RunDriver;
use crate::board::{Error, ReadTx, Result, WriteTx};
use crate::model::api::requests::RetryRequest;
use crate::model::board::stage::StageType;
use crate::model::card::timeline::{EntryType, TimelineEntry};
use crate::model::card::{Card, CardStatus};
use crate::model::flow::Node;
use crate::model::run::Run;
use crate::model::terminal::{Terminal, TerminalWork};

const REQUEST: &str = "I have worked on this card in its tree. Go on from there, and finish it.";

/// The step at which an agent can take up a person's work.
enum StepForTheAgent {
    /// The run is at such a step, or has yet to come to one.
    Current,
    /// The run has passed the one with this key.
    Earlier(String),
    /// The flow has none, as one that only lands a card.
    InAnEarlierStage,
}

impl WriteTx<'_> {
    /// Gets a card to an agent, if a person has left something in its tree. Says whether it has done
    /// all that handing back needs.
    pub(in crate::board) fn go_on_after_a_terminal(&self, card: &mut Card) -> Result<bool> {
        let terminals = self.db.unanswered_terminals(card.workspace.id)?;
        let Some(run) = self.db.latest_run(card.id)? else { return Ok(false) };
        if terminals.is_empty() || !self.has_a_tree_to_open(card) {
            return Ok(false);
        }
        let has_news = self.has_news_for_the_agent(card, &terminals)?;
        if !run.status.is_active() && card.status != CardStatus::Failed {
            let is_in_review = self.columns.get(card.stage_id).kind == StageType::Review;
            let is_past_review = card.workspace.reviewed_sha.is_some() && card.rejection.is_none();
            if has_news && (is_in_review || is_past_review) {
                return self.send_back_after_a_terminal(card);
            }
            return Ok(false);
        }
        let step = if has_news { self.step_for_the_agent(&run)? } else { StepForTheAgent::Current };
        let at = match step {
            StepForTheAgent::InAnEarlierStage => return self.send_back_after_a_terminal(card),
            StepForTheAgent::Earlier(key) => Some(key),
            StepForTheAgent::Current => None,
        };
        if !run.status.is_active() {
            return self.retry_after_a_terminal(card, at);
        }
        let Some(key) = at else { return Ok(false) };
        RunDriver::of(self, card, run)?.go_back_to(&key)?;
        Ok(true)
    }

    fn send_back_after_a_terminal(&self, card: &mut Card) -> Result<bool> {
        let Some(target) = self.columns.reject_target(card.stage_id) else { return Ok(false) };
        if let Some(mut run) = RunDriver::of_active_run(self, card)? {
            run.cancel(Some("the card goes back to its agent"))?;
        }
        let kind = EntryType::ChangesRequested;
        // The caller may be the runner, with its report of what is in the tree.
        let mut timeline = self.db.timeline(card.id)?.into_iter();
        let hand_back = timeline.rfind(|entry| entry.kind == EntryType::OwnersChanged);
        let author = hand_back.map_or_else(|| self.author(), |entry| entry.author);
        let request = TimelineEntry::new(kind, author, REQUEST.to_owned(), self.now);
        self.send_back(card, target, request)?;
        Ok(true)
    }

    fn retry_after_a_terminal(&self, card: &mut Card, at: Option<String>) -> Result<bool> {
        let request = RetryRequest { at, ..RetryRequest::default() };
        // A retry writes nothing until it has passed every check, and `why` gives any refusal.
        match self.retry(self.ref_of(card.id).as_str(), &request) {
            Ok(_) | Err(Error::Refused(_)) => {}
            Err(fault) => return Err(fault),
        }
        *card = self.db.card(card.id)?;
        Ok(true)
    }
}

impl ReadTx<'_> {
    /// Whether people have left a note, loose edits, or commits that nobody has approved.
    fn has_news_for_the_agent(&self, card: &Card, terminals: &[Terminal]) -> Result<bool> {
        let (Some(first), Some(last)) = (terminals.first(), terminals.last()) else {
            return Ok(false);
        };
        let head = &card.workspace.head_sha;
        let has_new_commits = *head != first.start_sha && *head != card.workspace.approved_sha;
        let is_a_note = |entry: &TimelineEntry| {
            entry.kind == EntryType::Steer
                && entry.delivered_to.is_none()
                && entry.inserted_at >= first.created_at
        };
        Ok(has_new_commits
            || last.work == TerminalWork::InTheTree
            || self.db.timeline(card.id)?.iter().any(is_a_note))
    }

    fn step_for_the_agent(&self, run: &Run) -> Result<StepForTheAgent> {
        let flow = self.db.shared_flow_version(&run.flow_key, run.flow_version)?;
        if !flow.nodes.iter().any(Node::is_an_agent_that_writes) {
            return Ok(StepForTheAgent::InAnEarlierStage);
        }
        let mut history = self.db.attempts(run.id)?;
        let latest = history.last().map(|attempt| attempt.id);
        history.retain(|attempt| {
            flow.node(&attempt.node_key).is_some_and(Node::is_an_agent_that_writes)
        });
        let Some(last) = history.last().filter(|last| Some(last.id) != latest) else {
            return Ok(StepForTheAgent::Current);
        };
        // A later step, such as one that mends failing tests, expects findings.
        let first = history.iter().find(|attempt| attempt.task_id == last.task_id);
        Ok(StepForTheAgent::Earlier(first.unwrap_or(last).node_key.clone()))
    }
}

impl RunDriver<'_> {
    /// Goes on at a node that the run has passed. As in a retry, each cap allows one more.
    fn go_back_to(&mut self, key: &str) -> Result<()> {
        self.note(EntryType::RunResumed, format!("Resumed the run at {key}."))?;
        self.run.retries += 1;
        self.revoke_jobs()?;
        self.end_open_branches()?;
        self.clear_what_stopped_it()?;
        self.enter_afresh(key)
    }
}
