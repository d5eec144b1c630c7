//! Asks the board for jobs, and gives each one a thread.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;

use anyhow::{Result, anyhow};
use itertools::Itertools;

use super::outages::until_answered;
use super::runner::{ActiveRunner, RunnerEvent};
use super::schedule::{REPEAT_A_MESSAGE_AFTER, Schedule};
use crate::model::refusal::RefusalCode;
use crate::runner::job;
use crate::runner::link::{ClaimResult, HeldJob};

/// Claims one job after another. Returns when the runner is to take no more.
pub(super) fn keep_claiming(runner: &Arc<ActiveRunner>) -> Result<()> {
    let link = runner.link();
    let mut schedule = Schedule::default();
    loop {
        match until_answered(runner, || link.claim(runner.config.poll_timeout.get())) {
            Ok(ClaimResult::Draining) => return Ok(()),
            Ok(ClaimResult::Job(job)) => {
                schedule = Schedule::default();
                let runner = Arc::clone(runner);
                thread::spawn(move || work(&runner, &job));
            }
            Ok(ClaimResult::Nothing) if runner.options.once => {
                log::info!("The board has no job for this runner.");
            }
            Ok(ClaimResult::Nothing) => {
                if schedule.is_due("idle", REPEAT_A_MESSAGE_AFTER) {
                    let jobs = link.held_jobs().iter().map(|job| job.label()).join(", ");
                    if jobs.is_empty() {
                        log::info!("Idle: the board has no job for this runner.");
                    } else {
                        log::info!("Still at work on {jobs}.");
                    }
                }
            }
            Err(error) if error.is(RefusalCode::RunnerOutdated) => {
                log::error!("{error}");
                runner.look_for_an_update();
                return Ok(());
            }
            Err(error) => return Err(error.into()),
        }
        if runner.options.once {
            return Ok(());
        }
    }
}

/// Runs a job on this thread, and then gives it up.
fn work(runner: &ActiveRunner, held: &HeldJob) {
    let link = runner.link();
    let worked = catch_unwind(AssertUnwindSafe(|| work_in_its_clone(runner, held)));
    let worked = worked.unwrap_or_else(|_panic| Err(anyhow!("the runner has a bug")));
    let is_settled = match worked {
        Ok(is_settled) => is_settled,
        // Going on would only claim the same job, and meet the same fault, for ever.
        Err(fault) => {
            runner.notify(RunnerEvent::Fatal(
                fault.context(format!("{} could not go on", held.label())),
            ));
            false
        }
    };
    link.give_up(&held.assignment.id);
    if !is_settled {
        // The claim that is waiting lists this job, and so would never be offered it again.
        link.withdraw_the_claim();
    }
    runner.notify(RunnerEvent::JobEnded);
}

/// Runs a job with the parts for its repository. Says whether it is settled.
fn work_in_its_clone(runner: &ActiveRunner, held: &HeldJob) -> Result<bool> {
    let repo = &held.assignment.repo;
    let Some(clone) = runner.clones.clone_for(repo) else {
        log::warn!("{}: given back, since this runner no longer has {}.", held.label(), repo.name);
        return Ok(false);
    };
    job::work(&*clone.parts_for(repo)?, held)
}
