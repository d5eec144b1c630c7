//! A card's runs and logs, as the API shows them.

use crate::board::error::refuse_with;
use crate::board::{ReadTx, Result};
use crate::model::api::views::{AttemptView, LogPage, LogText, RunView};
use crate::model::flow::prompts::{REVIEW_CARD, has_reference};
use crate::model::flow::{Flow, NodeType};
use crate::model::ids::{AttemptId, CardId};
use crate::model::input::limits;
use crate::model::refusal::RefusalCode;
use crate::model::remedy::{Remedy, ShowTarget};
use crate::model::run::{Attempt, Outcome, Run};

const LOG_TAIL_BYTES: u64 = 16 * limits::KIB as u64;

impl ReadTx<'_> {
    pub fn runs(&self, card_ref: &str) -> Result<Vec<RunView>> {
        let card = self.card(card_ref)?.id;
        let left = self.attempts_left_behind(card)?;
        let view = |run: Run| {
            let mut attempts = Vec::new();
            for attempt in self.db.attempts(run.id)? {
                let left_behind = left.contains(&attempt.id);
                attempts.push(AttemptView { left_behind, ..self.attempt_view(attempt)? });
            }
            let rewind = self.rewind_that_began(&run)?.map(|rewind| self.rewind_view(rewind));
            Ok(RunView { attempts, rewind: rewind.transpose()?, run })
        };
        self.db.runs(card)?.into_iter().map(view).collect()
    }

    /// The attempts whose details are the summary of the whole card, the main one first.
    pub fn summarising_attempts(&self, card: CardId) -> Result<Vec<AttemptView>> {
        let mut attempts = self.attempts_behind_the_change(card)?;
        if let Some(review) = self.review_of_the_whole_card(card)? {
            attempts.retain(|attempt| attempt.id != review.id);
            attempts.insert(0, review);
        }
        attempts.into_iter().map(|attempt| self.attempt_view(attempt)).collect()
    }

    /// The one attempt that best says what the card's latest run has made of the card.
    pub(in crate::board) fn main_attempt(&self, card: CardId) -> Result<Option<Attempt>> {
        if let Some(review) = self.review_of_the_whole_card(card)? {
            return Ok(Some(review));
        }
        let Some(run) = self.db.latest_run(card)? else { return Ok(None) };
        let mut attempts = self.attempts_behind_the_change(card)?;
        let of_the_run = self.attempts_leading_through(&run)?;
        attempts.retain(|attempt| of_the_run.iter().any(|own| own.id == attempt.id));
        attempts.extend(of_the_run.into_iter().rfind(is_an_agents_success));
        Ok(attempts.into_iter().next())
    }

    /// The attempt that passed the whole card, if the last agent to succeed on it did that.
    fn review_of_the_whole_card(&self, card: CardId) -> Result<Option<Attempt>> {
        let history = self.attempts_behind(&self.db.card(card)?.workspace)?;
        let Some(last) = history.into_iter().rfind(is_an_agents_success) else { return Ok(None) };
        let flow = self.flow_of(&self.db.run(last.run_id)?)?;
        let prompt = flow.node(&last.node_key).and_then(|node| node.run.as_deref());
        let reviews_the_card = prompt.is_some_and(|run| has_reference(run, REVIEW_CARD));
        Ok(reviews_the_card.then_some(last))
    }

    /// The agents' attempts that made the card's change, oldest first.
    pub(in crate::board) fn attempts_behind_the_change(
        &self,
        card: CardId,
    ) -> Result<Vec<Attempt>> {
        let mut attempts = self.attempts_behind(&self.db.card(card)?.workspace)?;
        attempts.retain(is_an_agents_success);
        let last = attempts.last().cloned();
        attempts.retain(|attempt| {
            let has_committed = attempt.git_sha.is_some() && attempt.git_sha != attempt.start_sha;
            has_committed || attempt.no_changes
        });
        // The work on a card with no commit, such as a spec, is its last agent's.
        if attempts.is_empty() {
            attempts.extend(last);
        }
        Ok(attempts)
    }

    /// The version of the flow that a run is on.
    pub fn flow_of(&self, run: &Run) -> Result<Flow> {
        Ok(self.db.flow_version(&run.flow_key, run.flow_version)?)
    }

    /// The end of each log of the card's latest run.
    pub fn log_tails(&self, card_ref: &str) -> Result<Vec<LogPage>> {
        let Some(run) = self.db.latest_run(self.card(card_ref)?.id)? else { return Ok(Vec::new()) };
        let tail = |attempt: &Attempt| {
            let start = self.files.log_size(&attempt.id)?.saturating_sub(LOG_TAIL_BYTES);
            self.page(attempt, start, usize::MAX)
        };
        self.db.attempts(run.id)?.iter().map(tail).collect()
    }

    pub fn log_page(
        &self,
        card_ref: &str,
        id: AttemptId,
        offset: u64,
        limit: usize,
    ) -> Result<LogPage> {
        let card = self.card(card_ref)?;
        match self.db.find_attempt(id)? {
            Some(attempt) if self.db.run(attempt.run_id)?.card_id == card.id => {
                self.page(&attempt, offset, limit)
            }
            _ => refuse_with(
                RefusalCode::NotFound,
                format!("{card_ref} has no attempt {id}."),
                Remedy::See(ShowTarget::Runs(self.ref_of(card.id))),
            ),
        }
    }

    fn page(&self, attempt: &Attempt, offset: u64, limit: usize) -> Result<LogPage> {
        let LogText { offset, next_offset, size, text } =
            self.log_text(&attempt.id, offset, limit)?;
        let node_key = attempt.node_key.clone();
        Ok(LogPage { attempt_id: attempt.id, node_key, offset, next_offset, size, text })
    }

    /// A stretch of the log that has this name.
    pub(in crate::board) fn log_text(
        &self,
        name: &impl std::fmt::Display,
        offset: u64,
        limit: usize,
    ) -> Result<LogText> {
        let size = self.files.log_size(name)?;
        let offset = offset.min(size);
        let length = limit.min(limits::LOG_PAGE_BYTES).min((size - offset) as usize);
        let bytes = self.files.read_log(name, offset, length)?;
        // A page that begins or ends inside a character leaves that character to its neighbour.
        let mut skipped = 0;
        let mut text = "";
        for chunk in bytes.utf8_chunks() {
            text = chunk.valid();
            if !text.is_empty() {
                break;
            }
            skipped += chunk.invalid().len();
        }
        let offset = offset + skipped as u64;
        Ok(LogText { offset, next_offset: offset + text.len() as u64, size, text: text.to_owned() })
    }

    fn attempt_view(&self, attempt: Attempt) -> Result<AttemptView> {
        Ok(AttemptView {
            id: attempt.id,
            node_key: attempt.node_key,
            node_type: attempt.node_type,
            visit: attempt.visit,
            attempt: attempt.number,
            outcome: attempt.outcome,
            detail: self.db.attempt_text(attempt.id)?.detail,
            prose_bytes: attempt.prose_bytes,
            failure_code: attempt.failure_code,
            git_sha: attempt.git_sha,
            session_id: attempt.session_id,
            no_changes: attempt.no_changes,
            cost: attempt.cost,
            tokens: attempt.tokens,
            sub_task_id: attempt.task_id,
            runner: attempt.runner,
            started_at: attempt.started_at,
            finished_at: attempt.finished_at,
            agent: attempt.agent,
            check_exit: attempt.check_exit,
            artifact: attempt.artifact,
            asked: attempt.question.is_some(),
            left_behind: false,
        })
    }
}

fn is_an_agents_success(attempt: &Attempt) -> bool {
    attempt.node_type == NodeType::Agent && attempt.outcome == Some(Outcome::Succeeded)
}
