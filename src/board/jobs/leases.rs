//! Leases, and the reaper, which takes back the jobs whose leases have ended.

use std::time::Duration;

use crate::board::runs::RunDriver;
use crate::board::{ReadTx, Result, WriteTx};
use crate::model::card::talk::{TalkTurn, TalkTurnStatus};
use crate::model::card::timeline::EntryType;
use crate::model::card::{BranchOrigin, Card};
use crate::model::flow::Isolation;
use crate::model::protocol::Release;
use crate::model::run::job::{Job, JobState};
use crate::model::run::{Outcome, ParkedReason, Run, RunStatus};
use crate::model::time::Time;

/// How long a run that no other runner can take waits for its own before it fails.
const WAIT_FOR_A_RUNNER: Duration = Duration::from_secs(30 * 60);

impl WriteTx<'_> {
    /// Acts on every deadline that has passed.
    pub fn reap(&self) -> Result<()> {
        self.follow_the_clock()?;
        self.fire_schedules()?;
        for job in self.db.leased_jobs()? {
            if job.lease_until.is_some_and(|until| until <= self.now) {
                self.expire(job)?;
            }
        }
        for turn in self
            .db
            .live_turns()?
            .into_iter()
            .filter(|turn| turn.lease_until.is_some_and(|until| until <= self.now))
        {
            self.end_turn(
                turn,
                TalkTurnStatus::Failed,
                Some("The runner went silent. Send it again.".to_owned()),
            )?;
        }
        for run in self.db.runs_without_a_runner()? {
            if run.runner_gone_at.is_some_and(|since| since + WAIT_FOR_A_RUNNER <= self.now) {
                self.give_up_if_no_other_runner_would_do(run)?;
            }
        }
        // Clearing the delay is a commit, which wakes the claims that are waiting.
        for live in self.db.live_jobs()? {
            if live.job.not_before.is_some_and(|due| due <= self.now) {
                self.db.save_job(&Job { not_before: None, ..live.job })?;
            }
        }
        Ok(())
    }

    /// After its own downtime or sleep, the daemon gives every runner a whole lease to call in.
    pub fn forgive_silence(&self) -> Result<()> {
        self.follow_the_clock()?;
        self.renew_every_lease()
    }

    pub(in crate::board) fn renew_every_lease(&self) -> Result<()> {
        for run in self.db.runs_without_a_runner()? {
            self.db.save_run(&Run { runner_gone_at: Some(self.now), ..run })?;
        }
        self.db.live_turns()?.into_iter().try_for_each(|turn| self.renew_turn(turn))?;
        self.db.leased_jobs()?.into_iter().try_for_each(|job| self.renew(job))
    }

    /// No token from before counts, and a runner that still has such a job is told to stop it.
    pub(in crate::board) fn void_every_lease(&self) -> Result<()> {
        self.db.leased_jobs()?.into_iter().try_for_each(|job| self.end_lease(job))?;
        for live in self.db.live_jobs()? {
            self.db.save_job(&Job { lease_hash: None, ..live.job })?;
        }
        let reply = || Some("The board was restored from a backup. Send it again.".to_owned());
        self.db
            .live_turns()?
            .into_iter()
            .try_for_each(|turn| self.end_turn(turn, TalkTurnStatus::Failed, reply()))
    }

    /// The job's processes are gone. It is offered again, and its token still takes a late result.
    pub(super) fn end_lease(&self, job: Job) -> Result<()> {
        if job.state == JobState::Revoked {
            return Ok(self.db.save_job(&Job { lease_until: None, ..job })?);
        }
        let (card_id, run_id) = (job.card_id, job.run_id);
        if self.db.attempt(job.attempt_id)?.question.is_none() {
            return self.close_job(job, JobState::Queued).map(drop);
        }
        // It had asked a person, which settles its outcome whatever else it would have said.
        let attempt = self.close_job(job, JobState::Done)?;
        RunDriver::of(self, &mut self.db.card(card_id)?, self.db.run(run_id)?)?.settle(
            attempt,
            Outcome::NeedsInput,
            None,
        )
    }

    fn expire(&self, job: Job) -> Result<()> {
        let strands_the_run =
            job.state == JobState::Claimed && job.isolation == Isolation::Exclusive;
        let (card_id, holder) = (job.card_id, job.runner_id);
        if job.state == JobState::Claimed {
            self.count_a_lost_lease()?;
        }
        self.end_lease(job)?;
        if let Some(holder) = holder.filter(|_| strands_the_run)
            && let Some(mut driver) = RunDriver::of_active_run(self, &mut self.db.card(card_id)?)?
            && driver.run.status == RunStatus::Running
        {
            let text = format!(
                "The runner {} has gone silent, and its lease has ended.",
                self.db.runner(holder)?.name
            );
            driver.note(EntryType::RunParked, text)?;
            driver.park(ParkedReason::RunnerGone)?;
        }
        Ok(())
    }

    fn give_up_if_no_other_runner_would_do(&self, run: Run) -> Result<()> {
        let mut card = self.db.card(run.card_id)?;
        let holder = card.runner_id.map(|id| self.db.runner(id)).transpose()?;
        let may_move = !run.pinned && self.is_portable(&card)?;
        match holder
            .filter(|holder| !may_move && !holder.is_connected(&self.board.settings, self.now))
        {
            None => Ok(self.db.save_run(&Run { runner_gone_at: Some(self.now), ..run })?),
            Some(holder) => {
                let (name, waited) = (holder.name, WAIT_FOR_A_RUNNER.as_secs() / 60);
                let reason = format!(
                    "Only {name} can go on with this run, and it has been gone for {waited} minutes. (runner_gone)"
                );
                RunDriver::of(self, &mut card, run)?.fail(&reason, None)
            }
        }
    }

    pub(super) fn renew_turn(&self, turn: TalkTurn) -> Result<()> {
        let lease_until =
            turn.lease_until.map(|_| self.now + self.board.settings.lease(Isolation::SharedClean));
        Ok(self.db.save_turn(&TalkTurn { lease_until, ..turn })?)
    }

    pub(super) fn renew(&self, job: Job) -> Result<()> {
        let lease_until =
            job.lease_until.max(Some(self.now + self.board.settings.lease(job.isolation)));
        Ok(self.db.save_job(&Job { lease_until, ..job })?)
    }
}

impl ReadTx<'_> {
    pub fn next_deadline(&self) -> Result<Option<Time>> {
        if self.step_back()?.is_some() {
            return Ok(Some(self.now));
        }
        Ok(self.db.next_deadline(WAIT_FOR_A_RUNNER)?)
    }

    pub(in crate::board) fn release(&self, card: &Card) -> Result<Option<Release>> {
        let status = self.db.latest_run(card.id)?.map_or(RunStatus::Cancelled, |run| run.status);
        let has_landed = card.landed_sha.is_some() && card.branch_origin == BranchOrigin::Created;
        Ok((!status.is_active()).then(|| Release {
            card_ref: self.ref_of(card.id),
            status,
            git_sha: card.git_sha.clone(),
            landed_branch: card.branch.clone().filter(|_| has_landed && status == RunStatus::Done),
        }))
    }
}
