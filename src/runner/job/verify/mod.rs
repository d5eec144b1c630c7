//! Runs the board's test command on a commit, in a judging tree, so that its verdict is about that
//! commit and nothing else.

mod base_results;
pub mod base_trial;
mod for_attempt;
mod gate;
mod missing;
mod port_conflicts;
mod ready_tree;
mod red_base;
mod repeat;
mod test_runs;

pub use self::base_results::BaseResults;
pub use self::for_attempt::{note_on_ignored_files, prepare};
pub use self::gate::run as gate;
pub use self::missing::refuse_a_doubtful_pass;
pub use self::test_runs::TestRuns;
