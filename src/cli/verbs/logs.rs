//! `relay logs`: prints each attempt's output, page by page, and can follow it.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use anyhow::Result;
use clap::Args;

use super::why::RESTART_PATIENCE;
use crate::cli::connection::Connection;
use crate::cli::input::CardArgument;
use crate::cli::output::write_styled;
use crate::cli::show::style::{STRONG, paint};
use crate::client::Client;
use crate::model::api::endpoints;
use crate::model::api::queries::LogQuery;
use crate::model::api::views::{AttemptView, LogPage, RunView};
use crate::model::ids::AttemptId;
use crate::model::text;

const PAUSE_BETWEEN_LOOKS: Duration = Duration::from_millis(300);

/// Show the output of a card's latest run
#[derive(Args)]
#[command(after_help = "Example: relay logs RLY-12 -f")]
pub struct LogsArgs {
    #[command(flatten)]
    card: CardArgument,
    /// Keep printing until the card is done or needs a person
    #[arg(short, long, conflicts_with_all = ["json", "field"])]
    follow: bool,
    /// Begin with its first run
    #[arg(long, conflicts_with_all = ["json", "field"])]
    all: bool,
}

/// Prints a card's logs, and remembers how far it has got in each.
struct LogPrinter<'a> {
    client: Client,
    card: &'a CardArgument,
    offsets: HashMap<AttemptId, u64>,
    /// The attempts that have ended, and whose logs have been printed to their end.
    finished: HashSet<AttemptId>,
    last_printed: Option<AttemptId>,
}

impl LogsArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        if !board.output.is_for_a_person() {
            let tails = board.send(endpoints::GET_LOGS.at(&self.card))?;
            return board.output.write_for_a_program(tails.json());
        }
        let mut printer = LogPrinter::new(board.client.clone(), &self.card);
        let mut first_run = None;
        loop {
            // Asked first, so that all that was written before the card came to rest is printed.
            let card = printer.client.send(endpoints::GET_CARD.at(&self.card))?.summary().read()?;
            // The newest comes first.
            let runs = printer.client.call(endpoints::LIST_RUNS.at(&self.card))?;
            if first_run.is_none() {
                let first = if self.all { runs.last() } else { runs.first() };
                first_run = first.map(|view| view.run.id);
            }
            for view in runs.iter().rev().filter(|view| Some(view.run.id) >= first_run) {
                printer.print_run(view)?;
            }
            if !self.follow || card.is_at_rest() {
                return printer.say_if_there_was_nothing(&runs);
            }
            printer.client = printer.client.with_patience(RESTART_PATIENCE);
            std::thread::sleep(PAUSE_BETWEEN_LOOKS);
        }
    }
}

impl<'a> LogPrinter<'a> {
    fn new(client: Client, card: &'a CardArgument) -> Self {
        LogPrinter {
            client,
            card,
            offsets: HashMap::new(),
            finished: HashSet::new(),
            last_printed: None,
        }
    }

    /// Prints what is new in each of a run's logs.
    fn print_run(&mut self, view: &RunView) -> Result<()> {
        for attempt in &view.attempts {
            if attempt.started_at.is_some() && !self.finished.contains(&attempt.id) {
                self.print_attempt(&view.run.flow_key, attempt)?;
            }
        }
        Ok(())
    }

    fn print_attempt(&mut self, flow_key: &str, attempt: &AttemptView) -> Result<()> {
        while let Some(page) = self.next_page(attempt.id)? {
            if self.last_printed != Some(attempt.id) {
                let heading = format!("── {flow_key}: {} ──\n", attempt.name());
                write_styled(&paint(STRONG, text::printable(&heading)))?;
                self.last_printed = Some(attempt.id);
            }
            write_styled(&text::printable(&page.text))?;
            self.offsets.insert(attempt.id, page.next_offset);
        }
        if attempt.finished_at.is_some() {
            self.finished.insert(attempt.id);
        }
        Ok(())
    }

    /// Reads the next page of an attempt's log, unless there is no more yet.
    fn next_page(&self, attempt: AttemptId) -> Result<Option<LogPage>> {
        let offset = self.offsets.get(&attempt).copied();
        let query = LogQuery { attempt: Some(attempt), offset, limit: None };
        let pages = self.client.call(endpoints::GET_LOGS.at(self.card).query(&query))?;
        Ok(pages.into_iter().find(|page| !page.text.is_empty()))
    }

    fn say_if_there_was_nothing(&self, runs: &[RunView]) -> Result<()> {
        if self.last_printed.is_some() {
            return Ok(());
        }
        if runs.iter().any(|view| view.run.finished_at.is_some()) {
            return write_styled("The card printed nothing, or its logs have expired.\n");
        }
        write_styled("The card has no output yet.\n")
    }
}
