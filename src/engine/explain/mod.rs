//! Says why a card waits, from the scheduler's and the claim's own decisions. It decides nothing.
//!
//! To add a reason, add a variant to [`Reason`], follow the compiler to the `match`es in
//! `reason.rs` and `wording.rs`, and return it from `card.rs` or `jobs.rs`.

mod card;
mod jobs;
mod persons_work;
mod reason;
mod runner;
mod wording;

pub use self::card::{CardFacts, StoppedCardFacts, TryFacts, explain};
pub use self::jobs::{held, queued_job};
pub use self::persons_work::PersonsWorkFacts;
pub use self::reason::{Reason, RunnerFault, RunnerTie};
pub use self::runner::runner_problems;
