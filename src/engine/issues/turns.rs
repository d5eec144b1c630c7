//! Decides which runner syncs a trigger's issues, and when.
//!
//! A stored time that lies further ahead than it could is from before the clock was set back, and
//! counts as now.

use std::time::Duration;

use crate::model::forge::issue_records::{Setback, SyncLease, SyncRecord};
use crate::model::ids::RunnerId;
use crate::model::protocol::SyncTrouble;
use crate::model::time::Time;

/// With the time that a poll takes, a label is acted on within a minute.
pub const POLL_INTERVAL: Duration = Duration::from_secs(30);
pub const LEASE: Duration = Duration::from_secs(60);
/// The runner that made the last sync is asked first, since the forge does not count a request
/// whose answer that machine has already.
const HEAD_START: Duration = Duration::from_secs(10);
const BACKOFF_MAX: Duration = Duration::from_secs(5 * 60);
/// A write that the forge refuses is seldom mended soon, and each try counts against its limit.
const REFUSED_WRITE_WAIT: Duration = Duration::from_secs(15 * 60);
const WAIT_MAX: Duration = Duration::from_secs(2 * 60 * 60);

/// The earliest time at which a runner may take a sync, if one is wanted.
pub fn next_turn(
    sync: &SyncRecord,
    runner: RunnerId,
    has_left: impl Fn(RunnerId) -> bool,
    now: Time,
) -> Option<Time> {
    let turn = match &sync.lease {
        // A runner does one sync at a time, so one that asks for another has dropped this.
        Some(lease) if lease.runner_id == runner || has_left(lease.runner_id) => now,
        Some(lease) => unless_too_far(lease.until, LEASE, now),
        None => {
            let due_at = unless_too_far(sync.due_at?, POLL_INTERVAL, now);
            let goes_first = |other: RunnerId| {
                other != runner && !has_left(other) && sync.setback_of(other).is_none()
            };
            if sync.runner_id.is_some_and(goes_first) && sync.due_at == Some(due_at) {
                due_at + HEAD_START
            } else {
                due_at
            }
        }
    };
    Some(match sync.setback_of(runner) {
        Some(setback) => turn.max(retry_time(setback, now)),
        None => turn,
    })
}

/// When what met a setback may be tried again.
pub fn retry_time(setback: &Setback, now: Time) -> Time {
    unless_too_far(setback.retry_at, WAIT_MAX, now)
}

/// The setback of a sync that has failed. Each wait is twice the last, or what the forge asks for.
pub fn setback_of_a_sync(
    sync: &SyncRecord,
    lease: &SyncLease,
    trouble: SyncTrouble,
    now: Time,
) -> Setback {
    let earlier = sync.setback_of(lease.runner_id).map_or(0, |setback| setback.failures);
    let doubled = POLL_INTERVAL.saturating_mul(2u32.saturating_pow(earlier)).min(BACKOFF_MAX);
    let asked_for = Duration::from_secs(trouble.wait_s.unwrap_or(0).into()).min(WAIT_MAX);
    Setback {
        failures: earlier + 1,
        retry_at: now + doubled.max(asked_for),
        ..setback_of_a_write(lease, trouble, now)
    }
}

/// The setback of a write that the forge has refused.
pub fn setback_of_a_write(lease: &SyncLease, trouble: SyncTrouble, now: Time) -> Setback {
    Setback {
        runner_id: lease.runner_id,
        runner: lease.runner.clone(),
        trouble,
        failures: 1,
        at: now,
        retry_at: now + REFUSED_WRITE_WAIT,
    }
}

fn unless_too_far(time: Time, ahead_max: Duration, now: Time) -> Time {
    if time.since(now) > ahead_max { now } else { time }
}
