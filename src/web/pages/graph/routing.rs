//! Chooses the way that each edge's line takes through the gutters between the boxes.

use std::ops::RangeInclusive;

use super::grid::{GridCell, NodeGrid, is_on_the_main_path};
use crate::model::flow::{Edge, Flow};

/// The edges that are drawn, and the gutters that their lines use.
pub struct EdgeRouting<'a> {
    pub edges: Vec<RoutedEdge<'a>>,
    /// The gutter to the left of each column, and one to the right of the last.
    pub vertical_gutters: Vec<Gutter<'a>>,
    /// The gutter above each row, and one below the last.
    pub horizontal_gutters: Vec<Gutter<'a>>,
}

/// An edge, and the way that its line takes.
pub struct RoutedEdge<'a> {
    pub edge: &'a Edge,
    /// The row of the node that it leads to.
    pub target_row: usize,
    pub shape: LineShape,
}

/// How a line gets from one box to another.
#[derive(Clone, Copy)]
pub enum LineShape {
    /// From the bottom of one box to the top of another, along a track above that.
    Down { track: usize },
    /// To the box beside it.
    Across,
    /// Out at the side and along a vertical gutter. If that does not pass the target, the line goes
    /// on along `track_above` it, and down into its top.
    Around { gutter: usize, track: usize, track_above: Option<usize> },
}

/// The space between two rows or two columns, in which lines run on parallel tracks.
#[derive(Clone, Default)]
pub struct Gutter<'a> {
    tracks: Vec<Vec<TrackSegment<'a>>>,
}

/// The part of a track that one line uses.
#[derive(Clone)]
struct TrackSegment<'a> {
    /// The node that the line leads to, or fans out from. Lines with the same one may overlap.
    node: &'a str,
    cells: RangeInclusive<usize>,
}

impl<'a> EdgeRouting<'a> {
    pub fn of(flow: &'a Flow, grid: &NodeGrid) -> EdgeRouting<'a> {
        let mut drawn = Vec::new();
        for edge in flow.edges.iter().filter(|edge| needs_a_line(flow, edge)) {
            if let (Some(from), Some(to)) = (grid.cell(&edge.from), grid.cell(&edge.to)) {
                drawn.push((edge, from, to));
            }
        }
        // Short ones first, so that they lie nearest to the boxes and long ones pass outside them.
        drawn.sort_by_key(|(_, from, to)| from.row.abs_diff(to.row));

        let mut routing = EdgeRouting {
            edges: Vec::new(),
            vertical_gutters: vec![Gutter::default(); grid.columns() + 1],
            horizontal_gutters: vec![Gutter::default(); grid.rows() + 1],
        };
        for (edge, from, to) in drawn {
            let shape = if is_on_the_main_path(edge) && grid.is_clear_below(from, to.row) {
                routing.route_down(edge, from, to)
            } else if from.row == to.row && from.column.abs_diff(to.column) == 1 {
                LineShape::Across
            } else {
                routing.route_around(edge, from, to)
            };
            routing.edges.push(RoutedEdge { edge, target_row: to.row, shape });
        }
        routing
    }

    /// Whether an edge has a line that goes straight to its target.
    pub fn is_direct(&self, edge: &Edge) -> bool {
        let routed = self.edges.iter().find(|routed| std::ptr::eq(routed.edge, edge));
        routed.is_some_and(|routed| !matches!(routed.shape, LineShape::Around { .. }))
    }

    fn route_down(&mut self, edge: &'a Edge, from: GridCell, to: GridCell) -> LineShape {
        if from.column == to.column {
            return LineShape::Down { track: 0 };
        }
        let fans_out = edge.on.is_none();
        let node = if fans_out { &edge.from } else { &edge.to };
        let track = self.horizontal_gutters[to.row].reserve(node, from.column, to.column);
        LineShape::Down { track }
    }

    fn route_around(&mut self, edge: &'a Edge, from: GridCell, to: GridCell) -> LineShape {
        let leaves_to_the_left = to.column < from.column || (to.column == 0 && from.column == 0);
        let gutter = if leaves_to_the_left { from.column } else { from.column + 1 };
        let passes_the_target = gutter == to.column || gutter == to.column + 1;
        let mut track_above = None;
        let mut last_row = to.row;
        if !passes_the_target {
            let above = &mut self.horizontal_gutters[to.row];
            track_above = Some(above.reserve(&edge.to, from.column, to.column));
            last_row = to.row.saturating_sub(1);
        }
        let track = self.vertical_gutters[gutter].reserve(&edge.to, from.row, last_row);
        LineShape::Around { gutter, track, track_above }
    }
}

impl<'a> Gutter<'a> {
    pub fn track_count(&self) -> usize {
        self.tracks.len()
    }

    /// Takes the first track that is free between two cells, and returns its number.
    fn reserve(&mut self, node: &'a str, one_end: usize, other_end: usize) -> usize {
        let cells = one_end.min(other_end)..=one_end.max(other_end);
        let can_share = |used: &TrackSegment| {
            used.node == node
                || used.cells.end() < cells.start()
                || cells.end() < used.cells.start()
        };
        let free = self.tracks.iter().position(|track| track.iter().all(can_share));
        let track = free.unwrap_or(self.tracks.len());
        if free.is_none() {
            self.tracks.push(Vec::new());
        }
        self.tracks[track].push(TrackSegment { node, cells });
        track
    }
}

/// Whether an edge is drawn. Where success goes too, its label says all that a second line would.
fn needs_a_line(flow: &Flow, edge: &Edge) -> bool {
    let mut successes = flow.edges_from(&edge.from).filter(|other| is_on_the_main_path(other));
    is_on_the_main_path(edge) || !successes.any(|success| success.to == edge.to)
}
