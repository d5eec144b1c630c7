//! Who has a card: `relay own`, `release` and `take`.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::Args;

use super::why::report_stage;
use crate::cli::connection::Connection;
use crate::cli::input::{CardArgument, TextArgument};
use crate::client::Received;
use crate::model::api::endpoints;
use crate::model::api::requests::{CardPatch, NewComment};
use crate::model::api::views::CardView;
use crate::model::card::OwnerKind;

const HAND_BACK_PATIENCE: Duration = Duration::from_secs(30);
const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(100);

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
        report_a_hand_over(board, &self.card, card)
    }
}

pub(super) fn hand_to_the_agent(board: &Connection, card: &CardArgument) -> Result<()> {
    let patch = CardPatch { owners: Some(vec!["agent".to_owned()]), ..CardPatch::default() };
    let reply = board.send(endpoints::EDIT_CARD.at(card).body(&patch))?;
    report_a_hand_over(board, card, reply)
}

/// Says where a card has gone. That is not known until its runner has looked in its tree, if a
/// person may have left work there.
fn report_a_hand_over(
    board: &Connection,
    name: &CardArgument,
    mut card: Received<CardView>,
) -> Result<()> {
    let is_a_persons = |card: &Received<CardView>| -> Result<bool> {
        Ok(card.read()?.summary.active_owner == Some(OwnerKind::Human))
    };
    let began = Instant::now();
    while is_a_persons(&card)? {
        let why = board.client.call(endpoints::GET_DIAGNOSIS.at(name))?;
        let cannot_go_on = why.fix.is_some() || began.elapsed() >= HAND_BACK_PATIENCE;
        std::thread::sleep(LOOK_AGAIN_AFTER);
        card = board.send(endpoints::GET_CARD.at(name))?;
        if cannot_go_on && is_a_persons(&card)? {
            return board.output.show(card.summary(), |card| {
                let why = super::why::why(board, &card);
                format!("{} is not with its agent yet. {why}", card.card_ref)
            });
        }
    }
    report_stage(board, card, "Handed over")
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
