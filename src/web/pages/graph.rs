//! Draws a flow from left to right, with the path that a run has taken.

use std::collections::BTreeMap;

use maud::{Markup, html};

use crate::model::flow::{DONE, Edge, EdgeOutcome, Flow, START};
use crate::model::run::{Outcome, RunStatus};
use crate::model::text;
use crate::model::views::RunView;

const WIDTH: i32 = 136;
const HEIGHT: i32 = 36;
const COLUMN: i32 = WIDTH + 36;
const ROW: i32 = HEIGHT + 36;
const MARGIN: i32 = 28;

/// Each node's column and row. Success runs along a row, and a detour lies under where it begins.
fn places(flow: &Flow) -> BTreeMap<&str, (i32, i32)> {
    let (mut places, mut detours) = (BTreeMap::new(), vec![(START, -1)]);
    while let Some(first) = detours.pop() {
        let mut line = std::collections::VecDeque::from([first]);
        while let Some((key, column)) = line.pop_front() {
            if places.contains_key(key)
                || !(flow.node(key).is_some() || [START, DONE].contains(&key))
            {
                continue;
            }
            let row = places.values().filter(|(other, _)| *other == column).count() as i32;
            places.insert(key, (column, row));
            for edge in flow.edges.iter().filter(|edge| edge.from == key) {
                match edge.on {
                    None | Some(EdgeOutcome::Succeeded) => line.push_back((&edge.to, column + 1)),
                    Some(_) => detours.insert(0, (&edge.to, column)),
                }
            }
        }
    }
    places.remove(START);
    places
}

pub fn graph(flow: &Flow, RunView { run, node_executions: attempts }: &RunView) -> Markup {
    let places = places(flow);
    let corner = |key: &str| {
        places.get(key).map(|(column, row)| (MARGIN + column * COLUMN, MARGIN + row * ROW))
    };
    let (columns, rows) = places
        .values()
        .fold((0, 0), |(columns, rows), (column, row)| (columns.max(*column), rows.max(*row)));
    let latest = |key: &str| attempts.iter().rfind(|attempt| attempt.node_key == key);
    let was_taken = |edge: &Edge| {
        let left = attempts.iter().position(|attempt| {
            attempt.node_key == edge.from
                && edge
                    .on
                    .is_none_or(|on| attempt.outcome.map(Outcome::as_str) == Some(on.as_str()))
        });
        left.is_some_and(|left| {
            (edge.to == DONE && run.status == RunStatus::Done)
                || attempts[left + 1..].iter().any(|attempt| attempt.node_key == edge.to)
        })
    };
    let tone = |key: &str| match latest(key).map(|attempt| (attempt.outcome, attempt.finished_at)) {
        None if key == DONE && run.status == RunStatus::Done => "good",
        None => "unvisited",
        Some((None, None)) => "live",
        Some((Some(Outcome::Succeeded), _)) => "good",
        Some((Some(Outcome::Failed), _)) => "bad",
        Some(_) => "wait",
    };
    html! {
        .panel.graph tabindex="0" role="group" aria-label="The flow" {
            @let (width, height) = (2 * MARGIN + columns * COLUMN + WIDTH, 2 * MARGIN + rows * ROW + HEIGHT);
            svg width=(width) viewBox={ "0 0 " (width) " " (height) } {
                defs { marker #arrow viewBox="0 0 8 8" refX="8" refY="4" markerWidth="8" markerHeight="8" markerUnits="userSpaceOnUse" orient="auto" { path d="M0 0L8 4L0 8z" {} } }
                @for edge in flow.edges.iter().filter(|edge| !was_taken(edge)).chain(flow.edges.iter().filter(|edge| was_taken(edge))) {
                    @if let Some((from, to)) = corner(&edge.from).zip(corner(&edge.to)) {
                        path.edge.taken[was_taken(edge)] d=(route(from, to)) marker-end="url(#arrow)" {
                            title { (edge.from) " " (edge.on.map_or("", EdgeOutcome::as_str)) " → " (edge.to) }
                        }
                    }
                }
                @for (key, (x, y)) in places.keys().filter_map(|key| Some((*key, corner(key)?))) {
                    a.node.(tone(key)) href=[latest(key).map(|attempt| format!("#attempt-{}", attempt.id))] {
                        rect x=(x) y=(y) width=(WIDTH) height=(HEIGHT) rx=(if key == DONE { HEIGHT / 2 } else { 6 }) {}
                        text x=(x + WIDTH / 2) y=(y + HEIGHT / 2) { (text::first_line(key, 16)) }
                    }
                }
            }
        }
    }
}

/// An SVG path between two boxes, given their top left corners.
fn route((x, y): (i32, i32), (to_x, to_y): (i32, i32)) -> String {
    let (middle, centre, gap) = (HEIGHT / 2, WIDTH / 2, COLUMN - WIDTH);
    match (to_x - x, to_y - y) {
        (0, 1..) => format!("M{} {}V{to_y}", x + centre - 12, y + HEIGHT),
        (0, ..=0) => format!("M{} {y}V{}", x + centre + 12, to_y + HEIGHT),
        (COLUMN, rise) => format!(
            "M{} {}c{half} 0 {half} {rise} {gap} {rise}",
            x + WIDTH,
            y + middle,
            half = gap / 2
        ),
        // Over the top, clear of the boxes in between.
        _ => format!("M{} {y}v-18H{}V{to_y}", x + centre + 32, to_x + centre - 32),
    }
}
