//! Asking a person, their answer, and their steering of an agent at work.

use crate::board::error::{refuse, refuse_with};
use crate::board::runs::RunDriver;
use crate::board::{ReadTx, Result, WriteTx};
use crate::model::api::requests::{AnswerRequest, AskRequest};
use crate::model::api::views::{CardView, SteerReply};
use crate::model::card::CardStatus;
use crate::model::card::timeline::{self, EntryType, Question, TimelineEntry};
use crate::model::ids::{CardId, EntryId};
use crate::model::input::limits;
use crate::model::refusal::RefusalCode;
use crate::model::remedy::{Remedy, ShowTarget};

impl WriteTx<'_> {
    pub fn ask(&self, card_ref: &str, ask: AskRequest) -> Result<CardView> {
        let mut card = self.card_on_the_board(card_ref)?;
        self.refuse_before_a_pick(card.id, "ask a question")?;
        let stage = self.columns.get(card.stage_id);
        if !stage.kind.is_worked() {
            let message = format!(
                "A card can wait for an answer only in a work or planning stage, and this one is \
                 in {}. Leave a comment instead.",
                stage.name
            );
            return refuse_with(
                RefusalCode::Invalid,
                message,
                Remedy::Comment { card: self.ref_of(card.id) },
            );
        }
        let questions = ask.questions.filter(|questions| !questions.is_empty());
        if questions.iter().flatten().any(|question| question.prompt.trim().is_empty()) {
            return refuse(
                RefusalCode::Invalid,
                "One of the questions has no prompt. Give it one.",
            );
        }
        let list = questions.as_deref().map(Question::written_out);
        let parts: Vec<_> = ask.question.into_iter().chain(list.clone()).collect();
        let text = limits::required_text("question", parts.join("\n\n"))?;
        let prose_bytes = list.map(|list| (text.len() - list.len()) as u32);
        let entry = TimelineEntry::new(EntryType::Question, self.author(), text, self.now);
        self.db.insert_entry(card.id, &TimelineEntry { questions, prose_bytes, ..entry })?;

        if let Some(mut run) = RunDriver::of_active_run(self, &mut card)? {
            run.wait_for_an_answer()?;
        }
        self.set_status(&mut card, CardStatus::NeedsInput)?;
        self.view(&card)
    }

    pub fn answer(&self, card_ref: &str, request: AnswerRequest) -> Result<CardView> {
        let AnswerRequest { answer, question_id } = request;
        let mut card = self.card_on_the_board(card_ref)?;
        let name = self.ref_of(card.id);
        if self.has_open_tries(card.id)? {
            let message = format!("{name} has tries. Answer the one that asks, such as {name}.1.");
            let remedy = Remedy::See(ShowTarget::WhyItWaits(name));
            return refuse_with(RefusalCode::NoQuestion, message, remedy);
        }
        if card.status != CardStatus::NeedsInput {
            let message = format!("{name} is not waiting for an answer. Leave a comment instead.");
            return refuse_with(RefusalCode::NoQuestion, message, Remedy::Comment { card: name });
        }
        if question_id.is_some() && question_id != self.open_question(card.id)? {
            let message = format!(
                "{name} now asks something else, so this answer was not recorded. Read the new \
                 question."
            );
            return refuse_with(
                RefusalCode::StaleQuestion,
                message,
                Remedy::See(ShowTarget::WhyItWaits(name)),
            );
        }
        self.record(card.id, EntryType::Answer, limits::required_text("answer", answer)?)?;
        if card.is_owned_by_a_person() {
            self.set_status(&mut card, CardStatus::Working)?;
        } else if let Some(mut run) = RunDriver::of_active_run(self, &mut card)? {
            run.resume_with_an_answer()?;
        } else {
            self.set_status(&mut card, CardStatus::Ready)?;
        }
        self.view(&card)
    }

    /// Gives a note to the agents at work on a card. With none at work, it waits for the next one.
    pub fn steer(&self, card_ref: &str, body: String) -> Result<SteerReply> {
        let card = self.card_on_the_board(card_ref)?;
        let id = self.record(card.id, EntryType::Steer, limits::required_text("note", body)?)?;
        self.pass_comments_to_its_tries(card.id)?;
        let mut restarted = Vec::new();
        for mut one in self.db.open_tries(card.id)?.into_iter().chain([card]) {
            if let Some(mut run) = RunDriver::of_active_run(self, &mut one)? {
                restarted.extend(run.steer()?);
            }
        }
        Ok(SteerReply { comment: self.db.entry(id)?.into(), restarted })
    }
}

impl ReadTx<'_> {
    /// The timeline's entry for what an answer would now be to.
    pub(in crate::board) fn open_question(&self, card: CardId) -> Result<Option<EntryId>> {
        Ok(timeline::unanswered(&self.db.timeline(card)?).last().map(|entry| entry.id))
    }
}
