//! Runs one job with the runner's parts, and gets its result to the board.
//!
//! `work` starts the log and delivers the result, `report` words that result, and `dispatch` gives
//! each kind of job its tree. `node` does what comes before and after any node, which `agent`,
//! `checked`, `shell_node` or `verify` then runs.

mod agent;
mod attempt;
mod checked;
mod commits_so_far;
mod dispatch;
mod launcher;
mod node;
mod node_files;
pub mod outcome;
mod parts;
pub mod preview;
mod report;
pub mod requests;
mod restack;
mod revert;
pub mod script;
mod set_up;
pub mod shell_git;
mod shell_node;
mod spend;
pub mod terminal;
mod usage;
pub mod verify;
mod work;

pub use self::parts::RunnerParts;
pub use self::usage::poll_usage;
pub use self::work::{deliver_saved_results, release_tree, work};
