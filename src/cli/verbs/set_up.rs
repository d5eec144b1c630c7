//! Verbs that fit Relay into a repository, a machine or another tool.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use serde_json::Value;

use crate::cli::connect;
use crate::cli::output::{Output, write_exactly};
use crate::cli::show::operations;
use crate::model::board::checklist::{StepId, StepReport, StepStatus};
use crate::model::board::health::Grade;
use crate::ops::init::{self, Layout};
use crate::ops::{doctor, mcp, update};
use crate::repo::Repo;

#[derive(Subcommand)]
pub enum Verb {
    /// Write Relay's guidance, skills and starter files into this repository; commit nothing
    #[command(after_help = "Example: relay init --dry-run")]
    Init {
        /// Only list what it would write
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        places: Places,
    },
    /// Check the board, its flows and this machine, and say how to mend what is wrong
    #[command(after_help = "It exits 1 if a check fails.\n\nExample: relay doctor --deep")]
    Doctor {
        /// Read the whole database for damage too
        #[arg(long)]
        deep: bool,
    },
    /// Make this binary the board's, and Relay's files in this repository current
    #[command(after_help = "Example: relay update --check")]
    Update {
        /// Change nothing, and exit 1 if anything is out of date
        #[arg(long)]
        check: bool,
        #[command(flatten)]
        places: Places,
    },
    /// Show the set-up checklist, or record a step of it
    #[command(subcommand, after_help = "Example: relay setup status")]
    Setup(Setup),
    /// Serve the card verbs to your own agent, as MCP tools on standard input and output
    #[command(
        after_help = "An agent starts it, as after: claude mcp add relay -- relay mcp\n\nExample: relay mcp"
    )]
    Mcp,
    /// Print completions for a shell
    #[command(after_help = "Example: relay completions bash")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    #[command(hide = true)]
    ManPages { folder: PathBuf },
}

#[derive(Args)]
pub struct Places {
    /// Where your agent CLI finds skills [default: .claude/skills]
    #[arg(long, value_name = "DIR")]
    skill_dir: Option<String>,
    /// The file that it reads first [default: CLAUDE.md, or AGENTS.md if only that is there]
    #[arg(long, value_name = "FILE")]
    pointer_file: Option<String>,
}

#[derive(Subcommand)]
pub enum Setup {
    /// Show each step, with the command for those that are open
    Status,
    /// Record what only someone in the repository can see
    Report {
        /// repository or test_command
        step: StepId,
        /// done, failed, skipped, or waiting to take a report back
        status: StepStatus,
        /// What was seen
        #[arg(long, value_name = "TEXT")]
        evidence: Option<String>,
    },
}

impl Verb {
    pub fn run(self, output: &Output) -> Result<ExitCode> {
        let layout = |Places { skill_dir, pointer_file }| Layout { skill_dir, pointer_file };
        let exit = |is_well| if is_well { ExitCode::SUCCESS } else { ExitCode::FAILURE };
        match self {
            Verb::Init { dry_run, places } => {
                let changes = init::init(
                    &Repo::discover(".".as_ref())?,
                    &layout(places),
                    dry_run,
                    connect().ok(),
                )?;
                output.show(changes, |changes| operations::initialised(changes, dry_run))?;
            }
            Verb::Doctor { deep } => {
                let checks = doctor::examine(connect(), deep);
                output.show(&checks, operations::checks)?;
                return Ok(exit(checks.iter().all(|check| check.status != Grade::Fail)));
            }
            Verb::Update { check, places } => {
                let updated = update::update(
                    connect(),
                    Repo::discover(".".as_ref()).ok().as_ref(),
                    &layout(places),
                    check,
                )?;
                output.show(&updated, |updated| operations::updated(updated, check))?;
                let is_current = updated.files.is_empty()
                    && ["current", "unknown"].contains(&updated.binary.as_str());
                return Ok(exit(!check || is_current));
            }
            Verb::Setup(Setup::Status) => {
                output.show(connect()?.get::<Value>("/setup")?, operations::checklist)?
            }
            Verb::Setup(Setup::Report { step, status, evidence }) => {
                output.show(
                    connect()?.send::<Value>(
                        "POST",
                        &format!("/setup/steps/{step}"),
                        &StepReport { status, evidence },
                    )?,
                    operations::checklist,
                )?;
            }
            Verb::Mcp => mcp::serve(connect)?,
            Verb::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut crate::cli::command(), "relay", &mut script);
                write_exactly(&script)?;
            }
            Verb::ManPages { folder } => {
                let written = std::fs::create_dir_all(&folder)
                    .and_then(|()| clap_mangen::generate_to(crate::cli::command(), &folder));
                written.with_context(|| format!("Could not write in {}", folder.display()))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
