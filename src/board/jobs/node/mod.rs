//! What is particular to the job of an attempt at a node.

mod assignment;
mod checks;
mod handover;
mod report;
mod start;
mod without_a_result;
