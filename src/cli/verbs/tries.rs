//! `relay try` and `relay pick`: several agents try a card, and a person picks one.

use anyhow::Result;
use clap::Args;

use super::why::report;
use crate::cli::connection::Connection;
use crate::cli::input::CardArgument;
use crate::cli::show;
use crate::model::api::endpoints;
use crate::model::api::requests::{NewTries, PickRequest};

/// Have several agents each try a card, or compare their tries
#[derive(Args)]
#[command(after_help = "Example: relay try RLY-12 --agents Claude,Codex")]
pub struct TryArgs {
    #[command(flatten)]
    card: CardArgument,
    /// Start a try with each of these, up to four; a name may repeat
    #[arg(long, value_name = "NAMES", value_delimiter = ',', group = "action")]
    agents: Vec<String>,
    /// Stop waiting: stop the tries that have not ended
    #[arg(long, group = "action")]
    stop: bool,
}

/// Make one of a card's tries its work; the others are kept
#[derive(Args)]
#[command(after_help = "Example: relay pick RLY-12 2")]
pub struct PickArgs {
    #[command(flatten)]
    card: CardArgument,
    /// The try's number, as `relay try` shows it
    #[arg(value_name = "N")]
    number: u32,
}

impl TryArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        if self.stop {
            return board.show(endpoints::STOP_TRIES.at(&self.card), show::tries::side_by_side);
        }
        if self.agents.is_empty() {
            return board.show(endpoints::LIST_TRIES.at(&self.card), show::tries::side_by_side);
        }
        let new = NewTries { agents: self.agents };
        board.show(endpoints::START_TRIES.at(&self.card).body(&new), show::tries::started)
    }
}

impl PickArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let number = self.number;
        let card = board.send(endpoints::PICK_TRY.at(&self.card).body(&PickRequest { number }))?;
        report(board, card, |card| {
            format!("Picked try {number}. {} is in {}.", card.card_ref, card.stage)
        })
    }
}
