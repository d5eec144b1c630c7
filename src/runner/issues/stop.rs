//! How a sync reports to the board, and why it stops early.

use crate::client::issue_tracker::TrackerError;
use crate::model::protocol::{SyncReply, SyncReport};

/// Why a sync has stopped before its end.
pub enum Stop {
    Trouble(TrackerError),
    /// Another runner has the sync now, or the trigger has changed.
    LostTheLease,
}

/// Sends a report to the board, and fails if the lease has been lost.
pub type Reporter<'a> = &'a dyn Fn(SyncReport) -> Result<SyncReply, Stop>;

impl From<TrackerError> for Stop {
    fn from(error: TrackerError) -> Stop {
        Stop::Trouble(error)
    }
}
