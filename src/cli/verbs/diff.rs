//! `relay diff`: text that is safe to read on a terminal, and anywhere else the exact patch.

use std::io::IsTerminal;

use anyhow::{Result, bail, ensure};
use clap::Args;
use itertools::Itertools;

use crate::cli::connection::Connection;
use crate::cli::input::CardArgument;
use crate::cli::{output, show};
use crate::model::api::endpoints;
use crate::model::api::queries::DiffQuery;
use crate::model::api::views::DiffView;
use crate::model::ids::AttemptId;
use crate::model::protocol::CommitDiff;
use crate::model::text;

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
    /// Show only what one step changed: its last attempt by the node's key, or an attempt by its id
    #[arg(long, value_name = "STEP", conflicts_with_all = ["since_review", "since"])]
    step: Option<String>,
}

impl DiffArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let query = DiffQuery {
            since_review: self.since_review,
            since: self.since.clone(),
            step: self.attempt(board)?,
            so_far: !self.since_review && self.since.is_none(),
        };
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

    /// The attempt that `--step` names.
    fn attempt(&self, board: &Connection) -> Result<Option<AttemptId>> {
        let Some(step) = &self.step else { return Ok(None) };
        if let Ok(id) = step.parse() {
            return Ok(Some(AttemptId(id)));
        }
        let runs = board.client.call(endpoints::LIST_RUNS.at(&self.card))?;
        let attempts: Vec<_> = runs.iter().flat_map(|run| &run.attempts).collect();
        let at_the_node =
            attempts.iter().filter(|attempt| attempt.node_key == *step && !attempt.left_behind);
        if let Some(last) = at_the_node.map(|attempt| attempt.id).max() {
            return Ok(Some(last));
        }
        let left_behind = attempts.iter().filter(|attempt| attempt.node_key == *step);
        if let Some(last) = left_behind.map(|attempt| attempt.id).max() {
            bail!("A rewind left the step {step:?} behind. `--step {last}` shows what it changed.");
        }
        let keys = attempts.iter().map(|attempt| attempt.node_key.as_str()).unique();
        bail!("The card has had no step {step:?}. {}", text::suggest(step, keys))
    }

    /// Writes remarks to standard error, since standard output may be on its way to `git apply`.
    fn write_remarks(&self, view: &DiffView) {
        if view.in_progress {
            eprintln!("An agent is still at work. These are its commits so far.");
        }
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
        } else if self.step.is_some() {
            "That step changed no file."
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
