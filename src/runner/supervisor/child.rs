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

use super::messages::{self, SupervisorReply, SupervisorRequest};
use super::processes::{self, GRACE, KILL_AGAIN_AFTER};
use super::system::uptime;
use super::terminal;
use crate::runner::sandbox::backend;

/// The longest wait between two readings of the clock. Timers stand still while the machine sleeps.
const READ_THE_CLOCK_EVERY: Duration = Duration::from_millis(250);
/// The wait before a search through every process. Nearly always nothing outlives the command, and
/// the search is saved.
const WAIT_BEFORE_SEARCHING: Duration = Duration::from_millis(2);

/// Something that the supervisor's main thread is told by its other threads.
enum SupervisorEvent {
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
    let Some(request) = messages::receive_request(&mut from_runner)? else { return Ok(()) };
    rustix::process::setsid()?;
    processes::adopt_orphans()?;
    let lock = File::open(&request.lock)
        .with_context(|| format!("Could not open {}", request.lock.display()))?;
    lock.lock_shared()?;

    let outcome = match messages::receive_deadline(&mut from_runner) {
        None => SupervisorReply::Stopped,
        Some(deadline) if uptime() >= deadline => SupervisorReply::LeaseEnded,
        Some(deadline) => run(&request, input, from_runner, deadline)?,
    };
    match messages::send(&socket, &outcome) {
        // The runner is gone, so there is no one to tell.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        sent => Ok(sent?),
    }
}

fn run(
    request: &SupervisorRequest,
    input: Option<OwnedFd>,
    from_runner: BufReader<UnixStream>,
    deadline: Duration,
) -> Result<SupervisorReply> {
    let signals = Signals::new([SIGTERM, SIGINT, SIGHUP])?;
    let command = match start(request, input) {
        Ok(child) => Pid::from_child(&child),
        Err(error) => return Ok(SupervisorReply::CouldNotStart(format!("{error:#}"))),
    };
    let (sender, events) = unbounded();
    let options =
        if request.input_is_its_terminal { WaitOptions::UNTRACED } else { WaitOptions::empty() };
    in_background(&sender, move |sender| reap(command, options, sender));
    in_background(&sender, move |sender| forward_deadlines(from_runner, sender));
    in_background(&sender, move |sender| forward_signal(signals, sender));

    let outcome = watch(&events, deadline);
    let grace =
        if matches!(outcome, SupervisorReply::Exited(_)) { GRACE } else { request.lease_grace };
    end_every_process(command, &events, grace);
    Ok(outcome)
}

fn start(request: &SupervisorRequest, input: Option<OwnedFd>) -> Result<Child> {
    processes::tag_own_descendants(request.tag)?;
    let (program, arguments) = request.argv.split_first().context("the command is empty")?;
    let mut command = Command::new(program);
    command.args(arguments).env_clear().envs(&request.variables).current_dir(&request.directory);
    match input {
        Some(input) if request.input_is_its_terminal => terminal::attach(&mut command, input)?,
        Some(input) => _ = command.stdin(input),
        None => _ = command.stdin(Stdio::null()),
    }
    // In a group of its own, a `kill 0` in the command does not reach the supervisor.
    command.process_group(0);
    match &request.policy {
        Some(policy) => backend::spawn(command, policy),
        None => Ok(command.spawn()?),
    }
}

/// The result of a thread that reports events. It fails only once the supervisor is ending.
type SendResult = Result<(), crossbeam_channel::SendError<SupervisorEvent>>;

fn in_background(
    sender: &Sender<SupervisorEvent>,
    report: impl FnOnce(&Sender<SupervisorEvent>) -> SendResult + Send + 'static,
) {
    let sender = sender.clone();
    std::thread::spawn(move || report(&sender));
}

fn forward_deadlines(
    mut from_runner: BufReader<UnixStream>,
    events: &Sender<SupervisorEvent>,
) -> SendResult {
    while let Some(deadline) = messages::receive_deadline(&mut from_runner) {
        events.send(SupervisorEvent::Deadline(deadline))?;
    }
    events.send(SupervisorEvent::Stop)
}

fn forward_signal(mut signals: Signals, events: &Sender<SupervisorEvent>) -> SendResult {
    for _ in signals.forever() {
        events.send(SupervisorEvent::Stop)?;
    }
    Ok(())
}

fn reap(command: Pid, options: WaitOptions, events: &Sender<SupervisorEvent>) -> SendResult {
    while let Ok(Some((pid, status))) = retry_on_intr(|| wait(options)) {
        if pid == command && status.stopped() {
            terminal::report_a_suspension();
        } else if pid == command {
            let code = match (status.exit_status(), status.terminating_signal()) {
                (Some(code), _) => code,
                (None, Some(signal)) => 128 + signal,
                (None, None) => 1,
            };
            events.send(SupervisorEvent::Exited(code))?;
        }
    }
    processes::wait_for_other_descendants(command);
    events.send(SupervisorEvent::NoProcessIsLeft)
}

fn watch(events: &Receiver<SupervisorEvent>, mut deadline: Duration) -> SupervisorReply {
    loop {
        let time_left = deadline.saturating_sub(uptime());
        match events.recv_timeout(time_left.min(READ_THE_CLOCK_EVERY)) {
            Ok(SupervisorEvent::Deadline(later)) => deadline = later,
            Ok(SupervisorEvent::Exited(code)) => return SupervisorReply::Exited(code),
            Ok(SupervisorEvent::Stop | SupervisorEvent::NoProcessIsLeft) => {
                return SupervisorReply::Stopped;
            }
            Err(_) if uptime() >= deadline => return SupervisorReply::LeaseEnded,
            Err(_) => {}
        }
    }
}

fn end_every_process(command: Pid, events: &Receiver<SupervisorEvent>, grace: Duration) {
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

fn all_end_within(events: &Receiver<SupervisorEvent>, wait: Duration) -> bool {
    let deadline = Instant::now() + wait;
    while let Ok(event) = events.recv_deadline(deadline) {
        if matches!(event, SupervisorEvent::NoProcessIsLeft) {
            return true;
        }
    }
    false
}
