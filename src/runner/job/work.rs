//! Runs a job with its log on the way to the board, and delivers its result.

use anyhow::Result;

use super::parts::RunnerParts;
use super::{report, spend};
use crate::model::ids::JobId;
use crate::model::protocol::TreeToRelease;
use crate::runner::link::{DeliveryResult, HeldJob, JobLog, PendingReport};
use crate::runner::secrets::Masker;
use crate::runner::supervisor::StopReason;

/// Runs a job and reports it. Says whether it is settled, and so will not be offered again.
pub fn work(parts: &RunnerParts, held: &HeldJob) -> Result<bool> {
    let job = &held.assignment;
    let client = &parts.link.client;
    let label = held.label();
    match job.node() {
        Some(node) => log::info!("{label}: started (run {}, {})", node.run_id, node.isolation),
        None => log::info!("{label}: started"),
    }

    let lease = held.lease();
    let mut upload = parts.outbox.start_log(&job.id, job.log_offset)?;
    let bundle = upload.bundle_path();
    let mut log = JobLog::create(&upload, Masker::new(&[client.key()]))?;
    let ended = std::thread::scope(|scope| {
        // The upload follows the log until this end is dropped.
        let (_running, finished) = crossbeam_channel::bounded(0);
        let upload = &mut upload;
        let lease = &lease;
        scope.spawn(move || upload.follow(client, lease, &finished));
        let ended = report::run_to_the_end(parts, held, &mut log, &bundle);
        if let Err(stop) = &ended {
            log.line(format!("[Stopped: {stop}.]"));
        }
        ended
    });
    log.close();

    match ended {
        Ok(finished) => {
            let card_ref = job.card_ref.clone();
            let pending = PendingReport { lease, card_ref, label, log: upload, finished };
            pending.save()?;
            deliver(parts, pending, || held.control.stop_was_asked() == Some(StopReason::Shutdown))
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
pub fn deliver_saved_results(parts: &RunnerParts) -> Result<()> {
    for pending in parts.outbox.saved()? {
        deliver(parts, pending, || false)?;
    }
    parts.outbox.clear()
}

/// Gives up a tree that the board no longer needs. `reporter` is the job whose result ended its run.
pub fn release_tree(parts: &RunnerParts, release: &TreeToRelease, reporter: Option<&JobId>) {
    let released = parts.without_a_job(|tools| {
        parts.trees.release(release, reporter, &parts.link, tools);
        Ok(())
    });
    if let Err(error) = released {
        log::warn!("{}: its worktree stays. {error:#}", release.card_ref);
    }
}

/// Sends a result, and acts on the board's answer. Says whether the job is settled.
fn deliver(
    parts: &RunnerParts,
    mut pending: PendingReport,
    is_stopping: impl Fn() -> bool,
) -> Result<bool> {
    let delivery = pending.deliver(&parts.link.client, is_stopping)?;
    let PendingReport { lease, card_ref, label, finished, .. } = pending;
    let report = finished.report;
    match delivery {
        DeliveryResult::Postponed => {
            log::warn!("{label}: its result is saved, and will be sent at the next start");
            Ok(true)
        }
        DeliveryResult::Refused(refusal) => {
            log::warn!("{label}: the board did not take its result. {refusal}");
            spend::send(&parts.link.client, &lease, &report);
            if let Some(checkpoint) = finished.checkpoint {
                let commit = &checkpoint.change.git_sha;
                let salvage = parts.publisher.repo.keep_commit(card_ref.as_str(), commit)?;
                parts.link.announce(card_ref.as_str(), &salvage);
            }
            Ok(false)
        }
        DeliveryResult::Taken(reply) if report.outage && reply.outcome.is_none() => {
            log::info!("{label}: will try again. {}", report.detail.unwrap_or_default());
            Ok(false)
        }
        DeliveryResult::Taken(reply) if report.not_yet && reply.outcome.is_none() => {
            log::info!("{label}: not yet");
            Ok(false)
        }
        DeliveryResult::Taken(reply) => {
            let mut message = match reply.outcome {
                Some(outcome) => outcome.to_string(),
                None => report.outcome,
            };
            if let Some(commit) = &report.landed_sha {
                let base = finished.base.unwrap_or_else(|| parts.publisher.base.to_string());
                message += &format!("; landed on {base} as {}", commit.short());
            }
            if let (Some(branch_move), Some(commit)) = (&finished.moves_a_branch, &report.git_sha)
                && reply.outcome.is_some()
                && let Err(error) = parts.trees.follow_a_restack(&card_ref, branch_move, commit)
            {
                log::warn!("{label}: its branch stays behind until its next step. {error:#}");
            }
            log::info!("{label}: {message}");
            if let Some(release) = &reply.release {
                release_tree(parts, release, Some(&lease.job));
            }
            Ok(!report.not_yet)
        }
    }
}
