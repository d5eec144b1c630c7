//! The board's figures for a monitor.

use std::time::Duration;

use super::{ReadTx, Result, WriteTx};
use crate::model::run::job::JobState;
use crate::model::run::spend::{Spent, Tally};

const LOST_LEASES: &str = "lost_leases";

pub struct Vitals {
    pub queued: usize,
    pub claimed: usize,
    /// Of the jobs that are due.
    pub longest_wait: Duration,
    pub connected_runners: usize,
    pub needs_you: usize,
    pub tallies: Vec<Tally>,
    pub lost_leases: u64,
    pub today: Spent,
    pub undelivered: u32,
    pub database_bytes: i64,
}

impl ReadTx<'_> {
    pub fn vitals(&self) -> Result<Vitals> {
        let (queued, claimed): (Vec<_>, Vec<_>) =
            self.db.live_jobs()?.into_iter().partition(|live| live.job.state == JobState::Queued);
        let mut longest_wait = Duration::ZERO;
        for live in queued.iter().filter(|live| live.job.not_before.is_none()) {
            longest_wait =
                longest_wait.max(self.now.since(self.db.attempt(live.job.attempt_id)?.queued_at));
        }
        Ok(Vitals {
            queued: queued.len(),
            claimed: claimed.len(),
            longest_wait,
            connected_runners: self.connected_runners()?.len(),
            needs_you: self.count_waiting()?,
            tallies: self.db.tallies()?,
            lost_leases: self.db.fact(LOST_LEASES)?,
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
        Ok(self.db.save_fact(LOST_LEASES, self.db.fact::<u64>(LOST_LEASES)? + 1)?)
    }
}
