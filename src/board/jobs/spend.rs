//! Counts what an agent had used when it was stopped, although its work does not count.

use crate::board::{Result, WriteTx};
use crate::model::card::talk::{TalkTurn, TalkTurnStatus};
use crate::model::ids::JobId;
use crate::model::protocol::SpendNotice;
use crate::model::run::Attempt;
use crate::model::run::job::JobState;
use crate::model::run::spend::Spend;

impl WriteTx<'_> {
    /// Adds to a stopped attempt's spend. A repeat changes nothing, and neither does a notice that
    /// follows a result.
    pub fn note_spend(&self, id: &JobId, notice: SpendNotice) -> Result<()> {
        let job = self.job_under_lease(id, &notice.lease_token)?;
        let mut attempt = self.db.attempt(job.attempt_id)?;
        let has_spent = attempt.cost.is_some() || attempt.tokens.is_some();
        if has_spent
            && (job.state == JobState::Done || attempt.session_spend == notice.session_spend)
        {
            return Ok(());
        }
        let spend = Spend::checked(notice.cost, notice.tokens);
        if attempt.outcome.is_some() {
            self.db.tally_more(&Attempt {
                cost: spend.cost,
                tokens: spend.tokens,
                ..attempt.clone()
            })?;
        }
        add_spend(&mut attempt, spend);
        attempt.session_id = notice.session_id.or(attempt.session_id);
        attempt.session_spend = notice.session_spend;
        Ok(self.db.save_attempt(&attempt)?)
    }

    /// Records a stopped talk turn's spend.
    pub fn note_a_turns_spend(&self, id: &JobId, notice: SpendNotice) -> Result<()> {
        let turn = self.turn_under_lease(id, &notice.lease_token)?;
        if turn.status == TalkTurnStatus::Done {
            return Ok(());
        }
        let Spend { cost, tokens } = Spend::checked(notice.cost, notice.tokens);
        let SpendNotice { session_id, session_spend, .. } = notice;
        Ok(self.db.save_turn(&TalkTurn { cost, tokens, session_id, session_spend, ..turn })?)
    }
}

/// An attempt that is claimed again keeps what it used under its earlier leases.
pub(super) fn add_spend(attempt: &mut Attempt, spend: Spend) {
    let sum = Spend { cost: attempt.cost, tokens: attempt.tokens } + spend;
    attempt.cost = sum.cost;
    attempt.tokens = sum.tokens;
}
