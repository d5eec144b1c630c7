//! The runner's threads: the main one, claims, heartbeats, maintenance, trials of each base, changes
//! of its clones, and syncs of issues.

mod base_trials;
mod claims;
mod clone_changes;
mod heartbeats;
mod issue_syncs;
mod main_thread;
mod maintenance;
mod outages;
mod runner;
mod schedule;
mod served_repos;

use std::sync::Arc;
use std::thread;

use anyhow::Result;
use crossbeam_channel::Receiver;

pub use self::main_thread::{RunnerExit, handle_events};
use self::outages::until_answered;
pub use self::runner::{ActiveRunner, RunnerEvent, RunnerOptions, events};
use self::served_repos::ServedRepos;
use crate::runner::clones::CloneChange;

/// Starts the threads, once whatever an earlier runner left has been dealt with.
pub fn start(runner: &Arc<ActiveRunner>, changes: Option<Receiver<CloneChange>>) {
    let runner = Arc::clone(runner);
    thread::spawn(move || match run(&runner, changes) {
        Ok(()) => runner.notify(RunnerEvent::Drain),
        Err(error) => runner.notify(RunnerEvent::Fatal(error)),
    });
}

fn run(runner: &Arc<ActiveRunner>, changes: Option<Receiver<CloneChange>>) -> Result<()> {
    let mut clone_ids = Vec::new();
    for clone in runner.clones.all() {
        clone.recover()?;
        clone_ids.push(clone.id.clone());
    }

    let first = runner.clones.first();
    let harnesses = until_answered(runner, || runner.link().client.harnesses())?;
    first.harnesses.refresh(harnesses, &first.executor);
    if !runner.options.has_named_its_agents {
        for agent in first.harnesses.describe() {
            log::info!("Agent CLI: {agent}.");
        }
    }
    let reply = until_answered(runner, || runner.link().first_beat())?;
    let mut repos = ServedRepos::default();
    repos.follow(runner, &clone_ids, &reply);
    let beating = Arc::clone(runner);
    thread::spawn(move || heartbeats::keep_beating(&beating, repos));
    if let Some(changes) = changes {
        let following = Arc::clone(runner);
        thread::spawn(move || clone_changes::keep_following(&following, &changes));
    }
    claims::keep_claiming(runner)
}
