//! The command line: the verbs, and all that is printed. Each verb's help is its manual.

mod arguments;
mod branch_warnings;
mod confirm;
mod connection;
mod input;
mod output;
mod show;
mod verbs;

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::FromArgMatches;

use self::arguments::Arguments;
pub use self::arguments::command;
use self::output::{Output, OutputClosed};
use self::show::style::{BAD, paint};
use crate::model::text;
use crate::runner::job::shell_git;
use crate::runner::{canaries, supervisor};

pub fn main() -> ExitCode {
    supervisor::system::keep_name_lookups_in_this_binary();
    if let Some(ended) = run_internal_verb() {
        return exit_code(ended);
    }
    let matches = command().get_matches();
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    start_logging();
    let output =
        Output { json: arguments.json, field: arguments.field, assumes_yes: arguments.yes };
    exit_code(arguments.verb.run(&output, command))
}

/// Runs a verb that Relay starts many times for itself, without the cost of building the parser.
fn run_internal_verb() -> Option<Result<ExitCode>> {
    let mut arguments = std::env::args_os().skip(1);
    let code = match arguments.next()?.to_str()? {
        supervisor::VERB if arguments.len() == 0 => supervisor::supervise().and(Ok(0)),
        supervisor::SWEEP_VERB if arguments.len() == 0 => supervisor::sweep().and(Ok(0)),
        canaries::VERB => canaries::probe().and(Ok(0)),
        shell_git::VERB => shell_git::run_in_the_sandbox(arguments),
        _ => return None,
    };
    Some(code.map(ExitCode::from))
}

/// Prints the error, if there is one, and picks the exit code.
fn exit_code(ended: Result<ExitCode>) -> ExitCode {
    match ended {
        Ok(code) => code,
        Err(error) if error.is::<OutputClosed>() => ExitCode::SUCCESS,
        Err(error) => {
            let message = text::printable(&format!("{error:#}"));
            output::write_to_stderr(&format!("{} {message}\n", paint(BAD, "error:")));
            ExitCode::FAILURE
        }
    }
}

/// Sends Relay's own log to standard error, with more if `RELAY_LOG=debug`. Libraries' logs stay
/// off, since they can hold keys.
fn start_logging() {
    let level = std::env::var("RELAY_LOG").ok().and_then(|level| level.parse().ok());
    env_logger::Builder::new()
        .filter_module("relay", level.unwrap_or(log::LevelFilter::Info))
        .format(|line, record| {
            let time = jiff::ZonedDateTime::now().strftime("%H:%M:%S");
            let label = match record.level() {
                log::Level::Error => "error: ",
                log::Level::Warn => "warning: ",
                _ => "",
            };
            writeln!(line, "{time} {label}{}", text::printable(&record.args().to_string()))
        })
        .init();
}
