//! `relay diff`: text that is safe to read on a terminal, and anywhere else the exact patch.

use std::io::IsTerminal;

use anyhow::{Result, ensure};
use clap::Args;

use crate::cli::connection::Connection;
use crate::cli::input::CardArgument;
use crate::cli::{output, show};
use crate::model::api::endpoints;
use crate::model::api::queries::DiffQuery;
use crate::model::api::views::DiffView;
use crate::model::protocol::CommitDiff;

/// Show what a card's branch changes
#[derive(Args)]
#[command(after_help = "Example: relay diff RLY-12 --stat")]
pub struct DiffArgs {
    #[command(flatten)]
    card: CardArgument,
    /// Show only the files and their line counts
    #[arg(long)]
    stat: bool,
    /// Show only what is new since you last approved or rejected it
    #[arg(long)]
    since_review: bool,
    /// Show only what is new since this commit, which someone has reviewed
    #[arg(long, value_name = "SHA", conflicts_with = "since_review")]
    since: Option<String>,
}

impl DiffArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let query = DiffQuery { since_review: self.since_review, since: self.since.clone() };
        let data = board.send(endpoints::GET_DIFF.at(&self.card).query(&query))?;
        if !board.output.is_for_a_person() {
            return board.output.write_for_a_program(data.json());
        }

        let view = output::for_a_terminal(data.clone())?;
        self.write_remarks(&view);
        let wants_a_patch = !self.stat && !std::io::stdout().is_terminal();
        if view.change.files.is_empty() {
            if wants_a_patch {
                eprintln!("{}", self.why_it_is_empty());
                return Ok(());
            }
            return board.output.say(data, self.why_it_is_empty());
        }
        if wants_a_patch {
            return self.write_the_patch(board, &data.change().read()?);
        }
        let render = if self.stat { show::diff::summary } else { show::diff::diff };
        board.output.show(data.change(), render)
    }

    /// Writes remarks to standard error, since standard output may be on its way to `git apply`.
    fn write_remarks(&self, view: &DiffView) {
        for overlap in &view.overlaps {
            eprintln!("{}", show::card::overlap(overlap));
        }
        if let Some(commit) = &self.since
            && !view.change.base_sha.as_str().starts_with(commit)
        {
            eprintln!("The board has no diff from that commit, so this is the whole change.");
        }
    }

    fn why_it_is_empty(&self) -> &'static str {
        if self.since_review || self.since.is_some() {
            "Nothing is new since the last review."
        } else {
            "The card's branch changes nothing."
        }
    }

    fn write_the_patch(&self, board: &Connection, change: &CommitDiff) -> Result<()> {
        if let Some(name) = &change.patch {
            let patch = board.client.download(endpoints::GET_PATCH.at(&self.card).at(name))?;
            return output::write_exactly(&patch);
        }
        output::write_exactly(change.diff.as_bytes())?;
        ensure!(
            change.diff_is_exact(),
            "This is not the exact patch: the board lacks the bytes of a file that is very large, \
             binary or not UTF-8. `relay checkout {}` gets them.",
            self.card
        );
        Ok(())
    }
}
