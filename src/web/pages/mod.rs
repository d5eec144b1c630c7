//! One file for each page, or for a large part of one.

pub mod board;
pub mod card;
pub mod experiment_log;
pub mod flows;
mod graph;
pub mod inbox;
pub mod insights;
pub mod join;
pub mod next_step;
pub mod remedy;
pub mod restack_log;
pub mod review;
mod rewind;
pub mod run;
pub mod runners;
pub mod search;
pub mod settings;
mod stack;
pub mod story_map;
mod text_diff;
pub mod text_version;
