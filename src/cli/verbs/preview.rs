//! `relay preview`.

use std::time::Duration;

use anyhow::Result;
use clap::Args;

use crate::cli::connection::Connection;
use crate::cli::input::CardArgument;
use crate::model::preview::SILENCE_MAX_S;
use crate::ops::preview;

/// Run a card's app on this machine, in the sandbox, until Ctrl-C
#[derive(Args)]
#[command(after_help = "Example: relay preview RLY-12")]
pub struct PreviewArgs {
    #[command(flatten)]
    card: CardArgument,
    /// How long the app may print nothing before its port answers
    #[arg(long, value_name = "SECONDS", default_value_t = SILENCE_MAX_S,
          value_parser = clap::value_parser!(u64).range(1..=86_400))]
    wait: u64,
}

impl PreviewArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        preview::run(&board.client, &self.card.to_string(), Duration::from_secs(self.wait))
    }
}
