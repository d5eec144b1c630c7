//! Asks the board for jobs, and gives each one a thread.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;

use anyhow::{Result, anyhow};

use super::{REPEAT_A_WARNING_AFTER, Schedule, update_if_unreadable};
use crate::model::refusal::Code;
use crate::runner::link::{Claim, HeldJob, PAUSE_WHILE_THE_BOARD_IS_DOWN};
use crate::runner::{Event, Runner, job};

/// Returns when the runner is to take no more jobs.
pub(super) fn keep_claiming(runner: &Arc<Runner>) -> Result<()> {
    let parts = &runner.parts;
    let mut schedule = Schedule::default();
    loop {
        match parts.link.claim(parts.config.poll_timeout.get()) {
            Ok(Claim::Draining) => return Ok(()),
            Ok(Claim::Job(job)) => {
                schedule = Schedule::default();
                let runner = Arc::clone(runner);
                thread::spawn(move || work(&runner, &job));
            }
            Ok(Claim::Nothing) if runner.options.once => {
                log::info!("The board has no job for this runner.");
            }
            Ok(Claim::Nothing) => {
                if schedule.is_due("idle", REPEAT_A_WARNING_AFTER) {
                    match runner.jobs_at_work() {
                        Some(jobs) => log::info!("Still at work on {jobs}."),
                        None => log::info!("Idle: the board has no job for this runner."),
                    }
                }
            }
            Err(error) if error.is_transient() => {
                update_if_unreadable(runner, &error, &mut schedule);
                thread::sleep(PAUSE_WHILE_THE_BOARD_IS_DOWN);
                continue;
            }
            Err(error) if error.is(Code::RunnerOutdated) => {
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

fn work(runner: &Runner, held: &HeldJob) {
    let link = &runner.parts.link;
    let worked = catch_unwind(AssertUnwindSafe(|| job::work(&runner.parts, held)));
    let is_settled = match worked.unwrap_or_else(|_| Err(anyhow!("the runner has a bug"))) {
        Ok(is_settled) => is_settled,
        // Going on would only claim the same job, and meet the same fault, for ever.
        Err(fault) => {
            runner.tell(Event::Fatal(fault.context(format!("{} could not go on", held.label()))));
            false
        }
    };
    link.give_up(&held.assignment.id);
    if !is_settled {
        // The claim that is waiting lists this job, and so would never be offered it again.
        link.withdraw_the_claim();
    }
    runner.tell(Event::JobEnded);
}
