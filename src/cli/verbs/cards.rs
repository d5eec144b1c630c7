//! One card: showing, creating, commenting, moving and archiving it, and its blockers.

use anyhow::Result;
use clap::Args;
use itertools::Itertools;

use super::why::{report, report_stage};
use crate::cli::branch_warnings::missing_base;
use crate::cli::connection::{Connection, this_boards_repository};
use crate::cli::input::{CardArgument, TextArgument, read_optional};
use crate::cli::show;
use crate::model::api::endpoints;
use crate::model::api::requests::{CardPatch, MoveRequest, NewCard, NewComment};
use crate::model::api::views::CardView;
use crate::model::board::stage::StageName;
use crate::model::card::CardStatus;

/// Show a card
#[derive(Args)]
#[command(after_help = "Example: relay card RLY-12 --field status")]
pub struct CardArgs {
    #[command(flatten)]
    card: CardArgument,
}

impl CardArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        board.show(endpoints::GET_CARD.at(&self.card), |view| {
            let diagnosis = board.try_to_get(endpoints::GET_DIAGNOSIS.at(&self.card));
            show::card::card(&view, diagnosis.as_ref())
        })
    }
}

/// Write a new card
#[derive(Args)]
#[command(after_help = "Example: relay create \"Fix the login timeout\" --stage \"Next up\" \
    --description @notes.md")]
pub struct CreateArgs {
    /// What is wanted, in a line
    title: String,
    /// Where it goes [default: the first stage]
    #[arg(long)]
    stage: Option<String>,
    /// What is wanted, in full
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    description: Option<TextArgument>,
    /// A short label
    #[arg(long)]
    tag: Option<String>,
    /// Cards that must be done first
    #[arg(long, value_name = "REFS", value_delimiter = ',')]
    depends_on: Vec<String>,
    /// The branch to start from and land on [default: the repository's]
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
    /// A card to build on; this one starts once that is in review, and lands after it
    #[arg(long, value_name = "REF")]
    on: Option<String>,
    /// Its repository [default: the clone or folder that you are in]
    #[arg(long, value_name = "NAME")]
    repo: Option<String>,
    /// The agent for its steps [default: the board's]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
}

impl CreateArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let mut repo = self.repo;
        // The board puts a card in its parent's repository.
        if self.on.is_none() {
            repo = this_boards_repository(&board.client, repo)?;
        }
        let place = repo.as_ref().map(|name| format!(", in the repository {name}"));
        let new = NewCard {
            title: self.title,
            stage: self.stage.map(StageName::Name),
            description: read_optional(&self.description)?,
            tag: self.tag,
            depends_on: Some(self.depends_on),
            base: self.base,
            on: self.on,
            agent: self.agent,
            repo,
            ..NewCard::default()
        };
        let card = board.send(endpoints::CREATE_CARD.body(&new))?;
        report(board, card, |card| {
            let place = place.unwrap_or_default();
            let warning =
                if new.base.is_some() { missing_base(board, card) } else { String::new() };
            format!("Created {} in {}{place}.{warning}", card.card_ref, card.stage)
        })
    }
}

/// Choose a card's agent, from its next step on
#[derive(Args)]
#[command(after_help = "Example: relay assign RLY-12 Codex")]
pub struct AssignArgs {
    #[command(flatten)]
    card: CardArgument,
    /// An agent from `relay agent list`. A node that names its own keeps that
    #[arg(value_name = "NAME", required_unless_present = "clear")]
    agent: Option<String>,
    /// Go back to the board's default agent
    #[arg(long, conflicts_with = "agent")]
    clear: bool,
}

impl AssignArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let patch = CardPatch { agent: Some(self.agent), ..CardPatch::default() };
        board.show(endpoints::EDIT_CARD.at(&self.card).body(&patch), |card| {
            let agent = card.summary.agent.as_deref().unwrap_or("the board's default agent");
            format!("{} goes to {agent} from its next step on.", card.summary.card_ref)
        })
    }
}

/// Set the cards that must be done before this one
#[derive(Args)]
#[command(after_help = "Example: relay depends RLY-12 RLY-10 RLY-11")]
pub struct DependsArgs {
    #[command(flatten)]
    card: CardArgument,
    /// Replaces the list. With none, shows it
    #[arg(value_name = "BLOCKERS", value_delimiter = ',')]
    blockers: Vec<String>,
    /// Remove them all
    #[arg(long, conflicts_with = "blockers")]
    clear: bool,
}

impl DependsArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        if self.blockers.is_empty() && !self.clear {
            return board.show(endpoints::GET_CARD.at(&self.card), describe_blockers);
        }
        let patch = CardPatch { depends_on: Some(self.blockers), ..CardPatch::default() };
        board.show(endpoints::EDIT_CARD.at(&self.card).body(&patch), describe_blockers)
    }
}

fn describe_blockers(card: CardView) -> String {
    let card_ref = card.summary.card_ref;
    if card.depends_on.is_empty() {
        return format!("{card_ref} waits for no other card.");
    }
    let blockers = card.depends_on.iter().map(|blocker| &blocker.card_ref).join(", ");
    format!("{card_ref} waits for {blockers}.")
}

/// Comment on a card; its next agent step reads it
#[derive(Args)]
#[command(after_help = "Example: relay comment RLY-12 \"Keep the old flag working\"")]
pub struct CommentArgs {
    #[command(flatten)]
    card: CardArgument,
    /// What to say
    #[arg(allow_hyphen_values = true)]
    text: TextArgument,
}

impl CommentArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let comment = NewComment { body: self.text.read()? };
        board.say(endpoints::ADD_COMMENT.at(&self.card).body(&comment), "Commented.")
    }
}

/// Move a card to a stage
#[derive(Args)]
#[command(after_help = "Example: relay move RLY-12 \"Next up\" --position 0")]
pub struct MoveArgs {
    #[command(flatten)]
    card: CardArgument,
    /// The stage's name, in any letter case
    stage: String,
    /// Its place there, from 0 at the top; the last stage is in order of arrival [default: the
    /// bottom]
    #[arg(long, value_name = "N")]
    position: Option<u32>,
}

impl MoveArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let destination =
            MoveRequest { stage: StageName::Name(self.stage), position: self.position };
        let card = board.send(endpoints::MOVE_CARD.at(&self.card).body(&destination))?;
        report_stage(board, card, "Moved")
    }
}

/// Set the status of a card that has no active run
#[derive(Args)]
#[command(after_help = "Example: relay status RLY-12 ready")]
pub struct StatusArgs {
    #[command(flatten)]
    card: CardArgument,
    /// One that the stage does not allow becomes the stage's default
    status: CardStatus,
}

impl StatusArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let wanted = self.status;
        let patch = CardPatch { status: Some(wanted), ..CardPatch::default() };
        let card = board.send(endpoints::EDIT_CARD.at(&self.card).body(&patch))?;
        report(board, card, |card| {
            let result = format!("{} is now {}", card.card_ref, card.status);
            if card.status == wanted {
                format!("{result}.")
            } else {
                format!("{result}, since a card in {} cannot be {wanted}.", card.stage)
            }
        })
    }
}

/// Take a card off the board, and cancel its run
#[derive(Args)]
#[command(after_help = "Example: relay archive RLY-12")]
pub struct ArchiveArgs {
    #[command(flatten)]
    card: CardArgument,
}

impl ArchiveArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let card = board.send(endpoints::ARCHIVE_CARD.at(&self.card))?;
        board.output.show(card.summary(), |card| format!("Archived {}.", card.card_ref))
    }
}

/// Bring an archived card back
#[derive(Args)]
#[command(after_help = "Example: relay restore RLY-12")]
pub struct RestoreArgs {
    #[command(flatten)]
    card: CardArgument,
}

impl RestoreArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let card = board.send(endpoints::RESTORE_CARD.at(&self.card))?;
        report(board, card, |card| format!("Restored {} to {}.", card.card_ref, card.stage))
    }
}
