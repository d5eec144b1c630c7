//! Hides Relay's own keys and data from agents, and from code that one may have written.
//!
//! A user namespace also closes the `/proc` entries of every process outside it.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::system;

/// Becomes the command, with each folder covered. With no command, it only shows that it can.
pub fn confine(hidden: &[PathBuf], argv: &[OsString]) -> Result<()> {
    system::hide(hidden)?;
    let Some((program, arguments)) = argv.split_first() else { return Ok(()) };
    Err(Command::new(program).args(arguments).exec())
        .with_context(|| format!("Could not start {program:?}"))
}

/// What goes in front of a command to confine it.
pub fn prefix(executable: &Path, hidden: &[PathBuf]) -> Vec<OsString> {
    let folders = hidden.iter().map(Into::into);
    [executable.into(), "confine".into()].into_iter().chain(folders).chain(["--".into()]).collect()
}

/// Why this machine cannot confine a command, if it cannot.
pub fn obstacle(hidden: &[PathBuf]) -> Result<Option<String>> {
    let trial = Command::new(std::env::current_exe()?).arg("confine").args(hidden).output()?;
    let said = String::from_utf8_lossy(&trial.stderr);
    Ok((!trial.status.success()).then(|| said.trim().trim_start_matches("error: ").to_owned()))
}
