//! What runners have measured of cards' commits.

use crate::model::evidence::measurement::Measurement;
use crate::model::ids::{CardId, CommitId, JobId};
use crate::model::workspace::Workspace;
use crate::store::db::sql;
use crate::store::rows::record;
use crate::store::{ReadDb, Result, WriteDb};

record!(Measurement { workspace_id, git_sha, job_id; json: tests, experiments });

impl ReadDb<'_> {
    pub fn measurement(self, card: CardId, git_sha: &CommitId) -> Result<Option<Measurement>> {
        self.optional(sql!(measurements / get), (card, git_sha))
    }

    pub fn measurement_by_job(self, job: &JobId) -> Result<Option<Measurement>> {
        self.optional(sql!(measurements / of_job), [job])
    }

    /// Whether the test command's output could be counted for any of the latest cards.
    pub fn has_recent_test_counts(self) -> Result<bool> {
        self.value(sql!(measurements / has_recent_counts), [])
    }

    /// How often a gate or a check has failed in a workspace.
    pub fn count_red_checks(self, workspace: &Workspace) -> Result<usize> {
        let count: u32 =
            self.value(sql!(measurements / red_checks), (workspace.card_id, workspace.id))?;
        Ok(count as usize)
    }
}

impl WriteDb<'_> {
    pub fn save_measurement(self, measurement: &Measurement) -> Result<()> {
        self.save(sql!(measurements / save), measurement)
    }
}
