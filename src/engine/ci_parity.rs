//! Compares what a flow's gates run with the checks in the repository's CI.

use std::collections::HashSet;

use crate::model::flow::audit::{AuditCheck, Finding, Severity};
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
const TOOLBOXES: [&str; 13] = [
    "cargo", "go", "npm", "pnpm", "yarn", "bun", "make", "just", "mix", "mvn", "gradlew", "dotnet",
    "ruff",
];

/// A step's script, and the file that it stands in.
pub struct CiStep {
    pub file: String,
    pub script: String,
}

/// `gates` is all that the flow's gates run, the scripts that they call included.
pub fn finding(flow_key: &str, gates: &str, ci: &[CiStep]) -> Option<Finding> {
    let mut covered: HashSet<_> = commands(gates)
        .flat_map(|(_, name)| [name.split(' ').next().unwrap_or_default().to_owned(), name])
        .collect();
    let checks = ci
        .iter()
        .flat_map(|step| commands(&step.script).map(|(line, name)| (&step.file, line, name)));
    let is_a_check = |name: &str| {
        name != "test"
            && name.split(|c: char| !c.is_alphanumeric()).any(|word| CHECKS.contains(&word))
    };
    let missing: Vec<_> = checks
        .filter(|(.., name)| is_a_check(name) && covered.insert(name.clone()))
        .map(|(file, line, _)| format!("`{line}` in {file}"))
        .collect();
    (!missing.is_empty()).then(|| Finding {
        severity: Severity::Warning,
        check: AuditCheck::CiParity,
        flow_key: flow_key.to_owned(),
        node_key: None,
        run_id: None,
        card_ref: None,
        summary: format!("CI runs {} that no gate of this flow does, so a card can pass here and break the build.", text::count(missing.len(), "check")),
        evidence: missing.join(", ") + ".",
        fix: "Add them to the test command with `relay settings verify_command \"A && B\"`, or to a gate of their own.".to_owned(),
    })
}

/// The checker that a GitHub action such as `golangci/golangci-lint-action@v6` is named after.
pub fn tool_in(action: &str) -> Option<String> {
    let name = action.split('@').next()?.rsplit('/').next()?;
    let name = name.trim_start_matches("action-").trim_end_matches("-action");
    CHECKS.contains(&name.rsplit('-').next()?).then(|| name.to_owned())
}

/// Each simple command, and its name without paths, launchers and flags, such as `npm lint`.
fn commands(script: &str) -> impl Iterator<Item = (String, String)> {
    let lines: Vec<_> =
        script.replace("\\\n", " ").split(['\n', ';', '&', '|']).map(one_line).collect();
    lines.into_iter().filter(|line| !line.starts_with('#')).filter_map(|line| {
        let words = line
            .trim_start_matches('@')
            .split(' ')
            .filter(|word| !word.starts_with(['-', '+']) && !word.contains('='));
        let mut words =
            words.filter(|word| !LAUNCHERS.contains(&word.rsplit('/').next().unwrap_or(word)));
        let path = words.next()?.trim_start_matches("./");
        let program = if path.contains("bin/") { path.rsplit('/').next()? } else { path };
        let name = match words.next().filter(|_| TOOLBOXES.contains(&program)) {
            Some("nextest") => format!("{program} test"),
            Some(verb) => format!("{program} {verb}"),
            None => program.to_owned(),
        };
        Some((line, name))
    })
}
