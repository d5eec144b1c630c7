//! The runner's threads: the main one, claims, heartbeats, maintenance, and trials of the base.

mod base_trials;
mod claims;
mod heartbeats;
mod main_thread;
mod maintenance;
mod outages;
mod runner;
mod schedule;

use std::sync::Arc;
use std::thread;

use anyhow::Result;

pub use self::main_thread::{RunnerExit, handle_events};
use self::outages::until_answered;
pub use self::runner::{ActiveRunner, RunnerEvent, RunnerOptions, events};
use crate::model::protocol::SandboxStatus;
use crate::runner::job::{self, RunnerParts};

/// Starts the threads, once whatever an earlier runner left has been dealt with.
pub fn start(runner: &Arc<ActiveRunner>) {
    let runner = Arc::clone(runner);
    thread::spawn(move || match run(&runner) {
        Ok(()) => runner.notify(RunnerEvent::Drain),
        Err(error) => runner.notify(RunnerEvent::Fatal(error)),
    });
}

fn run(runner: &Arc<ActiveRunner>) -> Result<()> {
    let parts = &runner.parts;
    recover(parts)?;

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

/// Deals with what an earlier runner left: its temporary files, sign-ins, trees and results.
fn recover(parts: &RunnerParts) -> Result<()> {
    parts.executor.sandbox.remove_old_temporary_folders();
    if parts.shells.exists() {
        std::fs::remove_dir_all(&parts.shells)?;
    }
    parts.harnesses.sync_sign_ins();
    parts.trees.repair()?;
    job::deliver_saved_results(parts)
}
