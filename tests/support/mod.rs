//! What the tests share: waiting on a condition, assertions, and short ways to write flows and boards.

pub mod github;
pub mod http;
pub mod machines;
pub mod pty;
pub mod sandbox;
pub mod served_board;
pub mod team;
pub mod terminal;
pub mod web;
pub mod world;

use std::time::{Duration, Instant};

use regex::Regex;
use serde_json::{Value, json};

/// Only a failing test ever waits this long.
const WAIT_MAX: Duration = Duration::from_secs(120);
const POLL_INTERVAL_MIN: Duration = Duration::from_millis(20);
const POLL_INTERVAL_MAX: Duration = Duration::from_millis(200);

/// Calls `look` until it finds something, and returns that.
#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(began.elapsed() < WAIT_MAX, "never saw that {what}");
        // Many looks start a process, so a long wait would take the CPU from what it waits for.
        std::thread::sleep((began.elapsed() / 10).clamp(POLL_INTERVAL_MIN, POLL_INTERVAL_MAX));
    }
}

/// Waits until a condition holds.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(what, || if holds() { Some(()) } else { None });
}

/// Calls `read` until its text has these words, and returns that text.
#[track_caller]
pub fn wait_for_text(words: &str, mut read: impl FnMut() -> String) -> String {
    let mut text = String::new();
    wait_until(&format!("there is {words:?}"), || {
        text = read();
        text.contains(words)
    });
    text
}

#[track_caller]
pub fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "expected {wanted:?} in:\n{text}");
}

/// Checks that an object has this field, and that it is null.
#[track_caller]
pub fn assert_null(object: &Value, name: &str) {
    assert_eq!(field(object, name), &Value::Null, "{name}");
}

/// The value at a path such as `vars.task`. Indexing would give null for a field that is missing.
#[track_caller]
pub fn field<'a>(value: &'a Value, path: &str) -> &'a Value {
    match value.pointer(&format!("/{}", path.replace('.', "/"))) {
        Some(found) => found,
        None => panic!("there is no {path} in {value}"),
    }
}

/// The first command between backticks in one of Relay's messages that begins with these words.
#[track_caller]
pub fn command_in<'a>(message: &'a str, beginning: &str) -> &'a str {
    match message.split('`').find(|part| part.starts_with(beginning)) {
        Some(command) => command,
        None => panic!("there is no `{beginning}` in:\n{message}"),
    }
}

/// Each verb that `relay --help` leads to, by its full name, such as `key create`.
pub fn verbs() -> Vec<(String, clap::Command)> {
    let mut verbs = Vec::new();
    for verb in relay::cli::command().get_subcommands().filter(|verb| !verb.is_hide_set()) {
        if !verb.is_subcommand_required_set() {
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
    let inline = Regex::new("</?code>").unwrap().replace_all(page, "");
    let text = Regex::new("<[^>]*>").unwrap().replace_all(&inline, " ");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Parses JSON that may have bare keys and single quotes.
pub fn loose_json(text: &str) -> Value {
    relay::model::input::document::parse_json(text.as_bytes())
        .unwrap_or_else(|reason| panic!("{reason}: {text}"))
}

/// Makes a flow for the stage `Work`.
///
/// A node is `key: {…}`, by default a shell node that runs `true`. An edge is
/// `from.on?when>to*max_loops`, where all but `from>to` may be left out.
pub fn flow(nodes: &str, edges: &str) -> Value {
    let nodes = loose_json(&format!("{{{nodes}}}"));
    let nodes = nodes.as_object().unwrap().iter().map(|(key, fields)| node(key, fields));
    json!({
        "key": "work",
        "trigger": {"stage": "Work"},
        "nodes": nodes.collect::<Vec<_>>(),
        "edges": edges.split_whitespace().map(edge).collect::<Vec<_>>(),
    })
}

/// Makes a template with this flow, and the stages Backlog, Next up, Work and Done.
pub fn template_with(flow: Value) -> Value {
    json!({
        "flows": [flow],
        "stages": [
            {"name": "Backlog", "type": "queue"},
            {"name": "Next up", "type": "queue"},
            {"name": "Work", "type": "work", "sublanes": ["review", "done"]},
            {"name": "Done", "type": "done"},
        ],
    })
}

fn node(key: &str, fields: &Value) -> Value {
    let mut node = fields.clone();
    node["key"] = json!(key);
    if node.get("type").is_none() {
        node["type"] = json!("shell");
    }
    let runs_something = node["type"] != "fan_out" && node["type"] != "fan_in";
    if runs_something && node.get("run").is_none() {
        node["run"] = json!("true");
    }
    node
}

fn edge(text: &str) -> Value {
    let (source, target) = text.split_once('>').unwrap();
    let (source, when) = split_off(source, '?');
    let (from, on) = split_off(source, '.');
    let (to, max_loops) = split_off(target, '*');
    json!({
        "from": from,
        "on": on,
        "when": when.map(|when| format!("foreach_{when}")),
        "to": to,
        "max_loops": max_loops.map(loose_json),
    })
}

/// The text before a mark, and what follows the mark if it is there.
fn split_off(text: &str, mark: char) -> (&str, Option<&str>) {
    match text.split_once(mark) {
        Some((before, after)) => (before, Some(after)),
        None => (text, None),
    }
}

/// The names of an enum's variants, read from its source, so that a test can show it has met all.
pub fn variants_of(name: &str, source: &str) -> std::collections::BTreeSet<String> {
    let (_, from_its_start) = source.split_once(&format!("pub enum {name} {{")).unwrap();
    let (body, _) = from_its_start.split_once("\n}").unwrap();
    let variant = regex::Regex::new(r"(?m)^    ([A-Z]\w*)").unwrap();
    variant.captures_iter(body).map(|found| found[1].to_owned()).collect()
}

/// The name of the variant that a value is.
pub fn variant_of(value: &impl std::fmt::Debug) -> String {
    format!("{value:?}").chars().take_while(char::is_ascii_alphanumeric).collect()
}
