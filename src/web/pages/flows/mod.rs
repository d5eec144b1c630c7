//! The flows, and one flow with its editor, its readiness and its versions.

mod editor;
mod save_button;
mod versions;

use itertools::Itertools;
use maud::{Markup, html};
use serde_json::{Value, json};

pub use self::editor::preview;
use self::save_button::save_button;
use super::remedy::advice;
use crate::board::{Error, ReadTx, Result};
use crate::model::api::endpoints;
use crate::model::api::views::{FlowView, RunnerReadiness};
use crate::model::board::stage::Stage;
use crate::model::flow::Flow;
use crate::model::text::{self, segment};
use crate::web::components::{flow_url, is_an_admin};
use crate::web::frame::frame;

const NEW_KEY_CHARS: usize = 20;

/// The page that lists each stage that can have a flow.
pub fn list(tx: &ReadTx) -> Result<String> {
    let flows = tx.flows()?;
    let content = html! {
        .page.narrow.stack {
            h1 { "Flows" }
            p.quiet { "A flow takes each card in its stage through agent, shell and gate steps." }
            .panel.list {
                @for stage in tx.main_stages().filter(|stage| stage.kind.is_worked()) {
                    (stage_row(stage, &flows))
                }
                p.quiet {
                    "Each work or planning stage can have one. "
                    a href="/settings#stages" { "Add a stage" }
                }
            }
        }
    };
    frame(tx, "Flows", content)
}

/// The page of one flow. With a stage, a flow that does not exist yet can be written.
///
/// `compared` is the version whose change is shown.
pub fn page(
    tx: &ReadTx,
    key: &str,
    stage: Option<String>,
    compared: Option<u32>,
) -> Result<String> {
    let body = match (tx.flow(key), stage) {
        (Ok(view), _) => saved_flow(tx, &view, compared)?,
        (Err(Error::Refused(_)), Some(stage)) => html! {
            .row { h1 { (key) } }
            (editor::editor(tx, key, &first_draft(key, &stage), 0)?)
        },
        (Err(error), _) => return Err(error),
    };
    frame(tx, &format!("Flows: {key}"), html! { .page.stack.roomy { (body) } })
}

fn stage_row(stage: &Stage, flows: &[FlowView]) -> Markup {
    let Some(view) = flows.iter().find(|view| view.flow.trigger.stage == stage.name) else {
        let url = format!("{}?stage={}", flow_url(&unused_key(stage, flows)), segment(&stage.name));
        return html! {
            .row {
                span.grow { (stage.name) " has no flow." }
                a.button href=(url) { "Write one" }
            }
        };
    };
    let flow = &view.flow;
    html! {
        .row {
            a href=(flow_url(&flow.key)) { strong { (flow.key) } }
            span.grow.quiet { (path_of_a_card(view)) }
            span.quiet {
                (text::count(flow.nodes.len(), "node")) ", version " (flow.version.unwrap_or_default())
            }
            (state_pill(view))
        }
    }
}

fn saved_flow(tx: &ReadTx, view: &FlowView, compared: Option<u32>) -> Result<Markup> {
    let key = &view.flow.key;
    let draft = json!(Flow { version: None, enabled: None, ..view.flow.clone() });
    Ok(html! {
        .row {
            h1 { (key) }
            (state_pill(view))
            span.quiet.grow { (path_of_a_card(view)) }
            a href={ "/insights?flow=" (segment(key)) } { "Insights" }
        }
        (readiness(tx, view)?)
        (editor::editor(tx, key, &draft, view.flow.version.unwrap_or_default())?)
        (versions::section(tx, key, compared)?)
    })
}

/// Whether the flow can run, and the buttons that enable, disable and remove it.
fn readiness(tx: &ReadTx, FlowView { flow, problem, .. }: &FlowView) -> Result<Markup> {
    let runners = tx.preflight(&flow.key)?;
    Ok(html! {
        section #readiness .panel.row aria-label="Readiness" {
            .stack.grow {
                @if let Some(problem) = problem {
                    p { (problem.what) " " (problem.why) }
                    (advice(&problem.fix))
                }
                @if runners.is_empty() { p { "No runner is connected, so nothing can run it yet." } }
                @for RunnerReadiness { runner, lacks } in &runners {
                    @if lacks.is_empty() {
                        p { (runner) " is ready to run it." }
                    } @else {
                        p.error-text { (runner) " lacks " (lacks.join(", ")) "." }
                    }
                }
            }
            @if is_an_admin(tx) {
                (enable_button(flow, &runners))
                (remove_button(&flow.key))
            }
        }
    })
}

fn enable_button(flow: &Flow, runners: &[RunnerReadiness]) -> Markup {
    if flow.enabled == Some(true) {
        return save_button(&Flow { enabled: Some(false), ..flow.clone() }, "Disable", None);
    }
    let question = if runners.iter().any(|runner| runner.lacks.is_empty()) {
        None
    } else {
        Some("No connected runner can run this flow yet. Enable it anyway?")
    };
    save_button(&Flow { enabled: Some(true), ..flow.clone() }, "Enable", question)
}

fn remove_button(key: &str) -> Markup {
    html! {
        form #remove-flow data-api=(endpoints::REMOVE_FLOW.at(key))
            data-question={ "Remove the flow " (key) "? Runs under way finish." }
            data-then-opens="/flows" data-says={ "Removed the flow " (key) "." } {
            button.plain { "Remove flow" }
        }
    }
}

fn state_pill(view: &FlowView) -> Markup {
    html! {
        @if view.flow.enabled == Some(false) {
            span.pill { "Disabled" }
        } @else if view.problem.is_some() {
            span.pill.bad { "Paused" }
        }
    }
}

/// Such as `Next up → Code → Code:Review`.
fn path_of_a_card(FlowView { flow, derived, .. }: &FlowView) -> String {
    let stages =
        [derived.pulls_from.as_ref(), Some(&flow.trigger.stage), derived.lands_on.as_ref()];
    stages.into_iter().flatten().join(" → ")
}

/// A key for a new flow, made from its stage's name.
fn unused_key(stage: &Stage, flows: &[FlowView]) -> String {
    let name = stage.name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "-");
    let key: String = name.chars().take(NEW_KEY_CHARS).collect();
    let is_taken = flows.iter().any(|view| view.flow.key == key);
    if is_taken { format!("{key}-{}", stage.id) } else { key }
}

fn first_draft(key: &str, stage: &str) -> Value {
    json!({
        "key": key,
        "isolation": "exclusive",
        "trigger": {"stage": stage},
        "nodes": [
            {"key": "work", "type": "agent", "run": "Do what card {ref} asks, and commit it."},
        ],
        "edges": [
            {"from": "start", "to": "work"},
            {"from": "work", "on": "succeeded", "to": "done"},
        ],
    })
}
