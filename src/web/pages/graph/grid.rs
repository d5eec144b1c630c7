//! Gives each node a cell. Success runs down the first column, a fan-out's branches stand side by
//! side, and a detour begins to the right of where it leaves.

use std::collections::BTreeSet;

use crate::model::flow::{DONE, Edge, EdgeOutcome, Flow, Guard, NodeType, START};

/// A place in the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct GridCell {
    pub row: usize,
    pub column: usize,
}

/// A flow's nodes, arranged in rows and columns.
pub struct NodeGrid<'a> {
    flow: &'a Flow,
    /// Each node's key and its cell, in the order of placing.
    pub cells: Vec<(&'a str, GridCell)>,
    /// The cells of nodes, and those that a branch's last edge runs down through.
    taken: BTreeSet<GridCell>,
}

impl<'a> NodeGrid<'a> {
    /// Places every node. The flow need not be valid.
    pub fn of(flow: &'a Flow) -> NodeGrid<'a> {
        let mut grid = NodeGrid { flow, cells: Vec::new(), taken: BTreeSet::new() };
        let first_nodes = flow.edges_from(START).map(|edge| edge.to.as_str());
        let all_nodes = flow.nodes.iter().map(|node| node.key.as_str());
        // How many of the placed nodes have had their detours placed.
        let mut followed = 0;
        for key in first_nodes.chain(all_nodes) {
            grid.place_chain(key, GridCell { row: grid.rows(), column: 0 }, false);
            while let Some(&(from, cell)) = grid.cells.get(followed) {
                let to_the_right = GridCell { column: cell.column + 1, ..cell };
                for edge in flow.edges_from(from) {
                    grid.place_chain(&edge.to, to_the_right, false);
                }
                followed += 1;
            }
        }
        grid
    }

    pub fn cell(&self, key: &str) -> Option<GridCell> {
        self.cells.iter().find(|(placed, _)| *placed == key).map(|(_, cell)| *cell)
    }

    pub fn rows(&self) -> usize {
        self.cells.iter().map(|(_, cell)| cell.row + 1).max().unwrap_or(0)
    }

    pub fn columns(&self) -> usize {
        self.cells.iter().map(|(_, cell)| cell.column + 1).max().unwrap_or(0)
    }

    /// Whether a line can run straight down from `from` until it is just above `row`.
    pub fn is_clear_below(&self, from: GridCell, row: usize) -> bool {
        let is_in_the_way =
            |cell: &GridCell| cell.column == from.column && from.row < cell.row && cell.row < row;
        from.row < row && !self.cells.iter().any(|(_, cell)| is_in_the_way(cell))
    }

    /// Places a chain of successes downwards from `at`, and returns the cell below its end.
    ///
    /// The chain ends before a node that has a cell. A branch also ends before its fan-in.
    fn place_chain(&mut self, first: &'a str, mut at: GridCell, is_a_branch: bool) -> GridCell {
        let flow = self.flow;
        let mut next = Some(first);
        while let Some(key) = next {
            let kind = flow.node(key).map(|node| node.kind);
            let has_a_box = key == DONE || kind.is_some();
            let ends_the_branch = is_a_branch && kind.is_none_or(NodeType::is_control);
            if !has_a_box || ends_the_branch || self.cell(key).is_some() {
                break;
            }
            while self.taken.contains(&at) {
                at.column += 1;
            }
            self.cells.push((key, at));
            self.taken.insert(at);
            at.row += 1;
            if kind == Some(NodeType::FanOut) {
                at.row = self.place_branches(key, at);
                next = flow.fan_in_of(key).map(|fan_in| fan_in.key.as_str());
            } else {
                next = next_on_success(flow, key);
            }
        }
        at
    }

    /// Places a fan-out's branches side by side, and returns the row below the longest.
    fn place_branches(&mut self, fan_out: &'a str, at: GridCell) -> usize {
        let flow = self.flow;
        let mut ends = Vec::new();
        let mut start = at;
        for edge in flow.edges_from(fan_out) {
            let end = self.place_chain(&edge.to, start, true);
            start.column = end.column + 1;
            ends.push(end);
        }
        let row_below = ends.iter().map(|end| end.row).max().unwrap_or(at.row);
        for end in ends {
            for row in end.row..row_below {
                self.taken.insert(GridCell { row, ..end });
            }
        }
        row_below
    }
}

/// Whether the edge is part of the way that a card takes when all goes well.
pub fn is_on_the_main_path(edge: &Edge) -> bool {
    matches!(edge.on, None | Some(EdgeOutcome::Succeeded)) && edge.when != Some(Guard::Remaining)
}

/// Where a node's success leads. An edge with a guard goes before one with none.
fn next_on_success<'a>(flow: &'a Flow, key: &'a str) -> Option<&'a str> {
    let edges = flow.edges_from(key).filter(|edge| is_on_the_main_path(edge));
    let edge = edges.max_by_key(|edge| edge.when.is_some())?;
    Some(&edge.to)
}
