//! The supervisor's own process, which stands between the runner and one command.
//!
//! It owns the command's deadline and descendants. It stops them when told, when the lease ends, or
//! when the runner goes away.

use std::fs::File;
use std::io::{self, BufReader};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use crossbeam_channel::{Receiver, Sender, unbounded};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitOptions, wait};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::messages::{self, Orders, Outcome};
use super::{GRACE, KILL_AGAIN_AFTER, processes, uptime};
use crate::runner::sandbox::backend;

/// Timers stand still while the machine sleeps, so the clock is read at least this often.
const READ_THE_CLOCK_EVERY: Duration = Duration::from_millis(250);
/// Nearly always nothing outlives the command, and this wait saves a search through every process.
const WAIT_BEFORE_SEARCHING: Duration = Duration::from_millis(2);

enum Event {
    Deadline(Duration),
    Stop,
    Exited(i32),
    NoProcessIsLeft,
}

/// Does the work of `relay supervise`. No other thread may have started.
pub fn supervise() -> Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let input = messages::receive_input(&socket).context("Only Relay itself runs this verb")?;
    let mut from_runner = BufReader::new(socket.try_clone()?);
    let Some(orders) = messages::receive_orders(&mut from_runner)? else { return Ok(()) };
    rustix::process::setsid()?;
    processes::adopt_orphans()?;
    let lock = File::open(&orders.lock)
        .with_context(|| format!("Could not open {}", orders.lock.display()))?;
    lock.lock_shared()?;

    let outcome = match messages::receive_deadline(&mut from_runner) {
        None => Outcome::Stopped,
        Some(deadline) if uptime() >= deadline => Outcome::LeaseEnded,
        Some(deadline) => run(&orders, input, from_runner, deadline)?,
    };
    match messages::send(&socket, &outcome) {
        // The runner is gone, so there is no one to tell.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        sent => Ok(sent?),
    }
}

fn run(
    orders: &Orders,
    input: Option<OwnedFd>,
    from_runner: BufReader<UnixStream>,
    deadline: Duration,
) -> Result<Outcome> {
    let signals = Signals::new([SIGTERM, SIGINT, SIGHUP])?;
    let command = match start(orders, input) {
        Ok(child) => Pid::from_child(&child),
        Err(error) => return Ok(Outcome::CouldNotStart(format!("{error:#}"))),
    };
    let (sender, events) = unbounded();
    in_background(&sender, move |sender| reap(command, sender));
    in_background(&sender, move |sender| forward_deadlines(from_runner, sender));
    in_background(&sender, move |sender| forward_signal(signals, sender));

    let outcome = watch(&events, deadline);
    let grace = if matches!(outcome, Outcome::Exited(_)) { GRACE } else { orders.lease_grace };
    end_every_process(command, &events, grace);
    Ok(outcome)
}

fn start(orders: &Orders, input: Option<OwnedFd>) -> Result<Child> {
    processes::tag_own_descendants(orders.tag)?;
    let (program, arguments) = orders.argv.split_first().context("the command is empty")?;
    let mut command = Command::new(program);
    command.args(arguments).env_clear().envs(&orders.variables).current_dir(&orders.directory);
    command.stdin(input.map_or_else(Stdio::null, Stdio::from));
    // In a group of its own, a `kill 0` in the command does not reach the supervisor.
    command.process_group(0);
    match &orders.policy {
        Some(policy) => backend::spawn(command, policy),
        None => Ok(command.spawn()?),
    }
}

/// The result of a thread that reports events. It fails only once the supervisor is ending.
type Reported = Result<(), crossbeam_channel::SendError<Event>>;

fn in_background(
    sender: &Sender<Event>,
    report: impl FnOnce(&Sender<Event>) -> Reported + Send + 'static,
) {
    let sender = sender.clone();
    std::thread::spawn(move || report(&sender));
}

fn forward_deadlines(mut from_runner: BufReader<UnixStream>, events: &Sender<Event>) -> Reported {
    while let Some(deadline) = messages::receive_deadline(&mut from_runner) {
        events.send(Event::Deadline(deadline))?;
    }
    events.send(Event::Stop)
}

fn forward_signal(mut signals: Signals, events: &Sender<Event>) -> Reported {
    for _ in signals.forever() {
        events.send(Event::Stop)?;
    }
    Ok(())
}

fn reap(command: Pid, events: &Sender<Event>) -> Reported {
    while let Ok(Some((pid, status))) = retry_on_intr(|| wait(WaitOptions::empty())) {
        if pid == command {
            let killed = status.terminating_signal().map(|signal| 128 + signal);
            events.send(Event::Exited(status.exit_status().or(killed).unwrap_or(1)))?;
        }
    }
    events.send(Event::NoProcessIsLeft)
}

fn watch(events: &Receiver<Event>, mut deadline: Duration) -> Outcome {
    loop {
        match events.recv_timeout(deadline.saturating_sub(uptime()).min(READ_THE_CLOCK_EVERY)) {
            Ok(Event::Deadline(later)) => deadline = later,
            Ok(Event::Exited(code)) => return Outcome::Exited(code),
            Ok(Event::Stop | Event::NoProcessIsLeft) => return Outcome::Stopped,
            Err(_) if uptime() >= deadline => return Outcome::LeaseEnded,
            Err(_) => {}
        }
    }
}

fn end_every_process(command: Pid, events: &Receiver<Event>, grace: Duration) {
    if all_end_within(events, WAIT_BEFORE_SEARCHING) {
        return;
    }
    processes::signal_descendants(command, Signal::TERM);
    if all_end_within(events, grace) {
        return;
    }
    loop {
        processes::signal_descendants(command, Signal::KILL);
        if all_end_within(events, KILL_AGAIN_AFTER) {
            return;
        }
    }
}

fn all_end_within(events: &Receiver<Event>, wait: Duration) -> bool {
    let deadline = Instant::now() + wait;
    while let Ok(event) = events.recv_deadline(deadline) {
        if matches!(event, Event::NoProcessIsLeft) {
            return true;
        }
    }
    false
}
