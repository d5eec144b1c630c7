//! A card's question to a person: `relay needs-input` and `answer`.

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::why::report_stage;
use crate::cli::connection::Connection;
use crate::cli::input::{CardArgument, TextArgument, read_optional};
use crate::model::api::endpoints;
use crate::model::api::requests::{AnswerRequest, AskRequest};
use crate::model::ids::EntryId;
use crate::runner::job::outcome;

/// Ask a person, and park the card until they answer
#[derive(Args)]
#[command(after_help = "Example: relay needs-input RLY-12 \"Should old sessions stay valid?\"")]
pub struct NeedsInputArgs {
    #[command(flatten)]
    card: CardArgument,
    /// What to ask
    #[arg(required_unless_present = "questions", allow_hyphen_values = true)]
    question: Option<TextArgument>,
    /// A JSON list of {prompt, options, allow_text}
    #[arg(long, value_name = "JSON")]
    questions: Option<TextArgument>,
}

impl NeedsInputArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let questions = self.questions.as_ref().map(TextArgument::read_json).transpose()?;
        let question = read_optional(&self.question)?;
        let endpoint = endpoints::ASK_A_PERSON.at(&self.card);
        let request = match questions {
            Some(questions) => {
                endpoint.unchecked_body(&json!({"question": question, "questions": questions}))
            }
            None => endpoint.body(&AskRequest { question, questions: None }),
        };
        let card = board.send(request)?.summary();
        outcome::note_a_question(card.card_ref());
        board
            .output
            .show(card, |card| format!("Asked. {} waits for a person's answer.", card.card_ref))
    }
}

/// Answer a card's question, which resumes its run
#[derive(Args)]
#[command(after_help = "Example: relay answer RLY-12 \"Yes, until they expire\"")]
pub struct AnswerArgs {
    #[command(flatten)]
    card: CardArgument,
    /// The answer
    #[arg(allow_hyphen_values = true)]
    text: TextArgument,
    /// Answer only if this is still the card's question, as `relay why` numbers it
    #[arg(long, value_name = "ID")]
    question: Option<i64>,
}

impl AnswerArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let answer =
            AnswerRequest { answer: self.text.read()?, question_id: self.question.map(EntryId) };
        let card = board.send(endpoints::ANSWER_CARD.at(&self.card).body(&answer))?;
        report_stage(board, card, "Answered")
    }
}
