//! Runners: `relay start`, `sandbox`, `runners`, `queue` and `release-worktree`.

use std::ffi::OsString;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand};

use crate::cli::connection::{Connection, connect, connect_in};
use crate::cli::input::CardArgument;
use crate::cli::show;
use crate::model::api::endpoints;
use crate::ops::{sandbox, start};

/// Run a runner for this clone, or for several
#[derive(Args)]
#[command(after_help = "Example: relay start --name build-box")]
pub struct StartArgs {
    /// What the board calls it [default: FOLDER@HOST]
    #[arg(long, value_name = "N")]
    name: Option<String>,
    /// A clone to serve; may be repeated. The first one's settings give the name and the slots
    #[arg(long, value_name = "DIR", default_value = ".")]
    repo: Vec<PathBuf>,
    /// Make one claim, run the job if there is one, and exit
    #[arg(long)]
    once: bool,
    /// Say what it would offer, and claim nothing
    #[arg(long)]
    dry_run: bool,
    /// How many seconds a claim waits for a job
    #[arg(long, value_name = "S")]
    interval: Option<NonZeroU32>,
}

impl StartArgs {
    pub fn run(self) -> Result<()> {
        let StartArgs { name, repo: folders, once, dry_run, interval } = self;
        let client = connect_in(&folders[0])?;
        start::start(client, start::StartOptions { name, folders, once, dry_run, interval })
    }
}

/// Run a command in the sandbox, as a gate would
#[derive(Args)]
#[command(after_help = "Example: relay sandbox -- make test")]
pub struct SandboxArgs {
    /// The card whose files it runs on [default: the base]
    #[arg(value_name = "REF")]
    card: Option<String>,
    /// The program and its arguments, or a shell line in quotes
    #[arg(value_name = "COMMAND", last = true, required = true)]
    argv: Vec<OsString>,
}

impl SandboxArgs {
    pub fn run(self) -> Result<ExitCode> {
        let mut argv = self.argv;
        if argv.len() == 1 && argv[0].to_string_lossy().contains(' ') {
            argv.splice(..0, ["/bin/sh".into(), "-c".into()]);
        }
        let code = sandbox::run(connect(), self.card.as_deref(), argv)?;
        Ok(code.into())
    }
}

/// List the runners and what they are doing, or remove one that is gone
#[derive(Args)]
#[command(after_help = "Example: relay runners")]
pub struct RunnersArgs {
    #[command(subcommand)]
    verb: Option<RunnersVerb>,
}

/// What `relay runners` can do besides listing them.
#[derive(Subcommand)]
enum RunnersVerb {
    /// Remove one that has stopped or gone silent, and free the cards that wait for it
    Rm {
        /// The runner
        name: String,
    },
}

impl RunnersArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        match self.verb {
            None => board.show(endpoints::LIST_RUNNERS, |runners| {
                show::runners::runners(&runners, board.has_several_repositories())
            }),
            Some(RunnersVerb::Rm { name }) => {
                let sentence = format!("Removed the runner {name}.");
                board.say(endpoints::REMOVE_RUNNER.at(&name), &sentence)
            }
        }
    }
}

/// List the jobs that are queued or running, in the order of claiming
#[derive(Args)]
#[command(after_help = "Example: relay queue")]
pub struct QueueArgs;

impl QueueArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        board.show(endpoints::GET_QUEUE, show::runners::queue)
    }
}

/// Have the runner remove a card's worktree; its work is kept
#[derive(Args)]
#[command(after_help = "Example: relay release-worktree RLY-12")]
pub struct ReleaseWorktreeArgs {
    #[command(flatten)]
    card: CardArgument,
}

impl ReleaseWorktreeArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        board.show(endpoints::RELEASE_WORKTREE.at(&self.card), |release| release.describe())
    }
}
