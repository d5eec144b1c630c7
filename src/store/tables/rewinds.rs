//! Rewinds.

use crate::model::ids::{AttemptId, CardId, EntryId, WorkspaceId};
use crate::model::rewind::Rewind;
use crate::model::workspace::Checkpoint;
use crate::store::db::sql;
use crate::store::rows::record;
use crate::store::{ReadDb, Result, WriteDb};

record!(Rewind {
    card_id, workspace_id, run_id, left_id, attempt_id, source_id, git_sha, carrier_sha, is_portable,
    entry_id, kept_until, guidance_since, created_at;
    json: consequences
});

impl ReadDb<'_> {
    /// The rewind that made a workspace, if one did.
    pub fn rewind_into(self, workspace: WorkspaceId) -> Result<Option<Rewind>> {
        self.optional(sql!(rewinds / into), [workspace])
    }

    /// A card's rewinds, oldest first.
    pub fn rewinds(self, card: CardId) -> Result<Vec<Rewind>> {
        self.all(sql!(rewinds / of_card), [card])
    }

    /// The board's newest rewind.
    pub fn latest_rewind(self) -> Result<Option<Rewind>> {
        self.optional(sql!(rewinds / latest), [])
    }

    /// A workspace's checkpoints that attempts before this one made.
    pub fn checkpoints_before(
        self,
        workspace: WorkspaceId,
        attempt: AttemptId,
    ) -> Result<Vec<Checkpoint>> {
        self.all(sql!(rewinds / checkpoints_before), (workspace, attempt))
    }
}

impl WriteDb<'_> {
    pub fn insert_rewind(self, rewind: &Rewind) -> Result<()> {
        self.save(sql!(rewinds / insert), rewind)
    }

    /// Removes agents' replies to the comments of one request for changes.
    pub fn remove_replies(self, card: CardId, request: EntryId) -> Result<()> {
        self.execute(sql!(rewinds / remove_replies), (card, request))
    }
}
