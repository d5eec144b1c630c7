//! The board's figures for a monitor.

use std::time::Duration;

use super::{ReadTx, Result, WriteTx};
use crate::model::run::job::JobState;
use crate::model::run::spend::{AttemptTotal, SpendTotal};

const LOST_LEASES: &str = "lost_leases";

/// The board's figures that `/metrics` gives.
pub struct BoardMetrics {
    pub queued: usize,
    pub claimed: usize,
    /// Of the jobs that are due.
    pub longest_wait: Duration,
    pub connected_runners: usize,
    pub needs_you: usize,
    pub attempt_totals: Vec<AttemptTotal>,
    pub lost_leases: u64,
    pub today: SpendTotal,
    pub undelivered: u32,
    pub database_bytes: i64,
}

impl ReadTx<'_> {
    pub fn vitals(&self) -> Result<BoardMetrics> {
        let mut queued = 0;
        let mut claimed = 0;
        let mut longest_wait = Duration::ZERO;
        for live in self.db.live_jobs()? {
            let Some(work) = live.job.node() else { continue };
            if live.job.state == JobState::Claimed {
                claimed += 1;
                continue;
            }
            queued += 1;
            if live.job.not_before.is_none() {
                let wait = self.now.since(self.db.attempt(work.attempt_id)?.queued_at);
                longest_wait = longest_wait.max(wait);
            }
        }
        Ok(BoardMetrics {
            queued,
            claimed,
            longest_wait,
            connected_runners: self.connected_runners()?.len(),
            needs_you: self.count_waiting()?,
            attempt_totals: self.db.attempt_totals()?,
            lost_leases: self.db.named_value(LOST_LEASES)?,
            today: self.db.spent_since(self.board.settings.day(self.now).start)?,
            undelivered: self
                .channels()?
                .iter()
                .map(|channel| channel.waiting + channel.given_up)
                .sum(),
            database_bytes: self.db.size()?,
        })
    }
}

impl WriteTx<'_> {
    pub(super) fn count_a_lost_lease(&self) -> Result<()> {
        Ok(self.db.save_named_value(LOST_LEASES, self.db.named_value::<u64>(LOST_LEASES)? + 1)?)
    }
}
