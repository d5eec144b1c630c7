//! What a flow's nodes run: `relay outcome`, `git-fetch`, `land` and `pull-request`.

use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use serde_json::json;

use crate::cli::connection::connect;
use crate::cli::input::{TextArgument, read_optional};
use crate::cli::output::Output;
use crate::model::run::Outcome;
use crate::ops::land::{self, ShipResult};
use crate::ops::pull_request;
use crate::runner::job::outcome::{NOT_YET, NodeResult};

/// Declare how this node went
#[derive(Args)]
#[command(after_help = "Example: relay outcome succeeded --detail \"Added the flag, with a test\"")]
pub struct OutcomeArgs {
    /// The flow takes its edge for this
    #[arg(value_parser = declarable_outcome())]
    outcome: Outcome,
    /// For the reviewer, or for the next node
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    detail: Option<TextArgument>,
    /// An earlier visit to this node already committed the work
    #[arg(long)]
    no_changes: bool,
}

impl OutcomeArgs {
    pub fn run(self, output: &Output) -> Result<()> {
        let file = NodeResult::file_of_this_job("outcome")?;
        let result = NodeResult {
            detail: read_optional(&self.detail)?,
            no_changes: self.no_changes,
            ..NodeResult::new(self.outcome, "")
        };
        result.declare(&file)?;
        output.say(result, &format!("Recorded: {}.", self.outcome))
    }
}

fn declarable_outcome() -> impl TypedValueParser<Value = Outcome> {
    PossibleValuesParser::new(["succeeded", "failed", "partial"])
        .try_map(|word| word.parse::<Outcome>())
}

/// Bring the base up to date; with no remote, do nothing
#[derive(Args)]
#[command(after_help = "Example: relay git-fetch && git rebase \"$RELAY_BASE\"")]
pub struct GitFetchArgs;

impl GitFetchArgs {
    pub fn run(self, output: &Output) -> Result<()> {
        let base = land::git_fetch()?;
        output.say(json!({"base": base}), &format!("{base} is up to date."))
    }
}

/// Put the approved and tested tree on the base
#[derive(Args)]
#[command(after_help = "Example: relay land --keep-commits")]
pub struct LandArgs {
    /// Only rebase onto the base, ready for the tests
    #[arg(long)]
    rebase: bool,
    /// Land the card's commits as they are, not as one
    #[arg(long)]
    keep_commits: bool,
    /// Land without an approval
    #[arg(long)]
    unreviewed: bool,
}

impl LandArgs {
    pub fn run(self, output: &Output) -> Result<ExitCode> {
        let LandArgs { rebase, keep_commits, unreviewed } = self;
        let options = land::LandOptions { rebase_only: rebase, keep_commits, unreviewed };
        print_result(output, land::land(connect, options)?)
    }
}

/// Ship the card through a GitHub pull request, with gh
#[derive(Subcommand)]
#[command(after_help = "Example: relay pull-request watch --max-rounds 3")]
pub enum PullRequestVerb {
    /// Push the approved and tested branch, and open its pull request if it has none
    Open,
    /// Succeed on a merge, fail on red CI or requested changes, and otherwise exit 75
    Watch {
        /// Ask a person once it has sent the card back this often
        #[arg(long, value_name = "N", default_value_t = 5)]
        max_rounds: usize,
    },
}

impl PullRequestVerb {
    pub fn run(self, output: &Output) -> Result<ExitCode> {
        let answer = match self {
            Self::Open => pull_request::open(connect)?,
            Self::Watch { max_rounds } => pull_request::watch(connect, max_rounds)?,
        };
        print_result(output, answer)
    }
}

/// Prints how a step of shipping went, and picks its exit code.
fn print_result(output: &Output, answer: ShipResult) -> Result<ExitCode> {
    match answer {
        ShipResult::NotYet(detail) => {
            output.say(json!({"detail": detail}), &detail)?;
            Ok(NOT_YET.into())
        }
        ShipResult::Final(result) => {
            let detail = result.detail.clone().unwrap_or_default();
            if matches!(result.outcome, Outcome::Failed | Outcome::Blocked) {
                bail!(detail);
            }
            output.say(result, &detail)?;
            Ok(ExitCode::SUCCESS)
        }
    }
}
