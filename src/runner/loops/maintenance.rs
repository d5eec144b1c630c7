//! Slow work between heartbeats. It has its own thread, so that it can never cost a job its lease.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use crossbeam_channel::Sender;

use super::runner::ActiveRunner;
use super::schedule::Schedule;
use crate::model::ids::RepoId;
use crate::model::protocol::HeartbeatReply;
use crate::runner::job::{self, RunnerParts};
use crate::runner::trees::TreeTools;

const MINUTE: Duration = Duration::from_secs(60);
/// How many heartbeats pass between looks at the base for cards' own commits.
const BEATS_BETWEEN_LOOKS_AT_THE_BASE: u32 = 8;

/// Starts the thread. It takes a reply only while it is idle, since the next one says the same.
pub(super) fn start(runner: &Arc<ActiveRunner>) -> Sender<HeartbeatReply> {
    let runner = Arc::clone(runner);
    let (sender, replies) = crossbeam_channel::bounded(0);
    std::thread::spawn(move || {
        let mut schedule = Schedule::default();
        for reply in replies {
            do_maintenance(&runner, &reply, &mut schedule);
        }
    });
    sender
}

fn do_maintenance(runner: &ActiveRunner, reply: &HeartbeatReply, schedule: &mut Schedule) {
    let parts = &runner.parts;
    for release in &reply.release_held {
        job::release_tree(parts, release, None);
    }
    if let Err(error) = maintain_trees(parts, reply) {
        log::warn!("{error:#}");
    }
    maintain_harnesses(parts, reply, schedule);
    let seconds = |count: u32| Duration::from_secs(count.into());
    if schedule.is_due("update", seconds(parts.config.auto_update_min_interval.get())) {
        runner.look_for_an_update();
    }
    if schedule.is_due("orphans", MINUTE) {
        parts.executor.supervisor.reap_orphans();
    }
    let beat = seconds(parts.config.heartbeat_interval.get());
    if schedule.is_due("own commits", beat * BEATS_BETWEEN_LOOKS_AT_THE_BASE)
        && let Err(error) = look_for_escaped_commits(parts)
    {
        log::debug!("Could not look at the base: {error:#}");
    }
    let asks_the_remote = schedule.is_due("reverts", beat * BEATS_BETWEEN_LOOKS_AT_THE_BASE);
    if let Some(repo) = reply.repos.first()
        && let Err(error) = look_for_reverts(parts, repo.id, asks_the_remote)
    {
        log::debug!("Could not look for reverts: {error:#}");
    }
    let salvage = &parts.trees.expiring_salvage;
    if schedule.is_due("salvage", MINUTE * 60)
        && let Err(error) = salvage.expire(&parts.publisher.repo, reply.log_retention_days)
    {
        log::warn!("{error:#}");
    }
}

fn maintain_trees(parts: &RunnerParts, reply: &HeartbeatReply) -> Result<()> {
    if parts.trees.has_a_judging_tree_out() {
        let commands = parts.executor.commands_without_a_job()?;
        let tools = TreeTools { commands: &commands, publisher: &parts.publisher };
        parts.trees.take_back_judging_trees(tools);
    }
    if parts.trees.prune_and_measure_idle_trees(reply.min_free_disk_mb)? {
        parts.link.beat_now();
    }
    Ok(())
}

fn maintain_harnesses(parts: &RunnerParts, reply: &HeartbeatReply, schedule: &mut Schedule) {
    let RunnerParts { harnesses, link, executor, .. } = parts;
    if harnesses.digest() != reply.harnesses_digest {
        match link.client.harnesses() {
            Ok(list) => {
                harnesses.refresh(list, executor);
                link.beat_now();
            }
            Err(error) => log::debug!("Could not fetch the harnesses: {error}"),
        }
    } else if schedule.is_due("sign-ins", MINUTE / 4) && harnesses.look_for_new_sign_ins(executor) {
        link.beat_now();
    }
    for harness in harnesses.installed() {
        if let Some(minutes) = harness.usage.as_ref().and_then(|rule| rule.interval_min)
            && schedule.is_due(&format!("usage of {}", harness.key), MINUTE * minutes)
        {
            job::poll_usage(parts, &harness);
        }
    }
}

fn look_for_escaped_commits(parts: &RunnerParts) -> Result<()> {
    let own_commits = &parts.trees.own_commits;
    parts.without_a_job(|tools| own_commits.check_idle_cards(tools.publisher, &parts.link))
}

fn look_for_reverts(parts: &RunnerParts, repo: RepoId, asks_the_remote: bool) -> Result<()> {
    let watch = &parts.trees.revert_watch;
    if watch.is_empty()? {
        return Ok(());
    }
    parts.without_a_job(|tools| watch.look(repo, tools.publisher, &parts.link, asks_the_remote))
}
