//! Drops bulk that has had its day. Verdicts, details and costs are rows, and stay.

use std::time::Duration;

use super::{Board, ReadTx, Result};
use crate::model::board::access::Caller;
use crate::model::ids::AttemptId;
use crate::model::time::Time;

/// An upload is named by a row, or by an accepted outcome, well within this time.
const SETTLING_TIME: Duration = Duration::from_secs(24 * 60 * 60);

/// How long a notification is kept after it was made.
const NOTIFICATION_LIFETIME: Duration = Duration::from_secs(7 * 24 * 60 * 60);

impl Board {
    /// Removes old checkpoints, notifications, files and logs.
    pub fn expire(&self) -> Result<()> {
        let now = self.write(&Caller::Relay, |tx| {
            let expired_before = tx.now - tx.board.settings.retention();
            tx.db.expire_checkpoints(expired_before, tx.now - SETTLING_TIME)?;
            tx.db.expire_commits_so_far()?;
            tx.db.expire_viewed_files()?;
            tx.give_up_on_stopped_channels()?;
            tx.db.expire_notifications(tx.now - NOTIFICATION_LIFETIME)?;
            tx.db.expire_idempotency_keys(tx.now)?;
            Ok(tx.now)
        })?;
        self.read(&Caller::Relay, |tx| tx.remove_unused_files(now))
    }
}

impl ReadTx<'_> {
    fn remove_unused_files(&self, now: Time) -> Result<()> {
        let Some(_right) = self.files.right_to_remove()? else { return Ok(()) };
        self.files.remove_blobs(now - SETTLING_TIME, &self.db.blobs_in_use()?)?;

        let expired_before = now - self.board.settings.retention();
        let is_of_a_recent_run = |log_name: &str| {
            let Ok(id) = log_name.parse() else { return Ok(false) };
            let Some(attempt) = self.db.find_attempt(AttemptId(id))? else { return Ok(false) };
            let run = self.db.run(attempt.run_id)?;
            Ok(run.finished_at.is_none_or(|end| end >= expired_before))
        };
        Ok(self.files.remove_logs(expired_before, is_of_a_recent_run)?)
    }
}
