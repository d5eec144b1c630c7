//! `relay rewind`: takes a card back to an earlier attempt.

use anyhow::Result;
use clap::Args;

use crate::cli::connection::Connection;
use crate::cli::input::{CardArgument, TextArgument};
use crate::model::api::endpoints;
use crate::model::api::requests::RewindRequest;
use crate::model::ids::AttemptId;
use crate::model::rewind::{RewindTarget, Start};

/// Go back to where an earlier attempt began; later work is kept aside, and an approval is void
#[derive(Args)]
#[command(after_help = "Example: relay rewind RLY-12 --to 31 \"Use the parser that we have\"")]
pub struct RewindArgs {
    #[command(flatten)]
    card: CardArgument,
    /// An attempt's number, as `relay runs` shows it, or `start` to begin again from the base
    #[arg(long, value_name = "N", value_parser = parse_target)]
    to: RewindTarget,
    /// What to do differently; the next agent is given this
    note: Option<TextArgument>,
}

impl RewindArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let note = self.note.map(|note| note.read()).transpose()?;
        let request = RewindRequest { to: self.to, note };
        board.show(endpoints::REWIND_CARD.at(&self.card).body(&request), |rewind| {
            format!("Rewound the card. Run {} is under way, at {}.", rewind.run_id, rewind.node)
        })
    }
}

fn parse_target(text: &str) -> Result<RewindTarget, &'static str> {
    if text == "start" {
        return Ok(RewindTarget::Start(Start::Start));
    }
    match text.trim_start_matches('#').parse() {
        Ok(id) => Ok(RewindTarget::Attempt(AttemptId(id))),
        Err(_) => Err("Give an attempt's number, as `relay runs` shows it, or `start`."),
    }
}
