//! Runs one job with the runner's parts, and gets its result to the board.

mod agent;
mod attempt;
mod checked;
mod ending;
mod node_files;
pub mod outcome;
pub mod requests;
pub mod script;
mod set_up;
pub mod shell_git;
mod shell_node;
mod spend;
mod usage;
pub mod verify;
mod workplace;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;

pub use self::usage::poll_usage;
use super::commands::Executor;
use super::config::Config;
use super::harnesses::Harnesses;
use super::link::{Delivery, HeldJob, JobLog, Link, Outbox, PendingReport};
use super::masking::Masker;
use super::publisher::{Listing, Publisher};
use super::supervisor::Stop;
use super::trees::{Tools, Trees};
use crate::client::Lease;
use crate::model::ids::{CardRef, JobId, RunId};
use crate::model::protocol::{BaseTrial, Release};

/// The runner's parts, as a job uses them.
pub struct Parts {
    pub config: Config,
    pub link: Link,
    pub outbox: Outbox,
    pub executor: Executor,
    pub trees: Arc<Trees>,
    pub harnesses: Arc<Harnesses>,
    pub publisher: Publisher,
    /// What the remote said as each run's last node succeeded, for the next.
    pub listings: Mutex<BTreeMap<RunId, Listing>>,
    /// Holds what each shell node's git needs while that node runs.
    pub shells: PathBuf,
    /// The folder of what the runner stores for this board.
    pub state: PathBuf,
    /// What the last trial of the base found, for the board.
    pub base_trial: Arc<Mutex<Option<BaseTrial>>>,
    pub test_runs: verify::TestRuns,
    pub base_results: verify::BaseResults,
    /// Each card, with something refused that has blocked it once.
    pub refusals: Mutex<BTreeSet<(CardRef, String)>>,
}

/// Runs a job and reports it. Says whether it is settled, and so will not be offered again.
pub fn work(parts: &Parts, held: &HeldJob) -> Result<bool> {
    let job = &held.assignment;
    let client = &parts.link.client;
    let label = held.label();
    match job.node() {
        Some(node) => log::info!("{label}: started (run {}, {})", node.run_id, node.isolation),
        None => log::info!("{label}: started"),
    }

    let lease = Lease { job: job.id.clone(), kind: job.kind(), token: job.lease_token.clone() };
    let mut upload = parts.outbox.start_log(&job.id, job.log_offset)?;
    let bundle = upload.bundle_path();
    let mut log = JobLog::create(&upload, Masker::new(&[client.key()]))?;
    let ended = std::thread::scope(|scope| {
        let (_running, finished) = crossbeam_channel::bounded(0);
        let upload = &mut upload;
        let lease = &lease;
        scope.spawn(move || upload.follow(client, lease, &finished));
        ending::run_to_the_end(parts, held, &mut log, &bundle)
            .inspect_err(|stop| log.line(format!("[Stopped: {stop}.]")))
    });
    log.close();

    match ended {
        Ok(finished) => {
            let card_ref = job.card_ref.clone();
            let pending = PendingReport { lease, card_ref, label, log: upload, finished };
            pending.save()?;
            deliver(parts, pending, || held.control.stop_was_asked() == Some(Stop::Shutdown))
        }
        Err(stop) => {
            log::info!("{label}: stopped, because {stop}");
            upload.finish(client, &lease);
            Ok(false)
        }
    }
}

/// Sends the results that an earlier runner left. That comes before the first claim, which would
/// tell the board that those jobs were lost.
pub fn deliver_saved_results(parts: &Parts) -> Result<()> {
    for pending in parts.outbox.saved()? {
        deliver(parts, pending, || false)?;
    }
    parts.outbox.clear()
}

/// Gives up a tree that the board no longer needs. `reporter` is the job whose result ended its run.
pub fn release_tree(parts: &Parts, release: &Release, reporter: Option<&JobId>) {
    match parts.executor.commands_for_a_chore() {
        Ok(commands) => {
            let publisher = parts.publisher.through(commands.outside());
            let tools = Tools { commands: &commands, publisher: &publisher };
            parts.trees.release(release, reporter, &parts.link, tools);
        }
        Err(error) => log::warn!("{}: its worktree stays. {error:#}", release.card_ref),
    }
}

/// Says whether the job is settled.
fn deliver(
    parts: &Parts,
    mut pending: PendingReport,
    is_stopping: impl Fn() -> bool,
) -> Result<bool> {
    let delivery = pending.deliver(&parts.link.client, is_stopping)?;
    let PendingReport { lease, card_ref, label, finished, .. } = pending;
    let report = finished.report;
    match delivery {
        Delivery::Postponed => {
            log::warn!("{label}: its result is saved, and will be sent at the next start");
            Ok(true)
        }
        Delivery::Refused(refusal) => {
            log::warn!("{label}: the board did not take its result. {refusal}");
            spend::tell(&parts.link.client, &lease, &report);
            if let Some(checkpoint) = finished.checkpoint {
                let kept = parts
                    .publisher
                    .repo
                    .keep_commit(card_ref.as_str(), &checkpoint.change.git_sha)?;
                parts.link.announce(card_ref.as_str(), &kept);
            }
            Ok(false)
        }
        Delivery::Taken(reply) if report.outage && reply.outcome.is_none() => {
            log::info!("{label}: will try again. {}", report.detail.unwrap_or_default());
            Ok(false)
        }
        Delivery::Taken(reply) if report.not_yet && reply.outcome.is_none() => {
            log::info!("{label}: not yet");
            Ok(false)
        }
        Delivery::Taken(reply) => {
            let mut news = reply.outcome.map_or(report.outcome, |outcome| outcome.to_string());
            if let Some(commit) = &report.landed_sha {
                news += &format!("; landed on {} as {}", parts.publisher.base, commit.short());
            }
            log::info!("{label}: {news}");
            if let Some(release) = &reply.release {
                release_tree(parts, release, Some(&lease.job));
            }
            Ok(!report.not_yet)
        }
    }
}
