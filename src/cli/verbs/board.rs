//! The board as a whole: `relay board`, `inbox`, `pause` and `resume`.

use anyhow::Result;
use clap::Args;

use super::filter::FilterArgs;
use crate::cli::connection::Connection;
use crate::cli::show;
use crate::model::api::endpoints;
use crate::model::api::queries::BoardQuery;
use crate::model::card::filter::CardFilter;

/// Show the board
#[derive(Args)]
#[command(after_help = "Example: relay board --done")]
pub struct BoardArgs {
    /// Show the last stage's cards too
    #[arg(long)]
    done: bool,
    #[command(flatten)]
    filter: FilterArgs,
}

impl BoardArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let query = BoardQuery { include_done: self.done, filter: self.filter.to_filter() };
        board.show(endpoints::GET_BOARD.query(&query), |view| {
            stoppage(board) + &show::board::board(&view, self.done)
        })
    }
}

/// List what needs a person, longest wait first
#[derive(Args)]
#[command(after_help = "Example: relay inbox")]
pub struct InboxArgs {
    #[command(flatten)]
    filter: FilterArgs,
}

impl InboxArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let filter = self.filter.to_filter();
        // The whole inbox tells how much of it a filter hides.
        let mut all_waiting = 0;
        if filter.is_set() && board.output.is_for_a_person() {
            all_waiting =
                board.client.call(endpoints::GET_INBOX.query(&CardFilter::default()))?.len();
        }
        board.show(endpoints::GET_INBOX.query(&filter), |cards| {
            let hidden = all_waiting.saturating_sub(cards.len());
            stoppage(board) + &show::board::inbox(&cards, hidden)
        })
    }
}

/// Start nothing new; jobs under way finish
#[derive(Args)]
#[command(after_help = "Example: relay pause")]
pub struct PauseArgs;

impl PauseArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let sentence = "Paused. Jobs under way finish, and nothing starts until `relay resume`.";
        board.say(endpoints::PAUSE_BOARD, sentence)
    }
}

/// Let a paused board work again
#[derive(Args)]
#[command(after_help = "Example: relay resume")]
pub struct ResumeArgs;

impl ResumeArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        board.say(endpoints::RESUME_BOARD, "Resumed.")
    }
}

/// Says why work has stopped, if it has.
fn stoppage(board: &Connection) -> String {
    match board.try_to_get(endpoints::GET_STOPPAGE).flatten() {
        Some(card) => show::board::stoppage(&card),
        None => String::new(),
    }
}
