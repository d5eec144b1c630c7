//! Turns cells into boxes and edges into lines, in pixels. An edge's label is a row inside the box
//! that it leaves, and lines keep to the gutters between boxes, so no label is ever covered.

use super::grid::{NodeGrid, is_on_the_main_path};
use super::routing::{EdgeRouting, Gutter, LineShape, RoutedEdge};
use crate::model::flow::{Edge, Flow};

pub const BOX_WIDTH: usize = 208;
/// The height of the part of a box that names its node.
pub const HEAD_HEIGHT: usize = 44;
const LABEL_HEIGHT: usize = 17;
const SPACE_BELOW_LABELS: usize = 5;
const GUTTER_WIDTH: usize = 26;
const TRACK_WIDTH: usize = 9;
const MARGIN: usize = 12;
/// How far below the middle of a box's head a line leaves, and how far above it one arrives.
const SIDE_OFFSET: usize = 6;
/// How far a line to the left lies below the one to the right, between two boxes.
const RETURN_OFFSET: usize = 3;
/// How far from the middle of a box's top a line arrives, if it has come around.
const TOP_OFFSET: usize = 48;

/// Where each box and line of a flow's graph goes.
pub struct GraphLayout<'a> {
    pub width: usize,
    pub height: usize,
    pub boxes: Vec<NodeBox<'a>>,
    /// Each edge that is drawn, with its SVG path.
    pub lines: Vec<(&'a Edge, String)>,
}

/// The rectangle that stands for a node.
pub struct NodeBox<'a> {
    pub key: &'a str,
    pub x: usize,
    pub y: usize,
    pub height: usize,
    /// The edges that have a label in it.
    pub labels: Vec<&'a Edge>,
}

/// Where each column and row begins. The last number of each is where the picture ends.
struct GridOffsets {
    column_xs: Vec<usize>,
    row_ys: Vec<usize>,
}

pub fn lay_out(flow: &Flow) -> GraphLayout<'_> {
    let grid = NodeGrid::of(flow);
    let routing = EdgeRouting::of(flow, &grid);

    let mut labels_by_node = Vec::new();
    let mut row_heights = vec![HEAD_HEIGHT; grid.rows()];
    for (key, cell) in &grid.cells {
        let labels: Vec<_> =
            flow.edges_from(key).filter(|edge| needs_a_label(edge, &routing)).collect();
        if !labels.is_empty() {
            let height = HEAD_HEIGHT + LABEL_HEIGHT * labels.len() + SPACE_BELOW_LABELS;
            row_heights[cell.row] = row_heights[cell.row].max(height);
        }
        labels_by_node.push(labels);
    }
    let offsets = GridOffsets {
        column_xs: offsets(&routing.vertical_gutters, &vec![BOX_WIDTH; grid.columns()]),
        row_ys: offsets(&routing.horizontal_gutters, &row_heights),
    };

    let mut boxes = Vec::new();
    for (&(key, cell), labels) in grid.cells.iter().zip(labels_by_node) {
        let x = offsets.column_xs[cell.column];
        let y = offsets.row_ys[cell.row];
        boxes.push(NodeBox { key, x, y, height: row_heights[cell.row], labels });
    }
    let mut lines = Vec::new();
    for routed in &routing.edges {
        lines.push((routed.edge, svg_path(routed, &boxes, &offsets)));
    }
    let width = offsets.column_xs[grid.columns()];
    let height = offsets.row_ys[grid.rows()];
    GraphLayout { width, height, boxes, lines }
}

/// Whether an edge says more than "on success, go straight on".
fn needs_a_label(edge: &Edge, routing: &EdgeRouting) -> bool {
    let is_plain = is_on_the_main_path(edge) && edge.when.is_none() && edge.max_loops.is_none();
    !is_plain || !routing.is_direct(edge)
}

/// Where each row or column begins, and then where the picture ends.
fn offsets(gutters: &[Gutter], sizes: &[usize]) -> Vec<usize> {
    let mut starts = Vec::new();
    let mut end = 0;
    for (index, gutter) in gutters.iter().enumerate() {
        let is_outermost = index == 0 || index == sizes.len();
        let space = if is_outermost && gutter.track_count() == 0 {
            MARGIN
        } else {
            GUTTER_WIDTH + TRACK_WIDTH * gutter.track_count()
        };
        starts.push(end + space);
        end += space + sizes.get(index).unwrap_or(&0);
    }
    starts
}

fn svg_path(routed: &RoutedEdge, boxes: &[NodeBox], offsets: &GridOffsets) -> String {
    let box_of = |key: &str| {
        boxes.iter().find(|node| node.key == key).expect("both ends of a routed edge have a cell")
    };
    let from = box_of(&routed.edge.from);
    let to = box_of(&routed.edge.to);
    let exit_y = from.exit_y(routed.edge);
    match routed.shape {
        LineShape::Down { track } => {
            let bottom = from.y + from.height;
            let track_y = offsets.track_y(routed.target_row, track);
            format!("M{} {bottom}V{track_y}H{}V{}", from.centre_x(), to.centre_x(), to.y)
        }
        LineShape::Across => {
            let y = if to.x < from.x { exit_y + RETURN_OFFSET } else { exit_y };
            format!("M{} {y}H{}", from.side_towards(to.x), to.side_towards(from.x))
        }
        LineShape::Around { gutter, track, track_above } => {
            let x = offsets.track_x(gutter, track);
            let start = format!("M{} {exit_y}H{x}", from.side_towards(x));
            let Some(track_above) = track_above else {
                let entry_y = to.y + HEAD_HEIGHT / 2 - SIDE_OFFSET;
                return format!("{start}V{entry_y}H{}", to.side_towards(x));
            };
            let track_y = offsets.track_y(routed.target_row, track_above);
            let entry_x =
                if x > to.x { to.centre_x() + TOP_OFFSET } else { to.centre_x() - TOP_OFFSET };
            format!("{start}V{track_y}H{entry_x}V{}", to.y)
        }
    }
}

impl NodeBox<'_> {
    pub fn centre_x(&self) -> usize {
        self.x + BOX_WIDTH / 2
    }

    /// The middle of one of its labels.
    pub fn label_y(&self, index: usize) -> usize {
        self.y + HEAD_HEIGHT + LABEL_HEIGHT * index + LABEL_HEIGHT / 2
    }

    /// Its left or its right side, whichever faces `x`.
    fn side_towards(&self, x: usize) -> usize {
        if x > self.x { self.x + BOX_WIDTH } else { self.x }
    }

    /// Where an edge's line leaves at the side: at its label, if it has one.
    fn exit_y(&self, edge: &Edge) -> usize {
        match self.labels.iter().position(|labelled| std::ptr::eq(*labelled, edge)) {
            Some(index) => self.label_y(index),
            None => self.y + HEAD_HEIGHT / 2 + SIDE_OFFSET,
        }
    }
}

impl GridOffsets {
    /// Where a track runs in the gutter above a row.
    fn track_y(&self, row: usize, track: usize) -> usize {
        self.row_ys[row] - distance_from_the_boxes(track)
    }

    /// Where a track runs in a vertical gutter.
    fn track_x(&self, gutter: usize, track: usize) -> usize {
        if gutter == 0 {
            self.column_xs[0] - distance_from_the_boxes(track)
        } else {
            self.column_xs[gutter - 1] + BOX_WIDTH + distance_from_the_boxes(track)
        }
    }
}

fn distance_from_the_boxes(track: usize) -> usize {
    GUTTER_WIDTH / 2 + TRACK_WIDTH / 2 + TRACK_WIDTH * track
}
