//! The runners that have called in.

use crate::model::ids::RunnerId;
use crate::model::runner::Runner;
use crate::model::time::Time;
use crate::store::db::sql;
use crate::store::rows::record;
use crate::store::{ReadDb, Result, WriteDb};

record!(Runner {
    id, identity, name, host, version, interval_s, capacity_is_stated, key_id, first_claim_at,
    claim_seq, last_seen_at, has_left;
    json: capacity, harnesses, capabilities, held, idle_trees, free, sandbox, job_kinds, clones, repos
});

impl ReadDb<'_> {
    pub fn runners(self) -> Result<Vec<Runner>> {
        self.all(sql!(runners / all), [])
    }

    /// Whether any runner has ever called in, a removed one too.
    pub fn has_had_a_runner(self) -> Result<bool> {
        self.value(sql!(runners / is_there_any), [])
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
    pub fn note_a_first_claim(self, runner: RunnerId, now: Time) -> Result<()> {
        self.execute(sql!(runners / note_a_first_claim), (runner, now))
    }

    pub fn mark_runner_removed(self, runner: RunnerId) -> Result<()> {
        self.execute(sql!(runners / mark_removed), [runner])
    }

    pub fn insert_runner(self, runner: &Runner) -> Result<RunnerId> {
        self.save(sql!(runners / insert), runner)?;
        Ok(RunnerId(self.inserted_id()))
    }

    pub fn save_runner(self, runner: &Runner) -> Result<()> {
        self.save(sql!(runners / save), runner)
    }
}
