//! What is particular to the job of a talk turn. It changes nothing on the card, takes no slot, and
//! is never given out twice.

use super::instructions::JobInstructions;
use super::leases::JobLoss;
use crate::board::error::refuse;
use crate::board::{Error, Result, WriteTx};
use crate::model::card::talk::TalkTurnEnding;
use crate::model::ids::CardId;
use crate::model::input::limits;
use crate::model::protocol::{AgentSettings, AssignedWork, JobReport, ReportReply, SpendNotice};
use crate::model::refusal::RefusalCode;
use crate::model::run::agent_choice::AgentChoice;
use crate::model::run::job::{Job, JobState};
use crate::model::run::spend::Spend;
use crate::model::runner::Runner;
use crate::model::text;

const TIME_LIMIT_S: f64 = 20.0 * 60.0;
const CONVERSATION_BYTES: usize = 32 * limits::KIB;

impl WriteTx<'_> {
    /// Makes a turn ready for the runner that claims it, or fails it if no agent can answer.
    pub(super) fn start_turn(
        &self,
        job: &Job,
        choice: &AgentChoice,
        runner: &Runner,
    ) -> Result<Option<JobInstructions>> {
        // The settings may have changed since it was asked.
        let (agent, harness) = match self.agent_for_talk(choice.name.as_deref()) {
            Err(Error::Refused(refusal)) => {
                self.fail_turn(job, refusal.message.without_remedies().to_string())?;
                return Ok(None);
            }
            found => found?,
        };
        let earlier = self.db.last_turn_with_a_session(job.card_id, runner.id, &harness.key)?;
        let mut turn = self.db.turn(&job.id)?;
        turn.harness = Some(harness.key.clone());
        turn.started_at = Some(self.now);
        self.db.save_turn(&turn)?;

        let settings = AgentSettings {
            harness: Some(harness),
            model: agent.model,
            effort: None,
            subagent: None,
            session_spend: earlier.as_ref().map(|turn| turn.session_spend).unwrap_or_default(),
            resume_session: earlier.and_then(|turn| turn.session_id),
        };
        let card = self.card_in_workspace(job.card_id, job.workspace_id)?;
        let mut vars = self.card_vars(&card, self.now)?;
        vars.conversation = self.conversation(card.id)?;
        Ok(Some(JobInstructions {
            work: AssignedWork::Talk(Box::new(settings)),
            run: turn.prompt,
            vars,
            git_sha: card.workspace.unlanded_commit().cloned(),
            timeout_s: TIME_LIMIT_S,
            log_offset: 0,
        }))
    }

    pub(super) fn report_a_turn(&self, job: &Job, report: JobReport) -> Result<ReportReply> {
        let ending = match report.outcome.as_str() {
            "succeeded" | "done" => TalkTurnEnding::Done,
            "stopped" => TalkTurnEnding::Stopped,
            "failed" | "blocked" => TalkTurnEnding::Failed,
            other => {
                let message = format!("{other:?} cannot end a turn. Use done, stopped or failed.");
                return refuse(RefusalCode::UnknownOutcome, message);
            }
        };
        if job.state != JobState::Done {
            let spend = Spend::checked(report.cost, report.tokens);
            self.record_a_turns_spend(job, spend, report.session_id, report.session_spend)?;
            self.end_turn(job, ending, report.detail)?;
            self.end_the_lease(job, JobState::Done)?;
        }
        Ok(ReportReply {
            status: "ok".to_owned(),
            run_state: None,
            outcome: None,
            release: self.release_of(&self.db.card(job.card_id)?)?,
        })
    }

    pub(super) fn note_a_turns_spend(&self, job: &Job, notice: SpendNotice) -> Result<()> {
        if job.state == JobState::Done {
            return Ok(());
        }
        let spend = Spend::checked(notice.cost, notice.tokens);
        self.record_a_turns_spend(job, spend, notice.session_id, notice.session_spend)
    }

    pub(super) fn take_back_a_turn(&self, job: &Job, loss: JobLoss) -> Result<()> {
        let reason = match loss {
            JobLoss::NeverClaimed => "No runner took this turn.",
            JobLoss::RunnerLacksIt => "The runner lost this turn.",
            JobLoss::LeaseExpired => "The runner went silent.",
            JobLoss::BoardRestored => "The board was restored from a backup.",
        };
        self.fail_turn(job, format!("{reason} Send it again."))
    }

    pub(super) fn end_turn(
        &self,
        job: &Job,
        ending: TalkTurnEnding,
        reply: Option<String>,
    ) -> Result<()> {
        let mut turn = self.db.turn(&job.id)?;
        turn.ending = Some(ending);
        turn.reply = reply;
        Ok(self.db.save_turn(&turn)?)
    }

    /// Ends a turn that has no processes and will get no reply.
    fn fail_turn(&self, job: &Job, reason: String) -> Result<()> {
        self.end_turn(job, TalkTurnEnding::Failed, Some(reason))?;
        self.end_the_lease(job, JobState::Revoked)
    }

    fn record_a_turns_spend(
        &self,
        job: &Job,
        spend: Spend,
        session_id: Option<String>,
        session_spend: Spend,
    ) -> Result<()> {
        let mut turn = self.db.turn(&job.id)?;
        turn.cost = spend.cost;
        turn.tokens = spend.tokens;
        turn.session_id = session_id;
        turn.session_spend = session_spend;
        Ok(self.db.save_turn(&turn)?)
    }

    /// The end of what has been asked and answered about a card.
    fn conversation(&self, card: CardId) -> Result<Option<String>> {
        let mut said = String::new();
        for turn in self.db.turns(card)? {
            if turn.ending == Some(TalkTurnEnding::Done) {
                let reply = turn.reply.unwrap_or_default();
                said += &format!("They said:\n{}\n\nYou replied:\n{reply}\n\n", turn.prompt);
            }
        }
        if said.is_empty() {
            return Ok(None);
        }
        Ok(Some(text::tail(&said, CONVERSATION_BYTES).to_owned()))
    }
}
