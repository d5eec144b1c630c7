//! Slow work between heartbeats. It has its own thread, so that it can never cost a job its lease.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use crossbeam_channel::Sender;

use super::runner::ActiveRunner;
use super::schedule::Schedule;
use crate::model::ids::RepoId;
use crate::model::protocol::{AssignedRepo, HeartbeatReply};
use crate::runner::clones::ServedClone;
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
    let mut all = Vec::new();
    for clone in runner.clones.all() {
        for parts in clone.all_parts() {
            all.push((repo_of(&parts, &clone, reply), parts));
        }
    }
    for (repo, parts) in &all {
        let is_served = repo.is_some() || reply.repos.is_none();
        if let Err(error) = maintain_trees(parts, reply, is_served) {
            log::warn!("{error:#}");
        }
    }
    let (_, of_its_own_clone) = &all[0];
    maintain_harnesses(of_its_own_clone, reply, schedule);
    let seconds = |count: u32| Duration::from_secs(count.into());
    if schedule.is_due("update", seconds(runner.config.auto_update_min_interval.get())) {
        runner.look_for_an_update();
    }
    if schedule.is_due("orphans", MINUTE) {
        of_its_own_clone.executor.supervisor.reap_orphans();
    }
    let beat = seconds(runner.config.heartbeat_interval.get());
    let asks_the_remote = schedule.is_due("bases", beat * BEATS_BETWEEN_LOOKS_AT_THE_BASE);
    let salvage_is_due = schedule.is_due("salvage", MINUTE * 60);
    for (repo, parts) in &all {
        if asks_the_remote && let Err(error) = look_for_escaped_commits(parts) {
            log::debug!("Could not look at the base: {error:#}");
        }
        if asks_the_remote && let Err(error) = parts.trees.salvage_closed_tries(&parts.link) {
            log::debug!("Could not look at the tries: {error:#}");
        }
        if asks_the_remote
            && let Err(error) = parts.trees.forget_cards_that_have_landed(&parts.link)
        {
            log::debug!("Could not look for cards that have landed: {error:#}");
        }
        if let Some(repo) = repo
            && let Err(error) = look_for_reverts(parts, *repo, asks_the_remote)
        {
            log::debug!("Could not look for reverts: {error:#}");
        }
        let salvage = &parts.trees.expiring_salvage;
        if salvage_is_due
            && let Err(error) = salvage.expire(&parts.publisher.repo, reply.log_retention_days)
        {
            log::warn!("{error:#}");
        }
    }
}

/// The repository that these parts of a clone are for, if the reply names one.
fn repo_of(parts: &RunnerParts, clone: &ServedClone, reply: &HeartbeatReply) -> Option<RepoId> {
    let is_theirs = |repo: &&AssignedRepo| {
        repo.clone.as_ref() == Some(&clone.id)
            && repo.folder.as_deref().unwrap_or_default() == parts.trees.repository_folder
    };
    reply.repos.iter().flatten().find(is_theirs).map(|repo| repo.id)
}

fn maintain_trees(parts: &RunnerParts, reply: &HeartbeatReply, is_served: bool) -> Result<()> {
    let held = parts.trees.held();
    for release in &reply.release_held {
        if held.iter().any(|tree| tree.card_ref == release.card_ref.as_str()) {
            job::release_tree(parts, release, None);
        }
    }
    if parts.trees.has_a_judging_tree_out() {
        let commands = parts.executor.commands_without_a_job()?;
        let tools = TreeTools { commands: &commands, publisher: &parts.publisher };
        parts.trees.take_back_judging_trees(tools);
    }
    let has_changed = if is_served {
        parts.trees.prune_and_measure_idle_trees(reply.min_free_disk_mb)?
    } else {
        parts.trees.delete_idle_trees()?
    };
    if has_changed {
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
