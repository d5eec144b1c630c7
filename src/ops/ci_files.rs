//! Reads what a checkout's CI runs, so that it can be compared with a flow's gates.

use std::collections::BTreeSet;
use std::path::Path;

use itertools::Itertools;
use serde_json::Value;
use yaml_rust2::{Yaml, YamlLoader};

use crate::engine::ci_parity::{self, CiStep};
use crate::model::flow::audit::Finding;
use crate::model::input::document;

const WORKFLOWS_FOLDER: &str = ".github/workflows";
/// The files of the CI systems that have only one.
const SINGLE_FILES: [&str; 2] = [".gitlab-ci.yml", ".circleci/config.yml"];
const SCRIPT_KEYS: [&str; 3] = ["run", "script", "command"];
/// A gate may run `make test`, which runs a script, which runs the tests.
const INDIRECTIONS_MAX: usize = 3;

/// The finding for a flow whose gates, which run these lines, lack a check that CI has.
pub fn against_ci(flow_key: &str, gates: String, checkout: &Path) -> Option<Finding> {
    ci_parity::finding(flow_key, &with_all_that_it_calls(gates, checkout), &ci_steps(checkout))
}

/// Shell lines, followed by the text of what they call, and of what that calls.
fn with_all_that_it_calls(lines: String, checkout: &Path) -> String {
    let mut all = lines.clone();
    let mut callers = lines;
    for _ in 0..INDIRECTIONS_MAX {
        callers = called_by(&callers, checkout);
        all += &format!("\n{callers}");
    }
    all
}

/// The text of the shell scripts, package scripts and make recipes that these lines name.
fn called_by(lines: &str, checkout: &Path) -> String {
    let words: BTreeSet<_> =
        lines.split(|c: char| c.is_whitespace() || ";&|\"'".contains(c)).collect();
    // A manifest that is missing or broken has no script to run.
    let manifest =
        serde_json::from_str(&text_of(&checkout.join("package.json"))).unwrap_or(Value::Null);
    let makefile = text_of(&checkout.join("Makefile"));
    let has_a_package_manager =
        ["npm", "pnpm", "yarn", "bun"].iter().any(|name| words.contains(name));
    let mut called = Vec::new();
    for word in &words {
        called.extend(shell_script(word, checkout));
        if has_a_package_manager && let Some(script) = manifest["scripts"][word].as_str() {
            called.push(script.to_owned());
        }
        if words.contains("make") {
            called.extend(make_rule(&makefile, word));
        }
    }
    called.join("\n")
}

/// The text of the checkout's shell script that a word names, if it names one.
fn shell_script(word: &str, checkout: &Path) -> Option<String> {
    if word.starts_with('/') {
        return None;
    }
    let text = text_of(&checkout.join(word));
    if text.starts_with("#!") || word.ends_with(".sh") { Some(text) } else { None }
}

/// A `make` line for each of the target's prerequisites, and then its recipe.
fn make_rule(makefile: &str, target: &str) -> Vec<String> {
    let mut lines = makefile.lines();
    let mut rules = lines.by_ref().filter_map(|line| line.split_once(':'));
    let Some((_, prerequisites)) = rules.find(|(name, _)| name.trim_end() == target) else {
        return Vec::new();
    };
    let mut commands = Vec::new();
    for prerequisite in prerequisites.split_whitespace() {
        commands.push(format!("make {prerequisite}"));
    }
    for line in lines.take_while(|line| line.starts_with('\t')) {
        commands.push(line.replace("$(MAKE)", "make"));
    }
    commands
}

fn ci_steps(checkout: &Path) -> Vec<CiStep> {
    let mut files = workflow_files(checkout);
    files.extend(SINGLE_FILES.map(str::to_owned));
    let mut steps = Vec::new();
    for file in files {
        let documents = match YamlLoader::load_from_str(&text_of(&checkout.join(&file))) {
            Ok(documents) => documents,
            Err(error) => {
                log::warn!("{file} is left out, since it is not valid YAML: {error}.");
                continue;
            }
        };
        for document in documents.iter().filter(|document| runs_on_changes(document)) {
            for script in scripts(document, false) {
                let script = with_all_that_it_calls(script, checkout);
                steps.push(CiStep { file: file.clone(), script });
            }
        }
    }
    steps
}

/// The paths of GitHub's workflows, from the top of the checkout.
fn workflow_files(checkout: &Path) -> Vec<String> {
    let Ok(entries) = checkout.join(WORKFLOWS_FOLDER).read_dir() else { return Vec::new() };
    entries
        .flatten()
        .map(|entry| format!("{WORKFLOWS_FOLDER}/{}", entry.file_name().to_string_lossy()))
        .filter(|path| path.ends_with(".yml") || path.ends_with(".yaml"))
        .sorted()
        .collect()
}

/// Whether a workflow runs on changes. One that runs only by hand or at night holds up none.
fn runs_on_changes(document: &Yaml) -> bool {
    let is_a_change = |event: &Yaml| {
        matches!(event.as_str(), Some("push" | "pull_request" | "merge_group" | "workflow_call"))
    };
    match &document["on"] {
        Yaml::BadValue => true,
        Yaml::Array(events) => events.iter().any(is_a_change),
        Yaml::Hash(events) => events.keys().any(is_a_change),
        event => is_a_change(event),
    }
}

/// Every script at or below a value. `is_a_script` says whether the value's own key holds one.
fn scripts(value: &Yaml, is_a_script: bool) -> Vec<String> {
    let mut found = Vec::new();
    match value {
        Yaml::String(script) if is_a_script => found.push(script.clone()),
        Yaml::Array(items) => {
            for item in items {
                found.extend(scripts(item, is_a_script));
            }
        }
        Yaml::Hash(fields) => {
            for (key, value) in fields {
                let key = key.as_str().unwrap_or_default();
                if key == "uses"
                    && let Some(action) = value.as_str()
                {
                    found.extend(ci_parity::tool_in(action));
                } else {
                    found.extend(scripts(value, SCRIPT_KEYS.contains(&key)));
                }
            }
        }
        _ => {}
    }
    found
}

/// A file's text. Any word of a command is tried as a path, so what is not a text file is empty.
fn text_of(path: &Path) -> String {
    let Ok(bytes) = std::fs::read(path) else { return String::new() };
    document::decode_text(&bytes).unwrap_or_default()
}
