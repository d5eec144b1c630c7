//! The build tools that a command needs, and how to get one that is missing.

use std::collections::BTreeSet;

use super::shell;

const PACKAGES: &str = "Install it with your system's package manager";

/// Each tool, with the next step for someone who lacks it.
const TOOLS: [(&str, &str); 20] = [
    ("bun", "Install it with `npm install -g bun`"),
    ("bundle", "Install Ruby, and run `gem install bundler`"),
    ("cargo", "Install Rust from https://rustup.rs"),
    ("cmake", PACKAGES),
    ("go", "Install it from https://go.dev/dl"),
    ("gradle", PACKAGES),
    ("java", "Install a JDK"),
    ("just", PACKAGES),
    ("make", PACKAGES),
    ("mix", "Install Elixir"),
    ("mvn", "Install Maven"),
    ("node", "Install Node.js"),
    ("npm", "Install Node.js"),
    ("npx", "Install Node.js"),
    ("pdm", "Install it with `pipx install pdm`"),
    ("pnpm", "Run `corepack enable` or `npm install -g pnpm`"),
    ("poetry", "Install it with `pipx install poetry`"),
    ("python3", PACKAGES),
    ("uv", "Install it with `pipx install uv`"),
    ("yarn", "Run `corepack enable` or `npm install -g yarn`"),
];

/// One sentence of cause and one of remedy for each known tool that the commands run and the
/// machine lacks.
pub fn missing(commands: &[&str], is_installed: impl Fn(&str) -> bool) -> Vec<String> {
    let steps = commands.iter().flat_map(|line| line.split(['&', '|', ';', '(', '\n']));
    let programs: BTreeSet<_> = steps.filter_map(program_of).collect();
    let lacking = TOOLS.iter().filter(|(name, _)| programs.contains(name) && !is_installed(name));
    let advice = |(name, fix): &(&str, &str)| {
        format!("Set-up or the tests need {name}, which is not on PATH. {fix}.")
    };
    lacking.map(advice).collect()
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
