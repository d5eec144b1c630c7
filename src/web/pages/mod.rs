//! One file for each page, or for a large part of one.

pub mod board;
pub mod card;
mod diff;
mod graph;
pub mod inbox;
pub mod join;
pub mod review;
pub mod run;
pub mod runners;
pub mod search;
pub mod settings;
mod syntax;
mod timeline;
