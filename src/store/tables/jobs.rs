//! Jobs, and the runners that take them.

use std::time::Duration;

use crate::model::ids::{AttemptId, CardId, CommitId, JobId, RunId, RunnerId};
use crate::model::run::job::{Job, LiveJob};
use crate::model::runner::Runner;
use crate::model::time::Time;
use crate::store::db::sql;
use crate::store::rows::{Fields, FromRow, record};
use crate::store::{ReadDb, Result, WriteDb};

record!(Job {
    id,
    attempt_id = "execution_id",
    run_id,
    fan_out_branch_id = "branch_id",
    card_id,
    state,
    isolation,
    node_type,
    llm,
    not_before,
    runner_id,
    claims,
    outages,
    claim_seq,
    claimed_at,
    lease_hash,
    lease_until,
    token_hash
});
record!(Runner {
    id, identity, name, host, base, version, interval_s, capacity_is_stated, has_no_remote, key_id, first_claim_at, claim_seq, last_seen_at, has_left;
    json: capacity, harnesses, capabilities, held, idle_trees, base_trial, free, sandbox
});

impl FromRow for LiveJob {
    fn from_row(row: &mut Fields) -> rusqlite::Result<Self> {
        Ok(LiveJob {
            job: Job::from_row(row)?,
            holder: row.get("holder")?,
            is_portable: row.get("is_portable")?,
            has_lost_its_runner: row.get("has_lost_its_runner")?,
            pinned_to: None,
            behind_a_stopping_job: row.get("behind_a_stopping_job")?,
            has_an_alarm: row.get("has_an_alarm")?,
            harness: None,
        })
    }
}

impl ReadDb<'_> {
    pub fn job(self, id: &JobId) -> Result<Option<Job>> {
        self.optional(sql!(jobs / get), [id])
    }

    pub fn job_of(self, attempt: AttemptId) -> Result<Job> {
        self.one(sql!(jobs / of_execution), [attempt])
    }

    pub fn job_with_token(self, hash: &str) -> Result<Option<Job>> {
        self.optional(sql!(jobs / with_token), [hash])
    }

    pub fn live_jobs_in(self, run: RunId) -> Result<Vec<Job>> {
        self.all(sql!(jobs / live_in_run), [run])
    }

    /// In the order of claiming. Their pins and harnesses are left for the board to work out.
    pub fn live_jobs(self) -> Result<Vec<LiveJob>> {
        self.all(sql!(jobs / live), [])
    }

    /// A job or a talk turn.
    pub fn has_queued_work(self) -> Result<bool> {
        self.value(sql!(jobs / has_queued_work), [])
    }

    /// Those whose processes may be alive: claimed, or revoked and not yet known to have stopped.
    pub fn leased_jobs(self) -> Result<Vec<Job>> {
        self.all(sql!(jobs / leased), [])
    }

    pub fn jobs_leased_to(self, runner: Option<RunnerId>) -> Result<Vec<Job>> {
        self.all(sql!(jobs / leased_to), [runner])
    }

    /// When the next lease ends, a delayed job or a trigger falls due, or a run has waited `patience` for its runner.
    pub fn next_deadline(self, patience: Duration) -> Result<Option<Time>> {
        self.value(sql!(jobs / next_deadline), [patience.as_millis() as i64])
    }

    pub fn last_claim(
        self,
        card: CardId,
        by: Option<RunnerId>,
    ) -> Result<Option<(RunnerId, Option<CommitId>)>> {
        self.optional(sql!(jobs / last_in_the_cards_tree), (card, by))
    }

    pub fn runners(self) -> Result<Vec<Runner>> {
        self.all(sql!(runners / all), [])
    }

    pub fn runner(self, id: RunnerId) -> Result<Runner> {
        self.one(sql!(runners / get), [id])
    }

    pub fn runner_with_identity(self, identity: &str) -> Result<Option<Runner>> {
        self.optional(sql!(runners / with_identity), [identity])
    }

    pub fn runner_and_claim_seq(self, identity: &str) -> Result<Option<(RunnerId, Option<i64>)>> {
        self.optional(sql!(runners / id_and_claim_seq), [identity])
    }

    pub fn namesakes(self, name: &str, identity: &str) -> Result<Vec<Runner>> {
        self.all(sql!(runners / namesakes), [name, identity])
    }
}

impl WriteDb<'_> {
    pub fn insert_job(self, job: &Job) -> Result<()> {
        self.save(sql!(jobs / insert), job)
    }

    pub fn save_job(self, job: &Job) -> Result<()> {
        self.save(sql!(jobs / save), job)
    }

    pub fn note_a_first_claim(self, runner: RunnerId, now: Time) -> Result<()> {
        self.execute(sql!(runners / note_a_first_claim), (runner, now))
    }

    pub fn insert_runner(self, runner: &Runner) -> Result<RunnerId> {
        self.save(sql!(runners / insert), runner)?;
        Ok(RunnerId(self.inserted_id()))
    }

    pub fn save_runner(self, runner: &Runner) -> Result<()> {
        self.save(sql!(runners / save), runner)
    }
}
