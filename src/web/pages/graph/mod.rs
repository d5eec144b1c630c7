//! Draws a flow from top to bottom, by itself or with the path that a run has taken.

mod grid;
mod layout;
mod routing;

use std::collections::BTreeSet;

use maud::{Markup, html};

use self::grid::is_on_the_main_path;
use self::layout::{BOX_WIDTH, HEAD_HEIGHT, NodeBox};
use crate::model::api::views::{AttemptView, RunView};
use crate::model::flow::{
    DONE, Edge, EdgeOutcome, Flow, Guard, NEEDS_INPUT, Node, SEND_BACK, START,
};
use crate::model::text;
use crate::web::components::{in_words, tone_class};

const TEXT_MARGIN: usize = 12;
/// How many characters fit in a box, in the font of a node's key and in that of the other lines.
const KEY_CHARS: usize = 21;
const LINE_CHARS: usize = 29;

/// How a node's box is coloured, and where it leads when it is pressed.
struct NodeAppearance {
    class: &'static str,
    link: Option<String>,
}

/// A flow's graph for the editor. The way of success stands out, and each node leads to its form.
pub fn of_flow(flow: &Flow) -> Markup {
    let reached = reached_by_success(flow);
    let stands_out =
        |edge: &Edge| is_on_the_main_path(edge) && reached.contains(edge.from.as_str());
    let appearance = |key: &str| {
        let index = flow.nodes.iter().position(|node| node.key == key);
        NodeAppearance { class: "", link: index.map(|index| format!("#node-{index}")) }
    };
    draw(flow, stands_out, appearance)
}

/// A run's graph. The edges that it took stand out, and each node leads to its latest attempt.
pub fn of_run(flow: &Flow, view: &RunView) -> Markup {
    let appearance = |key: &str| {
        let latest = view.attempts.iter().rfind(|attempt| attempt.node_key == key);
        let class = match latest {
            Some(attempt) if attempt.finished_at.is_none() => "live",
            Some(attempt) => tone_class(attempt.label(&view.run).tone),
            None if key == DONE && view.run.is_completed() => "good",
            None => "unvisited",
        };
        NodeAppearance { class, link: latest.map(|attempt| format!("#attempt-{}", attempt.id)) }
    };
    draw(flow, |edge| was_taken(edge, view), appearance)
}

/// The keys of the nodes that a card passes if all goes well.
fn reached_by_success(flow: &Flow) -> BTreeSet<&str> {
    let mut reached = BTreeSet::new();
    let mut pending = vec![START];
    while let Some(key) = pending.pop() {
        if reached.insert(key) {
            let onward = flow.edges_from(key).filter(|edge| is_on_the_main_path(edge));
            pending.extend(onward.map(|edge| edge.to.as_str()));
        }
    }
    reached
}

/// Whether an attempt ended as the edge asks, and the run went on to the edge's target.
fn was_taken(edge: &Edge, RunView { run, attempts, .. }: &RunView) -> bool {
    let fits_the_edge = |attempt: &AttemptView| match (edge.on, attempt.outcome) {
        _ if attempt.node_key != edge.from => false,
        (None, _) => true,
        (Some(wanted), Some(outcome)) => wanted.as_str() == outcome.as_str(),
        (Some(_), None) => false,
    };
    let Some(index) = attempts.iter().position(fits_the_edge) else { return false };
    if edge.to == DONE {
        return run.is_completed();
    }
    attempts[index + 1..].iter().any(|later| later.node_key == edge.to)
}

fn draw(
    flow: &Flow,
    stands_out: impl Fn(&Edge) -> bool,
    appearance: impl Fn(&str) -> NodeAppearance,
) -> Markup {
    let mut layout = layout::lay_out(flow);
    // What is drawn later lies on top.
    layout.lines.sort_by_key(|(edge, _)| stands_out(edge));
    html! {
        .panel.graph tabindex="0" role="group" aria-label="The flow" {
            svg width=(layout.width) height=(layout.height) {
                defs {
                    marker #arrow viewBox="0 0 8 8" refX="8" refY="4" markerWidth="8" markerHeight="8"
                        markerUnits="userSpaceOnUse" orient="auto" {
                        path d="M0 0L8 4L0 8z" {}
                    }
                }
                @for (edge, path) in &layout.lines {
                    path.edge.taken[stands_out(edge)] d=(path) marker-end="url(#arrow)" {
                        title { (edge.from) " " (edge.label()) " → " (edge.to) }
                    }
                }
                @for node in &layout.boxes { (draw_box(flow, node, appearance(node.key))) }
            }
        }
    }
}

fn draw_box(flow: &Flow, node_box: &NodeBox, appearance: NodeAppearance) -> Markup {
    let &NodeBox { key, x, y, height, .. } = node_box;
    let corner_radius = if key == DONE { HEAD_HEIGHT / 2 } else { 6 };
    let text_x = x + TEXT_MARGIN;
    html! {
        a.node.(appearance.class) href=[appearance.link] {
            title { (key) }
            rect x=(x) y=(y) width=(BOX_WIDTH) height=(height) rx=(corner_radius) {}
            @if let Some(node) = flow.node(key) {
                text.name x=(text_x) y=(y + 15) { (text::first_line(key, KEY_CHARS)) }
                text x=(text_x) y=(y + 32) { (text::first_line(&describe(node), LINE_CHARS)) }
            } @else {
                text.name x=(node_box.centre_x()) y=(y + height / 2) text-anchor="middle" { (key) }
            }
            @for (index, edge) in node_box.labels.iter().enumerate() {
                text x=(text_x) y=(node_box.label_y(index)) { (edge_label(edge)) }
            }
        }
    }
}

/// The line under a node's key, such as `agent · each task · 2 tries`.
fn describe(node: &Node) -> String {
    let mut notes = vec![node.llm.clone().unwrap_or_else(|| in_words(node.kind))];
    if node.foreach.is_some() {
        notes.push("each task".to_owned());
    }
    if node.success_check.is_some() {
        notes.push("checked".to_owned());
    }
    if node.max_retries > 0 {
        notes.push(format!("{} attempts", node.max_retries.saturating_add(1)));
    }
    if let Some(limit) = node.max_parallel {
        notes.push(format!("{limit} at once"));
    }
    notes.join(" · ")
}

/// Such as `failed → fix ×2`. The target's name is cut if the rest leaves it too little room.
fn edge_label(edge: &Edge) -> String {
    let outcome = edge.on.map_or("then", EdgeOutcome::as_str);
    let is_on_success = edge.on == Some(EdgeOutcome::Succeeded);
    let case = match edge.when {
        None => outcome.to_owned(),
        Some(Guard::Remaining) if is_on_success => "next task".to_owned(),
        Some(Guard::Exhausted) if is_on_success => "no task left".to_owned(),
        Some(Guard::Remaining) => format!("{outcome}, next task"),
        Some(Guard::Exhausted) => format!("{outcome}, last task"),
    };
    let target = match edge.to.as_str() {
        NEEDS_INPUT => "ask a person",
        SEND_BACK => "send back",
        key => key,
    };
    let limit = edge.max_loops.map(|limit| format!(" ×{limit}")).unwrap_or_default();
    let arrow = " → ";
    let room = LINE_CHARS.saturating_sub(case.len() + arrow.chars().count() + limit.len());
    format!("{case}{arrow}{}{limit}", text::first_line(target, room.max(3)))
}
