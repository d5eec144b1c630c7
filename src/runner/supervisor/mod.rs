//! Runs one command under a policy, a lease and deadlines, and listens to it in bounded memory.
//!
//! Each command gets a small process of its own, `relay supervise`, which owns all that the command
//! starts. This part knows nothing of jobs, trees or the board.

mod child;
mod control;
mod launch;
mod leftovers;
mod messages;
mod orphans;
mod output;
mod processes;
mod running;
mod sweeper;
pub mod system;
mod terminal;

use std::fs::File;
use std::io::Write;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

pub use self::child::supervise;
pub use self::control::{LOOK_FOR_A_STOP_EVERY, LeaseControl, StopReason};
pub use self::launch::{CommandEnding, LaunchSpec};
use self::messages::SupervisorRequest;
pub use self::messages::{VERB, receive_input, send_input};
use self::output::{CapturingSink, LineSink, NoPipes, Pipe};
pub use self::output::{OutputKind, OutputListener, OutputOptions};
use self::running::SupervisorProcess;
pub use self::sweeper::{SWEEP_VERB, Sweeper, sweep};
pub use self::system::uptime;
const JOBS_LOCK: &str = "jobs.lock";

/// Starts commands for one runner. Other processes of that runner may be given a copy.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Supervisor {
    executable: PathBuf,
    /// The file that each supervisor locks, shared, for as long as its command may live.
    lock: PathBuf,
    /// The number by which this runner's processes are found again.
    tag: u64,
}

impl Supervisor {
    /// Makes the supervisor of the runner that keeps its state in this folder.
    pub fn new(executable: PathBuf, state_folder: &Path) -> Result<Supervisor> {
        let lock = state_folder.join(JOBS_LOCK);
        File::options()
            .append(true)
            .create(true)
            .open(&lock)
            .with_context(|| format!("Could not create {}", lock.display()))?;
        let lock = lock.canonicalize()?;
        let tag = leftovers::tag_for(&lock);
        Ok(Supervisor { executable, lock, tag })
    }

    /// The binary that it starts as `relay supervise`.
    pub fn executable(&self) -> &Path {
        &self.executable
    }

    /// Makes this process the one that stops a command whose supervisor is killed.
    pub fn adopt_orphans(&self) -> Result<()> {
        orphans::adopt().context("Could not become the parent of orphaned processes")
    }

    /// Waits for an earlier runner's supervisors to end, and then stops whatever they left.
    pub fn stop_leftovers(&self) -> Result<()> {
        let lock = File::open(&self.lock)
            .with_context(|| format!("Could not open {}", self.lock.display()))?;
        lock.lock()?;
        leftovers::stop(self.tag, processes::GRACE);
        Ok(())
    }

    /// Starts the process that stops the commands if this one and their supervisors all die.
    pub fn start_a_sweeper(&self) -> Result<Sweeper> {
        Sweeper::start(&self.executable, &self.lock)
    }

    /// Each TCP port on which one of this runner's commands listens, with that process's folder.
    pub fn listening_ports(&self) -> Vec<(u16, PathBuf)> {
        processes::listening_ports(self.tag)
    }

    /// Collects adopted processes that have ended, such as a connection that ssh kept open.
    pub fn reap_orphans(&self) {
        orphans::reap();
    }

    /// Runs a command, and passes on its output a line at a time.
    ///
    /// When this returns, nothing that the command started is alive. If `control` stopped it, the
    /// error is a [`StopReason`]. The same holds for the other ways to run one.
    pub fn run(
        &self,
        launch: LaunchSpec,
        control: &LeaseControl,
        output: OutputOptions,
        listener: &mut impl OutputListener,
    ) -> Result<CommandEnding> {
        let (errors, errors_writer) = std::io::pipe()?;
        let mut pipes = vec![(Pipe::Errors, errors)];
        let output_writer = if output.reads_events {
            let (events, events_writer) = std::io::pipe()?;
            pipes.push((Pipe::Output, events));
            events_writer
        } else {
            errors_writer.try_clone()?
        };
        let running = self.start(launch, control, output_writer.into(), errors_writer.into())?;
        running.finish(pipes, &mut LineSink::new(output.masker, listener))
    }

    /// Runs a command, and copies its standard output as it is. Returns the end of its errors.
    pub fn capture(
        &self,
        launch: LaunchSpec,
        control: &LeaseControl,
        stdout: &mut (dyn Write + Send),
    ) -> Result<(CommandEnding, String)> {
        let (output, output_writer) = std::io::pipe()?;
        let (errors, errors_writer) = std::io::pipe()?;
        let mut captured = CapturingSink::new(stdout);
        let running = self.start(launch, control, output_writer.into(), errors_writer.into())?;
        let pipes = vec![(Pipe::Output, output), (Pipe::Errors, errors)];
        let ending = running.finish(pipes, &mut captured)?;
        Ok((ending, captured.errors()))
    }

    /// Runs a command that writes to this process's own standard output and errors.
    pub fn run_attached(
        &self,
        launch: LaunchSpec,
        control: &LeaseControl,
    ) -> Result<CommandEnding> {
        let running = self.start(launch, control, Stdio::inherit(), Stdio::inherit())?;
        running.finish(Vec::new(), &mut NoPipes)
    }

    /// Runs a command on the terminal that is its input. Closing that stops it.
    ///
    /// A line is written to `suspensions` each time that the command is suspended, as by Ctrl-Z.
    pub fn run_on_a_terminal(
        &self,
        launch: LaunchSpec,
        control: &LeaseControl,
        suspensions: UnixStream,
    ) -> Result<CommandEnding> {
        let stdout = OwnedFd::from(suspensions).into();
        let running = self.start_with(launch, control, stdout, Stdio::inherit(), true)?;
        running.finish(Vec::new(), &mut NoPipes)
    }

    fn start<'a>(
        &self,
        launch: LaunchSpec,
        control: &'a LeaseControl,
        stdout: Stdio,
        stderr: Stdio,
    ) -> Result<SupervisorProcess<'a>> {
        self.start_with(launch, control, stdout, stderr, false)
    }

    fn start_with<'a>(
        &self,
        launch: LaunchSpec,
        control: &'a LeaseControl,
        stdout: Stdio,
        stderr: Stdio,
        input_is_its_terminal: bool,
    ) -> Result<SupervisorProcess<'a>> {
        let request = SupervisorRequest {
            argv: launch.argv,
            variables: launch.variables,
            directory: launch.directory,
            policy: launch.policy,
            lock: self.lock.clone(),
            tag: self.tag,
            lease_grace: control.grace(),
            input_is_its_terminal,
        };
        let mut command = Command::new(&self.executable);
        command.arg(VERB).env_clear().stdout(stdout).stderr(stderr);
        SupervisorProcess::start(command, &request, launch.input, launch.time_limit, control)
    }
}
