//! What the board's pause, hours and budgets allow at one instant.

use crate::model::board::setting::Setting;
use crate::model::board::settings::Settings;
use crate::model::run::spend::{SpendTotal, to_a_nanodollar};
use crate::model::runner::Runner;
use crate::model::text;
use crate::model::time::Time;

/// The board's settings, and how much of its budgets is used.
pub struct BoardLimits {
    pub settings: Settings,
    pub is_paused: bool,
    /// After a restore, nothing starts until then.
    pub quiet_until: Option<Time>,
    pub today: SpendTotal,
    pub runs_today: u32,
    pub now: Time,
}

/// What the board holds work back for, whichever runner would take it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum BoardHold {
    Paused,
    RestoredUntil(Time),
    ClosedUntil(Time),
    Dollars,
    Tokens,
    Runs,
}

impl BoardLimits {
    /// What holds a job back. Budgets hold only agents, so that approved work still lands.
    pub fn on_a_job(&self, starts_an_agent: bool) -> Option<BoardHold> {
        if self.is_paused {
            return Some(BoardHold::Paused);
        }
        if let Some(until) = self.quiet_until
            && until > self.now
        {
            return Some(BoardHold::RestoredUntil(until));
        }
        if let Some(hours) = &self.settings.operating_hours
            && let Some(opens) = hours.closed_until(self.now, &self.settings.zone())
        {
            return Some(BoardHold::ClosedUntil(opens));
        }
        if starts_an_agent { self.on_spending() } else { None }
    }

    /// What holds a new run back. `starting` counts the runs with agents that start before it.
    pub fn on_a_run(&self, uses_agents: bool, starting: u32) -> Option<BoardHold> {
        if let Some(hold) = self.on_a_job(uses_agents) {
            return Some(hold);
        }
        let is_one_too_many = reaches(self.runs_today + starting, self.settings.daily_run_limit);
        (uses_agents && is_one_too_many).then_some(BoardHold::Runs)
    }

    /// Which of the day's budgets is used up, if one is.
    pub fn on_spending(&self) -> Option<BoardHold> {
        if reaches(to_a_nanodollar(self.today.cost), self.settings.daily_budget_usd) {
            return Some(BoardHold::Dollars);
        }
        reaches(self.today.tokens, self.settings.daily_budget_tokens).then_some(BoardHold::Tokens)
    }

    /// What the runner has too little of, in words.
    pub fn shortage(&self, runner: &Runner) -> Option<String> {
        let resources = [
            ("disk", runner.free.disk_mb, Setting::MinFreeDisk, self.settings.min_free_disk_mb),
            (
                "memory",
                runner.free.memory_mb,
                Setting::MinFreeMemory,
                self.settings.min_free_memory_mb,
            ),
        ];
        for (resource, free, setting, least) in resources {
            if let Some(free) = free
                && free < least.into()
            {
                return Some(format!("{resource}: {free} MB is free, and {setting} is {least}"));
            }
        }
        None
    }
}

/// Which of its own limits a card has reached, in words.
pub fn card_limit_reached(spent: &SpendTotal, settings: &Settings) -> Option<String> {
    let say = |used: String, setting: Setting| {
        format!(
            "The card has used {used}, and so has reached its {setting}. A retry gives it as \
             much again."
        )
    };
    if reaches(spent.attempts, settings.card_attempt_limit) {
        let attempts = text::count(spent.attempts as usize, "agent attempt");
        return Some(say(attempts, Setting::CardAttemptLimit));
    }
    if reaches(to_a_nanodollar(spent.cost), settings.card_budget_usd) {
        return Some(say(text::dollars(spent.cost), Setting::CardBudgetUsd));
    }
    if reaches(spent.tokens, settings.card_budget_tokens) {
        return Some(say(format!("{} tokens", spent.tokens), Setting::CardBudgetTokens));
    }
    None
}

fn reaches<T: PartialOrd>(used: T, limit: Option<T>) -> bool {
    limit.is_some_and(|limit| used >= limit)
}
