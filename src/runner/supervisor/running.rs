//! The runner's side of one supervisor: starts it, reads its pipes, and keeps the time limits.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, ErrorKind, PipeReader, Read};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{Pid, Signal};

use super::messages::{self, Orders, Outcome};
use super::output::{Pipe, READ_BYTES, Sink};
use super::{Control, Ending, Launch, Stop, Supervisor, VERB, processes, strays};

/// How long output may go on after the supervisor has ended, if a process has escaped it.
const WAIT_FOR_LATE_OUTPUT: Duration = Duration::from_secs(1);
/// A supervisor that is stopped could not keep the deadline, so it is sent SIGCONT this often.
const CONTINUE_EVERY: Duration = Duration::from_millis(250);

/// A supervisor that has been started.
pub struct Running<'a> {
    process: Child,
    socket: Arc<UnixStream>,
    control: &'a Control,
    program: OsString,
    time_limit: Duration,
    /// The limit that the command was stopped for.
    cut_short: Option<Ending>,
}

/// The pipes of a command that are still open.
struct Pipes {
    open: Vec<(Pipe, PipeReader)>,
    buffer: Vec<u8>,
}

impl<'a> Running<'a> {
    pub fn start(
        supervisor: &Supervisor,
        launch: Launch,
        control: &'a Control,
        stdout: Stdio,
        stderr: Stdio,
    ) -> Result<Running<'a>> {
        control.check()?;
        let program = launch.argv.first().context("The command is empty.")?.clone();
        let (socket, supervisors_end) = UnixStream::pair()?;
        messages::send_input(&socket, launch.input.as_ref())?;
        let mut command = Command::new(&supervisor.executable);
        command.arg(VERB).env_clear();
        command.stdin(OwnedFd::from(supervisors_end)).stdout(stdout).stderr(stderr);
        let process = strays::spawn_supervisor(command)
            .with_context(|| format!("Could not start {}", supervisor.executable.display()))?;

        let orders = Orders {
            argv: launch.argv,
            variables: launch.variables,
            directory: launch.directory,
            policy: launch.policy,
            lock: supervisor.lock.clone(),
            tag: supervisor.tag,
            lease_grace: control.grace(),
        };
        if let Err(error) = messages::send(&socket, &orders) {
            // It will be found to have ended with no outcome.
            log::warn!("A supervisor did not take its orders: {error}.");
        }
        let socket = Arc::new(socket);
        control.add_supervisor(&socket);
        let time_limit = launch.time_limit;
        Ok(Running { process, socket, control, program, time_limit, cut_short: None })
    }

    /// Passes the output to `sink` until the command and all that it started have ended.
    pub fn finish(mut self, open: Vec<(Pipe, PipeReader)>, sink: &mut dyn Sink) -> Result<Ending> {
        let mut pipes = Pipes { open, buffer: vec![0; READ_BYTES] };
        let watched = self.watch(&mut pipes, sink);
        self.control.remove_supervisor(&self.socket);
        if watched.is_err() {
            pipes.open.clear();
            self.ask_to_stop();
        }
        let outcome = self.read_outcome();
        strays::wait_for_supervisor(&mut self.process)?;
        if outcome.is_none() {
            // It may have died late in its own grace, so this one is short.
            strays::stop(self.control.grace() / 4);
        }
        watched.and_then(|()| pipes.drain(sink)).context("Could not take a command's output")?;

        match outcome {
            Some(Outcome::Exited(code)) => Ok(Ending::Exited(code)),
            Some(Outcome::CouldNotStart(reason)) => {
                bail!("Could not start {:?}: {reason}.", self.program)
            }
            Some(Outcome::LeaseEnded) => Err(Stop::LeaseEnded.into()),
            Some(Outcome::Stopped) => {
                self.control.check()?;
                self.cut_short.ok_or_else(|| Stop::Shutdown.into())
            }
            None => Err(Stop::SupervisorDied.into()),
        }
    }

    /// Returns when the supervisor has its outcome, or has died.
    fn watch(&mut self, pipes: &mut Pipes, sink: &mut dyn Sink) -> io::Result<()> {
        let began = Instant::now();
        let mut last_output = began;
        let mut last_continued = began;
        loop {
            let mut wait = CONTINUE_EVERY.saturating_sub(last_continued.elapsed());
            if self.cut_short.is_none() {
                let (left, ending) = self.next_limit(began, last_output, sink.silence_max());
                wait = wait.min(left);
                if left.is_zero() {
                    self.cut_short = Some(ending);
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
    ) -> (Duration, Ending) {
        let time_left = self.time_limit.saturating_sub(began.elapsed());
        match silence_max.map(|silence| silence.saturating_sub(last_output.elapsed())) {
            Some(silence_left) if silence_left < time_left => (silence_left, Ending::FellSilent),
            _ => (time_left, Ending::TimedOut),
        }
    }

    fn ask_to_stop(&self) {
        if let Err(error) = self.socket.shutdown(Shutdown::Write) {
            log::debug!("A supervisor ended before it was asked to: {error}");
        }
    }

    /// Reads the supervisor's one line. There is none if it was killed.
    fn read_outcome(&self) -> Option<Outcome> {
        let mut line = String::new();
        BufReader::new(&*self.socket).read_line(&mut line).ok()?;
        serde_json::from_str(&line).ok()
    }
}

/// What can be read without waiting.
struct Ready {
    pipes: Vec<Pipe>,
    has_outcome: bool,
}

impl Pipes {
    fn wait(&self, socket: Option<&UnixStream>, wait: Duration) -> io::Result<Ready> {
        let mut polled: Vec<_> =
            self.open.iter().map(|(_, reader)| PollFd::new(reader, PollFlags::IN)).collect();
        polled.extend(socket.map(|socket| PollFd::new(socket, PollFlags::IN)));
        let timeout = Timespec::try_from(wait).map_err(io::Error::other)?;
        match poll(&mut polled, Some(&timeout)) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let is_ready = |index: usize| polled.get(index).is_some_and(|fd| !fd.revents().is_empty());
        let pipes = (0..self.open.len()).filter(|index| is_ready(*index));
        Ok(Ready {
            pipes: pipes.map(|index| self.open[index].0).collect(),
            has_outcome: is_ready(self.open.len()),
        })
    }

    /// Reads once from each of these pipes, and says whether the sink counts any of it as output.
    fn read(&mut self, ready: &[Pipe], sink: &mut dyn Sink) -> io::Result<bool> {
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
    fn drain(&mut self, sink: &mut dyn Sink) -> io::Result<()> {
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
