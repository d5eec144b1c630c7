//! The verbs that show or set one field of a card, such as `relay title`.

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::Value;

use crate::cli::branch_warnings::{commits_that_come_along, missing_base};
use crate::cli::connection::Connection;
use crate::cli::input::{CardArgument, TextArgument};
use crate::cli::show;
use crate::client::Received;
use crate::model::api::endpoints;
use crate::model::api::requests::CardPatch;

/// A verb for one field of a card.
#[derive(Subcommand)]
pub enum FieldVerb {
    /// Set a card's title
    #[command(after_help = "Example: relay title RLY-12 \"Fix the login timeout\"")]
    Title(FieldArgs),
    /// Set a card's description
    #[command(after_help = "Example: relay describe RLY-12 @notes.md")]
    Describe(FieldArgs),
    /// Set a card's spec
    #[command(after_help = "Example: relay spec RLY-12 - < spec.md")]
    Spec(FieldArgs),
    /// Set a card's acceptance criteria
    #[command(after_help = "Example: relay criteria RLY-12 \"- A session lasts 8 hours\"")]
    Criteria(FieldArgs),
    /// Set a card's plan
    #[command(after_help = "Example: relay plan RLY-12 @plan.md")]
    Plan(FieldArgs),
    /// Set a card's tag
    #[command(after_help = "Example: relay tag RLY-12 bug")]
    Tag(FieldArgs),
    /// Name a card's branch; one that exists is adopted
    #[command(after_help = "Example: relay branch RLY-12 fix/login")]
    Branch(FieldArgs),
    /// Set the branch that a card starts from and lands on, before work has begun
    #[command(after_help = "Example: relay base RLY-12 release/2.2")]
    Base(FieldArgs),
    /// Set a card's pull request link
    #[command(after_help = "Example: relay pr RLY-12 https://example.com/pull/7")]
    Pr(FieldArgs),
    /// Set a card's result, as JSON
    #[command(after_help = "Example: relay result RLY-12 '{\"summary\": \"Fixed\"}'")]
    Result(FieldArgs),
}

/// The arguments that all of those verbs take.
#[derive(Args)]
pub struct FieldArgs {
    #[command(flatten)]
    card: CardArgument,
    /// The new value; "" clears it. With none, shows it
    #[arg(allow_hyphen_values = true)]
    text: Option<TextArgument>,
    /// Save only if the text that this replaces has this SHA-256
    #[arg(long, value_name = "SHA256", requires = "text")]
    expect: Option<String>,
}

/// A field of a card that has a verb.
#[derive(Clone, Copy)]
enum CardField {
    Title,
    Description,
    Spec,
    Criteria,
    Plan,
    Tag,
    Branch,
    Base,
    PullRequest,
    Result,
}

impl FieldVerb {
    pub fn run(self, board: &Connection) -> Result<()> {
        match self {
            Self::Title(arguments) => arguments.run(board, CardField::Title),
            Self::Describe(arguments) => arguments.run(board, CardField::Description),
            Self::Spec(arguments) => arguments.run(board, CardField::Spec),
            Self::Criteria(arguments) => arguments.run(board, CardField::Criteria),
            Self::Plan(arguments) => arguments.run(board, CardField::Plan),
            Self::Tag(arguments) => arguments.run(board, CardField::Tag),
            Self::Branch(arguments) => arguments.run(board, CardField::Branch),
            Self::Base(arguments) => arguments.run(board, CardField::Base),
            Self::Pr(arguments) => arguments.run(board, CardField::PullRequest),
            Self::Result(arguments) => arguments.run(board, CardField::Result),
        }
    }
}

impl FieldArgs {
    fn run(self, board: &Connection, field: CardField) -> Result<()> {
        let name = field.json_name();
        let Some(text) = &self.text else {
            let card = board.send(endpoints::GET_CARD.at(&self.card))?;
            let fields = Received::<Value>::new(card.into_json());
            return board.output.show(fields, |card| show::layout::json_value(&card[name]));
        };
        let mut patch = field.patch(text)?;
        if let Some(digest) = self.expect {
            patch.expect.insert(name.to_owned(), digest);
        }
        let card = board.send(endpoints::EDIT_CARD.at(&self.card).body(&patch))?;
        let deed = if card.json()[name].is_null() { "Cleared" } else { "Set" };
        board.output.show(card.summary(), |card| match (field, &card.base) {
            (CardField::Base, Some(base)) => {
                let warning = missing_base(board, &card);
                format!("{} starts from and lands on {base}.{warning}", card.card_ref)
            }
            (CardField::Branch, _) => {
                format!(
                    "{deed} the branch of {}.{}",
                    card.card_ref,
                    commits_that_come_along(board, &card)
                )
            }
            _ => format!("{deed} the {} of {}.", field.label(), card.card_ref),
        })
    }
}

impl CardField {
    fn json_name(self) -> &'static str {
        match self {
            Self::Title => "title",
            Self::Description => "description",
            Self::Spec => "spec",
            Self::Criteria => "acceptance_criteria",
            Self::Plan => "plan",
            Self::Tag => "tag",
            Self::Branch => "branch",
            Self::Base => "base",
            Self::PullRequest => "pr_url",
            Self::Result => "ai_result",
        }
    }

    /// Its name in a sentence.
    fn label(self) -> &'static str {
        match self {
            Self::Criteria => "acceptance criteria",
            Self::PullRequest => "PR link",
            Self::Result => "result",
            other => other.json_name(),
        }
    }

    /// Makes the patch that sets it.
    fn patch(self, text: &TextArgument) -> Result<CardPatch> {
        let mut patch = CardPatch::default();
        match self {
            Self::Title => patch.title = Some(text.read()?),
            Self::Description => patch.description = Some(Some(text.read()?)),
            Self::Spec => patch.spec = Some(Some(text.read()?)),
            Self::Criteria => patch.acceptance_criteria = Some(Some(text.read()?)),
            Self::Plan => patch.plan = Some(Some(text.read()?)),
            Self::Tag => patch.tag = Some(Some(text.read()?)),
            Self::Branch => patch.branch = Some(Some(text.read()?)),
            Self::Base => patch.base = Some(Some(text.read()?)),
            Self::PullRequest => patch.pr_url = Some(Some(text.read()?)),
            Self::Result => patch.ai_result = Some(Some(text.read_json()?)),
        }
        Ok(patch)
    }
}
