//! The parser of the whole command line. Its help lists the verbs in groups, which `clap` cannot.

use clap::{Command, CommandFactory, Parser};

use super::show::style::{STRONG, paint};
use super::verbs::{self, Verb};

const FOOTER: &str =
    "Long text may be `-` for standard input, or @FILE. `relay VERB --help` has an example.";

/// A board where a small team and its coding agents pass work back and forth.
#[derive(Parser)]
#[command(name = "relay", version, arg_required_else_help = true)]
pub struct Arguments {
    #[command(subcommand)]
    pub verb: Verb,
    /// Print the API's data as JSON
    #[arg(long, global = true, help_heading = "Output")]
    pub json: bool,
    /// Print one bare value from that data, such as `status` or `timeline.0.text`
    #[arg(long, global = true, value_name = "PATH", help_heading = "Output")]
    pub field: Option<String>,
    /// Do not ask before a change that stops or releases other work
    #[arg(long, global = true, help_heading = "Output")]
    pub yes: bool,
}

pub fn command() -> Command {
    let command = Arguments::command();
    // Building the list takes a good part of a quick verb's whole time.
    if !asks_for_the_list_of_verbs() {
        return command;
    }
    let list = list_of_verbs();
    let options = paint(STRONG, "Options:");
    command.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{list}{options}\n{{options}}\n\n{FOOTER}"
    ))
}

fn asks_for_the_list_of_verbs() -> bool {
    match std::env::args_os().nth(1) {
        Some(first) => matches!(first.to_str(), Some("-h" | "--help" | "help")),
        None => true,
    }
}

fn list_of_verbs() -> String {
    let mut list = String::new();
    for (heading, add_verbs) in verbs::GROUPS {
        list += &format!("{}\n", paint(STRONG, format!("{heading}:")));
        let group = add_verbs(Command::new("relay"));
        for verb in group.get_subcommands().filter(|verb| !verb.is_hide_set()) {
            let about = verb.get_about().unwrap_or_default();
            list += &format!("  {:<17} {about}\n", verb.get_name());
        }
        list.push('\n');
    }
    list
}
