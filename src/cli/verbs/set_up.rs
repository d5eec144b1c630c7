//! Verbs that fit Relay into a repository, a machine or another tool.

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

use crate::cli::connect;
use crate::cli::output::Output;
use crate::ops::mcp;

#[derive(Subcommand)]
pub enum Verb {
    /// Serve the card verbs to your own agent, as MCP tools on standard input and output
    #[command(
        after_help = "An agent starts it, as after: claude mcp add relay -- relay mcp\n\nExample: relay mcp"
    )]
    Mcp,
}

impl Verb {
    pub fn run(self, _output: &Output) -> Result<ExitCode> {
        match self {
            Verb::Mcp => mcp::serve(connect)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
