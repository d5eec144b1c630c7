//! What becomes of a card whose pull request is open, on any forge.

mod findings;
mod next_step;
mod reviews;
mod schedule;
mod wait;

pub use self::findings::{describe_a_failure, describe_a_review, link_to};
pub use self::next_step::{Facts, NextStep, next_step};
pub use self::reviews::requests_for_changes;
pub use self::schedule::{Schedule, Watch};
pub use self::wait::{Wait, Waiting};
