//! Runs the board's test command on a commit, in a judging tree, so that its verdict is about that
//! commit and nothing else.

mod base_results;
pub mod base_trial;
mod commit_runs;
mod experiments;
mod for_attempt;
mod gate;
mod missing;
mod port_conflicts;
mod ready_tree;
mod red_base;
mod repeat;
mod restacked;
mod suite_runs;
mod test_runs;

pub use self::base_results::BaseResults;
pub use self::experiments::run as experiments;
pub use self::for_attempt::{note_on_ignored_files, prepare, report_counts};
pub use self::gate::run as gate;
pub use self::missing::refuse_a_doubtful_pass;
pub use self::port_conflicts::RunPolicy;
pub use self::restacked::{RestackedCommit, run as restacked};
pub use self::suite_runs::SuiteRuns;
pub use self::test_runs::TestRuns;
