//! A flow's versions, what one of them changed, and the way back to it.

use maud::{Markup, html};
use serde_json::json;

use super::push;
use crate::board::{ReadTx, Result};
use crate::model::api::views::FlowVersion;
use crate::model::flow::Flow;
use crate::model::text;
use crate::web::pages::text_diff::text_diff;
use crate::web::parts::{age, cut_short};

const VERSIONS_SHOWN: u32 = 30;

/// It shows the latest version's change, unless another is named.
pub fn section(tx: &ReadTx, key: &str, shown: Option<u32>, is_an_admin: bool) -> Result<Markup> {
    let versions = tx.flow_versions(key)?;
    let (latest, shown) = (versions[0].version, shown.unwrap_or(versions[0].version));
    let listed =
        versions.iter().filter(|one| one.version + VERSIONS_SHOWN > latest || one.version == shown);
    let count = listed.clone().count();
    Ok(html! {
        section #versions.stack data-latest=(latest) data-author=(versions[0].author) {
            h2 { "Versions" }
            .panel.list {
                @for FlowVersion { version, author, created_at } in listed {
                    .stack id={ "version-" (version) } {
                        .row {
                            a href={ "?version=" (version) "#version-" (version) } { "Version " (version) }
                            span.quiet.grow { (author) ", " (age(tx, *created_at)) " ago" }
                            @if *version == latest { span.pill { "Current" } }
                            @else if is_an_admin && *version == shown { (way_back(tx, key, shown, latest)?) }
                        }
                        @if *version == shown && shown > 1 {
                            (text_diff(&outline(&tx.flow_as_saved(key, shown - 1)?), &outline(&tx.flow_as_saved(key, shown)?)))
                        }
                    }
                }
            }
            @if count < versions.len() {
                (cut_short(count, Some(versions.len()), "version", html! { code { "relay flow " (key) " --history" } " lists them all." }))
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
            span.quiet { "Its stage, " (saved_stage) ", is gone or has another use, so it stays in " (stage) "." }
        }
        @if earlier == current {
            span.quiet { "Going back would change nothing." }
        } @else {
            (push(&Flow { version: Some(latest), ..earlier }, "Go back to this", Some(&question)))
        }
    })
}

/// One fact to a line, each naming its node, so that a changed line can be read by itself.
fn outline(flow: &Flow) -> String {
    let mut lines = vec![
        format!("stage: {}", flow.trigger.stage),
        format!("isolation: {}", flow.isolation),
        format!("pinned: {}", flow.pinned),
    ];
    for node in &flow.nodes {
        for (name, value) in
            json!(node).as_object().into_iter().flatten().filter(|(name, _)| *name != "key")
        {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            lines.extend(
                text.lines()
                    .filter(|line| !line.trim().is_empty())
                    .map(|line| format!("{} {name}: {line}", node.key)),
            );
        }
    }
    for edge in &flow.edges {
        let case = format!("{} {}", edge.from, edge.label());
        let limit =
            edge.max_loops.map(|max| format!(", at most {}", text::count(max as usize, "time")));
        lines.push(format!("{} → {}{}", case.trim_end(), edge.to, limit.unwrap_or_default()));
    }
    lines.join("\n")
}
