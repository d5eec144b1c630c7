//! The reaper, which acts on every deadline that has passed.

use std::time::Duration;

use super::leases::JobLoss;
use crate::board::runs::RunDriver;
use crate::board::{ReadTx, Result, WriteTx};
use crate::model::run::Run;
use crate::model::run::failure::RunFailure;
use crate::model::run::job::{Job, JobState};
use crate::model::time::Time;
use crate::model::workspace::WorkspaceUse;

/// How long a run that no other runner can take waits for its own before it fails.
const WAIT_FOR_A_RUNNER: Duration = Duration::from_secs(30 * 60);

impl ReadTx<'_> {
    /// When the reaper next has something to do.
    pub fn next_deadline(&self) -> Result<Option<Time>> {
        if self.step_back()?.is_some() {
            return Ok(Some(self.now));
        }
        Ok(self.db.next_deadline(WAIT_FOR_A_RUNNER)?)
    }
}

impl WriteTx<'_> {
    /// Acts on every deadline that has passed.
    pub fn reap(&self) -> Result<()> {
        let has_passed = |deadline: Option<Time>| deadline.is_some_and(|time| time <= self.now);
        self.follow_the_clock()?;
        self.fire_schedules()?;
        for job in self.db.leased_jobs()? {
            if has_passed(job.lease_until) {
                if job.state == JobState::Claimed {
                    self.count_a_lost_lease()?;
                }
                self.take_back(job, JobLoss::LeaseExpired)?;
            }
        }
        for run in self.db.runs_without_a_runner()? {
            if has_passed(run.runner_gone_at.map(|since| since + WAIT_FOR_A_RUNNER)) {
                self.fail_or_go_on_waiting(run)?;
            }
        }
        for live in self.db.live_jobs()? {
            if has_passed(live.job.claim_by) {
                self.take_back(live.job, JobLoss::NeverClaimed)?;
            } else if has_passed(live.job.not_before) {
                // Clearing the delay is a commit, which wakes the claims that are waiting.
                self.db.save_job(&Job { not_before: None, ..live.job })?;
            }
        }
        Ok(())
    }

    /// Fails a run that has waited long for its runner, if no other runner would do.
    fn fail_or_go_on_waiting(&self, run: Run) -> Result<()> {
        let wanted_for = WorkspaceUse::Run { is_pinned: run.pinned };
        let Some(holder) = self.absent_runner_needed_by(run.workspace_id, wanted_for)? else {
            return Ok(self.db.save_run(&Run { runner_gone_at: Some(self.now), ..run })?);
        };
        let minutes = WAIT_FOR_A_RUNNER.as_secs() / 60;
        let failure = RunFailure::RunnerGone { runner: holder.name, minutes };
        let mut card = self.card_in_workspace(run.card_id, run.workspace_id)?;
        RunDriver::of(self, &mut card, run)?.fail(&failure, None)
    }
}
