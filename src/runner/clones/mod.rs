//! The clones that a runner serves, each with its own settings, sandbox and trees.
//!
//! `setup` reads one clone, `served` makes the parts for its repositories, and `list` holds them all.
//! `recognition` is for a board that does not know its repository yet.

mod list;
mod recognition;
mod served;
mod setup;

pub use self::list::{CloneChange, CloneList};
pub use self::recognition::recognise_by_commits;
pub use self::served::{ReadyClone, ServedClone};
pub use self::setup::{RunnerSetup, check_sign_ins, try_the_sandbox};
pub(in crate::runner) use self::setup::{folder_of, host};
