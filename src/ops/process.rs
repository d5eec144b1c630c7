//! What a command that runs for long does with its own process: printing, signals and starting again.

use std::fmt::Display;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::Command;

use crossbeam_channel::Sender;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::model::text;
use crate::runner::RunnerEvent;

/// Prints a line for the person at the terminal. A daemon goes on when nobody is reading.
pub fn say(words: impl Display) {
    let line = words.to_string();
    if let Err(error) = writeln!(std::io::stdout(), "{}", text::printable(&line)) {
        log::debug!("Could not print a line: {error}");
    }
}

/// Calls `on_signal` for each Ctrl-C or SIGTERM, which no longer end the process by themselves.
pub fn on_interrupt(on_signal: impl Fn() + Send + 'static) -> std::io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    std::thread::spawn(move || {
        for _ in signals.forever() {
            on_signal();
        }
    });
    Ok(())
}

/// Tells the runner of an event, unless it has already stopped.
pub fn tell_the_runner(events: &Sender<RunnerEvent>, event: RunnerEvent) {
    if events.send(event).is_err() {
        log::debug!("The runner has already stopped.");
    }
}

/// Passes each Ctrl-C or SIGTERM on to the runner.
pub fn forward_interrupts(events: &Sender<RunnerEvent>) -> std::io::Result<()> {
    let events = events.clone();
    on_interrupt(move || tell_the_runner(&events, RunnerEvent::Interrupt))
}

/// Becomes this program, with the same arguments. It returns only if that could not be done.
pub fn start_again(command: &mut Command) -> anyhow::Error {
    let error = command.args(std::env::args_os().skip(1)).exec();
    anyhow::Error::from(error).context("Relay could not start again. Run the same command")
}
