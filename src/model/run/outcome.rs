//! How an attempt ends.

use crate::model::vocabulary::vocabulary;

vocabulary! {
    /// How an attempt at a node ended.
    Outcome {
        Succeeded = "succeeded",
        Failed = "failed",
        Partial = "partial",
        NeedsInput = "needs_input",
        /// Trouble that is no fault of the work kept the node from a verdict that counts.
        Blocked = "blocked",
        /// Its runner went away and another took the job. Only the board records this.
        Lost = "lost",
        /// A person stopped it to give it a note. Only the board records this.
        Steered = "steered",
    }
}
