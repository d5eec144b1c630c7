//! Speaking to a card's agent: `relay steer` and `talk`.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::Args;

use crate::cli::connection::Connection;
use crate::cli::input::{CardArgument, TextArgument};
use crate::cli::show;
use crate::model::api::endpoints;
use crate::model::api::requests::{NewComment, TalkRequest};
use crate::model::api::views::SteerReply;
use crate::model::card::talk::TalkTurnStatus;

const PAUSE_BETWEEN_LOOKS: Duration = Duration::from_millis(200);

/// Stop the card's agent, and have it go on with a note
#[derive(Args)]
#[command(after_help = "Example: relay steer RLY-12 \"Use the existing parser\"")]
pub struct SteerArgs {
    #[command(flatten)]
    card: CardArgument,
    /// What it should do differently
    #[arg(allow_hyphen_values = true)]
    note: TextArgument,
}

impl SteerArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let note = NewComment { body: self.note.read()? };
        board.show(endpoints::STEER_CARD.at(&self.card).body(&note), describe_steer)
    }
}

fn describe_steer(SteerReply { restarted, .. }: SteerReply) -> String {
    if restarted.is_empty() {
        return "Saved, but no agent is at work on the card. The note goes to the next one, if one \
                runs: to be sure of that, reject the card at its review, or answer its question."
            .to_owned();
    }
    format!("Steered. Stopping {}, to go on with your note.", restarted.join(" and "))
}

/// Ask an agent about a card; it reads, and changes nothing
#[derive(Args)]
#[command(after_help = "Example: relay talk RLY-12 \"Why did you add a cache?\"")]
pub struct TalkArgs {
    #[command(flatten)]
    card: CardArgument,
    /// What to ask [default: show what has been said]
    message: Option<TextArgument>,
    /// Stop the reply that is under way
    #[arg(long, conflicts_with = "message")]
    stop: bool,
}

impl TalkArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        if self.stop {
            return self.stop_the_turn(board);
        }
        match &self.message {
            Some(message) => self.ask(board, message.read()?),
            None => board.show(endpoints::LIST_TURNS.at(&self.card), show::timeline::talk),
        }
    }

    /// Starts a turn, and waits for its reply.
    fn ask(&self, board: &Connection, prompt: String) -> Result<()> {
        let mut data =
            board.send(endpoints::START_TURN.at(&self.card).body(&TalkRequest { prompt }))?;
        let mut turn = data.read()?;
        while turn.status.is_live() {
            std::thread::sleep(PAUSE_BETWEEN_LOOKS);
            data = board.send(endpoints::GET_TURN.at(&turn.id))?;
            turn = data.read()?;
        }
        if turn.status != TalkTurnStatus::Done {
            bail!("{}", turn.reply.as_deref().unwrap_or("The turn was stopped."));
        }
        board.output.show(data, |turn| turn.reply.unwrap_or_default())
    }

    fn stop_the_turn(&self, board: &Connection) -> Result<()> {
        let turns = board.client.call(endpoints::LIST_TURNS.at(&self.card))?;
        let live = turns
            .iter()
            .find(|turn| turn.status.is_live())
            .context("The agent has replied to everything, so there is nothing to stop.")?;
        board.say(endpoints::STOP_TURN.at(&live.id), "Stopped.")
    }
}
