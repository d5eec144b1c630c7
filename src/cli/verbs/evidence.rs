//! `relay evidence`: what Relay has measured of a card's commit.

use anyhow::Result;
use clap::Args;

use crate::cli::connection::Connection;
use crate::cli::input::CardArgument;
use crate::cli::show;
use crate::model::api::endpoints;
use crate::model::api::queries::{CommitQuery, WaitQuery};
use crate::model::evidence::{Experiment, ExperimentLog};
use crate::model::text;

/// How long the board is asked to hold each request.
const HOLD_S: u64 = 20;

/// Show what Relay has measured of a card's change
#[derive(Args)]
#[command(after_help = "Example: relay evidence RLY-12 --wait")]
pub struct EvidenceArgs {
    #[command(flatten)]
    card: CardArgument,
    /// Wait until nothing is pending
    #[arg(long)]
    wait: bool,
    /// Show what an experiment printed: old_tests_pass or new_tests_fail_without_change
    #[arg(long, value_name = "EXPERIMENT")]
    log: Option<Experiment>,
}

impl EvidenceArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let query = WaitQuery { seconds: self.wait.then_some(HOLD_S) };
        let request = || endpoints::GET_EVIDENCE.at(&self.card).query(&query);
        let mut data = board.send(request())?;
        while self.wait && data.read()?.pending {
            data = board.send(request())?;
        }
        let Some(experiment) = &self.log else {
            return board.output.show(data, |evidence| show::evidence::full(&self.card, &evidence));
        };
        let query = CommitQuery::default();
        let request = endpoints::GET_EXPERIMENT_LOG.at(&self.card).at(experiment).query(&query);
        board.output.show(board.send(request)?, show_a_log)
    }
}

fn show_a_log(log: ExperimentLog) -> String {
    if log.bytes_left_out == 0 {
        return log.text;
    }
    format!("[The first {} are left out.]\n{}", text::size(log.bytes_left_out), log.text)
}
