//! How a command of this module is started. The runner has ways of its own, under a supervisor and
//! in the sandbox.

use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use super::Git;

/// A command to run.
pub struct Invocation {
    pub argv: Vec<OsString>,
    pub directory: PathBuf,
    /// Added to the launcher's own.
    pub variables: Vec<(OsString, OsString)>,
    pub input: Option<File>,
}

/// How a command ended.
pub struct Exit {
    pub code: i32,
    /// What it wrote to its standard error.
    pub errors: String,
}

/// Runs commands to their end.
pub trait Launcher: Send + Sync {
    fn run(&self, invocation: Invocation, output: &mut (dyn Write + Send)) -> Result<Exit>;
}

/// Runs commands as this process's children, with its variables.
pub struct Direct;

impl Direct {
    pub(super) fn command(invocation: Invocation) -> Command {
        let mut command = Command::new(&invocation.argv[0]);
        command.args(&invocation.argv[1..]).current_dir(invocation.directory);
        for variable in Git::REDIRECTING_VARIABLES {
            command.env_remove(variable);
        }
        command.envs(invocation.variables);
        command.stdin(invocation.input.map_or_else(Stdio::null, Stdio::from));
        // In a group of its own, so that the Ctrl-C which drains a runner does not cut it short.
        command.process_group(0);
        command
    }
}

impl Launcher for Direct {
    fn run(&self, invocation: Invocation, output: &mut (dyn Write + Send)) -> Result<Exit> {
        let mut child = Direct::command(invocation)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .context("Could not run `git`. Install it, or put it on PATH")?;
        let mut stdout = child.stdout.take().context("its output is piped")?;
        let mut stderr = child.stderr.take().context("its errors are piped")?;
        let mut errors = Vec::new();
        let (copied, read) = std::thread::scope(|scope| {
            let copying = scope.spawn(move || std::io::copy(&mut stdout, output));
            let read = stderr.read_to_end(&mut errors);
            (copying.join().expect("copying does not panic"), read)
        });
        let status = child.wait()?;
        copied?;
        read?;
        Ok(Exit {
            code: status.code().unwrap_or(-1),
            errors: String::from_utf8_lossy(&errors).into_owned(),
        })
    }
}
