//! Tries, and the passing of a workspace between a try and its card.

use crate::model::card::Card;
use crate::model::card::tries::Try;
use crate::model::ids::{CardId, CommitId, StageId, WorkspaceId};
use crate::model::time::Time;
use crate::model::workspace::Workspace;
use crate::store::db::sql;
use crate::store::rows::record;
use crate::store::{ReadDb, Result, WriteDb};

record!(Try { card_id, of_card, number, round, flow_key, is_picked });

impl ReadDb<'_> {
    pub fn find_try(self, id: CardId) -> Result<Option<Try>> {
        self.optional(sql!(tries / get), [id])
    }

    /// All of a card's tries, by their numbers.
    pub fn tries(self, card: CardId) -> Result<Vec<Try>> {
        self.all(sql!(tries / of_card), [card])
    }

    pub fn picked_tries(self) -> Result<Vec<CardId>> {
        self.values(sql!(tries / picked), [])
    }

    /// The tries among which a person has yet to pick.
    pub fn open_tries(self, card: CardId) -> Result<Vec<Card>> {
        self.all(sql!(tries / open), [card])
    }

    pub fn open_tries_in(self, stage: StageId) -> Result<Vec<CardId>> {
        self.values(sql!(tries / open_in_stage), [stage])
    }
}

impl WriteDb<'_> {
    /// Stores a try, with a copy of its card's short fields and no workspace yet.
    pub fn insert_try(self, new: &Try, stage: StageId, now: Time) -> Result<()> {
        self.execute(sql!(tries / insert_card), (new.card_id, new.of_card, stage, now))?;
        self.save_try(new)
    }

    pub fn save_try(self, one: &Try) -> Result<()> {
        self.save(sql!(tries / save), one)
    }

    /// Moves the tries in a stage to the stages of their cards.
    pub fn move_tries_out_of(self, stage: StageId) -> Result<()> {
        self.execute(sql!(tries / leave_stage), [stage])
    }

    /// Makes a workspace another card's current one, with the runs that it has had.
    pub fn give_workspace(self, workspace: &Workspace, to: CardId) -> Result<()> {
        self.execute(sql!(tries / give_the_workspace), (workspace.id, to))?;
        self.execute(sql!(tries / give_its_runs), (workspace.id, workspace.card_id, to))?;
        self.execute(sql!(tries / give_its_jobs), (workspace.id, to))?;
        self.execute(sql!(tries / give_its_drafts), (workspace.card_id, to))?;
        self.execute(sql!(cards / set_workspace), (to, workspace.id))
    }

    /// Gives a workspace another's reviews, and the checkpoints of those and of one more commit.
    pub fn copy_history(self, from: WorkspaceId, to: WorkspaceId, commit: &CommitId) -> Result<()> {
        self.execute(sql!(tries / copy_checkpoints), (from, to, commit))?;
        self.execute(sql!(tries / copy_reviews), (from, to))
    }
}
