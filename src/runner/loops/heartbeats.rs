//! Sends one heartbeat after another, and passes each reply on to the chores.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use super::{REPEAT_A_WARNING_AFTER, Schedule, chores, update_if_unreadable};
use crate::model::time::span;
use crate::runner::link::PAUSE_WHILE_THE_BOARD_IS_DOWN;
use crate::runner::{Event, Runner};

/// The board answers at once for as long as a job is stopping or harnesses are being fetched.
const PAUSE_WHILE_ACTING_ON_NEWS: Duration = Duration::from_millis(200);

pub(super) fn keep_beating(runner: &Arc<Runner>) {
    let parts = &runner.parts;
    let chores = chores::start(runner);
    let mut outage_began: Option<Instant> = None;
    let mut schedule = Schedule::default();
    loop {
        match parts.link.beat(parts.config.heartbeat_interval.get()) {
            Ok(reply) => {
                if let Some(began) = outage_began.take() {
                    log::info!("The board answers again, after {}.", span(began.elapsed()));
                    schedule = Schedule::default();
                }
                if !reply.revoked.is_empty() || parts.harnesses.digest() != reply.harnesses_digest {
                    thread::sleep(PAUSE_WHILE_ACTING_ON_NEWS);
                }
                if chores.try_send(reply).is_err() {
                    log::debug!("The chores are busy, and will act on the next reply.");
                }
            }
            Err(error) if error.is_transient() => {
                outage_began.get_or_insert_with(Instant::now);
                if schedule.is_due("outage", REPEAT_A_WARNING_AFTER) {
                    log::warn!("{error} Jobs go on while their leases last.");
                }
                update_if_unreadable(runner, &error, &mut schedule);
                thread::sleep(PAUSE_WHILE_THE_BOARD_IS_DOWN / 4);
            }
            Err(error) => return runner.tell(Event::Fatal(error.into())),
        }
    }
}
