//! `relay history`: the earlier versions of a card's text.

use anyhow::Result;
use clap::Args;

use crate::cli::connection::Connection;
use crate::cli::input::CardArgument;
use crate::cli::show;
use crate::model::api::endpoints;
use crate::model::ids::TextVersionId;

/// List the earlier versions of a card's text, show one, or put it back
#[derive(Args)]
#[command(after_help = "Example: relay history RLY-12 7 --restore")]
pub struct HistoryArgs {
    #[command(flatten)]
    card: CardArgument,
    /// Show the whole of this one, by its number in the list
    id: Option<i64>,
    /// Put it back; what it replaces is kept too
    #[arg(long, requires = "id")]
    restore: bool,
}

impl HistoryArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let Some(id) = self.id.map(TextVersionId) else {
            let versions = endpoints::LIST_TEXT_VERSIONS.at(&self.card);
            return board.show(versions, show::card::text_versions);
        };
        if !self.restore {
            let version = endpoints::GET_TEXT_VERSION.at(&self.card).at(&id);
            return board.show(version, |version| version.text);
        }
        let card = board.send(endpoints::RESTORE_TEXT_VERSION.at(&self.card).at(&id))?;
        board
            .output
            .show(card.summary(), |card| format!("Put text {id} back on {}.", card.card_ref))
    }
}
