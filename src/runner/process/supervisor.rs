//! A small process between the runner and a job's command, which owns the job's deadline and
//! descendants. It stops them when told, when the lease ends, or when the runner goes away.
//!
//! Its standard input is a socket to the runner. Each line in is a new deadline, the end of input
//! means stop, and the one line out says how the command ended.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::Result;
use crossbeam_channel::{Receiver, Sender, unbounded};
use rustix::process::{Pid, Signal, WaitOptions, wait};
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::{GRACE, system};

/// Timers stand still while the machine sleeps, so the clock is read at least this often.
const TICK: Duration = Duration::from_millis(250);
pub const KILL_AGAIN_AFTER: Duration = Duration::from_millis(20);

#[derive(Serialize, Deserialize)]
pub struct Orders {
    /// Held, shared, for as long as any process of the job may live.
    pub lock: PathBuf,
    pub input: Option<PathBuf>,
    pub lease_grace: Duration,
}

#[derive(Serialize, Deserialize)]
pub enum Outcome {
    Exited(i32),
    CouldNotStart(String),
    LeaseEnded,
    Stopped,
}

enum Event {
    Deadline(Duration),
    Stop,
    Exited(i32),
    NoProcessIsLeft,
}

pub fn supervise(orders: &str, argv: &[OsString]) -> Result<()> {
    let orders: Orders = serde_json::from_str(orders)?;
    let mut line = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    rustix::process::setsid()?;
    system::adopt_orphans()?;
    let lock = File::open(&orders.lock)?;
    lock.lock_shared()?;
    let (sender, events) = unbounded();
    listen(line.try_clone()?, &sender)?;

    let outcome = match events.recv()? {
        Event::Deadline(deadline) if system::uptime() < deadline => match start(argv, &orders) {
            Ok(command) => {
                std::thread::spawn(move || reap(command, &sender));
                let outcome = watch(&events, deadline);
                let grace =
                    if matches!(outcome, Outcome::Exited(_)) { GRACE } else { orders.lease_grace };
                end_every_process(command, &events, grace);
                outcome
            }
            Err(error) => Outcome::CouldNotStart(error.to_string()),
        },
        Event::Deadline(_) => Outcome::LeaseEnded,
        _ => Outcome::Stopped,
    };
    // If the runner is gone, there is no one to tell.
    writeln!(line, "{}", serde_json::to_string(&outcome)?).ok();
    Ok(())
}

fn listen(line: UnixStream, events: &Sender<Event>) -> Result<()> {
    let mut signals = signal_hook::iterator::Signals::new([SIGTERM, SIGINT, SIGHUP])?;
    let (from_signals, from_the_runner) = (events.clone(), events.clone());
    std::thread::spawn(move || signals.forever().try_for_each(|_| from_signals.send(Event::Stop)));
    std::thread::spawn(move || {
        let deadlines = BufReader::new(line).lines().map_while(|line| line.ok()?.parse().ok());
        let mut orders = deadlines
            .map(|millis| Event::Deadline(Duration::from_millis(millis)))
            .chain([Event::Stop]);
        orders.try_for_each(|order| from_the_runner.send(order))
    });
    Ok(())
}

/// In a group of its own, so that a `kill 0` in the job does not reach the supervisor.
fn start(argv: &[OsString], orders: &Orders) -> io::Result<Pid> {
    let input =
        orders.input.as_ref().map(File::open).transpose()?.map_or_else(Stdio::null, Stdio::from);
    Command::new(&argv[0])
        .args(&argv[1..])
        .stdin(input)
        .process_group(0)
        .spawn()
        .map(|child| Pid::from_child(&child))
}

fn reap(command: Pid, events: &Sender<Event>) {
    while let Ok(Some((pid, status))) = rustix::io::retry_on_intr(|| wait(WaitOptions::empty())) {
        if pid == command {
            let code =
                status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
            events.send(Event::Exited(code.unwrap_or(1))).ok();
        }
    }
    events.send(Event::NoProcessIsLeft).ok();
}

fn watch(events: &Receiver<Event>, mut deadline: Duration) -> Outcome {
    loop {
        match events.recv_timeout(deadline.saturating_sub(system::uptime()).min(TICK)) {
            Ok(Event::Deadline(later)) => deadline = later,
            Ok(Event::Exited(code)) => return Outcome::Exited(code),
            Ok(Event::Stop | Event::NoProcessIsLeft) => return Outcome::Stopped,
            Err(_) if system::uptime() >= deadline => return Outcome::LeaseEnded,
            Err(_) => {}
        }
    }
}

fn end_every_process(command: Pid, events: &Receiver<Event>, grace: Duration) {
    let all_end_within = |wait| {
        let deadline = Instant::now() + wait;
        std::iter::from_fn(|| events.recv_deadline(deadline).ok())
            .any(|event| matches!(event, Event::NoProcessIsLeft))
    };
    // Nearly always nothing is left, and a moment's wait saves a search through every process.
    if all_end_within(Duration::from_millis(2)) {
        return;
    }
    system::signal_descendants(command, Signal::TERM);
    if all_end_within(grace) {
        return;
    }
    loop {
        system::signal_descendants(command, Signal::KILL);
        if all_end_within(KILL_AGAIN_AFTER) {
            return;
        }
    }
}
