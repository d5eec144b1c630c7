//! The build tools that a command needs and the machine lacks.

use std::collections::BTreeSet;

use super::shell;
use crate::model::runner::build_tools;

/// One sentence of cause and one of remedy for each known tool that the commands run and the
/// machine lacks.
pub fn missing(commands: &[&str], is_installed: impl Fn(&str) -> bool) -> Vec<String> {
    let steps = commands.iter().flat_map(|line| line.split(['&', '|', ';', '(', '\n']));
    let programs: BTreeSet<_> = steps.filter_map(program_of).collect();
    let mut advice = Vec::new();
    for name in programs {
        if !is_installed(name)
            && let Some(fix) = build_tools::how_to_install(name)
        {
            advice.push(format!("Set-up or the tests need {name}, which is not on PATH. {fix}."));
        }
    }
    advice
}

/// The program that a simple command runs, past any `env` and its variables.
fn program_of(step: &str) -> Option<&str> {
    let is_a_variable = |word: &str| word.contains('=') || !word.contains(char::is_lowercase);
    let is_a_prefix = |word: &&str| ["env", "-u", "sh"].contains(word) || is_a_variable(word);
    let first = step.split_whitespace().find(|word| !is_a_prefix(word))?;
    match shell::words(first).next()?.trim_start_matches("./") {
        "gradlew" | "mvnw" if std::env::var_os("JAVA_HOME").is_none() => Some("java"),
        program => Some(program),
    }
}
