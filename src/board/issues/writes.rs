//! Finds what issues have yet to be told, and records what they have been.
//!
//! Nothing is queued. Each write is worked out from the card as it is, so none can be lost or stale.

use super::syncs::tidy;
use crate::board::{ReadTx, Result, WriteTx};
use crate::engine::issues::status::{self, StatusFacts};
use crate::engine::issues::turns;
use crate::model::card::Card;
use crate::model::forge::issue_records::{FollowedIssue, IssueState, SyncLease};
use crate::model::protocol::{IssueWrite, WriteResult};
use crate::model::text;

impl ReadTx<'_> {
    pub(super) fn next_write(&self, trigger: &str) -> Result<Option<IssueWrite>> {
        for issue in self.db.issues_that_may_need_a_write(trigger)? {
            let refusal = issue.refusal.as_ref();
            if refusal.is_none_or(|refusal| turns::retry_time(refusal, self.now) <= self.now)
                && let Some(write) = self.write_for(&issue)?
            {
                return Ok(Some(write));
            }
        }
        Ok(None)
    }

    pub(super) fn write_for(&self, issue: &FollowedIssue) -> Result<Option<IssueWrite>> {
        let card = self.db.card(issue.card_id)?;
        let mark = status::mark(&self.board.id);
        Ok(status::write_for(issue, &self.status_facts(&card, &mark)?))
    }

    pub(super) fn status_facts<'a>(
        &self,
        card: &'a Card,
        mark: &'a str,
    ) -> Result<StatusFacts<'a>> {
        Ok(StatusFacts {
            card,
            card_ref: self.ref_of(card.id),
            has_begun: self.is_started(card)?,
            is_finished: self.is_finished(card) || self.is_done(card),
            is_in_the_first_stage: card.stage_id == self.columns.first().id,
            has_an_alarm: self.db.has_an_open_alarm(card.id)?,
            undone: self.db.undone_landings(&card.workspace)?,
            mark,
        })
    }
}

impl WriteTx<'_> {
    pub(super) fn note_a_write(&self, result: WriteResult, lease: &SyncLease) -> Result<()> {
        let WriteResult { write, comment_id, refusal } = result;
        let Some(mut issue) = self.db.followed_issue(&write.issue_id)? else { return Ok(()) };
        issue.refusal =
            refusal.map(|trouble| turns::setback_of_a_write(lease, tidy(trouble), self.now));
        if issue.refusal.is_none() {
            issue.comment_id = comment_id;
            issue.comment_digest = Some(text::digest(&write.comment));
            // The next poll then finds the issue as it is expected, and has nothing to react to.
            match write.open {
                Some(true) => {
                    issue.seen.state = IssueState::Wanted;
                    issue.seen.closed_as = None;
                }
                Some(false) => {
                    issue.seen.state = IssueState::Closed;
                    issue.seen.closed_as.clone_from(&write.landed_sha);
                }
                None => {}
            }
            issue.told_sha = write.landed_sha.or(issue.told_sha);
        }
        Ok(self.db.save_followed_issue(&issue)?)
    }
}
