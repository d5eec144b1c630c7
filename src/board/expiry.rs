//! Drops bulk that has had its day. Verdicts, details and costs are rows, and stay.

use std::time::Duration;

use super::{Board, Result};
use crate::model::board::access::Caller;
use crate::model::ids::AttemptId;

/// An upload is named by a row, or by an accepted outcome, well within this time.
const SETTLING_TIME: Duration = Duration::from_secs(24 * 60 * 60);

impl Board {
    pub fn expire(&self) -> Result<()> {
        let (expired_before, settled_before) = self.write(&Caller::Relay, |tx| {
            let (expired_before, settled_before) =
                (tx.now - tx.board.settings.retention(), tx.now - SETTLING_TIME);
            tx.db.expire_checkpoints(expired_before, settled_before)?;
            tx.db.expire_notifications(settled_before - 6 * SETTLING_TIME)?;
            tx.db.expire_idempotency_keys(tx.now)?;
            Ok((expired_before, settled_before))
        })?;
        self.read(&Caller::Relay, |tx| {
            let Some(_right) = tx.files.right_to_remove()? else { return Ok(()) };
            tx.files.remove_blobs(settled_before, &tx.db.blobs_in_use()?)?;
            let is_of_a_recent_run = |name: &str| {
                let attempt = name
                    .parse()
                    .ok()
                    .map(|id| tx.db.find_attempt(AttemptId(id)))
                    .transpose()?
                    .flatten();
                let run = attempt.map(|attempt| tx.db.run(attempt.run_id)).transpose()?;
                Ok(run.is_some_and(|run| run.finished_at.is_none_or(|end| end >= expired_before)))
            };
            Ok(tx.files.remove_logs(expired_before, is_of_a_recent_run)?)
        })
    }
}
