//! A runner tells of a revert that someone has made with git.

use crate::board::{Result, WriteTx};
use crate::model::card::timeline::{Author, EntryType};
use crate::model::input::limits;
use crate::model::protocol::RevertNotice;
use crate::model::text;
use crate::model::workspace::Workspace;

impl WriteTx<'_> {
    /// Notes a revert on the card whose landing it undoes, if there is one and that is news.
    pub fn note_a_git_revert(&self, notice: RevertNotice) -> Result<()> {
        for workspace in self.db.workspaces_that_landed_as(&notice.reverted_sha)? {
            let is_on_its_base = workspace.base.as_ref().is_none_or(|base| *base == notice.base);
            if workspace.repo_id != notice.repo_id
                || !is_on_its_base
                || self.may_be_relays_own(&workspace, &notice)?
                || !self.db.note_a_git_revert(workspace.id, &notice.git_sha)?
            {
                continue;
            }
            let entry = format!(
                "{} has reverted this card's landing with git, in {} on {}. To have the work done \
                 again, move the card to an earlier stage.",
                text::first_line(&notice.author, limits::NAME_CHARS),
                notice.git_sha.short(),
                text::first_line(&notice.base, limits::TITLE_CHARS)
            );
            self.record_as(Author::relay(), workspace.card_id, EntryType::RevertedWithGit, entry)?;
        }
        Ok(())
    }

    /// Whether a card of Relay's has landed a revert of this workspace, or may be doing so now.
    fn may_be_relays_own(&self, original: &Workspace, notice: &RevertNotice) -> Result<bool> {
        if !self.db.workspaces_that_landed_as(&notice.git_sha)?.is_empty() {
            return Ok(true);
        }
        for revert in self.db.reverts_of(original.card_id)? {
            let card = self.db.card(revert.card_id)?;
            if revert.original_id == original.id && card.workspace.approved_sha.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
