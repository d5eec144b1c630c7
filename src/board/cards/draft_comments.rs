//! Comments on a diff that a person has written and not yet sent. Nobody else sees them.

use crate::board::error::refuse;
use crate::board::{ReadTx, Result, WriteTx};
use crate::model::api::requests::LineComment;
use crate::model::card::review::Side;
use crate::model::card::review_comment::DraftComment;
use crate::model::ids::{CardId, UserId};
use crate::model::input::limits;
use crate::model::refusal::RefusalCode;

impl ReadTx<'_> {
    /// The caller's own drafts on a card.
    pub fn draft_comments(&self, card_ref: &str) -> Result<Vec<DraftComment>> {
        Ok(self.db.draft_comments(self.card(card_ref)?.id, self.reviewer()?)?)
    }

    /// The person who is calling.
    pub fn reviewer(&self) -> Result<UserId> {
        match self.caller.user_id() {
            Some(user) => Ok(user),
            None => refuse(RefusalCode::Forbidden, "Only a person can review a card."),
        }
    }
}

impl WriteTx<'_> {
    /// Saves a draft in place of any on the same line or file. One with a blank body removes that.
    pub fn save_draft_comment(&self, card_ref: &str, mut draft: DraftComment) -> Result<()> {
        let card = self.card(card_ref)?;
        let user = self.reviewer()?;

        if draft.path.is_empty() || draft.path.len() > limits::PATH_BYTES {
            let message = format!("The path must have 1 to {} bytes.", limits::PATH_BYTES);
            return refuse(RefusalCode::Invalid, message);
        }
        if draft.line.is_none() {
            draft.side = Side::New;
        }
        // A new line has the same number wherever its diff begins.
        if draft.side == Side::New {
            draft.base_sha = None;
        }
        if limits::text("comment", Some(draft.body.clone()))?.is_none() {
            return Ok(self.db.remove_draft_comment(card.id, user, &draft)?);
        }
        self.db.save_draft_comment(card.id, user, &draft)?;
        if self.db.draft_comments(card.id, user)?.len() > limits::DRAFT_COMMENTS {
            let message = format!(
                "The limit is {} unsent comments on a card. Send those that you have first.",
                limits::DRAFT_COMMENTS
            );
            return refuse(RefusalCode::TooLarge, message);
        }
        Ok(())
    }

    /// Removes the caller's drafts that are among these comments. One that was edited meanwhile stays.
    pub(super) fn remove_sent_drafts(&self, card: CardId, sent: &[LineComment]) -> Result<()> {
        let user = self.reviewer()?;
        for draft in self.db.draft_comments(card, user)? {
            if sent.iter().any(|comment| draft.is_sent_as(comment)) {
                self.db.remove_draft_comment(card, user, &draft)?;
            }
        }
        Ok(())
    }
}
