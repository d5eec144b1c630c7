//! Reverts: those that cards carry out, and those that people have made with git.

use crate::model::ids::{CardId, CommitId, WorkspaceId};
use crate::model::revert::Revert;
use crate::model::workspace::Workspace;
use crate::store::db::sql;
use crate::store::rows::record;
use crate::store::{ReadDb, Result, WriteDb};

record!(Revert { card_id, original_id, reason, is_urgent, successor_id; json: author });

impl ReadDb<'_> {
    /// A commit with which someone has reverted this workspace's landing, outside Relay.
    pub fn git_revert_of(self, workspace: WorkspaceId) -> Result<Option<CommitId>> {
        self.optional_value(sql!(reverts / made_with_git), [workspace])
    }

    /// The revert that a card carries out, if it is such a card.
    pub fn revert_by(self, card: CardId) -> Result<Option<Revert>> {
        self.optional(sql!(reverts / of_card), [card])
    }

    /// The reverts of a card's landings, oldest first.
    pub fn reverts_of(self, original: CardId) -> Result<Vec<Revert>> {
        self.all(sql!(reverts / of_original), [original])
    }

    pub fn workspaces_that_landed_as(self, commit: &CommitId) -> Result<Vec<Workspace>> {
        self.all(sql!(reverts / landed_as), [commit])
    }
}

impl WriteDb<'_> {
    pub fn save_revert(self, revert: &Revert) -> Result<()> {
        self.save(sql!(reverts / save), revert)
    }

    /// Makes a card an ordinary one, if it is a revert that goes ahead of others.
    pub fn end_a_reverts_urgency(self, card: CardId) -> Result<()> {
        self.execute(sql!(reverts / end_the_urgency), [card])
    }

    /// Remembers a commit that reverts a workspace's landing, and says whether that is news.
    pub fn note_a_git_revert(self, workspace: WorkspaceId, commit: &CommitId) -> Result<bool> {
        let added: Option<WorkspaceId> =
            self.optional_value(sql!(reverts / note_one_made_with_git), (workspace, commit))?;
        Ok(added.is_some())
    }
}
