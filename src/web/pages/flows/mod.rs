//! The flows, and one flow with its editor, its readiness and its versions.

mod editor;
mod versions;

use maud::{Markup, html};
use serde_json::{Value, json};

pub use self::editor::preview;
use crate::board::{ReadTx, Result};
use crate::model::api::views::FlowView;
use crate::model::board::access::Role;
use crate::model::board::stage::Stage;
use crate::model::flow::Flow;
use crate::model::text::{self, segment};
use crate::web::frame::frame;
use crate::web::pages::remedy::advice;

pub fn list(tx: &ReadTx) -> Result<String> {
    let flows = tx.flows()?;
    let flow_in = |stage: &Stage| flows.iter().find(|view| view.flow.trigger.stage == stage.name);
    let content = html! {
        .page.narrow.stack {
            h1 { "Flows" }
            p.quiet { "A flow takes each card in its stage through agent, shell and gate steps." }
            .panel.list {
                @for stage in tx.main_stages().filter(|stage| stage.kind.is_worked()) {
                    .row {
                        @if let Some(view) = flow_in(stage) {
                            a href=(url(&view.flow.key)) { strong { (view.flow.key) } }
                            span.grow.quiet { (route(view)) }
                            span.quiet { (text::count(view.flow.nodes.len(), "node")) ", version " (view.flow.version.unwrap_or_default()) }
                            (state(view))
                        } @else {
                            span.grow { (stage.name) " has no flow." }
                            a.button href={ (url(&free_key(stage, &flows))) "?stage=" (segment(&stage.name)) } { "Write one" }
                        }
                    }
                }
                p.quiet { "Each work or planning stage can have one. " a href="/settings#stages" { "Add a stage" } }
            }
        }
    };
    frame(tx, "Flows", content)
}

/// With a stage, a flow that does not exist yet can be written.
pub fn page(
    tx: &ReadTx,
    key: &str,
    stage: Option<String>,
    compared: Option<u32>,
) -> Result<String> {
    let (view, draft) = match (tx.flow(key), stage) {
        (Err(_), Some(stage)) => (None, starter(key, &stage)),
        (view, _) => {
            let view = view?;
            (Some(view.clone()), json!(Flow { version: None, enabled: None, ..view.flow }))
        }
    };
    let is_an_admin = tx.identity().role == Some(Role::Admin);
    let version = view.as_ref().and_then(|view| view.flow.version).unwrap_or(0);
    let content = html! {
        .page.stack.roomy {
            .row {
                h1 { (key) }
                @if let Some(view) = &view {
                    (state(view))
                    span.quiet.grow { (route(view)) }
                    a href={ "/insights?flow=" (segment(key)) } { "Insights" }
                }
            }
            @if let Some(view) = &view { (readiness(tx, view, is_an_admin)?) }
            (editor::editor(tx, key, &draft, version, is_an_admin)?)
            @if view.is_some() { (versions::section(tx, key, compared, is_an_admin)?) }
        }
    };
    frame(tx, &format!("Flows: {key}"), content)
}

fn readiness(
    tx: &ReadTx,
    FlowView { flow, problem, .. }: &FlowView,
    is_an_admin: bool,
) -> Result<Markup> {
    let (runners, is_enabled) = (tx.preflight(&flow.key)?, flow.enabled == Some(true));
    let doubt = (!is_enabled && runners.iter().all(|runner| !runner.lacks.is_empty()))
        .then_some("No connected runner can run this flow yet. Enable it anyway?");
    Ok(html! {
        section #readiness.panel.row aria-label="Readiness" {
            .stack.grow {
                @if let Some(problem) = problem { p { (problem.what) " " (problem.why) } (advice(&problem.fix)) }
                @if runners.is_empty() { p { "No runner is connected, so nothing can run it yet." } }
                @for runner in &runners {
                    p.trouble[!runner.lacks.is_empty()] {
                        (runner.runner)
                        @if runner.lacks.is_empty() { " is ready to run it." }
                        @else { " lacks " (runner.lacks.join(", ")) "." }
                    }
                }
            }
            @if is_an_admin { (push(&Flow { enabled: Some(!is_enabled), ..flow.clone() }, if is_enabled { "Disable" } else { "Enable" }, doubt)) }
        }
    })
}

/// A button that pushes this document, unless the flow has changed since the page was drawn.
fn push(flow: &Flow, label: &str, question: Option<&str>) -> Markup {
    html! {
        form data-api={ "PUT /api" (url(&flow.key)) } data-question=[question] {
            input type="hidden" data-as="body" value=(json!(flow).to_string());
            button { (label) }
        }
    }
}

fn state(view: &FlowView) -> Markup {
    html! {
        @if view.flow.enabled == Some(false) { span.pill { "Disabled" } }
        @else if view.problem.is_some() { span.pill.bad { "Paused" } }
    }
}

fn route(FlowView { flow, derived, .. }: &FlowView) -> String {
    derived
        .pulls_from
        .iter()
        .chain([&flow.trigger.stage])
        .chain(&derived.lands_on)
        .cloned()
        .collect::<Vec<_>>()
        .join(" → ")
}

fn url(key: &str) -> String {
    format!("/flows/{}", segment(key))
}

fn free_key(stage: &Stage, flows: &[FlowView]) -> String {
    let key: String = stage
        .name
        .to_lowercase()
        .chars()
        .map(|c| if c.is_alphanumeric() { c } else { '-' })
        .take(20)
        .collect();
    if flows.iter().any(|view| view.flow.key == key) { format!("{key}-{}", stage.id) } else { key }
}

fn starter(key: &str, stage: &str) -> Value {
    json!({
        "key": key, "isolation": "exclusive", "trigger": {"stage": stage},
        "nodes": [{"key": "work", "type": "agent", "run": "Do what card {ref} asks, and commit it."}],
        "edges": [{"from": "start", "to": "work"}, {"from": "work", "on": "succeeded", "to": "done"}],
    })
}
