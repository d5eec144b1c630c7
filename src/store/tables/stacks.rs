//! Stacks, and their restacks.

use crate::model::card::Card;
use crate::model::ids::{CardId, JobId, StageId, WorkspaceId};
use crate::model::stack::Restack;
use crate::store::db::sql;
use crate::store::rows::record;
use crate::store::{ReadDb, Result, WriteDb};

record!(Restack { job_id, workspace_id, old_sha, onto_sha, new_sha, ending });

impl ReadDb<'_> {
    /// The cards that have yet to land, and that have a parent or still hold one's commits.
    pub fn open_stacked_cards(self) -> Result<Vec<Card>> {
        self.all(sql!(stacks / open_cards), [None::<StageId>])
    }

    /// Those of them that are in this lane, and not being worked on.
    pub fn stacked_cards_at_rest_in(self, lane: StageId) -> Result<Vec<Card>> {
        self.all(sql!(stacks / open_cards), [lane])
    }

    pub fn children(self, parent: CardId) -> Result<Vec<Card>> {
        self.all(sql!(stacks / children), [parent])
    }

    pub fn restack(self, job: &JobId) -> Result<Restack> {
        self.one(sql!(stacks / restack), [job])
    }

    /// Newest first.
    pub fn restacks(self, workspace: WorkspaceId) -> Result<Vec<Restack>> {
        self.all(sql!(stacks / restacks), [workspace])
    }

    pub fn is_being_restacked(self, workspace: WorkspaceId) -> Result<bool> {
        self.value(sql!(stacks / is_being_restacked), [workspace])
    }
}

impl WriteDb<'_> {
    pub fn save_restack(self, restack: &Restack) -> Result<()> {
        self.save(sql!(stacks / save_restack), restack)
    }
}
