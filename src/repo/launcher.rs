//! How a command of this module is started. The runner has ways of its own, under a supervisor and
//! in the sandbox.

use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process_group};

use super::TransferWatchdog;

/// These would point git at some other repository than the one that it is run in.
pub const REDIRECTING_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"];
const NO_GIT: &str = "Could not run `git`. Install it, or put it on PATH";
const WATCHDOG_INTERVAL: Duration = Duration::from_millis(250);

/// A command to run.
pub struct Invocation {
    pub argv: Vec<OsString>,
    pub directory: PathBuf,
    /// Added to the launcher's own.
    pub variables: Vec<(OsString, OsString)>,
    pub input: Option<File>,
}

/// How a command ended.
pub struct CommandExit {
    pub code: i32,
    /// What it wrote to its standard error.
    pub errors: String,
}

/// Runs commands to their end.
pub trait Launcher: Send + Sync {
    fn run(&self, invocation: Invocation, output: &mut (dyn Write + Send)) -> Result<CommandExit>;

    /// Runs a command that prints lines of text. If it stalls, it is stopped, and gives `None`.
    fn run_watched(
        &self,
        invocation: Invocation,
        watchdog: &TransferWatchdog,
        output: &mut (dyn Write + Send),
    ) -> Result<Option<CommandExit>>;

    /// Fails if the work that the commands are for has been stopped.
    fn check(&self) -> Result<()> {
        Ok(())
    }
}

/// Runs git's commands as this process's children, with its variables.
pub struct DirectLauncher;

impl DirectLauncher {
    pub(super) fn command(invocation: Invocation) -> Command {
        let mut command = Command::new(&invocation.argv[0]);
        // With `current_dir`, a static binary must copy this whole process in order to start git.
        command.arg("-C").arg(invocation.directory).args(&invocation.argv[1..]);
        for variable in REDIRECTING_VARIABLES {
            command.env_remove(variable);
        }
        command.envs(invocation.variables);
        match invocation.input {
            Some(file) => command.stdin(file),
            None => command.stdin(Stdio::null()),
        };
        // In a group of its own, so that the Ctrl-C which drains a runner does not cut it short.
        command.process_group(0);
        command
    }
}

impl Launcher for DirectLauncher {
    fn run(&self, invocation: Invocation, output: &mut (dyn Write + Send)) -> Result<CommandExit> {
        let mut child = DirectLauncher::command(invocation)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .context(NO_GIT)?;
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
        Ok(CommandExit::new(status, &errors))
    }

    fn run_watched(
        &self,
        invocation: Invocation,
        watchdog: &TransferWatchdog,
        output: &mut (dyn Write + Send),
    ) -> Result<Option<CommandExit>> {
        // Files, since a connection that ssh keeps for later would hold a pipe open.
        let mut stdout = tempfile::tempfile()?;
        let mut stderr = tempfile::tempfile()?;
        let child = DirectLauncher::command(invocation)
            .stdout(stdout.try_clone()?)
            .stderr(stderr.try_clone()?)
            .spawn()
            .context(NO_GIT)?;
        let Some(status) = wait_unless_stalled(child, &stderr, watchdog)? else { return Ok(None) };
        stdout.rewind()?;
        std::io::copy(&mut stdout, output)?;
        let mut errors = Vec::new();
        stderr.rewind()?;
        stderr.read_to_end(&mut errors)?;
        Ok(Some(CommandExit::new(status, &errors)))
    }
}

impl CommandExit {
    fn new(status: ExitStatus, errors: &[u8]) -> CommandExit {
        let errors = String::from_utf8_lossy(errors).into_owned();
        CommandExit { code: status.code().unwrap_or(-1), errors }
    }
}

/// Waits for a command whose errors go to `stderr`. If it stalls, it is stopped, and gives `None`.
fn wait_unless_stalled(
    mut child: Child,
    stderr: &File,
    watchdog: &TransferWatchdog,
) -> Result<Option<ExitStatus>> {
    let group = Pid::from_child(&child);
    let (sender, ended) = crossbeam_channel::bounded(1);
    std::thread::spawn(move || sender.send(child.wait()));
    let mut printed_bytes = 0;
    loop {
        if let Ok(status) = ended.recv_timeout(WATCHDOG_INTERVAL) {
            return Ok(Some(status?));
        }
        let length = stderr.metadata()?.len();
        if length > printed_bytes {
            printed_bytes = length;
            watchdog.note_progress();
        }
        if watchdog.has_stalled() {
            // On this signal git removes its locks and its half-written files.
            kill_process_group(group, Signal::TERM).context("Could not stop git")?;
            return Ok(None);
        }
    }
}
