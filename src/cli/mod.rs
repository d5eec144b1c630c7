//! The command line: the verbs, and all that is printed. Each verb's help is its manual.

mod confirm;
mod help;
mod input;
mod output;
mod show;
mod verbs;

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::{FromArgMatches, Parser};

pub use self::help::command;
use self::output::Output;
use crate::client::Client;
use crate::client::logins::{self, Place};
use crate::model::text;
use crate::repo::Repo;
use crate::runner::job::shell_git;
use crate::runner::{canaries, supervisor};

/// A board where a small team and its coding agents pass work back and forth.
#[derive(Parser)]
#[command(name = "relay", version, arg_required_else_help = true)]
struct Arguments {
    #[command(subcommand)]
    verb: verbs::Verb,
    /// Print the API's data as JSON
    #[arg(long, global = true, help_heading = "Output")]
    json: bool,
    /// Print one bare value from that data, such as `status` or `timeline.0.text`
    #[arg(long, global = true, value_name = "PATH", help_heading = "Output")]
    field: Option<String>,
    /// Do not ask before a change that stops or releases other work
    #[arg(long, global = true, help_heading = "Output")]
    yes: bool,
}

pub fn main() -> ExitCode {
    supervisor::system::keep_name_lookups_in_this_binary();
    if let Some(ended) = run_internal_verb() {
        return exit_code(ended);
    }
    let arguments =
        Arguments::from_arg_matches(&command().get_matches()).unwrap_or_else(|error| error.exit());
    start_logging();
    let output =
        Output { json: arguments.json, field: arguments.field, assumes_yes: arguments.yes };
    exit_code(arguments.verb.run(&output))
}

/// Runs a verb that Relay starts many times for itself, without the cost of building the parser.
fn run_internal_verb() -> Option<Result<ExitCode>> {
    let mut arguments = std::env::args_os().skip(1);
    let code = match arguments.next()?.to_str()? {
        supervisor::VERB if arguments.len() == 0 => supervisor::supervise().map(|()| 0),
        canaries::VERB => canaries::probe().map(|()| 0),
        shell_git::VERB => shell_git::run_in_the_sandbox(arguments),
        _ => return None,
    };
    Some(code.map(ExitCode::from))
}

/// Prints the error, if there is one, and picks the exit code.
fn exit_code(ended: Result<ExitCode>) -> ExitCode {
    match ended {
        Ok(code) => code,
        Err(error) if error.is::<output::ReaderIsGone>() => ExitCode::SUCCESS,
        Err(error) => {
            let (red, message) = (show::style::BAD, text::printable(&format!("{error:#}")));
            writeln!(anstream::stderr(), "{red}error:{red:#} {message}").ok();
            ExitCode::FAILURE
        }
    }
}

fn connect() -> Result<Client> {
    logins::connect(|| {
        Repo::discover(".".as_ref())
            .map_or(Place::Elsewhere, |repo| Place::Clone { id: repo.existing_id() })
    })
}

/// `RELAY_LOG=debug` shows more. Libraries' own logs stay off, since they can hold keys.
fn start_logging() {
    let level = std::env::var("RELAY_LOG").ok().and_then(|level| level.parse().ok());
    let mut logger = env_logger::Builder::new();
    logger.filter_module("relay", level.unwrap_or(log::LevelFilter::Info)).format(
        |line, record| {
            let label = match record.level() {
                log::Level::Error => "error: ",
                log::Level::Warn => "warning: ",
                _ => "",
            };
            writeln!(
                line,
                "{} {label}{}",
                jiff::ZonedDateTime::now().strftime("%H:%M:%S"),
                text::printable(&record.args().to_string())
            )
        },
    );
    logger.init();
}
