//! Hands a runner the next job that it may take.

use super::check_in::Stated;
use crate::board::error::refuse;
use crate::board::runs::RunDriver;
use crate::board::{ReadTx, Result, WriteTx};
use crate::engine::admit;
use crate::model::flow::{Isolation, NodeType};
use crate::model::protocol::{Assignment, Capacity, CheckIn, RUNNER_VERSION, slots_used};
use crate::model::refusal::Code;
use crate::model::run::job::{Job, JobState};
use crate::model::run::{Outcome, ParkedReason};
use crate::model::runner::Runner;

/// A runner that comes back to its job has lost no attempt, but it may not do so for ever.
const CLAIMS_MAX: u32 = 10;

impl WriteTx<'_> {
    /// Notes a claim's arrival, and gives it a job if there is one.
    pub fn claim(&mut self, request: &CheckIn) -> Result<Option<Assignment>> {
        let runner = self.check_in(request, Stated::FreeSlots)?;
        let Some(runner) = self.as_claimant(request, runner) else {
            return self.schedule().map(|_| None);
        };
        if let Some(assignment) = self.hand_out(request, &runner)? {
            return Ok(Some(assignment));
        }
        // This claim may be the capacity that a card was waiting for.
        if self.schedule()? > 0 { self.hand_out(request, &runner) } else { Ok(None) }
    }

    /// Looks again for a claim that has been waiting. What it said of its jobs is old news now.
    pub fn claim_again(&self, request: &CheckIn) -> Result<Option<Assignment>> {
        self.waiting_claimant(request)?.map_or(Ok(None), |runner| self.hand_out(request, &runner))
    }

    fn hand_out(&self, request: &CheckIn, runner: &Runner) -> Result<Option<Assignment>> {
        if let Some(turn) = self.next_turn_for(runner)? {
            return self.assign_turn(turn, runner, request.claim_seq).map(Some);
        }
        while let Some(job) = self.next_job(request, runner)? {
            if let Some(assignment) = self.grant(job, runner, request.claim_seq)? {
                return Ok(Some(assignment));
            }
        }
        Ok(None)
    }

    /// `None` when the job was settled on the spot instead.
    fn grant(
        &self,
        job: Job,
        runner: &Runner,
        claim_seq: Option<i64>,
    ) -> Result<Option<Assignment>> {
        let mut card = self.db.card(job.card_id)?;
        let mut driver = RunDriver::of(self, &mut card, self.db.run(job.run_id)?)?;
        if driver.run.parked_reason == Some(ParkedReason::RunnerGone) {
            driver.unpark()?;
        }
        if job.isolation == Isolation::Exclusive
            && (driver.card.runner_id != Some(runner.id) || driver.card.wants_its_tree_released)
        {
            (driver.card.runner_id, driver.card.wants_its_tree_released) = (Some(runner.id), false);
            self.db.save_card(driver.card)?;
        }
        if let Some(earlier) =
            job.runner_id.filter(|earlier| *earlier != runner.id && job.claims > 0)
        {
            let detail = format!(
                "The runner {} went away with this attempt.",
                self.db.runner(earlier)?.name
            );
            driver.settle(self.close_job(job, JobState::Revoked)?, Outcome::Lost, Some(detail))?;
            return Ok(None);
        }
        let attempt = self.db.attempt(job.attempt_id)?;
        let node =
            driver.flow.node(&attempt.node_key).expect("a job's node is in its run's flow").clone();
        let means = match job.claims {
            CLAIMS_MAX.. => Err(format!(
                "{} has begun it {CLAIMS_MAX} times and never finished. It may be what brings that runner down.",
                runner.name
            )),
            _ if node.kind == NodeType::Agent
                && let Some(reached) = self.note_a_spent_budget(driver.card)? =>
            {
                Err(reached)
            }
            _ => self.means_for(&node)?,
        };
        match means {
            Ok(means) => self
                .assign(driver, Job { claim_seq, ..job }, attempt, &node, means, runner)
                .map(Some),
            Err(lack) => {
                driver.settle(
                    self.close_job(job, JobState::Done)?,
                    Outcome::Blocked,
                    Some(lack),
                )?;
                Ok(None)
            }
        }
    }
}

impl ReadTx<'_> {
    pub fn has_a_job_for(&self, request: &CheckIn) -> Result<bool> {
        let Some(runner) = self.waiting_claimant(request)? else { return Ok(false) };
        Ok(self.next_turn_for(&runner)?.is_some() || self.next_job(request, &runner)?.is_some())
    }

    /// Asked after the claim is committed, so that an outdated runner still shows on the board.
    pub fn check_version(request: &CheckIn) -> Result<()> {
        if request.runner.version.unwrap_or(0) < RUNNER_VERSION {
            let message = "This runner is too old for this board. Unless it updates itself now, \
                           run `relay update`, and start the runner again.";
            return refuse(Code::RunnerOutdated, message);
        }
        Ok(())
    }

    /// Each commit asks this for every waiting claim, and mostly there is nothing to hand out.
    fn waiting_claimant(&self, request: &CheckIn) -> Result<Option<Runner>> {
        if !self.db.has_queued_work()? {
            return Ok(None);
        }
        Ok(self.known_runner(&request.runner)?.and_then(|runner| self.as_claimant(request, runner)))
    }

    /// `None` while the board is paused, or once a later claim has replaced this one.
    fn as_claimant(&self, request: &CheckIn, runner: Runner) -> Option<Runner> {
        (!self.board.paused && !request.is_replaced_by(runner.claim_seq))
            .then(|| Runner { harnesses: request.harnesses.clone().or(runner.harnesses), ..runner })
    }

    fn next_job(&self, request: &CheckIn, runner: &Runner) -> Result<Option<Job>> {
        let (live, free, allowance) =
            (self.live_jobs()?, self.free_slots(request)?, self.allowance()?);
        let is_still_held = |job: &Job| request.running.iter().flatten().any(|id| *id == job.id);
        let mut queued = live
            .iter()
            .filter(|live| live.job.state == JobState::Queued && !is_still_held(&live.job));
        Ok(queued
            .find(|queued| admit::obstacle(queued, &live, runner, free, &allowance).is_none())
            .map(|live| live.job.clone()))
    }

    /// A waiting claim gains the slots of those of its jobs that have ended since it was sent.
    fn free_slots(&self, request: &CheckIn) -> Result<Capacity> {
        let mut jobs = Vec::new();
        for id in request.running.iter().flatten() {
            jobs.extend(self.db.job(id)?);
        }
        let slot = |job: &Job| (job.isolation, job.card_id);
        let then = slots_used(jobs.iter().map(slot));
        let now = slots_used(jobs.iter().filter(|job| job.lease_until.is_some()).map(slot));
        Ok(Capacity::from_fn(|class| {
            request.capacity.of(class).saturating_add(then.of(class) - now.of(class))
        }))
    }
}
