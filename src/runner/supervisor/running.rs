//! The runner's side of one supervisor: starts it, reads its pipes, and keeps the time limits.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, PipeReader, Read};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{Pid, Signal};

use super::messages::{self, SupervisorReply, SupervisorRequest};
use super::output::{Pipe, PipeSink, READ_BYTES};
use super::{CommandEnding, LeaseControl, StopReason, orphans, processes};

/// How long output may go on after the supervisor has ended, if a process has escaped it.
const WAIT_FOR_LATE_OUTPUT: Duration = Duration::from_secs(1);
/// How often a supervisor is sent SIGCONT. One that was suspended could not keep the deadline.
const CONTINUE_EVERY: Duration = Duration::from_millis(250);

const COULD_NOT_READ: &str = "Could not take a command's output";

/// A supervisor's process that has been started, as the runner sees it.
pub struct SupervisorProcess<'a> {
    process: Child,
    socket: Arc<UnixStream>,
    control: &'a LeaseControl,
    program: OsString,
    time_limit: Duration,
    /// The limit that the command was stopped for.
    limit_reached: Option<CommandEnding>,
}

/// The pipes of a command that are still open.
struct OpenPipes {
    open: Vec<(Pipe, PipeReader)>,
    buffer: Vec<u8>,
}

impl<'a> SupervisorProcess<'a> {
    /// Starts the supervisor's own `command`, and sends it the request and the lease's deadline.
    pub fn start(
        mut command: Command,
        request: &SupervisorRequest,
        input: Option<File>,
        time_limit: Duration,
        control: &'a LeaseControl,
    ) -> Result<SupervisorProcess<'a>> {
        control.check()?;
        let program = request.argv.first().context("The command is empty.")?.clone();
        let (socket, supervisors_end) = UnixStream::pair()?;
        messages::send_input(&socket, input.as_ref())?;
        command.stdin(OwnedFd::from(supervisors_end));
        let executable = PathBuf::from(command.get_program());
        let process = orphans::spawn_supervisor(command)
            .with_context(|| format!("Could not start {}", executable.display()))?;

        if let Err(error) = messages::send(&socket, request) {
            // It will be found to have ended with no outcome.
            log::warn!("A supervisor did not take its command: {error}.");
        }
        let socket = Arc::new(socket);
        control.add_supervisor(&socket);
        Ok(SupervisorProcess { process, socket, control, program, time_limit, limit_reached: None })
    }

    /// Passes the output to `sink` until the command and all that it started have ended.
    pub fn finish(
        mut self,
        open: Vec<(Pipe, PipeReader)>,
        sink: &mut dyn PipeSink,
    ) -> Result<CommandEnding> {
        let mut pipes = OpenPipes { open, buffer: vec![0; READ_BYTES] };
        let watched = self.watch(&mut pipes, sink);
        self.control.remove_supervisor(&self.socket);
        if watched.is_err() {
            pipes.open.clear();
            self.ask_to_stop();
        }
        let outcome = self.read_outcome();
        orphans::wait_for_supervisor(&mut self.process)?;
        if outcome.is_none() {
            // It may have died late in its own grace, so this one is short.
            orphans::stop(self.control.grace() / 4);
        }
        watched.context(COULD_NOT_READ)?;
        pipes.drain(sink).context(COULD_NOT_READ)?;

        match outcome {
            Some(SupervisorReply::Exited(code)) => Ok(CommandEnding::Exited(code)),
            Some(SupervisorReply::CouldNotStart(reason)) => {
                bail!("Could not start {:?}: {reason}.", self.program)
            }
            Some(SupervisorReply::LeaseEnded) => Err(StopReason::LeaseEnded.into()),
            Some(SupervisorReply::Stopped) => {
                self.control.check()?;
                self.limit_reached.ok_or_else(|| StopReason::Shutdown.into())
            }
            None => Err(StopReason::SupervisorDied.into()),
        }
    }

    /// Returns when the supervisor has its outcome, or has died.
    fn watch(&mut self, pipes: &mut OpenPipes, sink: &mut dyn PipeSink) -> io::Result<()> {
        let began = Instant::now();
        let mut last_output = began;
        let mut last_continued = began;
        loop {
            let mut wait = CONTINUE_EVERY.saturating_sub(last_continued.elapsed());
            if self.limit_reached.is_none() {
                let (left, ending) = self.next_limit(began, last_output, sink.silence_max());
                wait = wait.min(left);
                if left.is_zero() {
                    self.limit_reached = Some(ending);
                    self.ask_to_stop();
                }
            }
            let ready = pipes.wait(Some(&self.socket), wait)?;
            if ready.has_outcome {
                return Ok(());
            }
            if pipes.read(&ready.pipes, sink)? {
                last_output = Instant::now();
            }
            if last_continued.elapsed() >= CONTINUE_EVERY {
                processes::signal(Pid::from_child(&self.process), Signal::CONT);
                last_continued = Instant::now();
            }
        }
    }

    /// The time until the nearer of the two limits, and which it is.
    fn next_limit(
        &self,
        began: Instant,
        last_output: Instant,
        silence_max: Option<Duration>,
    ) -> (Duration, CommandEnding) {
        let time_left = self.time_limit.saturating_sub(began.elapsed());
        if let Some(silence_max) = silence_max {
            let silence_left = silence_max.saturating_sub(last_output.elapsed());
            if silence_left < time_left {
                return (silence_left, CommandEnding::FellSilent);
            }
        }
        (time_left, CommandEnding::TimedOut)
    }

    fn ask_to_stop(&self) {
        if let Err(error) = self.socket.shutdown(Shutdown::Write) {
            log::debug!("A supervisor ended before it was asked to: {error}");
        }
    }

    /// Reads the supervisor's one line. There is none if it was killed.
    fn read_outcome(&self) -> Option<SupervisorReply> {
        let mut line = String::new();
        BufReader::new(&*self.socket).read_line(&mut line).ok()?;
        serde_json::from_str(&line).ok()
    }
}

/// What can be read without waiting.
struct ReadySources {
    pipes: Vec<Pipe>,
    has_outcome: bool,
}

impl OpenPipes {
    fn wait(&self, socket: Option<&UnixStream>, wait: Duration) -> io::Result<ReadySources> {
        let mut polled: Vec<_> =
            self.open.iter().map(|(_, reader)| PollFd::new(reader, PollFlags::IN)).collect();
        if let Some(socket) = socket {
            polled.push(PollFd::new(socket, PollFlags::IN));
        }
        let timeout = Timespec::try_from(wait).map_err(io::Error::other)?;
        match poll(&mut polled, Some(&timeout)) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let is_ready = |source: &PollFd| !source.revents().is_empty();
        let mut pipes = Vec::new();
        for ((pipe, _), source) in self.open.iter().zip(&polled) {
            if is_ready(source) {
                pipes.push(*pipe);
            }
        }
        let has_outcome = polled.get(self.open.len()).is_some_and(is_ready);
        Ok(ReadySources { pipes, has_outcome })
    }

    /// Reads once from each of these pipes, and says whether the sink counts any of it as output.
    fn read(&mut self, ready: &[Pipe], sink: &mut dyn PipeSink) -> io::Result<bool> {
        let mut has_output = false;
        let mut ended = Vec::new();
        for (pipe, reader) in self.open.iter_mut().filter(|(pipe, _)| ready.contains(pipe)) {
            let count = match reader.read(&mut self.buffer) {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                read => read?,
            };
            has_output |= sink.take(*pipe, &self.buffer[..count])?;
            if count == 0 {
                ended.push(*pipe);
            }
        }
        self.open.retain(|(pipe, _)| !ended.contains(pipe));
        Ok(has_output)
    }

    /// Reads what is left after the supervisor has ended.
    ///
    /// Something that is not the command's own, such as a container, may hold the pipes and go on
    /// printing. Only the time spent waiting counts, so that a slow sink loses nothing, and so the
    /// number of reads is bounded too.
    fn drain(&mut self, sink: &mut dyn PipeSink) -> io::Result<()> {
        const READS_MAX: usize = 1000;
        let mut time_left = WAIT_FOR_LATE_OUTPUT;
        for _ in 0..READS_MAX {
            if self.open.is_empty() || time_left.is_zero() {
                break;
            }
            let began = Instant::now();
            let ready = self.wait(None, time_left)?;
            time_left = time_left.saturating_sub(began.elapsed());
            self.read(&ready.pipes, sink)?;
        }
        for (pipe, _) in self.open.drain(..) {
            sink.take(pipe, &[])?;
        }
        Ok(())
    }
}
