//! What becomes of an attempt whose job was lost or stopped.

use crate::board::jobs::leases::JobLoss;
use crate::board::runs::RunDriver;
use crate::board::{Result, WriteTx};
use crate::model::card::timeline::EntryType;
use crate::model::flow::Isolation;
use crate::model::protocol::SpendNotice;
use crate::model::run::job::{Job, JobState, NodeWork};
use crate::model::run::spend::Spend;
use crate::model::run::{Attempt, Outcome, ParkedReason, RunStatus};

impl WriteTx<'_> {
    /// Offers a lost attempt again. Until it is claimed, its token still takes a late result.
    pub(in crate::board::jobs) fn take_back_an_attempt(
        &self,
        job: &Job,
        work: &NodeWork,
        loss: JobLoss,
    ) -> Result<()> {
        let attempt = self.db.attempt(work.attempt_id)?;
        let mut card = self.card_in_workspace(job.card_id, job.workspace_id)?;
        let mut driver = RunDriver::of(self, &mut card, self.db.run(work.run_id)?)?;
        if attempt.question.is_some() {
            // It had asked a person, which settles its outcome whatever else it would have said.
            self.end_the_lease(job, JobState::Done)?;
            driver.settle(attempt, Outcome::NeedsInput, None)?;
        } else {
            self.end_the_lease(job, JobState::Queued)?;
        }
        if loss == JobLoss::LeaseExpired
            && work.isolation == Isolation::Exclusive
            && driver.run.status == RunStatus::Running
            && let Some(runner) = job.runner_id
        {
            let name = self.db.runner(runner)?.name;
            let news = format!("The runner {name} has gone silent, and its lease has ended.");
            driver.note(EntryType::RunParked, news)?;
            driver.park(ParkedReason::RunnerGone)?;
        }
        Ok(())
    }

    /// Adds to a stopped attempt's spend. A repeat changes nothing, and neither does a notice that
    /// follows a result.
    pub(in crate::board::jobs) fn note_an_attempts_spend(
        &self,
        job: &Job,
        work: &NodeWork,
        notice: SpendNotice,
    ) -> Result<()> {
        let mut attempt = self.db.attempt(work.attempt_id)?;
        let is_known = job.state == JobState::Done || attempt.session_spend == notice.session_spend;
        if attempt.has_spent() && is_known {
            return Ok(());
        }
        let spend = Spend::checked(notice.cost, notice.tokens);
        if attempt.outcome.is_some() {
            let late = Attempt { cost: spend.cost, tokens: spend.tokens, ..attempt.clone() };
            self.db.add_late_spend(&late)?;
        }
        attempt.add_spend(spend);
        attempt.session_id = notice.session_id.or(attempt.session_id);
        attempt.session_spend = notice.session_spend;
        Ok(self.db.save_attempt(&attempt)?)
    }
}
