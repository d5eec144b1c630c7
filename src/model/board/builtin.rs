//! The templates, flows, harnesses and agents in `flows/`, embedded in the binary.

use std::sync::LazyLock;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::model::board::template::Template;
use crate::model::harness::{Agent, Harness};
use crate::model::input::document::{self, Problems};
use crate::model::text;

pub const DEFAULT_TEMPLATE: &str = "simple";

macro_rules! embed {
    ($folder:literal, $extension:literal, [$($name:literal),+]) => {
        &[$(($name, include_str!(concat!("../../../flows/", $folder, "/", $name, $extension)))),+]
    };
}

const TEMPLATES: &[(&str, &str)] =
    embed!("templates", ".json", ["simple", "planned", "panel", "pull-request", "fix-build"]);
const FLOWS: &[(&str, &str)] = embed!(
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
const PROMPTS: &[(&str, &str)] = embed!(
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
        "mend-build"
    ]
);
const HARNESSES: &[(&str, &str)] =
    embed!("harnesses", ".json", ["claude-code", "codex", "gemini-cli", "opencode"]);
const RELEASED_HARNESSES: &[(&str, &str)] =
    embed!("harnesses/0.1.0", ".json", ["claude-code", "codex", "gemini-cli", "opencode"]);

pub(in crate::model) const TRIGGERS: &[(&str, &str)] =
    embed!("triggers", ".json", ["github-issue", "github-workflow"]);

pub fn template_names() -> impl Iterator<Item = &'static str> {
    TEMPLATES.iter().map(|(name, _)| *name)
}

pub fn template_taglines() -> impl Iterator<Item = (&'static str, String)> {
    let tagline =
        |source| parse::<Value>(source)["tagline"].as_str().unwrap_or_default().to_owned();
    TEMPLATES.iter().map(move |(name, source)| (*name, tagline(source)))
}

pub fn template(name: &str) -> Option<Template> {
    let document = parse(find(TEMPLATES, name)?);
    Some(Template::read(&document).expect("a test reads every built-in template"))
}

pub fn harnesses() -> &'static [Harness] {
    static ALL: LazyLock<Vec<Harness>> =
        LazyLock::new(|| HARNESSES.iter().map(|(_, source)| parse(source)).collect());
    &ALL
}

/// The harnesses as release 0.1.0 had them, which boards may hold copies of.
pub(in crate::model) fn released_harnesses() -> &'static [Harness] {
    static ALL: LazyLock<Vec<Harness>> =
        LazyLock::new(|| RELEASED_HARNESSES.iter().map(|(_, source)| parse(source)).collect());
    &ALL
}

pub fn agents() -> &'static [Agent] {
    static ALL: LazyLock<Vec<Agent>> =
        LazyLock::new(|| parse(include_str!("../../../flows/agents.json")));
    &ALL
}

/// A template may give a built-in flow's name in place of a flow.
pub(in crate::model) fn with_shared_flow(flow: &Value) -> Result<Value, Problems> {
    let Some(name) = flow.as_str() else { return Ok(flow.clone()) };
    find(FLOWS, name).map(parse).ok_or_else(|| {
        let hint = text::suggest(name, FLOWS.iter().map(|(name, _)| *name));
        Problems::one(format!("There is no built-in flow {name:?}. {hint}"))
    })
}

/// The text of `@first @second`, if each word names a built-in prompt.
pub(in crate::model) fn prompts(run: &str) -> Option<String> {
    let prompt = |word: &str| find(PROMPTS, word.strip_prefix('@')?).map(str::trim);
    Some(run.split_whitespace().map(prompt).collect::<Option<Vec<_>>>()?.join("\n\n"))
}

fn find(files: &[(&str, &'static str)], name: &str) -> Option<&'static str> {
    files.iter().find(|(known, _)| *known == name).map(|(_, source)| *source)
}

fn parse<T: DeserializeOwned>(source: &str) -> T {
    let value = document::parse_json(source.as_bytes());
    value.and_then(|value| document::from_value(&value)).expect("a test reads every built-in file")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_file_reads() {
        for name in template_names() {
            let template = template(name).unwrap();
            assert_eq!(template.fingerprint(), name);
            let mut runs =
                template.flows.iter().flat_map(|flow| &flow.nodes).flat_map(|node| &node.run);
            assert_eq!(runs.find(|run| run.starts_with('@')), None);
        }
        for agent in agents() {
            assert!(harnesses().iter().any(|harness| harness.key == agent.harness));
        }
    }
}
