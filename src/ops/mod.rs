//! Commands that do more than call the API: they start the parts, or work on a clone or on files.

pub mod audit;
pub mod backup;
pub mod checkout;
mod clones;
mod default_branch;
pub mod demo;
mod detect;
pub mod doctor;
pub mod export;
pub mod import;
pub mod init;
pub mod land;
pub mod login;
pub mod mcp;
pub mod pull_request;
pub mod sandbox;
pub mod serve;
pub mod start;
mod station;
pub mod templates;
pub mod up;
mod up_flags;
pub mod update;
mod warnings;

use std::io::Write;

use crate::model::text;

/// Tells the person at the terminal. A daemon goes on when nobody is reading.
fn say(words: impl std::fmt::Display) {
    writeln!(std::io::stdout(), "{}", text::printable(&words.to_string())).ok();
}

/// Calls `on_signal` for each Ctrl-C or SIGTERM, which no longer end the process by themselves.
fn on_interrupt(on_signal: impl Fn() + Send + 'static) -> std::io::Result<()> {
    use signal_hook::consts::{SIGINT, SIGTERM};
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
    std::thread::spawn(move || signals.forever().for_each(|_| on_signal()));
    Ok(())
}

/// Becomes this program, with the same arguments. It returns only if that could not be done.
fn start_again(command: &mut std::process::Command) -> anyhow::Error {
    let error = std::os::unix::process::CommandExt::exec(command.args(std::env::args_os().skip(1)));
    anyhow::Error::from(error).context("Relay could not start again. Run the same command")
}
