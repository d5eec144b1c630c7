//! The files in `flows/`, as the text that is embedded in the binary.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::model::input::document::{self, Problems};
use crate::model::text;

/// Gives each named file of a folder as `(name, text)`.
macro_rules! embed {
    ($folder:literal, $extension:literal, [$($name:literal),+]) => {
        &[$(($name, include_str!(concat!("../../flows/", $folder, "/", $name, $extension)))),+]
    };
}

pub const TEMPLATES: &[(&str, &str)] =
    embed!("templates", ".json", ["simple", "planned", "panel", "pull-request", "fix-build"]);
pub const FLOWS: &[(&str, &str)] = embed!(
    "flows",
    ".json",
    [
        "spec",
        "plan",
        "code",
        "code-by-task",
        "code-with-panel",
        "fix-build",
        "ship",
        "ship-by-pull-request"
    ]
);
pub const PROMPTS: &[(&str, &str)] = embed!(
    "prompts",
    ".md",
    [
        "spec",
        "plan",
        "implement",
        "implement-task",
        "review",
        "review-behaviour",
        "review-design",
        "verdict",
        "resolve",
        "fix",
        "mend-build",
        "rework",
        "sent-back",
        "review-card",
        "amend",
        "revise-task"
    ]
);
/// The prompts of which release 0.1.0 stored copies in its flows.
pub const RELEASED_PROMPTS: &[(&str, &str)] = embed!(
    "prompts/0.1.0",
    ".md",
    [
        "spec",
        "plan",
        "implement",
        "implement-task",
        "review",
        "review-behaviour",
        "review-design",
        "verdict",
        "resolve",
        "fix",
        "mend-build"
    ]
);
pub const HARNESSES: &[(&str, &str)] =
    embed!("harnesses", ".json", ["claude-code", "codex", "gemini-cli", "opencode"]);
pub const RELEASED_HARNESSES: &[(&str, &str)] =
    embed!("harnesses/0.1.0", ".json", ["claude-code", "codex", "gemini-cli", "opencode"]);

pub const TRIGGERS: &[(&str, &str)] =
    embed!("triggers", ".json", ["github-issue", "github-workflow"]);

pub const AGENTS: &str = include_str!("../../flows/agents.json");

/// A template's flow, which may be given as the name of a built-in one.
pub fn with_shared_flow(flow: &Value) -> Result<Value, Problems> {
    let Some(name) = flow.as_str() else { return Ok(flow.clone()) };
    let Some(source) = find(FLOWS, name) else {
        let hint = text::suggest(name, FLOWS.iter().map(|(name, _)| *name));
        return Err(Problems::one(format!("There is no built-in flow {name:?}. {hint}")));
    };
    Ok(parse(source))
}

pub fn find(files: &[(&str, &'static str)], name: &str) -> Option<&'static str> {
    files.iter().find(|(known, _)| *known == name).map(|(_, source)| *source)
}

pub fn parse<T: DeserializeOwned>(source: &str) -> T {
    let value = document::parse_json(source.as_bytes());
    value.and_then(|value| document::from_value(&value)).expect("a test reads every built-in file")
}
