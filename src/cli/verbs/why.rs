//! What a card waits for: `relay why` and `wait`, and what other verbs say of that.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use clap::Args;

use crate::cli::connection::Connection;
use crate::cli::input::CardArgument;
use crate::cli::show;
use crate::cli::show::style::{QUIET, paint};
use crate::client::Received;
use crate::model::api::endpoints;
use crate::model::api::queries::WaitQuery;
use crate::model::api::views::{CardSummary, CardView};

/// How long a verb that follows a card waits for a board that is restarting.
pub const RESTART_PATIENCE: Duration = Duration::from_secs(60);
const LONGEST_POLL: Duration = Duration::from_secs(25);
const EXIT_NEEDS_A_PERSON: u8 = 3;

/// Say why a card is where it is, and what would move it
#[derive(Args)]
#[command(after_help = "Example: relay why RLY-12")]
pub struct WhyArgs {
    #[command(flatten)]
    card: CardArgument,
}

impl WhyArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        board.show(endpoints::GET_DIAGNOSIS.at(&self.card), |diagnosis| {
            let verdict = paint(QUIET, format!("{}:", diagnosis.verdict));
            format!("{verdict} {}", show::why::why(&diagnosis))
        })
    }
}

/// Wait until a card is done (exit 0) or needs a person (exit 3)
#[derive(Args)]
#[command(after_help = "Example: relay wait RLY-12 --timeout 600")]
pub struct WaitArgs {
    #[command(flatten)]
    card: CardArgument,
    /// Give up after this many seconds, with exit 1
    #[arg(long, value_name = "S")]
    timeout: Option<u32>,
}

impl WaitArgs {
    pub fn run(self, board: &Connection) -> Result<ExitCode> {
        let began = Instant::now();
        let timeout = match self.timeout {
            Some(seconds) => Duration::from_secs(seconds.into()),
            None => Duration::MAX,
        };
        let mut data = board.send(endpoints::GET_CARD.at(&self.card))?.summary();
        loop {
            let card = data.read()?;
            if card.is_at_rest() {
                board.output.show(data, |_| format!("{}: {}", card.card_ref, why(board, &card)))?;
                let is_finished = card.done && !card.needs_you;
                return Ok(if is_finished {
                    ExitCode::SUCCESS
                } else {
                    EXIT_NEEDS_A_PERSON.into()
                });
            }
            let time_left = timeout.saturating_sub(began.elapsed());
            if time_left.is_zero() {
                let why = anstream::adapter::strip_str(&why(board, &card)).to_string();
                bail!("Time is up, and {} is still in {}. {why}", card.card_ref, card.stage);
            }
            let seconds = time_left.min(LONGEST_POLL).as_secs_f64().ceil() as u64;
            let query = WaitQuery { seconds: Some(seconds) };
            let client = board.client.clone().with_patience(time_left.min(RESTART_PATIENCE));
            data = client.send(endpoints::GET_CARD.at(&self.card).query(&query))?.summary();
        }
    }
}

/// Says what was done to a card and, if that leaves it waiting, on what.
pub fn report(
    board: &Connection,
    card: Received<CardView>,
    sentence: impl FnOnce(&CardSummary) -> String,
) -> Result<()> {
    board.output.show(card.summary(), |card| sentence(&card) + &what_comes_next(board, &card))
}

/// Reports, as [`report`] does, a deed such as `Moved` and the stage that the card is now in.
pub fn report_stage(board: &Connection, card: Received<CardView>, deed: &str) -> Result<()> {
    report(board, card, |card| format!("{deed} {}. It is in {}.", card.card_ref, card.stage))
}

/// Gives a new line with the card's diagnosis, if that has a next step or tells of its commit.
fn what_comes_next(board: &Connection, card: &CardSummary) -> String {
    let is_done_with_a_commit = card.done && card.git_sha.is_some();
    match board.try_to_get(endpoints::GET_DIAGNOSIS.at(&card.card_ref)) {
        Some(diagnosis) if diagnosis.fix.is_some() || is_done_with_a_commit => {
            format!("\n{}", show::why::why(&diagnosis))
        }
        _ => String::new(),
    }
}

pub(super) fn why(board: &Connection, card: &CardSummary) -> String {
    match board.try_to_get(endpoints::GET_DIAGNOSIS.at(&card.card_ref)) {
        Some(diagnosis) => show::why::why(&diagnosis),
        None => String::new(),
    }
}
