//! Reads a failed command's output for what the machine lacks: a program, or a free port.

use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex::Regex;

use super::port_conflicts::met_a_busy_port;
use crate::model::board::setting::Setting;
use crate::model::repository::CommandsPlace;
use crate::model::runner::build_tools;
use crate::runner::commands::CommandResult;
use crate::runner::supervisor::CommandEnding;

/// A shell's code for a command that it cannot find.
const NOT_FOUND: i32 = 127;

/// How shells say that a program is missing. A name with a slash is one of the repository's files,
/// which a card can add.
static MISSING: LazyLock<Regex> = LazyLock::new(|| {
    let words = concat!(
        r"(?m)(?:^|: )([\w.+-]+): (?:command )?not found$",
        r"|command not found: ([\w.+-]+)$",
        r"|^(?:g?make(?:\[\d+\])?|\S*env): ['‘]?([\w.+-]+)['’]?: No such file or directory$",
    );
    Regex::new(words).expect("a valid pattern")
});
/// How other tools say so, in words that need no exit code to back them.
static MISSING_FOR_SURE: LazyLock<Regex> = LazyLock::new(|| {
    let words = concat!(
        r"(?m)^\S*python[\d.]*: No module named ([\w.]+)$",
        r"|^error: Failed to spawn: `([\w.+-]+)`",
        r"|^error: no such command: `([\w-]+)`",
        r"|^error: linker `([\w.+-]+)` not found",
    );
    Regex::new(words).expect("a valid pattern")
});
/// What a build tool prints when a command of its own has exited so.
static PASSED_ON: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)(error|code|status):? 127\b|spawn ENOENT").expect("a valid pattern")
});

/// Something that a command needs, and that no card can supply.
pub struct MissingRequirement {
    /// Such as `bun is missing`.
    pub cause: String,
    pub fix: String,
    pub program: Option<String>,
}

/// What a command has failed for want of, if anything.
pub fn missing_requirement(ran: &CommandResult) -> Option<MissingRequirement> {
    if met_a_busy_port(ran) {
        let fix = "Stop the program that holds it, or have the tests use $RELAY_PORT.";
        return Some(MissingRequirement {
            cause: "a port is in use".to_owned(),
            fix: fix.to_owned(),
            program: None,
        });
    }
    let CommandEnding::Exited(code @ 1..) = ran.ending else { return None };
    let program = named_in(&ran.output, code)?;
    Some(MissingRequirement {
        cause: format!("{program} is missing"),
        fix: fix_for(&program, &ran.commands_place),
        program: Some(program),
    })
}

/// Fails if the tests have passed though their server could not have its port.
pub fn refuse_a_doubtful_pass(ran: &CommandResult) -> Result<()> {
    if ran.succeeded()
        && let Some(MissingRequirement { cause, fix, .. }) = missing_requirement(ran)
    {
        bail!(
            "The tests pass, but may have reached another program, since {cause}. {fix} Then retry."
        );
    }
    Ok(())
}

fn fix_for(program: &str, place: &CommandsPlace) -> String {
    let set_up = place.name_of(Setting::SetupCommand);
    let verify = place.name_of(Setting::VerifyCommand);
    if let Ok(path) = which::which(program) {
        return format!(
            "Jobs do not use {}, since the checkout's programs and an active virtual environment \
             would run the checkout's code. Have set-up install it in the tree, with {set_up}, and \
             run that copy, with {verify}.",
            path.display()
        );
    }
    match build_tools::how_to_install(program) {
        Some(step) => format!("{step}."),
        None => format!(
            "Install {program} on the runner's PATH. If it is one of the project's own packages, have \
             set-up install it, with {set_up}. If the tests are run in another way, say how in {verify}."
        ),
    }
}

/// The program that a command's output names as missing, if that is why it exited with this code.
fn named_in(output: &str, code: i32) -> Option<String> {
    let mut found = MISSING_FOR_SURE.captures(output);
    if found.is_none() && (code == NOT_FOUND || PASSED_ON.is_match(output)) {
        found = MISSING.captures_iter(output).last();
    }
    // One group takes part in each match.
    let name = found?.iter().skip(1).flatten().next()?;
    Some(name.as_str().to_owned())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_program_is_missing_only_if_that_is_what_failed() {
        for (output, code, expected) in [
            ("> vite build\n\nsh: 1: vite: not found", 127, Some("vite")),
            ("/bin/bash: line 1: bun: command not found", 127, Some("bun")),
            ("make: cmake: No such file or directory\nmake: *** [all] Error 127", 2, Some("cmake")),
            ("/usr/bin/env: ‘node’: No such file or directory", 127, Some("node")),
            ("/usr/bin/python3: No module named pytest", 1, Some("pytest")),
            ("error: no such command: `nextest`", 101, Some("nextest")),
            ("sh: 1: ./test.sh: not found", 127, None),
            ("sh: 1: tput: not found\nFAILED test_a", 1, None),
            ("ModuleNotFoundError: No module named 'helper'", 1, None),
        ] {
            assert_eq!(super::named_in(output, code).as_deref(), expected, "{output}");
        }
    }
}
