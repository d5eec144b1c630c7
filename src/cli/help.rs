//! Lists the verbs in groups, which `clap` cannot do by itself.

use std::fmt::Write;

use clap::{Command, CommandFactory};

use super::show::style::STRONG;
use super::{Arguments, verbs};

pub fn command() -> Command {
    let command = Arguments::command();
    let wants_the_list = std::env::args_os()
        .nth(1)
        .is_none_or(|first| ["-h", "--help", "help"].iter().any(|word| first == *word));
    // Building the list takes a good part of a quick verb's whole time.
    if !wants_the_list {
        return command;
    }
    let mut list = String::new();
    for (heading, add_verbs) in verbs::GROUPS {
        writeln!(list, "{STRONG}{heading}:{STRONG:#}").ok();
        for verb in
            add_verbs(Command::new("relay")).get_subcommands().filter(|verb| !verb.is_hide_set())
        {
            writeln!(list, "  {:<17} {}", verb.get_name(), verb.get_about().unwrap_or_default())
                .ok();
        }
        list.push('\n');
    }
    let footer =
        "Long text may be `-` for standard input, or @FILE. `relay VERB --help` has an example.";
    command.help_template(format!("{{about}}\n\n{{usage-heading}} {{usage}}\n\n{list}{STRONG}Options:{STRONG:#}\n{{options}}\n\n{footer}"))
}
