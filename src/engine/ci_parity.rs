//! Compares what a flow's gates run with the checks in the repository's CI.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::model::board::setting::Setting;
use crate::model::flow::audit::{AuditCheck, Finding, Severity};
use crate::model::remedy::{Message, Remedy};
use crate::model::text::{self, one_line};

/// A command with one of these among its words checks something.
const CHECKS: [&str; 24] = [
    "test",
    "tests",
    "check",
    "lint",
    "verify",
    "typecheck",
    "clippy",
    "fmt",
    "vet",
    "pytest",
    "tox",
    "mypy",
    "ruff",
    "flake8",
    "eslint",
    "tsc",
    "prettier",
    "jest",
    "vitest",
    "rspec",
    "rubocop",
    "credo",
    "dialyzer",
    "shellcheck",
];
/// These only find or start the program that follows them.
const LAUNCHERS: [&str; 17] = [
    "sh", "bash", "env", "time", "sudo", "exec", "run", "npx", "uv", "uvx", "poetry", "pipenv",
    "bundle", "python", "python3", "then", "do",
];
/// These do what their first word says, and other programs do one thing.
const PROGRAMS_WITH_VERBS: [&str; 13] = [
    "cargo", "go", "npm", "pnpm", "yarn", "bun", "make", "just", "mix", "mvn", "gradlew", "dotnet",
    "ruff",
];

static EXPRESSION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{\{.*?\}\}").expect("a valid pattern"));

/// A step's script, and the file that it stands in.
pub struct CiStep {
    pub file: String,
    pub script: String,
}

/// The finding, if CI runs a check that none of a flow's gates does.
///
/// `gates` is all that the gates run, the scripts that they call included.
pub fn finding(flow_key: &str, gates: &str, ci: &[CiStep]) -> Option<Finding> {
    let mut covered = HashSet::new();
    for command in commands(gates) {
        covered.insert(command.program().to_owned());
        covered.insert(command.name);
    }
    let mut missing = Vec::new();
    for step in ci {
        for command in commands(&step.script) {
            if command.is_a_check() && covered.insert(command.name) {
                missing.push(format!("`{}` in {}", command.line, step.file));
            }
        }
    }
    if missing.is_empty() {
        return None;
    }
    let fix = Message::from("Give them a gate of their own, or add them to the test command.");
    Some(Finding {
        severity: Severity::Warning,
        check: AuditCheck::CiParity,
        flow_key: flow_key.to_owned(),
        node_key: None,
        run_id: None,
        card_ref: None,
        summary: format!(
            "CI runs {} that no gate of this flow does, so a card can pass here and break the build.",
            text::count(missing.len(), "check")
        ),
        evidence: missing.join(", ") + ".",
        fix: fix.with(Remedy::ChangeSetting(Setting::VerifyCommand)),
    })
}

/// The checker that a GitHub action such as `golangci/golangci-lint-action@v6` is named after.
pub fn tool_in(action: &str) -> Option<String> {
    let name = action.split('@').next()?.rsplit('/').next()?;
    let name = name.trim_start_matches("action-").trim_end_matches("-action");
    CHECKS.contains(&name.rsplit('-').next()?).then(|| name.to_owned())
}

/// One simple command of a script.
struct ShellCommand {
    line: String,
    /// The line without paths, launchers and flags, such as `npm lint`.
    name: String,
}

impl ShellCommand {
    fn parse(line: String) -> Option<ShellCommand> {
        let is_an_option = |word: &str| word.starts_with(['-', '+']) || word.contains('=');
        let is_a_launcher = |word: &str| LAUNCHERS.contains(&file_name(word));
        let words = line.trim_start_matches('@').split(' ');
        let mut words = words.filter(|word| !is_an_option(word) && !is_a_launcher(word));
        let path = words.next()?.trim_start_matches("./");
        let program = if path.contains("bin/") { file_name(path) } else { path };
        let verb = if PROGRAMS_WITH_VERBS.contains(&program) { words.next() } else { None };
        let name = match verb {
            Some("nextest") => format!("{program} test"),
            Some(verb) => format!("{program} {verb}"),
            None => program.to_owned(),
        };
        Some(ShellCommand { line, name })
    }

    fn program(&self) -> &str {
        self.name.split(' ').next().unwrap_or_default()
    }

    fn is_a_check(&self) -> bool {
        let mut words = self.name.split(|c: char| !c.is_alphanumeric());
        // On its own, `test` is the shell's.
        self.name != "test" && words.any(|word| CHECKS.contains(&word))
    }
}

fn commands(script: &str) -> Vec<ShellCommand> {
    let script = script.replace("\\\n", " ");
    // An expression of GitHub's may hold `||`, which is no pipe.
    let script = EXPRESSION.replace_all(&script, "…");
    let lines = script.split(['\n', ';', '&', '|']).map(one_line);
    lines.filter(|line| !line.starts_with('#')).filter_map(ShellCommand::parse).collect()
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
