//! Sums of what agents have used.

use crate::model::card::Card;
use crate::model::ids::AttemptId;
use crate::model::run::Attempt;
use crate::model::run::spend::{Spent, Tally};
use crate::model::time::Time;
use crate::store::db::sql;
use crate::store::rows::record;
use crate::store::{ReadDb, Result, WriteDb};

record!(Spent { cost, tokens, attempts, unpriced });
record!(Tally { harness, outcome, attempts, cost, tokens });

impl ReadDb<'_> {
    /// Talk counts too.
    pub fn spent_since(self, start: Time) -> Result<Spent> {
        self.one(sql!(spending / since), [start])
    }

    pub fn spent_on(self, card: &Card) -> Result<Spent> {
        self.one(sql!(spending / on_card), (card.id, card.budget_since))
    }

    /// Only those of flows with an agent.
    pub fn runs_since(self, start: Time) -> Result<u32> {
        self.value(sql!(spending / runs_since), [start])
    }

    pub fn latest_attempt(self) -> Result<AttemptId> {
        self.value(sql!(spending / latest_attempt), [])
    }

    pub fn tallies(self) -> Result<Vec<Tally>> {
        self.all(sql!(spending / tallies), [])
    }
}

impl WriteDb<'_> {
    /// Adds the cost and tokens of an attempt that has been tallied without them.
    pub fn tally_more(self, finished: &Attempt) -> Result<()> {
        self.save(sql!(spending / tally_more), finished)
    }

    pub fn tally(self, finished: &Attempt) -> Result<()> {
        self.save(sql!(spending / tally), finished)
    }
}
