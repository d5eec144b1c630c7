//! Sends one heartbeat after another, and passes each reply on to the maintenance thread.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use backon::BlockingRetryable;

use super::issue_syncs::IssueSyncs;
use super::maintenance;
use super::outages::update_if_unreadable;
use super::runner::{ActiveRunner, RunnerEvent};
use super::schedule::{REPEAT_A_MESSAGE_AFTER, Schedule};
use super::served_repos::ServedRepos;
use crate::client;
use crate::model::protocol::HeartbeatReply;
use crate::model::time::span;
use crate::runner::link::backoff;

/// The pause between heartbeats while a job is stopping or harnesses are being fetched, during which
/// the board answers each at once.
const PAUSE_WHILE_ACTING_ON_A_REPLY: Duration = Duration::from_millis(200);

/// Sends heartbeats until the board refuses one for good.
pub(super) fn keep_beating(runner: &Arc<ActiveRunner>, mut repos: ServedRepos) {
    let maintenance = maintenance::start(runner);
    let mut issue_syncs = IssueSyncs::default();
    loop {
        let named: Vec<_> = runner.clones.all().iter().map(|clone| clone.id.clone()).collect();
        let reply = match beat_until_answered(runner) {
            Ok(reply) => reply,
            Err(error) => return runner.notify(RunnerEvent::Fatal(error.into())),
        };
        repos.follow(runner, &named, &reply);
        issue_syncs.follow(runner, &reply);
        let digest = runner.clones.first().harnesses.digest();
        if !reply.revoked.is_empty() || digest != reply.harnesses_digest {
            thread::sleep(PAUSE_WHILE_ACTING_ON_A_REPLY);
        }
        if maintenance.try_send(reply).is_err() {
            log::debug!("Maintenance is under way, and will act on the next reply.");
        }
    }
}

/// Repeats a heartbeat for as long as the board is down, and logs the start and end of that.
fn beat_until_answered(runner: &ActiveRunner) -> client::Result<HeartbeatReply> {
    let mut outage_began = None;
    let mut schedule = Schedule::default();
    let note_a_failure = |error: &client::Error, _pause| {
        outage_began.get_or_insert_with(Instant::now);
        if schedule.is_due("outage", REPEAT_A_MESSAGE_AFTER) {
            log::warn!("{error} Jobs go on while their leases last.");
        }
        update_if_unreadable(runner, error, &mut schedule);
    };
    let beat = || runner.link().beat(runner.config.heartbeat_interval.get());
    let reply = beat
        .retry(backoff::WHILE_A_LEASE_RUNS)
        .when(client::Error::is_transient)
        .notify(note_a_failure)
        .call()?;
    if let Some(began) = outage_began {
        log::info!("The board answers again, after {}.", span(began.elapsed()));
    }
    Ok(reply)
}
