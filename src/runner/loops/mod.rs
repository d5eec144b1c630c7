//! The runner's threads: claims, heartbeats, chores, and trials of the base.

mod base_trials;
mod chores;
mod claims;
mod heartbeats;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::link::PAUSE_WHILE_THE_BOARD_IS_DOWN;
use super::{Event, Runner, job};
use crate::client;
use crate::model::protocol::SandboxStatus;

const REPEAT_A_WARNING_AFTER: Duration = Duration::from_secs(300);
const LOOK_FOR_AN_UPDATE_AFTER: Duration = Duration::from_secs(30);

/// When each thing that recurs was last done.
#[derive(Default)]
struct Schedule(BTreeMap<String, Instant>);

/// Starts the threads, once whatever an earlier runner left has been dealt with.
pub fn start(runner: &Arc<Runner>) {
    let runner = Arc::clone(runner);
    thread::spawn(move || match run(&runner) {
        Ok(()) => runner.tell(Event::Drain),
        Err(error) => runner.tell(Event::Fatal(error)),
    });
}

fn run(runner: &Arc<Runner>) -> Result<()> {
    let parts = &runner.parts;
    parts.executor.sandbox.remove_old_temporary_folders();
    if parts.shells.exists() {
        std::fs::remove_dir_all(&parts.shells)?;
    }
    parts.harnesses.sync_sign_ins();
    parts.trees.repair()?;
    job::deliver_saved_results(parts)?;

    let harnesses = until_answered(runner, || parts.link.client.harnesses())?;
    parts.harnesses.refresh(harnesses, &parts.executor);
    if !runner.options.has_named_its_agents {
        for agent in parts.harnesses.describe() {
            log::info!("Agent CLI: {agent}.");
        }
    }
    until_answered(runner, || parts.link.first_beat())?;
    let beating = Arc::clone(runner);
    thread::spawn(move || heartbeats::keep_beating(&beating));
    if runner.options.tries_the_base
        && parts.executor.sandbox.state().status != SandboxStatus::Broken
    {
        let trying = Arc::clone(runner);
        thread::spawn(move || base_trials::keep_trying(&trying.parts));
    }
    claims::keep_claiming(runner)
}

/// Repeats a call for as long as the board is down.
fn until_answered<T>(
    runner: &Runner,
    mut call: impl FnMut() -> client::Result<T>,
) -> client::Result<T> {
    let mut schedule = Schedule::default();
    loop {
        match call() {
            Err(error) if error.is_transient() => {
                update_if_unreadable(runner, &error, &mut schedule);
                thread::sleep(PAUSE_WHILE_THE_BOARD_IS_DOWN);
            }
            answer => return answer,
        }
    }
}

/// A reply that this binary cannot read may be a newer board's, whose own binary could.
fn update_if_unreadable(runner: &Runner, error: &client::Error, schedule: &mut Schedule) {
    if matches!(error, client::Error::NotABoard { status: 200, .. })
        && schedule.is_due("unreadable", LOOK_FOR_AN_UPDATE_AFTER)
    {
        log::warn!("{error}");
        runner.look_for_an_update();
    }
}

impl Schedule {
    /// Whether it is time to do something again. If so, it counts as done now.
    fn is_due(&mut self, name: &str, every: Duration) -> bool {
        let is_due = self.0.get(name).is_none_or(|last| last.elapsed() >= every);
        if is_due {
            self.0.insert(name.to_owned(), Instant::now());
        }
        is_due
    }
}
