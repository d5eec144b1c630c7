//! Recognises a card that was made to mend the build, and has found nothing to mend.

use crate::board::{ReadTx, Result};
use crate::model::card::Card;
use crate::model::run::{Outcome, Run};

impl ReadTx<'_> {
    /// Whether a run that has reached its end leaves a person nothing to review: a schedule or CI
    /// made the card, each check passed before its agent was started, and there is no commit.
    ///
    /// Such a card would otherwise stay open, and its trigger would make no other.
    pub(super) fn has_found_the_build_green(&self, card: &Card, run: &Run) -> Result<bool> {
        let mut successes = self.db.attempts(run.id)?;
        successes.retain(|attempt| attempt.outcome == Some(Outcome::Succeeded));
        let started_no_agent = !successes.is_empty()
            && successes.iter().all(|one| one.check_exit == Some(0) && one.harness.is_none());
        if !started_no_agent || card.workspace.head_sha != card.workspace.start_sha {
            return Ok(false);
        }
        let trigger = self.db.trigger_that_made(card.id)?;
        Ok(trigger.is_some_and(|trigger| trigger.rule.is_about_the_build()))
    }
}
