//! Commands that put the parts together: the daemon, the runner, both at once, and the demo.

pub mod audit;
pub mod checkout;
pub mod demo;
mod detect;
pub mod import;
pub mod land;
pub mod login;
pub mod mcp;
pub mod pull_request;
pub mod serve;
pub mod start;
pub mod templates;
pub mod up;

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
