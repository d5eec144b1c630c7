//! Asks the board for jobs, and gives each one a thread.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::anyhow;

use super::chores::Rota;
use super::control::Control;
use super::process::{self, system};
use super::{Event, PAUSE_WHILE_THE_BOARD_IS_DOWN, REPEAT_A_WARNING_AFTER, Runner};
use crate::client;
use crate::model::protocol::{Assignment, Capacity, CheckIn, slots_used};
use crate::model::refusal::Code;

pub fn start(runner: &Arc<Runner>, once: bool, names_its_agents: bool) {
    let runner = Arc::clone(runner);
    thread::spawn(move || {
        let claims = || {
            process::wait_for_earlier_jobs(&runner.state)?;
            runner.deliver_saved_results()?;
            runner.until_answered(|| runner.refresh_inventory())?;
            if names_its_agents {
                runner
                    .inventory
                    .lock()
                    .describe()
                    .iter()
                    .for_each(|agent| log::info!("Agent CLI: {agent}."));
            }
            runner.until_answered(|| runner.beat(0))?;
            let beating = Arc::clone(&runner);
            thread::spawn(move || beating.keep_beating());
            keep_claiming(&runner, once)
        };
        runner.events.send(claims().map_or_else(Event::Fatal, |()| Event::Drain)).ok();
    });
}

fn keep_claiming(runner: &Arc<Runner>, once: bool) -> anyhow::Result<()> {
    let mut rota = Rota::default();
    loop {
        let request = {
            let mut jobs = runner.jobs.lock();
            if jobs.is_draining {
                return Ok(());
            }
            jobs.claim_seq += 1;
            let used = slots_used(
                jobs.running.values().filter_map(|job| Some((job.slot?, &job.card_ref))),
            );
            let capacity = Capacity::from_fn(|class| {
                runner.config.capacity().of(class).saturating_sub(used.of(class))
            });
            // It names no harnesses: a heartbeat's list can change while the claim waits.
            CheckIn { capacity, ..runner.check_in(&jobs) }
        };
        let sent_at = system::uptime();
        match runner.client.claim(&request, runner.config.poll_timeout.get()) {
            Ok(Some(job)) => {
                rota = Rota::default();
                begin(runner, job, &request, sent_at);
            }
            Ok(None) if once => log::info!("The board has no job for this runner."),
            Ok(None) if rota.is_due("idle", REPEAT_A_WARNING_AFTER) => runner.say_why_it_is_idle(),
            Ok(None) => {}
            Err(error) if error.may_pass() => {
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
        if once {
            return Ok(());
        }
    }
}

fn begin(runner: &Arc<Runner>, job: Assignment, claim: &CheckIn, claim_sent_at: Duration) {
    let control = Arc::new(Control::new(&job, claim_sent_at));
    {
        let mut jobs = runner.jobs.lock();
        // The board has been told that this claim is void, and takes its job back unspent.
        if jobs.is_draining || claim.claim_seq != Some(jobs.claim_seq) {
            return;
        }
        jobs.running.insert(job.id.clone(), Arc::clone(&control));
    }
    let runner = Arc::clone(runner);
    thread::spawn(move || {
        let worked = catch_unwind(AssertUnwindSafe(|| runner.work(&job, &control)));
        let is_settled = matches!(worked, Ok(Ok(true)));
        // Going on would only claim the same job, and meet the same fault, for ever.
        if let Err(fault) = worked.unwrap_or_else(|_| Err(anyhow!("the runner has a bug"))) {
            runner
                .events
                .send(Event::Fatal(fault.context(format!("{} could not go on", control.label))))
                .ok();
        }
        runner.jobs.lock().running.remove(&job.id);
        if !is_settled {
            // The claim that is waiting lists this job, and so would never be offered it again.
            runner.withdraw_the_claim();
        }
        runner.events.send(Event::JobEnded).ok();
    });
}

impl Runner {
    /// The higher number tells the board to drop the claim that it is holding.
    pub(super) fn withdraw_the_claim(&self) {
        self.jobs.lock().claim_seq += 1;
        self.beat(0).ok();
    }

    fn say_why_it_is_idle(&self) {
        let jobs = self.labels_of_running_jobs();
        if jobs.is_empty() {
            log::info!("Idle: the board has no job for this runner.")
        } else {
            log::info!("Still at work on {}.", jobs.join(", "))
        }
    }

    /// Repeats a call for as long as the board is down.
    pub(super) fn until_answered<T>(
        &self,
        mut call: impl FnMut() -> client::Result<T>,
    ) -> client::Result<T> {
        loop {
            match call() {
                Err(error) if error.may_pass() => thread::sleep(PAUSE_WHILE_THE_BOARD_IS_DOWN),
                answer => return answer,
            }
        }
    }
}
