//! Draws a flow from top to bottom, by itself or with the path that a run has taken.

mod grid;
mod layout;

use std::collections::BTreeSet;

use maud::{Markup, html};

use self::layout::{BOX_WIDTH, HEAD_HEIGHT, LABEL_HEIGHT, NodeBox};
use crate::model::api::views::RunView;
use crate::model::flow::{
    DONE, Edge, EdgeOutcome, Flow, Guard, NEEDS_INPUT, Node, SEND_BACK, START,
};
use crate::model::run::Outcome;
use crate::model::text;
use crate::web::parts::tone_class;

const TEXT_MARGIN: usize = 12;

/// The way of success stands out, and each node leads to its form.
pub fn of_flow(flow: &Flow) -> Markup {
    let form = |key: &str| {
        flow.nodes.iter().position(|node| node.key == key).map(|index| format!("#node-{index}"))
    };
    let (mut on_the_way, mut pending) = (BTreeSet::new(), vec![START]);
    while let Some(key) = pending.pop() {
        if on_the_way.insert(key) {
            pending.extend(
                flow.edges_from(key)
                    .filter(|edge| grid::leads_on(edge))
                    .map(|edge| edge.to.as_str()),
            );
        }
    }
    draw(
        flow,
        |edge| grid::leads_on(edge) && on_the_way.contains(edge.from.as_str()),
        |key| ("", form(key)),
    )
}

pub fn of_run(flow: &Flow, RunView { run, attempts }: &RunView) -> Markup {
    let was_taken = |edge: &Edge| {
        let left = attempts.iter().position(|attempt| {
            attempt.node_key == edge.from
                && edge
                    .on
                    .is_none_or(|on| attempt.outcome.map(Outcome::as_str) == Some(on.as_str()))
        });
        left.is_some_and(|left| {
            (edge.to == DONE && run.is_completed())
                || attempts[left + 1..].iter().any(|attempt| attempt.node_key == edge.to)
        })
    };
    draw(flow, was_taken, |key| {
        let latest = attempts.iter().rfind(|attempt| attempt.node_key == key);
        let tone = match latest {
            Some(attempt) if attempt.finished_at.is_none() => "live",
            Some(attempt) => tone_class(attempt.label(run).tone),
            None if key == DONE && run.is_completed() => "good",
            None => "unvisited",
        };
        (tone, latest.map(|attempt| format!("#attempt-{}", attempt.id)))
    })
}

/// `look` gives a node's tone, and where it leads.
fn draw(
    flow: &Flow,
    stands_out: impl Fn(&Edge) -> bool,
    look: impl Fn(&str) -> (&'static str, Option<String>),
) -> Markup {
    let mut layout = layout::lay_out(flow);
    layout.lines.sort_by_key(|(edge, _)| stands_out(edge));
    html! {
        .panel.graph tabindex="0" role="group" aria-label="The flow" {
            svg width=(layout.width) height=(layout.height) {
                defs {
                    marker #arrow viewBox="0 0 8 8" refX="8" refY="4" markerWidth="8" markerHeight="8" markerUnits="userSpaceOnUse" orient="auto" {
                        path d="M0 0L8 4L0 8z" {}
                    }
                }
                @for (edge, path) in &layout.lines {
                    path.edge.taken[stands_out(edge)] d=(path) marker-end="url(#arrow)" { title { (edge.from) " " (edge.label()) " → " (edge.to) } }
                }
                @for NodeBox { key, x, y, height, labels } in &layout.boxes {
                    @let (tone, link) = look(key);
                    a.node.(tone) href=[link] {
                        title { (key) }
                        rect x=(x) y=(y) width=(BOX_WIDTH) height=(height) rx=(if *key == DONE { HEAD_HEIGHT / 2 } else { 6 }) {}
                        @if let Some(node) = flow.node(key) {
                            text.name x=(x + TEXT_MARGIN) y=(y + 15) { (text::first_line(key, 21)) }
                            text x=(x + TEXT_MARGIN) y=(y + 32) { (text::first_line(&about(node), 29)) }
                        } @else {
                            text.name x=(x + BOX_WIDTH / 2) y=(y + height / 2) text-anchor="middle" { (key) }
                        }
                        @for (index, edge) in labels.iter().enumerate() {
                            text x=(x + TEXT_MARGIN) y=(y + HEAD_HEIGHT + LABEL_HEIGHT * index + LABEL_HEIGHT / 2) { (label(edge)) }
                        }
                    }
                }
            }
        }
    }
}

fn about(node: &Node) -> String {
    let notes = [
        Some(node.llm.clone().unwrap_or_else(|| node.kind.as_str().replace('_', " "))),
        node.foreach.map(|_| "each task".to_owned()),
        node.success_check.as_ref().map(|_| "checked".to_owned()),
        (node.max_retries > 0).then(|| format!("{} tries", node.max_retries.saturating_add(1))),
        node.max_parallel.map(|limit| format!("{limit} at once")),
    ];
    notes.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

fn label(edge: &Edge) -> String {
    const CHARS: usize = 29;
    let on = edge.on.map_or("then", EdgeOutcome::as_str);
    let case = match (edge.on == Some(EdgeOutcome::Succeeded), edge.when) {
        (_, None) => on.to_owned(),
        (true, Some(Guard::Remaining)) => "next task".to_owned(),
        (true, Some(Guard::Exhausted)) => "no task left".to_owned(),
        (false, Some(Guard::Remaining)) => format!("{on}, next task"),
        (false, Some(Guard::Exhausted)) => format!("{on}, last task"),
    };
    let to = match edge.to.as_str() {
        NEEDS_INPUT => "ask a person",
        SEND_BACK => "send back",
        key => key,
    };
    let limit = edge.max_loops.map(|limit| format!(" ×{limit}")).unwrap_or_default();
    format!(
        "{case} → {}{limit}",
        text::first_line(to, CHARS.saturating_sub(case.len() + limit.len() + 3).max(3))
    )
}
