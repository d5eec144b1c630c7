//! What has been spent, in the day and on a card, against the board's settings.

use super::{ReadTx, Result, WriteTx};
use crate::engine::allowance::{self, BoardLimits};
use crate::engine::explain;
use crate::model::api::views::BudgetView;
use crate::model::card::Card;
use crate::model::card::diagnosis::Diagnosis;
use crate::model::run::spend::SpendTotal;

impl ReadTx<'_> {
    /// Today's use of the budgets, and what that holds back.
    pub fn budget(&self) -> Result<BudgetView> {
        let day = self.board.settings.day(self.now);
        let allowance = BoardLimits {
            is_paused: false,
            today: self.db.spent_since(day.start)?,
            runs_today: self.db.runs_since(day.start)?,
            ..self.allowance()?
        };
        let mut priced = self.harnesses()?;
        priced.retain(|harness| harness.stream.as_ref().is_some_and(|rules| rules.cost.is_some()));
        let unpriced = self
            .agents()?
            .into_iter()
            .filter(|agent| priced.iter().all(|harness| harness.key != agent.harness));
        Ok(BudgetView {
            today: allowance.today,
            runs_today: allowance.runs_today,
            day_ends_at: day.end,
            hold: allowance.on_a_run(true, 0).map(|hold| explain::held(hold, &allowance).into()),
            unpriced_agents: unpriced.map(|agent| agent.name).collect(),
        })
    }

    /// Why no job of any kind starts now, if the board itself is why.
    pub fn hours_hold(&self) -> Result<Option<Diagnosis>> {
        let allowance = self.allowance()?;
        Ok(allowance.on_a_job(false).map(|hold| explain::held(hold, &allowance).into()))
    }

    /// What the board allows now. Each claim needs this, so it sums only what has a limit.
    pub(super) fn allowance(&self) -> Result<BoardLimits> {
        let settings = self.board.settings.clone();
        let mut today = SpendTotal::default();
        if settings.daily_budget_usd.is_some() || settings.daily_budget_tokens.is_some() {
            today = self.db.spent_since(settings.day(self.now).start)?;
        }
        let mut runs_today = 0;
        if settings.daily_run_limit.is_some() {
            runs_today = self.db.runs_since(settings.day(self.now).start)?;
        }
        Ok(BoardLimits {
            today,
            runs_today,
            is_paused: self.board.paused,
            quiet_until: self.board.quiet_until,
            now: self.now,
            settings,
        })
    }
}

impl WriteTx<'_> {
    /// Marks a card that may start no more agents, and says why.
    pub(super) fn note_a_spent_budget(&self, card: &mut Card) -> Result<Option<String>> {
        let reached = allowance::card_limit_reached(&self.db.spent_on(card)?, &self.board.settings);
        if reached.is_some() {
            card.is_over_budget = true;
            self.db.save_card(card)?;
        }
        Ok(reached)
    }

    /// A person who has been told, and lets the card go on, gives it a whole budget again.
    pub(super) fn renew_a_spent_budget(&self, card: &mut Card) -> Result<()> {
        if card.is_over_budget {
            card.is_over_budget = false;
            card.budget_since = self.db.latest_attempt()?;
            self.db.save_card(card)?;
        }
        Ok(())
    }
}
