//! Who has reviewed which commit, and their comments, both drafts and sent ones.

use crate::model::card::review_comment::{DraftComment, ReviewComment};
use crate::model::ids::{CardId, CommitId, ReviewCommentId, UserId, WorkspaceId};
use crate::store::db::sql;
use crate::store::rows::record;
use crate::store::{ReadDb, Result, WriteDb};

record!(DraftComment { git_sha, base_sha, path, side, line, body, remember });
record!(ReviewComment { id, entry_id, path, side, line, place, quote, body, reply });

impl WriteDb<'_> {
    pub fn add_review(
        self,
        workspace: WorkspaceId,
        user: UserId,
        git_sha: &CommitId,
    ) -> Result<()> {
        self.execute(sql!(reviews / add), (workspace, user, git_sha))
    }

    pub fn insert_review_comment(self, card: CardId, comment: &ReviewComment) -> Result<()> {
        let ReviewComment { entry_id, path, side, line, place, quote, body, .. } = comment;
        self.execute(
            sql!(reviews / insert_comment),
            (card, entry_id, path, side, line, place, quote, body),
        )
    }

    pub fn save_reply(self, id: ReviewCommentId, reply: &str) -> Result<()> {
        self.execute(sql!(reviews / save_reply), (id, reply))
    }

    /// Saves a draft, in place of any on the same line.
    pub fn save_draft_comment(
        self,
        card: CardId,
        user: UserId,
        draft: &DraftComment,
    ) -> Result<()> {
        let DraftComment { git_sha, base_sha, path, side, line, body, remember } = draft;
        self.execute(
            sql!(reviews / save_draft),
            (card, user, git_sha, base_sha, path, side, line, body, remember),
        )
    }

    /// Removes whichever draft is on the same line as this one.
    pub fn remove_draft_comment(
        self,
        card: CardId,
        user: UserId,
        draft: &DraftComment,
    ) -> Result<()> {
        let DraftComment { git_sha, base_sha, path, side, line, .. } = draft;
        self.execute(
            sql!(reviews / remove_draft),
            (card, user, git_sha, base_sha, path, side, line),
        )
    }
}

impl ReadDb<'_> {
    /// The commit that this person last approved or rejected.
    pub fn last_review_by(self, workspace: WorkspaceId, user: UserId) -> Result<Option<CommitId>> {
        self.optional_value(sql!(reviews / last_by), (workspace, user))
    }

    /// The commits that people have reviewed, with those that matter most first.
    pub fn reviewed_commits(self, workspace: WorkspaceId, limit: u32) -> Result<Vec<CommitId>> {
        self.values(sql!(reviews / commits), (workspace, limit))
    }

    pub fn review_comments(self, card: CardId) -> Result<Vec<ReviewComment>> {
        self.all(sql!(reviews / comments), [card])
    }

    pub fn review_comment(self, id: ReviewCommentId) -> Result<ReviewComment> {
        self.one(sql!(reviews / comment), [id])
    }

    pub fn card_of_review_comment(self, id: ReviewCommentId) -> Result<Option<CardId>> {
        self.optional_value(sql!(reviews / card_of_comment), [id])
    }

    pub fn draft_comments(self, card: CardId, user: UserId) -> Result<Vec<DraftComment>> {
        self.all(sql!(reviews / drafts), (card, user))
    }
}
