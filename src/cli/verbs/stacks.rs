//! `relay stack`: a card's chain, and putting it on a parent or taking it off.

use anyhow::Result;
use clap::Args;

use super::why::report;
use crate::cli::connection::Connection;
use crate::cli::input::CardArgument;
use crate::cli::show;
use crate::client::Received;
use crate::model::api::endpoints;
use crate::model::api::queries::LogRangeQuery;
use crate::model::api::requests::CardPatch;
use crate::model::api::views::StackedCard;

/// Show the chain that a card is in, or change the card that it builds on
#[derive(Args)]
#[command(after_help = "Example: relay stack RLY-12 --on RLY-11")]
pub struct StackArgs {
    #[command(flatten)]
    card: CardArgument,
    /// Build on this card, before work has begun
    #[arg(long, value_name = "REF", group = "action")]
    on: Option<String>,
    /// Build on none; its own commits move to the base
    #[arg(long, group = "action")]
    off: bool,
    /// Show what its latest restack printed
    #[arg(long, group = "action")]
    log: bool,
}

impl StackArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        if self.log {
            return self.show_the_log(board);
        }
        if self.on.is_none() && !self.off {
            let mut card = board.send(endpoints::GET_CARD.at(&self.card))?.into_json();
            let stack = Received::<Vec<StackedCard>>::new(card["stack"].take());
            return board.output.show(stack, |stack| show::card::stack(&stack));
        }
        let patch = CardPatch { on: Some(self.on), ..CardPatch::default() };
        let card = board.send(endpoints::EDIT_CARD.at(&self.card).body(&patch))?;
        report(board, card, |card| match &card.on {
            Some(parent) => format!("{} builds on {parent}.", card.card_ref),
            None => format!("{} builds on no other card.", card.card_ref),
        })
    }

    /// Shows the log's end, which is where a failure is.
    fn show_the_log(&self, board: &Connection) -> Result<()> {
        const END_BYTES: u64 = 256 * 1024;
        let from = |offset: u64, limit: Option<usize>| {
            let query = LogRangeQuery { offset: Some(offset), limit };
            endpoints::GET_RESTACK_LOG.at(&self.card).query(&query)
        };
        let size = board.client.call(from(0, Some(0)))?.first().map_or(0, |log| log.size);
        board.show(from(size.saturating_sub(END_BYTES), None), |parts| {
            parts.into_iter().map(|part| part.text).collect()
        })
    }
}
