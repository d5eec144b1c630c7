//! Verbs for a flow's nodes.

use anyhow::{Result, bail};
use clap::Subcommand;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;

use crate::cli::connect;
use crate::cli::input::{Text, read_optional};
use crate::cli::output::Output;
use crate::model::run::Outcome;
use crate::ops::land;
use crate::runner::outcome::Verdict;

#[derive(Subcommand)]
pub enum Verb {
    /// Declare how this node went
    #[command(
        after_help = "Example: relay outcome succeeded --detail \"Added the flag, with a test\""
    )]
    Outcome {
        /// The flow takes its edge for this
        #[arg(value_parser = PossibleValuesParser::new(["succeeded", "failed", "partial"]).try_map(|word| word.parse::<Outcome>()))]
        outcome: Outcome,
        /// For the reviewer, or for the next node
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        detail: Option<Text>,
        /// An earlier visit to this node already committed the work
        #[arg(long)]
        no_changes: bool,
    },
    /// Bring the base up to date; with no remote, do nothing
    #[command(after_help = "Example: relay git-fetch && git rebase \"$RELAY_BASE\"")]
    GitFetch,
    /// Put the approved and tested tree on the base
    #[command(after_help = "Example: relay land --keep-commits")]
    Land {
        /// Only rebase onto the base, ready for the tests
        #[arg(long)]
        rebase: bool,
        /// Land the card's commits as they are, not as one
        #[arg(long)]
        keep_commits: bool,
        /// Land without an approval
        #[arg(long)]
        unreviewed: bool,
    },
}

impl Verb {
    pub fn run(self, output: &Output) -> Result<()> {
        match self {
            Verb::Outcome { outcome, detail, no_changes } => {
                let file = Verdict::file_of_this_job("outcome")?;
                let verdict = Verdict {
                    outcome,
                    detail: read_optional(&detail)?,
                    no_changes,
                    landed_sha: None,
                };
                verdict.declare(&file)?;
                output.confirm(verdict, format!("Recorded: {outcome}."))
            }
            Verb::GitFetch => {
                let base = land::git_fetch()?.to_string();
                output.confirm(json!({"base": base}), format!("{base} is up to date."))
            }
            Verb::Land { rebase, keep_commits, unreviewed } => {
                let verdict = land::land(
                    connect,
                    land::Options { rebase_only: rebase, keep_commits, unreviewed },
                )?;
                let detail = verdict.detail.clone().unwrap_or_default();
                if matches!(verdict.outcome, Outcome::Failed | Outcome::Blocked) {
                    bail!(detail);
                }
                output.confirm(verdict, detail)
            }
        }
    }
}
