//! Fitting Relay into a repository, a machine or an agent: `relay init`, `doctor`, `update`,
//! `version`, `setup` and `mcp`.

use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand};
use serde::Serialize;

use crate::cli::connection::{Connection, connect, this_repository};
use crate::cli::output::Output;
use crate::cli::show;
use crate::model::api::endpoints;
use crate::model::api::views::BuildInfo;
use crate::model::board::checklist::{StepId, StepReport, StepStatus};
use crate::model::board::health::CheckStatus;
use crate::model::text;
use crate::ops::init::{self, GuidanceLocations};
use crate::ops::update::{self, BinaryStatus};
use crate::ops::{doctor, mcp};

/// The flags that say where Relay's files go in a repository.
#[derive(Args)]
struct LayoutOptions {
    /// Where your agent CLI finds skills [default: .claude/skills]
    #[arg(long, value_name = "DIR")]
    skill_dir: Option<String>,
    /// The file that it reads first [default: CLAUDE.md, or AGENTS.md if only that is there]
    #[arg(long, value_name = "FILE")]
    pointer_file: Option<String>,
}

impl From<LayoutOptions> for GuidanceLocations {
    fn from(LayoutOptions { skill_dir, pointer_file }: LayoutOptions) -> GuidanceLocations {
        GuidanceLocations { skill_dir, pointer_file }
    }
}

/// Write Relay's guidance, skills and starter files into this repository; commit nothing
#[derive(Args)]
#[command(after_help = "Example: relay init --dry-run")]
pub struct InitArgs {
    /// Only list what it would write
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    layout: LayoutOptions,
}

impl InitArgs {
    pub fn run(self, output: &Output) -> Result<()> {
        let repo = this_repository()?;
        // It needs no board, and only ticks a step of the checklist if there is one.
        let client = connect().ok();
        let changes = init::init(&repo, &self.layout.into(), self.dry_run, client)?;
        output.show_value(&changes, |changes| show::operations::initialised(&changes, self.dry_run))
    }
}

/// Check the board, its flows and this machine, and say how to mend what is wrong
#[derive(Args)]
#[command(after_help = "It exits 1 if a check fails.\n\nExample: relay doctor --deep")]
pub struct DoctorArgs {
    /// Read the whole database for damage too
    #[arg(long)]
    deep: bool,
}

impl DoctorArgs {
    pub fn run(self, output: &Output) -> Result<ExitCode> {
        let checks = doctor::examine(connect(), self.deep);
        output.show_value(&checks, show::operations::checks)?;
        let has_a_failure = checks.iter().any(|check| check.status == CheckStatus::Fail);
        Ok(if has_a_failure { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

/// Make this binary the board's, and Relay's files in this repository current
#[derive(Args)]
#[command(after_help = "Example: relay update --check")]
pub struct UpdateArgs {
    /// Change nothing, and exit 1 if anything is out of date
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    layout: LayoutOptions,
}

impl UpdateArgs {
    pub fn run(self, output: &Output) -> Result<ExitCode> {
        // Outside a clone, only the binary is updated.
        let repo = this_repository().ok();
        let updated = update::update(connect(), repo.as_ref(), &self.layout.into(), self.check)?;
        output.show_value(&updated, |updated| show::operations::updated(&updated, self.check))?;
        let is_current = updated.files.is_empty()
            && matches!(updated.binary, BinaryStatus::Current | BinaryStatus::Unknown);
        Ok(if self.check && !is_current { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

/// Show this binary's version, and the board's
#[derive(Args)]
#[command(after_help = "Example: relay version")]
pub struct VersionArgs;

/// What `relay version` prints for a program.
#[derive(Serialize)]
struct Versions {
    #[serde(flatten)]
    own: BuildInfo,
    /// `None` if no board answers.
    board: Option<BuildInfo>,
}

impl VersionArgs {
    pub fn run(self, output: &Output) -> Result<()> {
        let describe = |version: &BuildInfo| {
            format!("{} ({})", version.version, text::short_sha(&version.sha))
        };
        let own = BuildInfo::of_this_build();
        let board = match Connection::open(output) {
            Ok(connection) => connection.try_to_get(endpoints::GET_VERSION),
            Err(_) => None,
        };
        let mut lines = format!("relay {}", describe(&own));
        if let Some(board) = &board {
            lines += &format!("\nboard {}", describe(board));
        }
        output.say(Versions { own, board }, &lines)
    }
}

/// Show the set-up checklist, or record a step of it
#[derive(Subcommand)]
#[command(after_help = "Example: relay setup status")]
pub enum ChecklistVerb {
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

impl ChecklistVerb {
    pub fn run(self, board: &Connection) -> Result<()> {
        let checklist = match self {
            Self::Status => board.send(endpoints::GET_CHECKLIST)?,
            Self::Report { step, status, evidence } => {
                let report = StepReport { status, evidence };
                board.send(endpoints::REPORT_SETUP_STEP.at(&step).body(&report))?
            }
        };
        board.output.show(checklist, show::operations::checklist)
    }
}

/// Serve the card verbs to your own agent, as MCP tools on standard input and output
#[derive(Args)]
#[command(after_help = "An agent starts it, as after: claude mcp add relay -- relay mcp\n\n\
    Example: relay mcp")]
pub struct McpArgs;

impl McpArgs {
    pub fn run(self) -> Result<()> {
        mcp::serve(connect)
    }
}
