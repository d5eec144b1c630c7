//! Hands a runner the next job that it may take.

use super::check_in::CheckInKind;
use super::instructions::JobInstructions;
use crate::board::error::refuse;
use crate::board::keys::new_secret;
use crate::board::{ReadTx, Result, WriteTx};
use crate::engine::admit;
use crate::model::protocol::{Assignment, Capacity, CheckIn, RUNNER_VERSION, slots_used};
use crate::model::refusal::RefusalCode;
use crate::model::run::job::{Job, JobState, LiveJob, Work};
use crate::model::runner::Runner;
use crate::model::text;

impl WriteTx<'_> {
    /// Notes a claim's arrival, and gives it a job if there is one.
    pub fn claim(&mut self, request: &CheckIn) -> Result<Option<Assignment>> {
        let runner = self.check_in(request, CheckInKind::Claim)?;
        let Some(runner) = self.as_claimant(request, runner) else {
            self.schedule()?;
            return Ok(None);
        };
        if let Some(assignment) = self.hand_out(request, &runner)? {
            return Ok(Some(assignment));
        }
        // This claim may be the capacity that a card was waiting for.
        if self.schedule()? > 0 { self.hand_out(request, &runner) } else { Ok(None) }
    }

    /// Looks again for a claim that has been waiting. What it said of its jobs is old news now.
    pub fn claim_again(&self, request: &CheckIn) -> Result<Option<Assignment>> {
        match self.waiting_claimant(request)? {
            Some(runner) => self.hand_out(request, &runner),
            None => Ok(None),
        }
    }

    fn hand_out(&self, request: &CheckIn, runner: &Runner) -> Result<Option<Assignment>> {
        while let Some(LiveJob { job, agent, .. }) = self.job_to_hand_out(request, runner)? {
            // A job that cannot start is ended on the spot, and has no instructions.
            let instructions = match &job.work {
                Work::Node(work) => self.start_attempt(&job, work, &agent, runner)?,
                Work::Talk => self.start_turn(&job, &agent, runner)?,
                Work::Evidence => self.start_experiments(&job)?,
                Work::Preview => self.start_a_previews_job(&job)?,
                Work::Restack => self.start_a_restack(&job, runner)?,
                Work::Revert => self.start_a_revert(&job, runner)?,
                Work::Terminal => self.start_a_terminal(&job, runner)?,
            };
            if let Some(instructions) = instructions {
                return self.grant_a_lease(job, instructions, runner, request.claim_seq).map(Some);
            }
        }
        Ok(None)
    }

    /// The same as [`ReadTx::next_job`]. Reading every live job would be much of a claim's work, and
    /// mostly the runner can take the first in line, so that one is read by itself first.
    fn job_to_hand_out(&self, request: &CheckIn, runner: &Runner) -> Result<Option<LiveJob>> {
        if let Some(first) = self.first_to_take(&self.jobs_of_the_first_card()?, request, runner)? {
            debug_assert_eq!(
                format!("{:?}", Some(&first)),
                format!("{:?}", self.next_job(request, runner)?),
                "other cards' jobs bear on the first in line"
            );
            return Ok(Some(first));
        }
        if !self.db.has_a_queued_job()? {
            return Ok(None);
        }
        self.next_job(request, runner)
    }

    fn grant_a_lease(
        &self,
        mut job: Job,
        instructions: JobInstructions,
        runner: &Runner,
        claim_seq: Option<i64>,
    ) -> Result<Assignment> {
        let lease_token = new_secret("lease");
        let job_token = new_secret("job");
        let length = job.work.lease_length(&self.board.settings);
        job.state = JobState::Claimed;
        job.not_before = None;
        job.claim_by = None;
        job.claims += 1;
        job.runner_id = Some(runner.id);
        job.claim_seq = claim_seq;
        job.claimed_at = Some(self.now);
        job.lease_hash = Some(text::digest(&lease_token));
        job.lease_until = Some(self.now + length);
        job.token_hash = Some(text::digest(&job_token));
        self.db.save_job(&job)?;
        let workspace = self.db.workspace(job.workspace_id)?;
        Ok(Assignment {
            id: job.id,
            card_ref: self.ref_of(job.card_id),
            repo: self.assigned_repo(workspace.repo_id, runner)?,
            base: self.base_on(runner, &workspace)?.and_then(|base| base.parse().ok()),
            parent: self.assigned_parent(&workspace)?,
            work: instructions.work,
            run: instructions.run,
            vars: instructions.vars,
            git_sha: instructions.git_sha,
            timeout_s: instructions.timeout_s,
            log_offset: instructions.log_offset,
            lease_token,
            lease_ttl_s: length.as_secs(),
            job_token,
        })
    }
}

impl ReadTx<'_> {
    /// Whether a claim that is waiting would now be given a job.
    pub fn has_a_job_for(&self, request: &CheckIn) -> Result<bool> {
        let Some(runner) = self.waiting_claimant(request)? else { return Ok(false) };
        Ok(self.next_job(request, &runner)?.is_some())
    }

    /// Refuses a runner that is too old. This is asked after the claim is committed, so that such a
    /// runner still shows on the board.
    pub fn check_version(request: &CheckIn) -> Result<()> {
        if request.runner.version.unwrap_or(0) < RUNNER_VERSION {
            let message = "This runner is too old for this board. Unless it updates itself now, \
                           run `relay update`, and start the runner again.";
            return refuse(RefusalCode::RunnerOutdated, message);
        }
        Ok(())
    }

    /// The runner of a waiting claim, if it is worth looking for a job for it.
    fn waiting_claimant(&self, request: &CheckIn) -> Result<Option<Runner>> {
        // Each commit asks this for every waiting claim, and mostly there is nothing to hand out.
        if !self.db.has_a_queued_job()? {
            return Ok(None);
        }
        let runner = self.known_runner(&request.runner)?;
        Ok(runner.and_then(|runner| self.as_claimant(request, runner)))
    }

    /// The runner as its claim describes it. It is `None` while the board is paused, and once a later
    /// claim has replaced this one.
    fn as_claimant(&self, request: &CheckIn, mut runner: Runner) -> Option<Runner> {
        if self.board.paused || request.is_replaced_by(runner.claim_seq) {
            return None;
        }
        if request.harnesses.is_some() {
            runner.harnesses.clone_from(&request.harnesses);
        }
        Some(runner)
    }

    fn next_job(&self, request: &CheckIn, runner: &Runner) -> Result<Option<LiveJob>> {
        self.first_to_take(&self.live_jobs()?, request, runner)
    }

    /// The first of these jobs that the runner may take now.
    fn first_to_take(
        &self,
        live: &[LiveJob],
        request: &CheckIn,
        runner: &Runner,
    ) -> Result<Option<LiveJob>> {
        let free = self.free_slots(request)?;
        let allowance = self.allowance()?;
        let still_held = request.running.as_deref().unwrap_or_default();
        for candidate in live {
            if candidate.job.state == JobState::Queued
                && !still_held.contains(&candidate.job.id)
                && admit::obstacle(candidate, live, runner, free, &allowance).is_none()
            {
                return Ok(Some(candidate.clone()));
            }
        }
        Ok(None)
    }

    /// The slots that a claim offered, and those of its jobs that have ended since it was sent.
    fn free_slots(&self, request: &CheckIn) -> Result<Capacity> {
        let mut listed = Vec::new();
        for id in request.running.as_deref().unwrap_or_default() {
            listed.extend(self.db.job(id)?);
        }
        let used_then = slots_used(listed.iter().filter_map(Job::slot));
        listed.retain(|job| job.lease_until.is_some());
        let used_now = slots_used(listed.iter().filter_map(Job::slot));
        Ok(Capacity::from_fn(|class| {
            let freed = used_then.of(class) - used_now.of(class);
            request.capacity.of(class).saturating_add(freed)
        }))
    }
}
