//! Turns cells into boxes and edges into lines. An edge's label is a row inside the box that it
//! leaves, and lines keep to the gutters between boxes, so no label is ever covered.

use std::ops::RangeInclusive;

use super::grid::{Cell, Grid, leads_on};
use crate::model::flow::{Edge, Flow};

pub const BOX_WIDTH: usize = 208;
pub const HEAD_HEIGHT: usize = 44;
pub const LABEL_HEIGHT: usize = 17;
const GUTTER: usize = 26;
const TRACK: usize = 9;
const MARGIN: usize = 12;

pub struct Layout<'a> {
    pub width: usize,
    pub height: usize,
    pub boxes: Vec<NodeBox<'a>>,
    /// Each with its SVG path.
    pub lines: Vec<(&'a Edge, String)>,
}

pub struct NodeBox<'a> {
    pub key: &'a str,
    pub x: usize,
    pub y: usize,
    pub height: usize,
    pub labels: Vec<&'a Edge>,
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    /// From the bottom of one box to the top of another, along a track above that.
    Down { track: usize },
    /// To the box beside it.
    Across,
    /// Out at the side and along a gutter. If that does not pass the target, then over its top.
    Round { gutter: usize, track: usize, over: Option<usize> },
}

/// The lines in one gutter. Those to the same place share a track, and others never overlap.
#[derive(Clone, Default)]
struct Tracks<'a>(Vec<Vec<(&'a str, RangeInclusive<usize>)>>);

impl<'a> Tracks<'a> {
    fn take(&mut self, owner: &'a str, one: usize, other: usize) -> usize {
        let stretch = one.min(other)..=one.max(other);
        let is_apart = |(user, used): &(&str, RangeInclusive<usize>)| {
            *user == owner || used.end() < stretch.start() || stretch.end() < used.start()
        };
        let track =
            self.0.iter().position(|track| track.iter().all(is_apart)).unwrap_or(self.0.len());
        self.0.resize(self.0.len().max(track + 1), Vec::new());
        self.0[track].push((owner, stretch));
        track
    }

    fn breadth(&self) -> usize {
        GUTTER + TRACK * self.0.len()
    }
}

pub fn lay_out(flow: &Flow) -> Layout<'_> {
    let grid = Grid::of(flow);
    let (mut uprights, mut levels) =
        (vec![Tracks::default(); grid.columns() + 1], vec![Tracks::default(); grid.rows() + 1]);
    let mut edges: Vec<_> = flow
        .edges
        .iter()
        .filter_map(|edge| Some((edge, grid.cell(&edge.from)?, grid.cell(&edge.to)?)))
        .collect();
    // Where success goes too, the label says all that a second line would.
    edges.retain(|(edge, ..)| {
        leads_on(edge)
            || !flow.edges_from(&edge.from).any(|other| leads_on(other) && other.to == edge.to)
    });
    // Short ones first, so that they lie nearest to the boxes and long ones pass outside them.
    edges.sort_by_key(|(_, from, to)| from.row.abs_diff(to.row));
    let ways: Vec<_> = edges
        .iter()
        .map(|&(edge, from, to)| choose_a_way(&grid, edge, from, to, &mut uprights, &mut levels))
        .collect();

    let speaks_for_itself = |edge: &Edge| {
        let way = edges
            .iter()
            .position(|(other, ..)| std::ptr::eq(*other, edge))
            .map(|index| ways[index]);
        leads_on(edge)
            && edge.when.is_none()
            && edge.max_loops.is_none()
            && matches!(way, Some(Way::Down { .. } | Way::Across))
    };
    let labels: Vec<Vec<_>> = grid
        .cells
        .iter()
        .map(|(key, _)| flow.edges_from(key).filter(|edge| !speaks_for_itself(edge)).collect())
        .collect();
    let mut heights = vec![HEAD_HEIGHT; grid.rows()];
    for ((_, cell), labels) in
        grid.cells.iter().zip(&labels).filter(|(_, labels)| !labels.is_empty())
    {
        heights[cell.row] = heights[cell.row].max(HEAD_HEIGHT + LABEL_HEIGHT * labels.len() + 5);
    }
    let (xs, ys) = (starts(&uprights, &vec![BOX_WIDTH; grid.columns()]), starts(&levels, &heights));
    let boxes: Vec<_> = grid
        .cells
        .iter()
        .zip(labels)
        .map(|(&(key, cell), labels)| NodeBox {
            key,
            x: xs[cell.column],
            y: ys[cell.row],
            height: heights[cell.row],
            labels,
        })
        .collect();

    let level = |row: usize, track: usize| ys[row] - GUTTER / 2 - TRACK / 2 - TRACK * track;
    let upright = |gutter: usize, track: usize| match gutter {
        0 => xs[0] - GUTTER / 2 - TRACK / 2 - TRACK * track,
        _ => xs[gutter - 1] + BOX_WIDTH + GUTTER / 2 + TRACK / 2 + TRACK * track,
    };
    let line = |(&(edge, _, to_cell), way): (&(&Edge, Cell, Cell), &Way)| {
        let [from, to] = [&edge.from, &edge.to]
            .map(|key| boxes.iter().find(|found| found.key == key).expect("it has a cell"));
        let label = from.labels.iter().position(|other| std::ptr::eq(*other, edge));
        let exit_y = from.y
            + label.map_or(HEAD_HEIGHT / 2 + 6, |index| {
                HEAD_HEIGHT + LABEL_HEIGHT * index + LABEL_HEIGHT / 2
            });
        let side =
            |of: &NodeBox, towards: usize| if towards > of.x { of.x + BOX_WIDTH } else { of.x };
        let centre = |of: &NodeBox| of.x + BOX_WIDTH / 2;
        match *way {
            Way::Down { track } => format!(
                "M{} {}V{}H{}V{}",
                centre(from),
                from.y + from.height,
                level(to_cell.row, track),
                centre(to),
                to.y
            ),
            Way::Across => format!(
                "M{} {}H{}",
                side(from, to.x),
                exit_y + if to.x < from.x { 3 } else { 0 },
                side(to, from.x)
            ),
            Way::Round { gutter, track, over } => {
                let x = upright(gutter, track);
                let end = match over {
                    None => format!("V{}H{}", to.y + HEAD_HEIGHT / 2 - 6, side(to, x)),
                    Some(track) => format!(
                        "V{}H{}V{}",
                        level(to_cell.row, track),
                        if x > to.x { centre(to) + 48 } else { centre(to) - 48 },
                        to.y
                    ),
                };
                format!("M{} {exit_y}H{x}{end}", side(from, x))
            }
        }
    };
    let lines = edges.iter().zip(&ways).map(|(edge, way)| (edge.0, line((edge, way)))).collect();
    Layout { width: xs[grid.columns()], height: ys[grid.rows()], boxes, lines }
}

fn choose_a_way<'a>(
    grid: &Grid,
    edge: &'a Edge,
    from: Cell,
    to: Cell,
    uprights: &mut [Tracks<'a>],
    levels: &mut [Tracks<'a>],
) -> Way {
    if leads_on(edge) && grid.is_clear_below(from, to.row) {
        let owner = if edge.on.is_none() { &edge.from } else { &edge.to };
        return Way::Down {
            track: if from.column == to.column {
                0
            } else {
                levels[to.row].take(owner, from.column, to.column)
            },
        };
    }
    if from.row == to.row && from.column.abs_diff(to.column) == 1 {
        return Way::Across;
    }
    let leaves_to_the_left =
        to.column < from.column || (to.column == from.column && from.column == 0);
    let gutter = if leaves_to_the_left { from.column } else { from.column + 1 };
    let passes_the_target = gutter == to.column || gutter == to.column + 1;
    let over = (!passes_the_target).then(|| levels[to.row].take(&edge.to, from.column, to.column));
    Way::Round {
        gutter,
        track: uprights[gutter].take(
            &edge.to,
            from.row,
            to.row.saturating_sub(over.map_or(0, |_| 1)),
        ),
        over,
    }
}

/// Where each row or column begins, and then where the picture ends.
fn starts(gutters: &[Tracks], sizes: &[usize]) -> Vec<usize> {
    let mut end = 0;
    let start = |(index, gutter): (usize, &Tracks)| {
        let is_a_bare_edge = gutter.0.is_empty() && (index == 0 || index == sizes.len());
        let start = end + if is_a_bare_edge { MARGIN } else { gutter.breadth() };
        end = start + sizes.get(index).unwrap_or(&0);
        start
    };
    gutters.iter().enumerate().map(start).collect()
}
