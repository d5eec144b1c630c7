//! A flow's versions, what one of them changed, and the way back to it.

use maud::{Markup, html};
use serde_json::{Value, json};

use super::save_button::save_button;
use crate::board::{ReadTx, Result};
use crate::model::api::views::FlowVersion;
use crate::model::flow::{Edge, Flow, Node};
use crate::model::text;
use crate::web::components::{age, folded_after, is_an_admin};
use crate::web::pages::text_diff::text_diff;

const VERSIONS_UNFOLDED: usize = 30;

/// The list of versions. It shows the latest one's change, unless another is named.
pub fn section(tx: &ReadTx, key: &str, compared: Option<u32>) -> Result<Markup> {
    let versions = tx.flow_versions(key)?;
    let latest = &versions[0];
    let compared = compared.unwrap_or(latest.version);
    let mut rows = Vec::new();
    for version in &versions {
        rows.push(row(tx, key, version, latest.version, version.version == compared)?);
    }
    Ok(html! {
        section #versions .stack data-latest=(latest.version) data-author=(latest.author) {
            h2 { "Versions" }
            .panel.list { (folded_after(VERSIONS_UNFOLDED, "version", &rows)) }
        }
    })
}

fn row(
    tx: &ReadTx,
    key: &str,
    saved: &FlowVersion,
    latest: u32,
    is_compared: bool,
) -> Result<Markup> {
    let version = saved.version;
    Ok(html! {
        .stack id={ "version-" (version) } {
            .row {
                a href={ "?version=" (version) "#version-" (version) } { "Version " (version) }
                span.quiet.grow { (saved.author) ", " (age(tx, saved.created_at)) " ago" }
                @if version == latest {
                    span.pill { "Current" }
                } @else if is_compared && is_an_admin(tx) {
                    (way_back(tx, key, version, latest)?)
                }
            }
            @if is_compared && version > 1 {
                @let before = outline(&tx.flow_as_saved(key, version - 1)?);
                @let after = outline(&tx.flow_as_saved(key, version)?);
                (text_diff(&before, &after))
            }
        }
    })
}

/// The button that saves a version again, or the reason why that would change nothing.
fn way_back(tx: &ReadTx, key: &str, version: u32, latest: u32) -> Result<Markup> {
    let earlier = tx.flow_to_go_back_to(key, version)?;
    let current = tx.flow_at(key, latest)?;
    let stage = earlier.trigger.stage.clone();
    let saved_stage = tx.flow_as_saved(key, version)?.trigger.stage;
    let mut question = "Save this as a new version? Runs under way keep theirs.".to_owned();
    if stage != current.trigger.stage {
        question += &format!(" The flow moves from {} to {stage}.", current.trigger.stage);
    }
    Ok(html! {
        @if saved_stage != stage {
            span.quiet {
                "Its stage, " (saved_stage) ", is gone or has another use, so it stays in " (stage) "."
            }
        }
        @if earlier == current {
            span.quiet { "Going back would change nothing." }
        } @else {
            @let flow = Flow { version: Some(latest), ..earlier };
            (save_button(&flow, "Go back to this", Some(&question)))
        }
    })
}

/// A flow with one fact to a line, each naming its node, so that a changed line reads by itself.
fn outline(flow: &Flow) -> String {
    let mut lines = vec![
        format!("stage: {}", flow.trigger.stage),
        format!("isolation: {}", flow.isolation),
        format!("pinned: {}", flow.pinned),
    ];
    lines.extend(flow.nodes.iter().flat_map(node_lines));
    lines.extend(flow.edges.iter().map(edge_line));
    lines.join("\n")
}

fn node_lines(node: &Node) -> Vec<String> {
    let Value::Object(fields) = json!(node) else { return Vec::new() };
    let mut lines = Vec::new();
    for (name, value) in fields {
        if name == "key" {
            continue;
        }
        let text = match value {
            Value::String(text) => text,
            other => other.to_string(),
        };
        for line in text.lines().filter(|line| !line.trim().is_empty()) {
            lines.push(format!("{} {name}: {line}", node.key));
        }
    }
    lines
}

fn edge_line(edge: &Edge) -> String {
    let case = format!("{} {}", edge.from, edge.label());
    let mut line = format!("{} → {}", case.trim_end(), edge.to);
    if let Some(max) = edge.max_loops {
        line += &format!(", at most {}", text::count(max as usize, "time"));
    }
    line
}
