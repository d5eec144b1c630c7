//! Waits for a board that is down, or that this binary cannot understand.

use std::time::Duration;

use backon::BlockingRetryable;

use super::runner::ActiveRunner;
use super::schedule::Schedule;
use crate::client;
use crate::runner::link::backoff;

const LOOK_FOR_AN_UPDATE_AFTER: Duration = Duration::from_secs(30);

/// Repeats a call for as long as the board is down.
pub fn until_answered<T>(
    runner: &ActiveRunner,
    call: impl FnMut() -> client::Result<T>,
) -> client::Result<T> {
    let mut schedule = Schedule::default();
    call.retry(backoff::WHILE_THE_BOARD_IS_DOWN)
        .when(client::Error::is_transient)
        .notify(|error, _| update_if_unreadable(runner, error, &mut schedule))
        .call()
}

/// Looks for a new binary after a reply that this one cannot read, which may be a newer board's.
pub fn update_if_unreadable(runner: &ActiveRunner, error: &client::Error, schedule: &mut Schedule) {
    if matches!(error, client::Error::NotABoard { status: 200, .. })
        && schedule.is_due("unreadable", LOOK_FOR_AN_UPDATE_AFTER)
    {
        log::warn!("{error}");
        runner.look_for_an_update();
    }
}
