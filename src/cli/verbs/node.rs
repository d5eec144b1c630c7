//! Verbs for a flow's nodes.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Subcommand;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;

use crate::cli::connect;
use crate::cli::input::{Text, read_optional};
use crate::cli::output::Output;
use crate::model::run::Outcome;
use crate::ops::land::{self, Answer};
use crate::ops::pull_request;
use crate::runner::job::outcome::{NOT_YET, NodeResult};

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
    /// Ship the card through a GitHub pull request, with gh
    #[command(subcommand, after_help = "Example: relay pull-request watch --max-rounds 3")]
    PullRequest(PullRequest),
}

#[derive(Subcommand)]
pub enum PullRequest {
    /// Push the approved and tested branch, and open its pull request if it has none
    Open,
    /// Succeed on a merge, fail on red CI or requested changes, and otherwise exit 75
    Watch {
        /// Ask a person once it has sent the card back this often
        #[arg(long, value_name = "N", default_value_t = 5)]
        max_rounds: usize,
    },
}

impl Verb {
    pub fn run(self, output: &Output) -> Result<ExitCode> {
        let answer = match self {
            Verb::Outcome { outcome, detail, no_changes } => {
                let file = NodeResult::file_of_this_job("outcome")?;
                let verdict = NodeResult {
                    detail: read_optional(&detail)?,
                    no_changes,
                    ..NodeResult::new(outcome, "")
                };
                verdict.declare(&file)?;
                return output
                    .confirm(verdict, format!("Recorded: {outcome}."))
                    .map(|()| ExitCode::SUCCESS);
            }
            Verb::GitFetch => {
                let base = land::git_fetch()?;
                return output
                    .confirm(json!({"base": base}), format!("{base} is up to date."))
                    .map(|()| ExitCode::SUCCESS);
            }
            Verb::Land { rebase, keep_commits, unreviewed } => land::land(
                connect,
                land::Options { rebase_only: rebase, keep_commits, unreviewed },
            )?,
            Verb::PullRequest(PullRequest::Open) => pull_request::open(connect)?,
            Verb::PullRequest(PullRequest::Watch { max_rounds }) => {
                pull_request::watch(connect, max_rounds)?
            }
        };
        match answer {
            Answer::NotYet(detail) => {
                output.confirm(json!({"detail": detail}), detail).map(|()| NOT_YET.into())
            }
            Answer::Final(verdict) => {
                let detail = verdict.detail.clone().unwrap_or_default();
                ensure!(!matches!(verdict.outcome, Outcome::Failed | Outcome::Blocked), detail);
                output.confirm(verdict, detail).map(|()| ExitCode::SUCCESS)
            }
        }
    }
}
