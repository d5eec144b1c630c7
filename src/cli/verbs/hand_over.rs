//! Verbs that pass a card between people and the agent.

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use serde_json::json;

use super::{Card, report, talk};
use crate::cli::input::{Text, read_optional};
use crate::cli::output::Output;
use crate::client::Client;
use crate::model::api::requests::{Answer, Approve, LineComment, Move, NewComment, Reject};
use crate::model::api::views::{CardSummary, CheckpointView, Identity, Steered};
use crate::model::board::stage::StageName;
use crate::model::card::Status;
use crate::model::ids::EntryId;

use crate::ops::checkout::checkout;
use crate::runner::job::outcome;

#[derive(Subcommand)]
pub enum Verb {
    /// Move a card to a stage
    #[command(after_help = "Example: relay move RLY-12 \"Next up\" --position 0")]
    Move {
        #[command(flatten)]
        card: Card,
        /// The stage's name, in any letter case
        stage: String,
        /// Its place there, from 0 at the top; the last stage is in order of arrival [default: the bottom]
        #[arg(long, value_name = "N")]
        position: Option<u32>,
    },
    /// Set the status of a card that has no active run
    #[command(after_help = "Example: relay status RLY-12 ready")]
    Status {
        #[command(flatten)]
        card: Card,
        /// One that the stage does not allow becomes the stage's default
        status: Status,
    },
    /// Hand a card to the agent
    #[command(after_help = "Example: relay own RLY-12")]
    Own(Card),
    /// Leave a card without an owner
    #[command(after_help = "Example: relay release RLY-12")]
    Release(Card),
    /// Take a card over, which stops its agent
    #[command(after_help = "Example: relay take RLY-12")]
    Take(Card),
    /// Ask a person, and park the card until they answer
    #[command(after_help = "Example: relay needs-input RLY-12 \"Should old sessions stay valid?\"")]
    NeedsInput {
        #[command(flatten)]
        card: Card,
        /// What to ask
        #[arg(required_unless_present = "questions", allow_hyphen_values = true)]
        question: Option<Text>,
        /// A JSON list of {prompt, options, allow_text}
        #[arg(long, value_name = "JSON")]
        questions: Option<Text>,
    },
    /// Answer a card's question, which resumes its run
    #[command(after_help = "Example: relay answer RLY-12 \"Yes, until they expire\"")]
    Answer {
        #[command(flatten)]
        card: Card,
        /// The answer
        #[arg(allow_hyphen_values = true)]
        text: Text,
        /// Answer only if this is still the card's question, as `relay why` numbers it
        #[arg(long, value_name = "ID")]
        question: Option<i64>,
    },
    /// Approve a card that is in review
    #[command(after_help = "Example: relay approve RLY-12 --sha 3f9c2ab")]
    Approve {
        #[command(flatten)]
        card: Card,
        #[command(flatten)]
        seen: Seen,
    },
    /// Send a card in review back, with a note
    #[command(
        after_help = "Example: relay reject RLY-12 \"Handle an empty list\" --comment \"src/list.rs:40:This panics\""
    )]
    Reject {
        #[command(flatten)]
        card: Card,
        /// What to change
        #[arg(allow_hyphen_values = true)]
        note: Option<Text>,
        /// The stage to send it to, if not the usual one
        #[arg(long, value_name = "STAGE")]
        to: Option<String>,
        /// A comment on one line of the diff; may be repeated
        #[arg(long = "comment", value_name = "PATH:LINE:TEXT", value_parser = line_comment)]
        comments: Vec<LineComment>,
        #[command(flatten)]
        seen: Seen,
    },
    /// Stop the card's agent, and have it go on with a note
    #[command(after_help = "Example: relay steer RLY-12 \"Use the existing parser\"")]
    Steer {
        #[command(flatten)]
        card: Card,
        /// What it should do differently
        #[arg(allow_hyphen_values = true)]
        note: Text,
    },
    /// Ask an agent about a card; it reads, and changes nothing
    #[command(after_help = "Example: relay talk RLY-12 \"Why did you add a cache?\"")]
    Talk {
        #[command(flatten)]
        card: Card,
        /// What to ask [default: show what has been said]
        message: Option<Text>,
        /// Stop the reply that is under way
        #[arg(long, conflicts_with = "message")]
        stop: bool,
    },
    /// Check out a card's commit in this clone, from whichever machine made it
    #[command(after_help = "Example: relay checkout RLY-12 --branch")]
    Checkout {
        #[command(flatten)]
        card: Card,
        /// Be on the card's branch, to add commits to it, and not detached
        #[arg(long)]
        branch: bool,
    },
}

/// What a review was of.
#[derive(Args)]
pub struct Seen {
    /// Only if this is still the card's commit
    #[arg(long, alias = "git-sha")]
    sha: Option<String>,
    /// Only if the card's commit and text still have this fingerprint
    #[arg(long)]
    fingerprint: Option<String>,
}

impl Verb {
    pub fn run(self, client: &Client, output: &Output) -> Result<()> {
        let (card, deed) = match self {
            Verb::Move { card, stage, position } => {
                let request = Move { stage: StageName::Name(stage), position };
                (card.post_confirmed(client, output, "move", &request)?, "Moved")
            }
            Verb::Status { card, status } => {
                let card = card.patch(client, &json!({"status": status}))?;
                return report(client, output, card, |card| {
                    let reason = (card.status != status)
                        .then(|| format!(", since a card in {} cannot be {status}", card.stage));
                    format!(
                        "{} is now {}{}.",
                        card.card_ref,
                        card.status,
                        reason.unwrap_or_default()
                    )
                });
            }
            Verb::Steer { card, note } => {
                return output.show(
                    card.post(client, "steer", &NewComment { body: note.read()? })?,
                    steered,
                );
            }
            Verb::Talk { card, stop: true, .. } => return talk::stop(client, &card, output),
            Verb::Talk { card, message: Some(message), .. } => {
                return talk::ask(client, &card, message.read()?, output);
            }
            Verb::Talk { card, .. } => return talk::recall(client, &card, output),
            Verb::Checkout { card, branch } => {
                return output.show(checkout(client, &card.card_ref, branch)?, |view| {
                    checked_out(view, branch)
                });
            }
            Verb::Own(card) => (card.patch(client, &json!({"owners": ["agent"]}))?, "Handed over"),
            Verb::Release(card) => (card.patch(client, &json!({"owners": []}))?, "Released"),
            Verb::Take(card) => {
                let me = client
                    .get::<Identity>("/me")?
                    .user_id
                    .context("Only a person can take a card. Sign in with your own key.")?;
                (card.patch(client, &json!({"owners": [format!("user:{me}")]}))?, "Took")
            }
            Verb::NeedsInput { card, question, questions } => {
                let questions = questions.as_ref().map(Text::read_json).transpose()?;
                let card = card.post(
                    client,
                    "needs-input",
                    &json!({"question": read_optional(&question)?, "questions": questions}),
                )?;
                outcome::note_a_question(card["ref"].as_str().unwrap_or_default());
                return output.show(card, |card: CardSummary| {
                    format!("Asked. {} waits for a person's answer.", card.card_ref)
                });
            }
            Verb::Answer { card, text, question } => {
                let request = Answer { answer: text.read()?, question_id: question.map(EntryId) };
                (card.post(client, "answer", &request)?, "Answered")
            }
            Verb::Approve { card, seen } => {
                let request = Approve { git_sha: seen.sha, fingerprint: seen.fingerprint };
                (card.post(client, "approve", &request)?, "Approved")
            }
            Verb::Reject { card, note, to, comments, seen } => {
                let request = Reject {
                    note: read_optional(&note)?,
                    to: to.map(StageName::Name),
                    comments,
                    git_sha: seen.sha,
                    fingerprint: seen.fingerprint,
                };
                (card.post(client, "reject", &request)?, "Rejected")
            }
        };
        report(client, output, card, |card| {
            format!("{deed} {}. It is in {}.", card.card_ref, card.stage)
        })
    }
}

fn steered(Steered { restarted, .. }: Steered) -> String {
    if restarted.is_empty() {
        return "Saved, but no agent is at work on the card. The note goes to the next one, if one runs: \
                to be sure of that, reject the card at its review, or answer its question."
            .to_owned();
    }
    format!("Steered. Stopping {}, to go on with your note.", restarted.join(" and "))
}

fn checked_out(view: CheckpointView, on_its_branch: bool) -> String {
    let commit = view.git_sha.short();
    match view.branch.filter(|_| on_its_branch) {
        None => format!("At the card's commit {commit}, detached."),
        Some(name) => format!(
            "On {name}, with the card's commit {commit}. Push what you add, if there is a remote, and \
             switch to another branch. The card takes it in before its next step."
        ),
    }
}

fn line_comment(argument: &str) -> Result<LineComment, String> {
    let mut parts = argument.splitn(3, ':');
    match (parts.next(), parts.next().and_then(|line| line.parse().ok()), parts.next()) {
        (Some(path), Some(line), Some(body)) => Ok(LineComment {
            path: path.to_owned(),
            line,
            body: body.trim().to_owned(),
            ..LineComment::default()
        }),
        _ => Err("write it as PATH:LINE:TEXT".to_owned()),
    }
}
