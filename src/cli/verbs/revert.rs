//! `relay revert`: undoes a card's landing.

use anyhow::Result;
use clap::Args;

use super::why::report;
use crate::cli::connection::Connection;
use crate::cli::input::{CardArgument, TextArgument};
use crate::model::api::endpoints;
use crate::model::api::requests::RevertRequest;

/// Undo a card's landing; the revert is tested, and lands ahead of other cards
#[derive(Args)]
#[command(after_help = "Example: relay revert RLY-12 \"It signs everyone out at midnight\"")]
pub struct RevertArgs {
    #[command(flatten)]
    card: CardArgument,
    /// Why; the card's next agent is given this
    #[arg(allow_hyphen_values = true)]
    why: TextArgument,
}

impl RevertArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let request = RevertRequest { reason: self.why.read()? };
        let revert = board.send(endpoints::REVERT_CARD.at(&self.card).body(&request))?;
        report(board, revert, |revert| {
            let base = revert.base.as_deref().unwrap_or("the base");
            format!(
                "Created {} in {}. It lands on {base} ahead of other cards, if the tests pass.",
                revert.card_ref, revert.stage
            )
        })
    }
}
