//! A draft of a flow as a graph and as forms, with each problem where it lies.
//!
//! The draft is the text in the JSON box. `scripts/flow-editor.js` writes each field's change into
//! that, at the field's `data-path`, and asks for this preview again.

use maud::{Markup, html};
use serde_json::Value;

use crate::board::{ReadTx, Result};
use crate::model::flow::{
    Collection, DONE, Edge, EdgeOutcome, Flow, Guard, Isolation, NEEDS_INPUT, Node, NodeRole,
    NodeType, SEND_BACK, START, prompts,
};
use crate::model::input::document::{self, Problems};
use crate::model::text;
use crate::web::components::{is_an_admin, options};
use crate::web::pages::graph;

/// Each edge has its own menu of every node, so a larger flow gets text fields instead.
const TARGETS_IN_A_MENU_MAX: usize = 40;
/// How much of its prompt or command a folded node shows.
const SUMMARY_CHARS: usize = 50;

/// A flow that is being edited, and that need not be valid.
struct FlowDraft<'a> {
    document: &'a Value,
    /// As much of the document as could be read.
    flow: Flow,
    problems: Problems,
    /// The names of the board's agents.
    agents: Vec<String>,
}

/// The whole editor. `version` is the one that a save replaces, and 0 for a new flow.
pub fn editor(tx: &ReadTx, key: &str, document: &Value, version: u32) -> Result<Markup> {
    let can_edit = is_an_admin(tx);
    Ok(html! {
        form #flow-editor data-key=(key) data-version=(version) data-drafts=(key) data-keep {
            fieldset.stack disabled[!can_edit] aria-label="The flow's nodes and edges" {
                #draft { (graph_and_forms(tx, document)?) }
                details #as-json .panel {
                    summary { "As JSON" }
                    textarea.code #flow-json rows="24" spellcheck="false"
                        aria-label="The flow as JSON" { (format!("{document:#}")) }
                }
                #save-bar .panel.row {
                    p #flow-status .grow role="status" {
                        @if !can_edit { "Only an admin can change a flow." }
                    }
                    button #overwrite type="button" hidden { "Overwrite theirs" }
                    button #discard type="button" { "Discard" }
                    button.primary { "Save" }
                }
            }
        }
    })
}

/// The graph and the forms for a draft. Text that is not JSON gives no `#draft`, so the last stays.
pub fn preview(tx: &ReadTx, draft: &[u8]) -> Result<String> {
    let markup = match document::parse_json(draft) {
        Ok(document) => html! {
            #draft data-json=(format!("{document:#}")) { (graph_and_forms(tx, &document)?) }
        },
        Err(reason) => html! { p { "The JSON cannot be read: " (reason) "." } },
    };
    Ok(markup.into_string())
}

fn graph_and_forms(tx: &ReadTx, document: &Value) -> Result<Markup> {
    let (flow, problems) = Flow::draft(document);
    let agents = tx.agents()?.into_iter().map(|agent| agent.name).collect();
    let draft = FlowDraft { document, flow, problems, agents };
    Ok(html! {
        .beside-a-graph data-problems=(draft.problems.0.len()) {
            (graph::of_flow(&draft.flow))
            .stack {
                (draft.flow_form(tx))
                @for (index, node) in draft.flow.nodes.iter().enumerate() {
                    (draft.node_form(index, node))
                }
                (new_node_form())
            }
        }
    })
}

fn new_node_form() -> Markup {
    html! {
        .panel.row {
            input #new-node .grow autocomplete="off"
                placeholder="A new node's key" aria-label="A new node's key";
            select #new-node-type aria-label="The new node's type" { (options(NodeType::WORDS, None)) }
            button #add-node type="button" { "Add node" }
        }
    }
}

impl FlowDraft<'_> {
    /// What belongs to no node: the flow's own keys, its first edge, and their problems.
    fn flow_form(&self, tx: &ReadTx) -> Markup {
        let worked = tx.main_stages().filter(|stage| stage.kind.is_worked());
        let stages: Vec<_> = worked.map(|stage| stage.name.as_str()).collect();
        let has_a_first_edge = self.flow.edges_from(START).next().is_some();
        let own_problems = self.problems.0.iter().filter(|problem| {
            !problem.place.starts_with("nodes[") && !problem.place.starts_with("edges[")
        });
        html! {
            .panel.stack {
                .fields {
                    (self.labelled_menu("Stage", "trigger/stage", &stages, None))
                    (self.labelled_menu("Isolation", "isolation", Isolation::WORDS, None))
                    (self.tick_box("Keep a run on one runner", "pinned"))
                }
                (self.edge_forms(|edge| self.flow.node(&edge.from).is_none()))
                @if !has_a_first_edge {
                    .row { button type="button" data-adds-edge=(START) { "Add the first edge" } }
                }
                @for problem in own_problems { p.error-text.problem { (problem) } }
            }
        }
    }

    fn node_form(&self, index: usize, node: &Node) -> Markup {
        let excerpt = text::first_line(node.run.as_deref().unwrap_or_default(), SUMMARY_CHARS);
        html! {
            section.panel.stack aria-label={ "Node " (node.key) } {
                details id={ "node-" (index) } {
                    summary { strong { (node.key) } " " span.quiet { (node.kind) " " (excerpt) } }
                    .stack {
                        (self.node_fields(index, node.kind))
                        @if !node.kind.is_control() { (self.prompt_or_command(index, node.kind)) }
                        .row {
                            span.quiet.grow {
                                "Its other keys, such as a success_check, are in the JSON."
                            }
                            button.plain type="button" data-removes-node=(index) { "Remove node" }
                        }
                    }
                }
                (self.problems_at(&format!("nodes[{index}]")))
                (self.edge_forms(|edge| edge.from == node.key))
                .row { button.plain type="button" data-adds-edge=(node.key) { "Add edge" } }
            }
        }
    }

    fn node_fields(&self, index: usize, kind: NodeType) -> Markup {
        let path = |name: &str| format!("nodes/{index}/{name}");
        let agents: Vec<_> = self.agents.iter().map(String::as_str).collect();
        html! {
            .fields {
                (self.text_field("Key", &path("key"), ""))
                (self.labelled_menu("Type", &path("type"), NodeType::WORDS, None))
                @if kind == NodeType::Agent {
                    (self.labelled_menu("Agent", &path("llm"), &agents, Some("The board's default")))
                    (self.text_field("Model", &path("model"), "The agent's own"))
                    (self.text_field("Effort", &path("effort"), ""))
                    (self.text_field("Sub-agent", &path("agent"), ""))
                }
                @if kind == NodeType::FanOut {
                    (self.number_field("Branches at once", &path("max_parallel"), "All"))
                }
                @if !kind.is_control() {
                    (self.number_field("Retries", &path("max_retries"), "0"))
                    (self.text_field("Wait before a retry", &path("retry_backoff"), "Such as 30s"))
                    (self.number_field("Minutes allowed", &path("timeout_minutes"), "120"))
                    (self.labelled_menu("Role", &path("role"), NodeRole::WORDS, Some("From its place")))
                    (self.tick_box("Must commit", &path("expects_commits")))
                }
                (self.labelled_menu("Loop", &path("foreach"), Collection::WORDS, Some("None")))
            }
        }
    }

    fn prompt_or_command(&self, index: usize, kind: NodeType) -> Markup {
        let path = format!("nodes/{index}/run");
        let is_a_prompt = kind == NodeType::Agent;
        let built_in = if is_a_prompt { prompts::text_of(&self.text_at(&path)) } else { None };
        let rows = if is_a_prompt { 8 } else { 2 };
        let hint = (kind == NodeType::Gate).then_some("The board's test command");
        html! {
            label {
                @if is_a_prompt { "Prompt" } @else { "Command" }
                textarea.code data-path=(path) rows=(rows) placeholder=[hint] {
                    "\n" (self.text_at(&path))
                }
            }
            @if let Some(text) = built_in {
                details id={ "built-in-prompt-" (index) } {
                    summary { "The built-in text. To change it, copy it into the box." }
                    pre { (text) }
                }
            }
        }
    }

    fn edge_forms(&self, is_shown: impl Fn(&Edge) -> bool) -> Markup {
        let mut targets: Vec<_> = self.flow.nodes.iter().map(|node| node.key.as_str()).collect();
        targets.extend([DONE, NEEDS_INPUT, SEND_BACK]);
        html! {
            @for (index, edge) in self.flow.edges.iter().enumerate() {
                @if is_shown(edge) { (self.edge_form(index, edge, &targets)) }
            }
        }
    }

    fn edge_form(&self, index: usize, edge: &Edge, targets: &[&str]) -> Markup {
        let path = |name: &str| format!("edges/{index}/{name}");
        let from = self.flow.node(&edge.from);
        let takes_an_outcome =
            edge.on.is_some() || from.is_some_and(|node| node.kind != NodeType::FanOut);
        let takes_a_guard = edge.when.is_some() || self.flow.foreach_head().is_some();
        let outcomes = [EdgeOutcome::Succeeded, EdgeOutcome::Failed, EdgeOutcome::Partial]
            .map(EdgeOutcome::as_str);
        html! {
            .row.edge-form id={ "edge-" (index) } role="group" aria-label={ "Edge from " (edge.from) } {
                @if from.is_none() { span.quiet { (edge.from) } }
                @if takes_an_outcome {
                    (self.menu("On", &path("on"), &outcomes, Some("always")))
                    @if takes_a_guard {
                        (self.menu("When", &path("when"), Guard::WORDS, Some("any task")))
                    }
                }
                span.no-wrap {
                    "→"
                    @if targets.len() <= TARGETS_IN_A_MENU_MAX {
                        (self.menu("To", &path("to"), targets, None))
                    } @else {
                        input data-path=(path("to")) value=(edge.to) aria-label="To";
                    }
                }
                @if edge.on.is_some() { (self.loop_limit(&path("max_loops"))) }
                button.plain.end type="button" data-removes-edge=(index) { "Remove" }
                (self.problems_at(&format!("edges[{index}]")))
            }
        }
    }

    fn loop_limit(&self, path: &str) -> Markup {
        html! {
            span.no-wrap.quiet {
                "at most"
                input type="number" data-path=(path) value=(self.text_at(path))
                    placeholder="∞" aria-label="At most this many times";
                "times"
            }
        }
    }

    /// The problems of a part such as `nodes[2]`, each with the key that it is about.
    fn problems_at(&self, part: &str) -> Markup {
        html! {
            @for problem in &self.problems.0 {
                @if let Some(within) = problem.place.strip_prefix(part) {
                    p.error-text.problem {
                        @if let Some(key) = within.strip_prefix('.') { (key) ": " }
                        (problem.message)
                    }
                }
            }
        }
    }

    fn text_field(&self, label: &str, path: &str, hint: &str) -> Markup {
        let value = self.text_at(path);
        html! { label { (label) input data-path=(path) value=(value) placeholder=(hint); } }
    }

    fn number_field(&self, label: &str, path: &str, hint: &str) -> Markup {
        let value = self.text_at(path);
        html! {
            label {
                (label)
                input type="number" step="any" data-path=(path) value=(value) placeholder=(hint);
            }
        }
    }

    fn tick_box(&self, label: &str, path: &str) -> Markup {
        let is_ticked = self.text_at(path) == "true";
        html! { label.choice { input type="checkbox" data-path=(path) checked[is_ticked]; (label) } }
    }

    fn labelled_menu(
        &self,
        label: &str,
        path: &str,
        words: &[&str],
        unset: Option<&str>,
    ) -> Markup {
        html! { label { (label) (self.menu(label, path, words, unset)) } }
    }

    /// A menu of words. With `unset`, the key can be left out, and that says what this means.
    fn menu(&self, label: &str, path: &str, words: &[&str], unset: Option<&str>) -> Markup {
        let value = self.text_at(path);
        let is_unset = unset.is_some() && value.is_empty();
        html! {
            select data-path=(path) aria-label=(label) {
                @if let Some(meaning) = unset { option value="" { (meaning) } }
                // A wrong value is shown all the same, since it is what the draft has.
                @if !is_unset && !words.contains(&value.as_str()) { option selected { (value) } }
                (options(words, Some(&value)))
            }
        }
    }

    /// What the document has at a path, as a field shows it.
    fn text_at(&self, path: &str) -> String {
        match self.document.pointer(&format!("/{path}")) {
            None | Some(Value::Null) => String::new(),
            Some(Value::String(text)) => text.clone(),
            Some(other) => other.to_string(),
        }
    }
}
