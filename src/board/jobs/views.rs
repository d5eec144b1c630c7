//! The runners and the queue, as the API shows them.

use crate::board::scheduler::Reach;
use crate::board::{Result, Tx};
use crate::engine::plan::Snapshot;
use crate::engine::{admit, explain};
use crate::model::job::{JobState, LiveJob};
use crate::model::protocol::SandboxState;
use crate::model::runner::Runner;
use crate::model::views::{JobView, RunnerView};

impl Tx<'_> {
    /// Queued and claimed jobs, in the order of claiming.
    pub fn queue(&self) -> Result<Vec<JobView>> {
        let (snapshot, runners) = (self.snapshot(Reach::CardsThatCanStart)?, self.all_runners()?);
        snapshot.jobs.iter().map(|live| self.job_view(live, &snapshot, &runners)).collect()
    }

    pub fn runners(&self) -> Result<Vec<RunnerView>> {
        let (snapshot, runners) = (self.snapshot(Reach::CardsThatCanStart)?, self.all_runners()?);
        let view = |runner: &Runner| {
            let held = || admit::claimed_by(&snapshot.jobs, runner.id);
            Ok(RunnerView {
                name: runner.name.clone(),
                host: runner.host.clone(),
                version: runner.version,
                outdated: runner.is_outdated(),
                connected: runner.is_connected(&self.board.settings, self.now),
                has_left: runner.has_left,
                last_seen_at: runner.last_seen_at,
                capacity: runner.capacity,
                used: admit::slots_of(held()),
                harnesses: runner.harnesses.clone().unwrap_or_default(),
                held: runner.held.clone(),
                idle_trees: runner.idle_trees.clone(),
                base_trial: runner.base_trial.clone(),
                free: runner.free,
                short_of: snapshot.allowance.shortage(runner),
                sandbox: runner.sandbox.clone(),
                reach: runner.sandbox.as_ref().map(SandboxState::describe),
                jobs: held()
                    .map(|live| self.job_view(live, &snapshot, &runners))
                    .collect::<Result<_>>()?,
            })
        };
        runners.iter().map(view).collect()
    }

    fn job_view(&self, live: &LiveJob, snapshot: &Snapshot, runners: &[Runner]) -> Result<JobView> {
        let (job, attempt) = (&live.job, self.db.execution(live.job.execution_id)?);
        let is_queued = job.state == JobState::Queued;
        Ok(JobView {
            card_ref: self.ref_of(job.card_id),
            run_id: job.run_id,
            node: attempt.node_key,
            state: job.state,
            isolation: job.isolation,
            harness: live.harness.clone(),
            runner: attempt.runner.filter(|_| !is_queued),
            since: job.claimed_at.filter(|_| !is_queued).unwrap_or(attempt.queued_at),
            waits_for: is_queued.then(|| explain::queued_job(live, snapshot, runners).verdict),
        })
    }
}
