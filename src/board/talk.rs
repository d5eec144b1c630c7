//! Talk turns: a person's message goes to a runner, and the reply comes back. A turn changes
//! nothing on the card, takes no slot, and is never given out twice.

use super::error::refuse;
use super::keys::new_secret;
use super::{ReadTx, Result, WriteTx};
use crate::engine::{admit, explain};
use crate::model::api::views::TalkTurnView;
use crate::model::card::Card;
use crate::model::card::diagnosis::Diagnosis;
use crate::model::card::talk::{TalkTurn, TalkTurnStatus};
use crate::model::flow::Isolation;
use crate::model::harness::{Agent, Harness};
use crate::model::ids::{JobId, RunnerId, random_hex};
use crate::model::input::limits;
use crate::model::protocol::{
    AgentSettings, AssignedWork, Assignment, Report, ReportReply, SandboxState, Vars,
};
use crate::model::refusal::Code;
use crate::model::run::spend::Spend;
use crate::model::runner::Runner;
use crate::model::text;

const TIME_LIMIT_S: f64 = 20.0 * 60.0;
const CONVERSATION_BYTES: usize = 32 * limits::KIB;
const TRANSCRIPT_BYTES: usize = limits::LOG_PAGE_BYTES;

impl WriteTx<'_> {
    pub fn talk(&self, card_ref: &str, prompt: String) -> Result<TalkTurnView> {
        let card = self.card_on_the_board(card_ref)?;
        let name = self.ref_of(card.id);
        if self.db.live_turns()?.iter().any(|turn| turn.card_id == card.id) {
            let message = format!(
                "The agent on {name} has yet to reply. Wait, or run `relay talk {name} --stop`."
            );
            return refuse(Code::TurnActive, message);
        }
        let allowance = self.allowance()?;
        if let Some(hold) = allowance.on_spending() {
            let Diagnosis { detail, .. } = explain::held(hold, &allowance);
            return refuse(
                Code::RunnerUnavailable,
                format!("{detail} Raise it with `relay settings`, or ask tomorrow."),
            );
        }
        let (agent, harness) = self.talker()?;
        if harness.resume_command.is_none() && harness.talk_command.is_none() {
            let message = format!(
                "Talk needs an agent that can resume, and {} cannot. Choose another default_agent.",
                agent.name
            );
            return refuse(Code::Invalid, message);
        }
        let (connected, mut can_talk) = (self.connected_runners()?, false);
        for runner in connected.iter() {
            can_talk |= self.may_talk_on(&card, runner, &harness, &connected)?;
        }
        if !can_talk {
            self.refuse_for_a_broken_sandbox(&card, &connected)?;
        }
        if !can_talk || self.board.paused {
            let message = format!(
                "No runner can run {} for {name} now. Start one with `relay start`. `relay runners` shows one that is silent, signed out or at a limit, and `relay resume` ends a pause.",
                harness.key
            );
            return refuse(Code::RunnerUnavailable, message);
        }
        let turn = TalkTurn {
            id: JobId(format!("talk-{}", random_hex(12))),
            card_id: card.id,
            author: self.author().name,
            prompt: limits::required_text("message", prompt)?,
            lease_until: Some(self.now + self.board.settings.lease(Isolation::SharedClean)),
            created_at: self.now,
            ..TalkTurn::default()
        };
        self.db.save_turn(&turn)?;
        self.turn_view(turn)
    }

    pub fn stop_turn(&self, id: &JobId) -> Result<TalkTurnView> {
        self.end_turn(self.find_turn(id)?, TalkTurnStatus::Stopped, None)?;
        self.turn(id)
    }

    pub fn report_turn(&self, id: &JobId, report: Report) -> Result<ReportReply> {
        let turn = self.turn_under_lease(id, &report.lease_token)?;
        let status = match report.outcome.as_str() {
            "succeeded" | "done" => TalkTurnStatus::Done,
            "stopped" => TalkTurnStatus::Stopped,
            "failed" | "blocked" => TalkTurnStatus::Failed,
            other => {
                return refuse(
                    Code::UnknownOutcome,
                    format!("{other:?} cannot end a turn. Use done, stopped or failed."),
                );
            }
        };
        let Report { cost, tokens, session_spend, session_id, detail, .. } = report;
        let card = self.db.card(turn.card_id)?;
        self.end_turn(
            TalkTurn { cost, tokens, session_spend, session_id, ..turn },
            status,
            detail,
        )?;
        Ok(ReportReply {
            status: "ok".to_owned(),
            run_state: None,
            outcome: None,
            release: self.release(&card)?,
        })
    }

    /// The first ending stands.
    pub(super) fn end_turn(
        &self,
        turn: TalkTurn,
        status: TalkTurnStatus,
        reply: Option<String>,
    ) -> Result<()> {
        if turn.status.is_live() {
            self.db.save_turn(&TalkTurn {
                status,
                reply,
                token_hash: None,
                lease_until: None,
                ..turn
            })?;
        }
        Ok(())
    }

    pub(super) fn assign_turn(
        &self,
        turn: TalkTurn,
        runner: &Runner,
        claim_seq: Option<i64>,
    ) -> Result<Assignment> {
        let (card, (agent, harness)) = (self.db.card(turn.card_id)?, self.talker()?);
        let can_be_resumed = |earlier: &TalkTurn| {
            earlier.session_id.is_some()
                && earlier.runner_id == Some(runner.id)
                && earlier.harness.as_ref() == Some(&harness.key)
        };
        let earlier = self.db.turns(card.id)?.into_iter().rfind(can_be_resumed);
        let (lease_token, job_token, lease) = (
            new_secret("lease"),
            new_secret("job"),
            self.board.settings.lease(Isolation::SharedClean),
        );
        self.db.save_turn(&TalkTurn {
            status: TalkTurnStatus::Claimed,
            harness: Some(harness.key.clone()),
            runner_id: Some(runner.id),
            claim_seq,
            claimed_at: Some(self.now),
            lease_hash: Some(text::digest(&lease_token)),
            lease_until: Some(self.now + lease),
            token_hash: Some(text::digest(&job_token)),
            ..turn.clone()
        })?;
        let agent = AgentSettings {
            harness: Some(harness),
            model: agent.model,
            effort: None,
            subagent: None,
            session_spend: earlier
                .as_ref()
                .map_or(Spend::default(), |earlier| earlier.session_spend),
            resume_session: earlier.and_then(|earlier| earlier.session_id),
        };
        Ok(Assignment {
            id: turn.id,
            card_ref: self.ref_of(card.id),
            work: AssignedWork::Talk(Box::new(agent)),
            run: turn.prompt,
            vars: Vars {
                conversation: self.conversation(&card)?,
                ..self.card_vars(&card, self.now)?
            },
            git_sha: card.git_sha.filter(|_| card.landed_sha.is_none()),
            timeout_s: TIME_LIMIT_S,
            log_offset: 0,
            lease_token,
            lease_ttl_s: lease.as_secs(),
            job_token,
        })
    }

    /// The end of what has been asked and answered about a card.
    fn conversation(&self, card: &Card) -> Result<Option<String>> {
        let mut said = String::new();
        for turn in self.db.turns(card.id)? {
            if turn.status == TalkTurnStatus::Done {
                let reply = turn.reply.unwrap_or_default();
                said += &format!("They said:\n{}\n\nYou replied:\n{reply}\n\n", turn.prompt);
            }
        }
        Ok((!said.is_empty()).then(|| text::tail(&said, CONVERSATION_BYTES).to_owned()))
    }

    fn refuse_for_a_broken_sandbox(&self, card: &Card, connected: &[Runner]) -> Result<()> {
        let pin = self.talk_pin(card, connected)?;
        let mut eligible = connected.iter().filter(|runner| pin.is_none_or(|pin| pin == runner.id));
        match eligible.find_map(Runner::sandbox_problem) {
            Some(problem) => {
                refuse(Code::RunnerUnavailable, format!("{problem} {}", SandboxState::REMEDY))
            }
            None => Ok(()),
        }
    }
}

impl ReadTx<'_> {
    pub fn turns(&self, card_ref: &str) -> Result<Vec<TalkTurnView>> {
        self.db
            .turns(self.card(card_ref)?.id)?
            .into_iter()
            .map(|turn| self.turn_view(turn))
            .collect()
    }

    pub fn turn(&self, id: &JobId) -> Result<TalkTurnView> {
        self.turn_view(self.find_turn(id)?)
    }

    pub(super) fn turn_under_lease(&self, id: &JobId, lease_token: &str) -> Result<TalkTurn> {
        match self.find_turn(id)? {
            turn if turn.lease_hash == Some(text::digest(lease_token)) => Ok(turn),
            _ => refuse(Code::Conflict, "That is not the turn's lease token."),
        }
    }

    pub(super) fn next_turn_for(&self, runner: &Runner) -> Result<Option<TalkTurn>> {
        for turn in
            self.db.live_turns()?.into_iter().filter(|turn| turn.status == TalkTurnStatus::Queued)
        {
            // The settings may have changed since it was queued, which must not fail every claim.
            let Ok((_, harness)) = self.talker() else { break };
            if self.may_talk_on(
                &self.db.card(turn.card_id)?,
                runner,
                &harness,
                &self.connected_runners()?,
            )? {
                return Ok(Some(turn));
            }
        }
        Ok(None)
    }

    /// The only runner that may take the card's turn, if there is just one.
    ///
    /// That is where the card's tree is, or else where the last turn's session is.
    fn talk_pin(&self, card: &Card, connected: &[Runner]) -> Result<Option<RunnerId>> {
        let last = self.db.turns(card.id)?.into_iter().rev().find_map(|turn| turn.runner_id);
        Ok(admit::pin(card.runner_id.or(last), self.is_portable(card)?, false, connected))
    }

    fn may_talk_on(
        &self,
        card: &Card,
        runner: &Runner,
        harness: &Harness,
        connected: &[Runner],
    ) -> Result<bool> {
        let pin = self.talk_pin(card, connected)?;
        Ok(pin.is_none_or(|pin| pin == runner.id)
            && !runner.is_outdated()
            && !runner.has_a_broken_sandbox()
            && admit::harness_obstacle(&harness.key, runner, self.now).is_none())
    }

    fn talker(&self) -> Result<(Agent, Harness)> {
        let agent = self
            .choose_agent(&self.agents()?, None)
            .map_err(|unknown| Code::Invalid.because(unknown))?
            .clone();
        let harness = self.harnesses()?.into_iter().find(|harness| harness.key == agent.harness);
        Ok((agent, harness.expect("an agent's harness cannot be removed")))
    }

    fn find_turn(&self, id: &JobId) -> Result<TalkTurn> {
        Ok(self
            .db
            .turn(id)?
            .ok_or_else(|| Code::NotFound.because(format!("There is no talk turn {id}.")))?)
    }

    fn turn_view(
        &self,
        TalkTurn { id, status, author, prompt, reply, cost, tokens, created_at, .. }: TalkTurn,
    ) -> Result<TalkTurnView> {
        let transcript = self.files.read_log(&id, 0, TRANSCRIPT_BYTES)?;
        let transcript =
            transcript.utf8_chunks().next().map_or("", |chunk| chunk.valid()).to_owned();
        Ok(TalkTurnView { id, status, author, prompt, reply, transcript, cost, tokens, created_at })
    }
}
