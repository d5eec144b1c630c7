//! The verbs' help in other forms: `relay completions` and `man-pages`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, Command};

use crate::cli::output::write_exactly;

/// Print completions for a shell
#[derive(Args)]
#[command(after_help = "Example: relay completions bash")]
pub struct CompletionsArgs {
    /// The shell
    shell: clap_complete::Shell,
}

impl CompletionsArgs {
    pub fn run(self, mut command: Command) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "relay", &mut script);
        write_exactly(&script)
    }
}

/// Write the manual pages, for a package
#[derive(Args)]
#[command(hide = true)]
pub struct ManPagesArgs {
    folder: PathBuf,
}

impl ManPagesArgs {
    pub fn run(self, command: Command) -> Result<()> {
        let unwritable = || format!("Could not write in {}", self.folder.display());
        std::fs::create_dir_all(&self.folder).with_context(unwritable)?;
        clap_mangen::generate_to(command, &self.folder).with_context(unwritable)
    }
}
