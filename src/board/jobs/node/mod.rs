//! What is particular to the job of an attempt at a node.

mod assignment;
mod checks;
mod earlier_work;
mod handover;
mod report;
mod start;
mod without_a_result;
