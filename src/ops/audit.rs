//! `relay audit`: the board's findings, and what only a checkout can show: its CI's own checks.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;
use yaml_rust2::{Yaml, YamlLoader};

use crate::client::Client;
use crate::engine::ci_parity::{self, CiStep};
use crate::model::api::endpoints;
use crate::model::api::queries::AuditQuery;
use crate::model::api::views::FlowView;
use crate::model::flow::audit::{Audit, Finding};
use crate::model::flow::metrics::Period;
use crate::model::input::document;

const ONE_FILE_SYSTEMS: [&str; 2] = [".gitlab-ci.yml", ".circleci/config.yml"];
const SCRIPT_KEYS: [&str; 3] = ["run", "script", "command"];
/// A gate may run `make test`, which runs a script, which runs the tests.
const INDIRECTIONS_MAX: usize = 3;

/// Of every flow, unless one is named. With no checkout, CI is not compared.
pub fn audit(
    client: &Client,
    key: Option<&str>,
    window: Period,
    checkout: Option<&Path>,
) -> Result<Vec<Audit>> {
    let flows: Vec<FlowView> = match key {
        Some(key) => vec![client.call(endpoints::GET_FLOW.at(key))?],
        None => client.call(endpoints::LIST_FLOWS)?,
    };
    let settings = client.call(endpoints::GET_SETTINGS)?;
    let query = AuditQuery { window: Some(window) };
    let audit = |FlowView { flow, .. }: FlowView| {
        let mut audit = client.call(endpoints::GET_FLOW_AUDIT.at(&flow.key).query(&query))?;
        audit.findings.extend(
            checkout
                .and_then(|checkout| against_ci(&flow.key, flow.gate_lines(&settings)?, checkout)),
        );
        Ok(audit)
    };
    flows.into_iter().map(audit).collect()
}

pub(super) fn against_ci(flow_key: &str, gates: String, checkout: &Path) -> Option<Finding> {
    ci_parity::finding(flow_key, &with_all_that_it_calls(gates, checkout), &ci_steps(checkout))
}

fn with_all_that_it_calls(lines: String, checkout: &Path) -> String {
    let levels = std::iter::successors(Some(lines), |lines| Some(called_by(lines, checkout)));
    levels.take(INDIRECTIONS_MAX + 1).collect::<Vec<_>>().join("\n")
}

/// The text of the shell scripts, package scripts and make recipes that these lines name.
fn called_by(lines: &str, checkout: &Path) -> String {
    let words: BTreeSet<_> =
        lines.split(|c: char| c.is_whitespace() || ";&|\"'".contains(c)).collect();
    let manifest: Value =
        serde_json::from_str(&text_of(&checkout.join("package.json"))).unwrap_or_default();
    let makefile = text_of(&checkout.join("Makefile"));
    let has_a_package_manager =
        ["npm", "pnpm", "yarn", "bun"].iter().any(|name| words.contains(name));
    let mut called = Vec::new();
    for word in &words {
        let script = (!word.starts_with('/')).then(|| text_of(&checkout.join(word)));
        called.extend(script.filter(|script| script.starts_with("#!") || word.ends_with(".sh")));
        if has_a_package_manager {
            called.extend(manifest["scripts"][word].as_str().map(str::to_owned));
        }
        if words.contains("make") {
            called.extend(make_rule(&makefile, word));
        }
    }
    called.join("\n")
}

/// A `make` line for each of the target's prerequisites, and then its recipe.
fn make_rule(makefile: &str, target: &str) -> Vec<String> {
    let mut lines = makefile.lines();
    let head =
        lines.find_map(|line| line.split_once(':').filter(|(name, _)| name.trim_end() == target));
    let Some((_, needs)) = head else { return Vec::new() };
    let needs = needs.split_whitespace().map(|target| format!("make {target}"));
    let recipe = lines.take_while(|line| line.starts_with('\t'));
    needs.chain(recipe.map(|line| line.replace("$(MAKE)", "make"))).collect()
}

fn ci_steps(checkout: &Path) -> Vec<CiStep> {
    let workflows = checkout.join(".github/workflows").read_dir().into_iter().flatten().flatten();
    let mut files: Vec<_> = workflows
        .map(|entry| format!(".github/workflows/{}", entry.file_name().to_string_lossy()))
        .filter(|name| name.ends_with(".yml") || name.ends_with(".yaml"))
        .collect();
    files.sort();
    let mut steps = Vec::new();
    for file in files.into_iter().chain(ONE_FILE_SYSTEMS.map(str::to_owned)) {
        let documents =
            YamlLoader::load_from_str(&text_of(&checkout.join(&file))).unwrap_or_else(|error| {
                log::warn!("{file} is left out, since it is not valid YAML: {error}.");
                Vec::new()
            });
        for document in documents.iter().filter(|document| judges_changes(document)) {
            steps.extend(scripts(document, false).into_iter().map(|script| CiStep {
                file: file.clone(),
                script: with_all_that_it_calls(script, checkout),
            }));
        }
    }
    steps
}

/// A workflow that runs only by hand or at night holds up no change.
fn judges_changes(document: &Yaml) -> bool {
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

fn scripts(value: &Yaml, is_a_script: bool) -> Vec<String> {
    match value {
        Yaml::String(script) if is_a_script => vec![script.clone()],
        Yaml::Array(items) => items.iter().flat_map(|item| scripts(item, is_a_script)).collect(),
        Yaml::Hash(fields) => fields
            .iter()
            .flat_map(|(key, value)| match (key.as_str().unwrap_or_default(), value.as_str()) {
                ("uses", Some(action)) => ci_parity::tool_in(action).into_iter().collect(),
                (key, _) => scripts(value, SCRIPT_KEYS.contains(&key)),
            })
            .collect(),
        _ => Vec::new(),
    }
}

fn text_of(path: &Path) -> String {
    std::fs::read(path)
        .ok()
        .and_then(|bytes| document::decode_text(&bytes).ok())
        .unwrap_or_default()
}
