//! Sums of what agents have used.

use crate::model::card::Card;
use crate::model::ids::AttemptId;
use crate::model::run::Attempt;
use crate::model::run::spend::{AttemptTotal, SpendTotal};
use crate::model::time::Time;
use crate::store::db::sql;
use crate::store::rows::record;
use crate::store::{ReadDb, Result, WriteDb};

record!(SpendTotal { cost, tokens, attempts, unpriced });
record!(AttemptTotal { harness, outcome, attempts, cost, tokens });

impl ReadDb<'_> {
    /// What attempts and talk turns have used since a time.
    pub fn spent_since(self, start: Time) -> Result<SpendTotal> {
        self.one(sql!(spending / since), [start])
    }

    /// What counts against a card's budget, which it shares with its tries.
    pub fn spent_on(self, card: &Card) -> Result<SpendTotal> {
        let id = card.id.tried_card().unwrap_or(card.id);
        self.one(sql!(spending / on_card), (id, card.budget_since))
    }

    /// How many runs of flows with an agent have begun since a time.
    pub fn runs_since(self, start: Time) -> Result<u32> {
        self.value(sql!(spending / runs_since), [start])
    }

    pub fn latest_attempt(self) -> Result<AttemptId> {
        self.value(sql!(spending / latest_attempt), [])
    }

    pub fn attempt_totals(self) -> Result<Vec<AttemptTotal>> {
        self.all(sql!(spending / attempt_totals), [])
    }
}

impl WriteDb<'_> {
    /// Adds the cost and tokens of an attempt that was counted without them.
    pub fn add_late_spend(self, finished: &Attempt) -> Result<()> {
        self.save(sql!(spending / add_late_spend), finished)
    }

    /// Counts an attempt that has ended.
    pub fn add_to_totals(self, finished: &Attempt) -> Result<()> {
        self.save(sql!(spending / add_to_totals), finished)
    }
}
