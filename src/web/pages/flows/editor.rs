//! A draft of a flow as a graph and as forms, with each problem where it lies.
//!
//! The draft is the text in the JSON box. `scripts/flow.js` writes each field's change into that,
//! at the field's `data-path`, and asks for this preview again.

use maud::{Markup, html};
use serde_json::Value;

use crate::board::{ReadTx, Result};
use crate::model::flow::{
    Collection, DONE, Edge, EdgeOutcome, Flow, Guard, Isolation, NEEDS_INPUT, Node, NodeRole,
    NodeType, SEND_BACK, START,
};
use crate::model::input::document::{self, Problems};
use crate::model::text;
use crate::web::pages::graph;

/// Each edge has its own menu of every node.
const TARGETS_IN_A_MENU_MAX: usize = 40;

struct Draft<'a> {
    document: &'a Value,
    flow: Flow,
    problems: Problems,
    agents: Vec<String>,
}

pub fn editor(
    tx: &ReadTx,
    key: &str,
    document: &Value,
    version: u32,
    is_an_admin: bool,
) -> Result<Markup> {
    Ok(html! {
        form #flow-editor data-key=(key) data-version=(version) data-drafts=(key) data-keep {
            fieldset.stack disabled[!is_an_admin] aria-label="The flow's nodes and edges" {
                #draft { (forms(tx, document)?) }
                details #as-json.panel {
                    summary { "As JSON" }
                    textarea.code #flow-json rows="24" spellcheck="false" aria-label="The flow as JSON" { (format!("{document:#}")) }
                }
                #save-bar.panel.row {
                    p #flow-status.grow role="status" { @if !is_an_admin { "Only an admin can change a flow." } }
                    button #overwrite type="button" hidden { "Overwrite theirs" }
                    button #discard type="button" { "Discard" }
                    button.primary { "Save" }
                }
            }
        }
    })
}

/// Text that is not JSON gives no `#draft`, so the last one stays.
pub fn preview(tx: &ReadTx, draft: &[u8]) -> Result<String> {
    let markup = match document::parse_json(draft) {
        Ok(document) => {
            html! { #draft data-json=(format!("{document:#}")) { (forms(tx, &document)?) } }
        }
        Err(reason) => html! { p { "The JSON cannot be read: " (reason) "." } },
    };
    Ok(markup.into_string())
}

fn forms(tx: &ReadTx, document: &Value) -> Result<Markup> {
    let (flow, problems) = Flow::draft(document);
    let draft = Draft {
        document,
        flow,
        problems,
        agents: tx.agents()?.into_iter().map(|agent| agent.name).collect(),
    };
    let stages: Vec<_> = tx
        .main_stages()
        .filter(|stage| stage.kind.is_worked())
        .map(|stage| stage.name.as_str())
        .collect();
    let is_on_a_part = |place: &str| place.starts_with("nodes[") || place.starts_with("edges[");
    Ok(html! {
        .beside-a-graph data-problems=(draft.problems.0.len()) {
            (graph::of_flow(&draft.flow))
            .stack {
                .panel.stack {
                    .fields {
                        (draft.choice("Stage", "trigger/stage", &stages, None))
                        (draft.choice("Isolation", "isolation", Isolation::WORDS, None))
                        (draft.switch("Keep a run on one runner", "pinned"))
                    }
                    (draft.edges(|edge| draft.flow.node(&edge.from).is_none()))
                    @if draft.flow.edges_from(START).next().is_none() { .row { button type="button" data-adds-edge=(START) { "Add the first edge" } } }
                    @for problem in draft.problems.0.iter().filter(|problem| !is_on_a_part(&problem.place)) { p.trouble.problem { (problem) } }
                }
                @for (index, node) in draft.flow.nodes.iter().enumerate() { (draft.node(index, node)) }
                .panel.row {
                    input #new-node.grow placeholder="A new node's key" aria-label="A new node's key" autocomplete="off";
                    select #new-node-type aria-label="The new node's type" { @for kind in NodeType::WORDS { option { (kind) } } }
                    button #add-node type="button" { "Add node" }
                }
            }
        }
    })
}

impl Draft<'_> {
    fn node(&self, index: usize, node: &Node) -> Markup {
        let at = |name: &str| format!("nodes/{index}/{name}");
        let kind = node.kind;
        let (heading, rows) = if kind == NodeType::Agent { ("Prompt", 8) } else { ("Command", 2) };
        let hint = (kind == NodeType::Gate).then_some("The board's test command");
        let agents: Vec<_> = self.agents.iter().map(String::as_str).collect();
        html! {
            section.panel.stack aria-label={ "Node " (node.key) } {
                details id={ "node-" (index) } {
                    summary { strong { (node.key) } " " span.quiet { (kind) " " (text::first_line(node.run.as_deref().unwrap_or_default(), 50)) } }
                    .stack {
                        .fields {
                            (self.input("Key", &at("key"), "text", ""))
                            (self.choice("Type", &at("type"), NodeType::WORDS, None))
                            @if kind == NodeType::Agent {
                                (self.choice("Agent", &at("llm"), &agents, Some("The board's default")))
                                (self.input("Model", &at("model"), "text", "The agent's own"))
                                (self.input("Effort", &at("effort"), "text", ""))
                                (self.input("Sub-agent", &at("agent"), "text", ""))
                            }
                            @if kind == NodeType::FanOut { (self.input("Branches at once", &at("max_parallel"), "number", "All")) }
                            @if !kind.is_control() {
                                (self.input("Retries", &at("max_retries"), "number", "0"))
                                (self.input("Wait before a retry", &at("retry_backoff"), "text", "Such as 30s"))
                                (self.input("Minutes allowed", &at("timeout_minutes"), "number", "120"))
                                (self.choice("Role", &at("role"), NodeRole::WORDS, Some("From its place")))
                                (self.switch("Must commit", &at("expects_commits")))
                            }
                            (self.choice("Loop", &at("foreach"), Collection::WORDS, Some("None")))
                        }
                        @if !kind.is_control() {
                            label {
                                (heading)
                                textarea.code data-path=(at("run")) rows=(rows) placeholder=[hint] { "\n" (self.text(&at("run"))) }
                            }
                        }
                        .row {
                            span.quiet.grow { "Its other keys, such as a success_check, are in the JSON." }
                            button.plain type="button" data-removes-node=(index) { "Remove node" }
                        }
                    }
                }
                (self.problems_at(&format!("nodes[{index}]")))
                (self.edges(|edge| edge.from == node.key))
                .row { button.plain type="button" data-adds-edge=(node.key) { "Add edge" } }
            }
        }
    }

    fn edges(&self, is_shown: impl Fn(&Edge) -> bool) -> Markup {
        let targets: Vec<_> = self
            .flow
            .nodes
            .iter()
            .map(|node| node.key.as_str())
            .chain([DONE, NEEDS_INPUT, SEND_BACK])
            .collect();
        html! {
            @for (index, edge) in self.flow.edges.iter().enumerate().filter(|(_, edge)| is_shown(edge)) {
                @let at = |name: &str| format!("edges/{index}/{name}");
                @let from = self.flow.node(&edge.from);
                .row.edge-form id={ "edge-" (index) } role="group" aria-label={ "Edge from " (edge.from) } {
                    @if from.is_none() { span.quiet { (edge.from) } }
                    @if edge.on.is_some() || from.is_some_and(|node| node.kind != NodeType::FanOut) {
                        (self.select("On", &at("on"), &EdgeOutcome::WORDS[..3], Some("always")))
                        @if self.flow.foreach_head().is_some() || edge.when.is_some() { (self.select("When", &at("when"), Guard::WORDS, Some("any task"))) }
                    }
                    span.together {
                        "→"
                        @if targets.len() <= TARGETS_IN_A_MENU_MAX { (self.select("To", &at("to"), &targets, None)) }
                        @else { input data-path=(at("to")) value=(edge.to) aria-label="To"; }
                    }
                    @if edge.on.is_some() {
                        span.together.quiet {
                            "at most"
                            input type="number" data-path=(at("max_loops")) value=(self.text(&at("max_loops"))) placeholder="∞" aria-label="At most this many times";
                            "times"
                        }
                    }
                    button.plain.end type="button" data-removes-edge=(index) { "Remove" }
                    (self.problems_at(&format!("edges[{index}]")))
                }
            }
        }
    }

    fn problems_at(&self, part: &str) -> Markup {
        html! {
            @for (key, message) in self.problems.0.iter().filter_map(|problem| Some((problem.place.strip_prefix(part)?, &problem.message))) {
                p.trouble.problem { @if let Some(key) = key.strip_prefix('.') { (key) ": " } (message) }
            }
        }
    }

    fn input(&self, label: &str, path: &str, kind: &str, hint: &str) -> Markup {
        html! { label { (label) input type=(kind) step=[(kind == "number").then_some("any")] data-path=(path) value=(self.text(path)) placeholder=(hint); } }
    }

    fn switch(&self, label: &str, path: &str) -> Markup {
        html! { label.choice { input type="checkbox" data-path=(path) checked[self.text(path) == "true"]; (label) } }
    }

    fn choice(&self, label: &str, path: &str, words: &[&str], if_unset: Option<&str>) -> Markup {
        html! { label { (label) (self.select(label, path, words, if_unset)) } }
    }

    /// A value that is not among the words is shown all the same, since it is what the draft has.
    fn select(&self, label: &str, path: &str, words: &[&str], if_unset: Option<&str>) -> Markup {
        let value = self.text(path);
        html! {
            select data-path=(path) aria-label=(label) {
                @if let Some(meaning) = if_unset { option value="" { (meaning) } }
                @if !words.contains(&value.as_str()) && (if_unset.is_none() || !value.is_empty()) { option selected { (value) } }
                @for word in words { option selected[*word == value] { (word) } }
            }
        }
    }

    fn text(&self, path: &str) -> String {
        let value = self.document.pointer(&format!("/{path}")).filter(|value| !value.is_null());
        value
            .map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
            .unwrap_or_default()
    }
}
