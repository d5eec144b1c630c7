//! `relay search`, which reads as many pages as its limit needs.

use anyhow::Result;
use clap::Args;

use super::filter::FilterArgs;
use crate::cli::connection::Connection;
use crate::cli::show;
use crate::client::Received;
use crate::model::api::endpoints;
use crate::model::api::queries::CardQuery;
use crate::model::api::views::CardSummary;
use crate::model::input::limits;
use crate::model::text;

/// Find cards by the words in them
#[derive(Args)]
#[command(after_help = "Example: relay search login timeout")]
pub struct SearchArgs {
    /// Each must begin a word of the card's title, tag or text, or be anywhere in a script that
    /// has no spaces. With a filter, there need be none
    #[arg(required_unless_present = "FilterArgs")]
    words: Vec<String>,
    /// Look among archived cards instead
    #[arg(long)]
    archived: bool,
    /// Show at most this many, newest first
    #[arg(long, default_value_t = 50)]
    limit: u32,
    #[command(flatten)]
    filter: FilterArgs,
}

impl SearchArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let limit = self.limit as usize;
        // One card past the limit shows that there are more.
        let mut cards = self.find(board, limit + 1)?;
        let has_more = cards.len() > limit;
        cards.truncate(limit);
        board.output.show(Received::from_items(cards), show::board::matches)?;
        if has_more {
            // Not on standard output, which may be JSON.
            eprintln!("{} Add a word, or raise --limit.", text::cut_short(limit, None, "card"));
        }
        Ok(())
    }

    /// Reads pages until it has `count` cards, or there are no more.
    fn find(&self, board: &Connection, count: usize) -> Result<Vec<Received<CardSummary>>> {
        let mut cards: Vec<Received<CardSummary>> = Vec::new();
        while cards.len() < count {
            let page_size = limits::CARDS_PER_PAGE.min(count - cards.len());
            let query = CardQuery {
                words: Some(self.words.join(" ")),
                limit: Some(page_size),
                after: cards.last().map(|card| card.card_ref().to_owned()),
                archived: self.archived,
                include_done: true,
                filter: self.filter.to_filter(),
            };
            let page = board.send(endpoints::LIST_CARDS.query(&query))?.into_items()?;
            let is_the_last = page.len() < page_size;
            cards.extend(page);
            if is_the_last {
                break;
            }
        }
        Ok(cards)
    }
}
