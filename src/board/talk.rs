//! Talk, from the person's side: asking a card's agent, stopping it, and reading its replies.

use super::error::{refuse, refuse_with};
use super::{Error, ReadTx, Result, WriteTx};
use crate::engine::{admit, explain};
use crate::model::api::views::TalkTurnView;
use crate::model::card::Card;
use crate::model::card::diagnosis::Diagnosis;
use crate::model::card::talk::TalkTurn;
use crate::model::harness::{Agent, Harness};
use crate::model::ids::JobId;
use crate::model::input::limits;
use crate::model::refusal::RefusalCode;
use crate::model::remedy::{Message, Remedy, ShowTarget};
use crate::model::run::job::LiveJob;
use crate::model::run::job::{Job, Work};

const TRANSCRIPT_BYTES: usize = limits::LOG_PAGE_BYTES;

impl WriteTx<'_> {
    /// Queues a message for a card's agent.
    pub fn talk(&self, card_ref: &str, prompt: String) -> Result<TalkTurnView> {
        let card = self.card_on_the_board(card_ref)?;
        self.refuse_if_it_cannot_talk(&card)?;
        let mut job = Job::queued(&card.workspace, Work::Talk);
        job.claim_by = Some(self.now + job.work.lease_length(&self.board.settings));
        self.db.insert_job(&job)?;
        let turn = TalkTurn {
            job_id: job.id,
            card_id: card.id,
            author: self.author().name,
            prompt: limits::required_text("message", prompt)?,
            created_at: self.now,
            ..TalkTurn::default()
        };
        self.db.insert_turn(&turn)?;
        self.turn_view(turn)
    }

    /// Stops a turn, unless it has ended.
    pub fn stop_turn(&self, id: &JobId) -> Result<TalkTurnView> {
        if self.find_turn(id)?.ending.is_none()
            && let Some(job) = self.db.job(id)?
        {
            self.revoke_job(job)?;
        }
        self.turn(id)
    }
}

impl ReadTx<'_> {
    /// A card's turns, oldest first.
    pub fn turns(&self, card_ref: &str) -> Result<Vec<TalkTurnView>> {
        let turns = self.db.turns(self.card(card_ref)?.id)?;
        turns.into_iter().map(|turn| self.turn_view(turn)).collect()
    }

    pub fn turn(&self, id: &JobId) -> Result<TalkTurnView> {
        self.turn_view(self.find_turn(id)?)
    }

    /// Whether a message for the card's agent would be taken now.
    pub fn can_talk(&self, card_ref: &str) -> Result<bool> {
        let card = self.card_on_the_board(card_ref);
        match card.and_then(|card| self.refuse_if_it_cannot_talk(&card)) {
            Ok(()) => Ok(true),
            Err(Error::Refused(_)) => Ok(false),
            Err(fault) => Err(fault),
        }
    }

    fn refuse_if_it_cannot_talk(&self, card: &Card) -> Result<()> {
        let name = self.ref_of(card.id);
        if let Some(turn) = self.db.open_turn(card.id)? {
            let cause = format!("The agent on {name} has yet to reply.");
            return refuse_with(
                RefusalCode::TurnActive,
                cause,
                Remedy::StopTalking { card: name, turn },
            );
        }
        self.refuse_if_an_editor_has_the_tree(card)?;
        let allowance = self.allowance()?;
        if let Some(hold) = allowance.on_spending() {
            let Diagnosis { detail, fix, .. } = explain::held(hold, &allowance).into();
            return refuse(RefusalCode::RunnerUnavailable, fix.unwrap_or_default().after(detail));
        }
        let queued = self.prospective_job(&card.workspace, Work::Talk)?;
        let (_, harness) = self.agent_for_talk(queued.agent.name.as_deref())?;
        self.refuse_if_no_runner_would_take(&queued, &harness)
    }

    /// Asks of a talk turn what a claim would ask.
    fn refuse_if_no_runner_would_take(&self, queued: &LiveJob, harness: &Harness) -> Result<()> {
        let connected = self.connected_runners()?;
        let allowance = self.allowance()?;
        let has_a_runner =
            connected.iter().any(|runner| admit::mismatch(queued, runner, &allowance).is_none());
        if has_a_runner && self.board.paused {
            return refuse_with(
                RefusalCode::RunnerUnavailable,
                "The board is paused.",
                Remedy::ResumeBoard,
            );
        }
        if has_a_runner {
            return Ok(());
        }
        for runner in connected.iter() {
            if queued.pinned_to.is_none_or(|pin| pin == runner.id)
                && let Some(problem) = runner.sandbox_problem()
            {
                return refuse_with(RefusalCode::RunnerUnavailable, problem, Remedy::RunUnconfined);
            }
        }
        let name = self.ref_of(queued.job.card_id);
        let cause = Message::from(format!("No runner can run {} for {name} now.", harness.key));
        let advice = cause.with(Remedy::StartRunner { runner: None });
        refuse_with(RefusalCode::RunnerUnavailable, advice, Remedy::See(ShowTarget::Runners))
    }

    /// The named agent, or else the board's default, with its harness if that can hold a conversation.
    pub(super) fn agent_for_talk(&self, name: Option<&str>) -> Result<(Agent, Harness)> {
        let agents = self.agents()?;
        let agent = self
            .choose_agent(&agents, name)
            .map_err(|unknown| RefusalCode::Invalid.because(unknown))?;
        let harness = self.harnesses()?.into_iter().find(|harness| harness.key == agent.harness);
        let harness = harness.expect("an agent's harness cannot be removed");
        if !harness.can_talk() {
            let message = format!(
                "Talk needs an agent that can resume, and {} cannot. Give the card another.",
                agent.name
            );
            return refuse(RefusalCode::Invalid, message);
        }
        Ok((agent.clone(), harness))
    }

    fn find_turn(&self, id: &JobId) -> Result<TalkTurn> {
        match self.db.find_turn(id)? {
            Some(turn) => Ok(turn),
            None => refuse(RefusalCode::NotFound, format!("There is no talk turn {id}.")),
        }
    }

    fn turn_view(&self, turn: TalkTurn) -> Result<TalkTurnView> {
        let log = self.files.read_log(&turn.job_id, 0, TRANSCRIPT_BYTES)?;
        // The limit may fall inside a character.
        let transcript = log.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        Ok(TalkTurnView {
            status: turn.status(),
            id: turn.job_id,
            author: turn.author,
            prompt: turn.prompt,
            reply: turn.reply,
            transcript: transcript.to_owned(),
            cost: turn.cost,
            tokens: turn.tokens,
            created_at: turn.created_at,
        })
    }
}
