//! A card's runs: `relay runs`, `retry`, `cancel`, `advance` and `restart-stalled`.

use anyhow::Result;
use clap::Args;

use crate::cli::connection::Connection;
use crate::cli::input::CardArgument;
use crate::cli::show;
use crate::model::api::endpoints;
use crate::model::api::requests::{CancelRequest, RetryRequest};
use crate::model::api::views::ResumedRun;
use crate::model::text;

/// Show a card's runs and each attempt's verdict and cost
#[derive(Args)]
#[command(after_help = "Example: relay runs RLY-12")]
pub struct RunsArgs {
    #[command(flatten)]
    card: CardArgument,
}

impl RunsArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        board.show(endpoints::LIST_RUNS.at(&self.card), show::runs::runs)
    }
}

/// Revive a card's failed or blocked run, or start again after a cancel
#[derive(Args)]
#[command(after_help = "Example: relay retry RLY-12 --at fix")]
pub struct RetryArgs {
    #[command(flatten)]
    card: CardArgument,
    /// The node to go on from [default: where it stopped]
    #[arg(long, value_name = "NODE")]
    at: Option<String>,
    /// Give the card to this agent first
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
}

impl RetryArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let retry = RetryRequest { at: self.at, agent: self.agent, attempt_id: None };
        board.show(endpoints::RETRY_CARD.at(&self.card).body(&retry), describe_resumed)
    }
}

/// Stop a card's run; its commits stay
#[derive(Args)]
#[command(after_help = "Example: relay cancel RLY-12 --reason \"Wrong approach\"")]
pub struct CancelArgs {
    #[command(flatten)]
    card: CardArgument,
    /// For the timeline
    #[arg(long)]
    reason: Option<String>,
}

impl CancelArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let cancel = CancelRequest { reason: self.reason };
        board.show(endpoints::CANCEL_CARD.at(&self.card).body(&cancel), |run| {
            let card = run.card_ref;
            let node = run.node;
            format!("Cancelled the run on {card} at {node}. `relay retry {card}` starts a new one.")
        })
    }
}

/// Count a stopped run's task as done, and go on to the next
#[derive(Args)]
#[command(after_help = "Example: relay advance RLY-12")]
pub struct AdvanceArgs {
    #[command(flatten)]
    card: CardArgument,
}

impl AdvanceArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        board.show(endpoints::ADVANCE_CARD.at(&self.card), describe_resumed)
    }
}

/// Retry every run that has failed or is blocked
#[derive(Args)]
#[command(after_help = "Example: relay restart-stalled")]
pub struct RestartStalledArgs;

impl RestartStalledArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        board.show(endpoints::RESTART_STALLED, |counts| {
            let restarted = format!("Restarted {}.", text::count(counts.restarted, "run"));
            match counts.refused {
                0 => restarted,
                refused => {
                    format!("{restarted} {refused} could not be; `relay retry REF` says why.")
                }
            }
        })
    }
}

fn describe_resumed(run: ResumedRun) -> String {
    format!("Run {} is under way, at {}.", run.run_id, run.node)
}
