//! Runs one command of a job under a supervisor, and listens to it in bounded memory.

pub mod confinement;
mod errand;
mod output;
pub mod supervisor;
pub mod system;

use std::ffi::OsString;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use crossbeam_channel::{Receiver, at, bounded, never, select, tick};
use rustix::process::{Pid, Signal, kill_process};

pub use self::output::Stream;
use self::supervisor::{Orders, Outcome};
use super::Runner;
use super::control::{Control, Stop};
use super::environment::Variables;
use super::masking::Masker;

/// Between SIGTERM and SIGKILL.
pub const GRACE: Duration = Duration::from_secs(5);
/// How long output may go on after the supervisor has ended, if a process has escaped it.
const LAST_WORDS: Duration = Duration::from_secs(1);
const THAW_EVERY: Duration = Duration::from_millis(250);
const JOBS_LOCK: &str = "jobs.lock";

pub struct Launch<'a> {
    pub argv: Vec<OsString>,
    pub variables: Variables,
    pub directory: &'a Path,
    pub input: Option<PathBuf>,
    pub time_limit: Duration,
    /// Its standard output is one event a line, and is kept apart from its errors.
    pub reads_events: bool,
    pub masker: Masker,
}

pub trait Listener {
    fn hear(&mut self, stream: Stream, output: &str);

    /// How long the command may say nothing from now on.
    fn patience(&self) -> Option<Duration> {
        None
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    /// 128 and the signal's number, if one killed it.
    Exited(i32),
    TimedOut,
    FellSilent,
}

impl Runner {
    /// When this returns, nothing that the command started is alive. If the job was stopped, the
    /// error is a [`Stop`].
    pub(super) fn launch(
        &self,
        launch: Launch,
        control: &Control,
        listener: &mut impl Listener,
    ) -> Result<Ending> {
        control.check()?;
        let (line, supervisors_end) = UnixStream::pair()?;
        let (pieces, heard) = bounded(0);
        let orders = Orders {
            lock: self.state.join(JOBS_LOCK),
            input: launch.input,
            lease_grace: control.grace(),
        };
        let mut supervisor = {
            let (errors, errors_in) = std::io::pipe()?;
            let output_in = if launch.reads_events {
                let (events, events_in) = std::io::pipe()?;
                output::read_events(events, pieces.clone());
                events_in
            } else {
                errors_in.try_clone()?
            };
            output::read_text(errors, launch.masker, pieces);
            let mut command = Command::new(&self.executable);
            command
                .arg("supervise")
                .arg(serde_json::to_string(&orders)?)
                .arg("--")
                .args(&launch.argv);
            command.env_clear().envs(launch.variables).current_dir(launch.directory);
            command.stdin(OwnedFd::from(supervisors_end)).stdout(output_in).stderr(errors_in);
            let mut supervisors = self.supervisors.lock();
            let supervisor = command
                .spawn()
                .with_context(|| format!("Could not start {}", self.executable.display()))?;
            supervisors.insert(supervisor.id());
            supervisor
        };
        control.set_supervisor(Some(line.try_clone()?));
        let (said, last_word) = bounded(1);
        let from_the_supervisor = BufReader::new(line.try_clone()?);
        std::thread::spawn(move || {
            said.send(from_the_supervisor.lines().map_while(Result::ok).last())
        });

        let (time_is_up, mut last_heard) = (Instant::now() + launch.time_limit, Instant::now());
        let (mut cut_short, mut output, thaw) = (None, heard.clone(), tick(THAW_EVERY));
        let last_word = loop {
            let silence =
                listener.patience().map(|patience| (last_heard + patience, Ending::FellSilent));
            let limit = silence
                .into_iter()
                .chain([(time_is_up, Ending::TimedOut)])
                .min_by_key(|(when, _)| *when);
            let limit = limit.filter(|_| cut_short.is_none());
            select! {
                recv(output) -> piece => match piece {
                    Ok((stream, text)) => {
                        listener.hear(stream, &text);
                        last_heard = Instant::now();
                    }
                    Err(_) => output = never(),
                },
                recv(limit.map_or_else(never, |(when, _)| at(when))) -> _ => {
                    cut_short = limit.map(|(_, ending)| ending);
                    line.shutdown(Shutdown::Write).ok();
                }
                // A supervisor that is frozen could not keep the deadline.
                recv(thaw) -> _ => kill_process(Pid::from_child(&supervisor), Signal::CONT).unwrap_or_default(),
                recv(last_word) -> word => break word.ok().flatten(),
            }
        };
        control.set_supervisor(None);
        let outcome = last_word.and_then(|word| serde_json::from_str(&word).ok());
        supervisor.wait()?;
        self.supervisors.lock().remove(&supervisor.id());
        if outcome.is_none() {
            self.sweep_after_a_supervisor(control.grace());
        }
        hear_the_last_words(&heard, listener);
        match outcome {
            Some(Outcome::Exited(code)) => Ok(Ending::Exited(code)),
            Some(Outcome::CouldNotStart(reason)) => {
                bail!("Could not start {:?}: {reason}.", launch.argv[0])
            }
            Some(Outcome::LeaseEnded) => Err(Stop::LeaseEnded.into()),
            Some(Outcome::Stopped) => {
                control.check()?;
                cut_short.ok_or_else(|| Stop::Shutdown.into())
            }
            None => Err(Stop::SupervisorDied.into()),
        }
    }

    /// SIGTERM comes first, since git removes its locks on that. The supervisor may have died late
    /// in its own grace, so this one is short.
    fn sweep_after_a_supervisor(&self, grace: Duration) {
        let (mut signal, patience_ends) = (Some(Signal::TERM), Instant::now() + grace / 4);
        while system::sweep_strays(&self.supervisors.lock(), signal) {
            std::thread::sleep(supervisor::KILL_AGAIN_AFTER);
            signal = (Instant::now() >= patience_ends).then_some(Signal::KILL);
        }
    }

    /// Such as a connection that ssh kept open after a fetch, and has since closed.
    pub(super) fn reap_strays(&self) {
        system::sweep_strays(&self.supervisors.lock(), None);
    }
}

/// Something that is not the job's own, such as a container, may hold its pipes and go on printing.
/// Only the time spent waiting counts, so that a slow listener loses nothing.
fn hear_the_last_words(heard: &Receiver<(Stream, String)>, listener: &mut impl Listener) {
    let mut patience = LAST_WORDS;
    while !patience.is_zero() {
        let began = Instant::now();
        let Ok((stream, text)) = heard.recv_timeout(patience) else { return };
        patience = patience.saturating_sub(began.elapsed());
        listener.hear(stream, &text);
    }
}

/// A runner that was killed leaves its supervisors to stop their jobs, which takes a moment.
pub fn wait_for_earlier_jobs(state: &Path) -> Result<()> {
    Ok(File::create(state.join(JOBS_LOCK))?.lock()?)
}
