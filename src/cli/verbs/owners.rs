//! Who has a card: `relay own`, `release` and `take`.

use anyhow::{Context, Result};
use clap::Args;

use super::why::report_stage;
use crate::cli::connection::Connection;
use crate::cli::input::{CardArgument, TextArgument};
use crate::model::api::endpoints;
use crate::model::api::requests::{CardPatch, NewComment};

/// Hand a card to the agent
#[derive(Args)]
#[command(after_help = "Example: relay own RLY-12")]
pub struct OwnArgs {
    #[command(flatten)]
    card: CardArgument,
    /// What the agent should know or do next
    note: Option<TextArgument>,
}

impl OwnArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let Some(note) = &self.note else { return hand_to_the_agent(board, &self.card) };
        let note = NewComment { body: note.read()? };
        let card = board.send(endpoints::HAND_BACK_CARD.at(&self.card).body(&note))?;
        report_stage(board, card, "Handed over")
    }
}

pub(super) fn hand_to_the_agent(board: &Connection, card: &CardArgument) -> Result<()> {
    set_owners(board, card, vec!["agent".to_owned()], "Handed over")
}

/// Leave a card without an owner
#[derive(Args)]
#[command(after_help = "Example: relay release RLY-12")]
pub struct ReleaseArgs {
    #[command(flatten)]
    card: CardArgument,
}

impl ReleaseArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        set_owners(board, &self.card, Vec::new(), "Released")
    }
}

/// Take a card over, which stops its agent
#[derive(Args)]
#[command(after_help = "Example: relay take RLY-12")]
pub struct TakeArgs {
    #[command(flatten)]
    card: CardArgument,
}

impl TakeArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let me = board.client.call(endpoints::GET_IDENTITY)?;
        let user_id =
            me.user_id.context("Only a person can take a card. Sign in with your own key.")?;
        set_owners(board, &self.card, vec![format!("user:{user_id}")], "Took")
    }
}

fn set_owners(
    board: &Connection,
    card: &CardArgument,
    owners: Vec<String>,
    deed: &str,
) -> Result<()> {
    let patch = CardPatch { owners: Some(owners), ..CardPatch::default() };
    let card = board.send(endpoints::EDIT_CARD.at(card).body(&patch))?;
    report_stage(board, card, deed)
}
