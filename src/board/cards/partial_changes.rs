//! Diffs other than that of the card's own commit: one step's, and an agent's commits so far.

use crate::board::error::{refuse, refuse_with};
use crate::board::{ReadTx, Result};
use crate::model::api::views::DiffView;
use crate::model::card::Card;
use crate::model::ids::{AttemptId, CommitId};
use crate::model::protocol::CommitDiff;
use crate::model::refusal::RefusalCode;
use crate::model::remedy::{Remedy, ShowTarget};
use crate::model::workspace::StepChange;

/// The names of the blobs that the board keeps for one of a card's commits.
pub(super) struct CommitBlobs {
    pub change: String,
    pub contents: Option<String>,
}

impl ReadTx<'_> {
    /// The steps whose own changes the board has, oldest first.
    pub fn step_changes(&self, card_ref: &str) -> Result<Vec<StepChange>> {
        Ok(self.db.step_changes(self.card(card_ref)?.workspace.id)?)
    }

    pub fn step_change(&self, card_ref: &str, attempt: AttemptId) -> Result<StepChange> {
        let steps = self.step_changes(card_ref)?;
        if let Some(step) = steps.into_iter().find(|step| step.attempt_id == attempt) {
            return Ok(step);
        }
        let name = self.ref_of(self.card(card_ref)?.id);
        let message = format!(
            "The board has no diff of attempt {attempt} of {name}. That attempt made no commit, or \
             its diff was not sent or has expired."
        );
        refuse_with(RefusalCode::NotFound, message, Remedy::See(ShowTarget::Runs(name)))
    }

    /// What one attempt changed.
    pub fn diff_of_a_step(&self, card_ref: &str, attempt: AttemptId) -> Result<DiffView> {
        let step = self.step_change(card_ref, attempt)?;
        let change = self.diff_between(card_ref, step.step_start_sha.as_str(), &step.git_sha)?;
        self.diff_view(card_ref, change)
    }

    /// Whether an agent is at work on a card, and has committed.
    pub fn has_commits_so_far(&self, card_ref: &str) -> Result<bool> {
        Ok(self.db.commits_so_far(self.card(card_ref)?.workspace.id)?.is_some())
    }

    /// The whole change up to that agent's latest commit.
    pub fn diff_so_far(&self, card_ref: &str) -> Result<Option<DiffView>> {
        let workspace = self.card(card_ref)?.workspace.id;
        let Some(commits) = self.db.commits_so_far(workspace)? else { return Ok(None) };
        let view = self.diff_view(card_ref, self.read_diffs(&commits.change_blob)?.whole)?;
        Ok(Some(DiffView { in_progress: true, ..view }))
    }

    /// The diff that a page has begun to show, whatever has become of the card since.
    pub fn diff_between(
        &self,
        card_ref: &str,
        base: &str,
        commit: &CommitId,
    ) -> Result<CommitDiff> {
        if let Some(blobs) = self.blobs_of(&self.card(card_ref)?, commit)?
            && let Some(change) = self.read_diffs(&blobs.change)?.into_the_one_from(base)
        {
            return Ok(change);
        }
        refuse(RefusalCode::NotFound, "The board no longer has this diff. Reload the page.")
    }

    pub(super) fn blobs_of(&self, card: &Card, commit: &CommitId) -> Result<Option<CommitBlobs>> {
        if let Some(kept) = self.db.checkpoint(card.id, commit)? {
            return Ok(Some(CommitBlobs {
                change: kept.change_blob,
                contents: kept.contents_blob,
            }));
        }
        Ok(match self.db.commits_so_far(card.workspace.id)? {
            Some(kept) if kept.git_sha == *commit => {
                Some(CommitBlobs { change: kept.change_blob, contents: kept.contents_blob })
            }
            _ => None,
        })
    }
}
