//! Gives each node a cell. Success runs down the first column, a fan-out's branches stand side by
//! side, and a detour begins to the right of where it leaves.

use std::collections::BTreeSet;

use crate::model::flow::{DONE, Edge, EdgeOutcome, Flow, Guard, NodeType, START};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cell {
    pub row: usize,
    pub column: usize,
}

pub struct Grid<'a> {
    flow: &'a Flow,
    /// In the order of placing.
    pub cells: Vec<(&'a str, Cell)>,
    /// Those of nodes, and those that a branch's last edge runs down through.
    taken: BTreeSet<Cell>,
}

impl<'a> Grid<'a> {
    /// The flow need not be valid.
    pub fn of(flow: &'a Flow) -> Grid<'a> {
        let mut grid = Grid { flow, cells: Vec::new(), taken: BTreeSet::new() };
        let (first, mut unvisited) = (flow.edges_from(START).map(|edge| edge.to.as_str()), 0);
        for key in first.chain(flow.nodes.iter().map(|node| node.key.as_str())) {
            grid.run_down(key, Cell { row: grid.rows(), column: 0 }, false);
            while let Some(&(from, cell)) = grid.cells.get(unvisited) {
                for edge in flow.edges_from(from) {
                    grid.run_down(&edge.to, Cell { column: cell.column + 1, ..cell }, false);
                }
                unvisited += 1;
            }
        }
        grid
    }

    pub fn cell(&self, key: &str) -> Option<Cell> {
        self.cells.iter().find(|(placed, _)| *placed == key).map(|(_, cell)| *cell)
    }

    pub fn rows(&self) -> usize {
        self.cells.iter().map(|(_, cell)| cell.row + 1).max().unwrap_or(0)
    }

    pub fn columns(&self) -> usize {
        self.cells.iter().map(|(_, cell)| cell.column + 1).max().unwrap_or(0)
    }

    /// Whether a line can run straight down from `from` until it is just above `row`.
    pub fn is_clear_below(&self, from: Cell, row: usize) -> bool {
        from.row < row
            && !self.cells.iter().any(|(_, cell)| {
                cell.column == from.column && (from.row + 1..row).contains(&cell.row)
            })
    }

    /// Places a chain of successes, and returns the cell below its end.
    fn run_down(&mut self, first: &'a str, mut at: Cell, is_a_branch: bool) -> Cell {
        let (flow, mut next) = (self.flow, Some(first));
        while let Some(key) = next
            .filter(|key| self.cell(key).is_none() && (*key == DONE || flow.node(key).is_some()))
        {
            let kind = flow.node(key).map(|node| node.kind);
            if is_a_branch && kind.is_none_or(NodeType::is_control) {
                break;
            }
            at.column = (at.column..)
                .find(|column| !self.taken.contains(&Cell { column: *column, ..at }))
                .unwrap_or_default();
            self.cells.push((key, at));
            self.taken.insert(at);
            at.row += 1;
            next = flow
                .edges_from(key)
                .filter(|edge| leads_on(edge))
                .max_by_key(|edge| edge.when.is_some())
                .map(|edge| edge.to.as_str());
            if kind == Some(NodeType::FanOut) {
                at.row = self.run_branches(key, at);
                next = flow.fan_in_of(key).map(|fan_in| fan_in.key.as_str());
            }
        }
        at
    }

    /// Returns the row below the longest.
    fn run_branches(&mut self, fan_out: &'a str, at: Cell) -> usize {
        let (flow, mut ends) = (self.flow, Vec::<Cell>::new());
        for edge in flow.edges_from(fan_out) {
            ends.push(self.run_down(
                &edge.to,
                Cell { column: ends.last().map_or(at.column, |end| end.column + 1), ..at },
                true,
            ));
        }
        let row = ends.iter().map(|end| end.row).max().unwrap_or(at.row);
        self.taken
            .extend(ends.iter().flat_map(|end| (end.row..row).map(|row| Cell { row, ..*end })));
        row
    }
}

/// Whether the edge is part of the way that a card takes when all goes well.
pub fn leads_on(edge: &Edge) -> bool {
    matches!(edge.on, None | Some(EdgeOutcome::Succeeded)) && edge.when != Some(Guard::Remaining)
}
