//! What runners and the board say to each other. Unknown fields are ignored on both sides.

mod assignment;
mod base_trial;
mod check_in;
mod issues;
mod known_commits;
mod results;
mod stacks;
mod terminals;

pub use self::assignment::*;
pub use self::base_trial::*;
pub use self::check_in::*;
pub use self::issues::*;
pub use self::known_commits::*;
pub use self::results::*;
pub use self::stacks::*;
pub use self::terminals::*;

/// The header that has the lease's token, when the body is a file.
pub const LEASE_HEADER: &str = "Relay-Lease-Token";

/// Raised when a runner of the previous version would do harm.
pub const RUNNER_VERSION: u32 = 1;
