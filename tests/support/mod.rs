//! What the tests share: waiting on a condition, and short ways to write flows and boards.

pub mod http;
pub mod machines;
pub mod sandbox;
pub mod served_board;
pub mod team;
pub mod terminal;
pub mod web;
pub mod world;

use std::time::{Duration, Instant};

use serde_json::{Value, json};

/// Only a failing test ever waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(began.elapsed() < PATIENCE, "never saw that {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[track_caller]
pub fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "expected {wanted:?} in:\n{text}");
}

/// Each verb that `relay --help` leads to, by its full name, such as `key create`.
pub fn verbs() -> Vec<(String, clap::Command)> {
    let mut verbs = Vec::new();
    for verb in relay::cli::command().get_subcommands().filter(|verb| !verb.is_hide_set()) {
        if !verb.has_subcommands() {
            verbs.push((verb.get_name().to_owned(), verb.clone()));
        }
        for inner in verb.get_subcommands() {
            verbs.push((format!("{} {}", verb.get_name(), inner.get_name()), inner.clone()));
        }
    }
    verbs
}

/// The words of a page, with no tags and a space between each two.
pub fn words_of(page: &str) -> String {
    let inline = regex::Regex::new("</?code>").unwrap().replace_all(page, "");
    let text = regex::Regex::new("<[^>]*>").unwrap().replace_all(&inline, " ");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// JSON with bare keys and single quotes.
pub fn loose_json(text: &str) -> Value {
    relay::model::input::document::parse_json(text.as_bytes())
        .unwrap_or_else(|reason| panic!("{reason}: {text}"))
}

/// A flow for the stage `Work`. A node is `key: {…}`, by default a shell node that runs `true`.
/// An edge is `from.on?when>to*max_loops`, where all but `from>to` may be left out.
pub fn flow(nodes: &str, edges: &str) -> Value {
    let nodes = loose_json(&format!("{{{nodes}}}"));
    let node = |(key, node): (&String, &Value)| {
        let mut node = node.clone();
        node["key"] = json!(key);
        node["type"] = node.get("type").cloned().unwrap_or(json!("shell"));
        if node.get("run").is_none() && !node["type"].as_str().unwrap().starts_with("fan_") {
            node["run"] = json!("true");
        }
        node
    };
    fn split(text: &str, mark: char) -> (&str, Option<&str>) {
        text.split_once(mark).map_or((text, None), |(left, right)| (left, Some(right)))
    }
    let edge = |edge: &str| {
        let (left, right) = edge.split_once('>').unwrap();
        let ((left, when), (to, max_loops)) = (split(left, '?'), split(right, '*'));
        let ((from, on), when) = (split(left, '.'), when.map(|when| format!("foreach_{when}")));
        json!({"from": from, "on": on, "when": when, "to": to, "max_loops": max_loops.map(loose_json)})
    };
    json!({
        "key": "work",
        "trigger": {"stage": "Work"},
        "nodes": nodes.as_object().unwrap().iter().map(node).collect::<Vec<_>>(),
        "edges": edges.split_whitespace().map(edge).collect::<Vec<_>>(),
    })
}

/// Backlog, Next up, Work with both sub-lanes, Done.
pub fn template_with(flow: Value) -> Value {
    json!({"flows": [flow], "stages": [
        {"name": "Backlog", "type": "queue"}, {"name": "Next up", "type": "queue"},
        {"name": "Work", "type": "work", "sublanes": ["review", "done"]}, {"name": "Done", "type": "done"},
    ]})
}
