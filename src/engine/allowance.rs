//! What the board's pause, hours and budgets allow at one instant.

use crate::model::board::settings::Settings;
use crate::model::run::spend::{Spent, to_a_nanodollar};
use crate::model::runner::Runner;
use crate::model::text;
use crate::model::time::Time;

pub struct Allowance {
    pub settings: Settings,
    pub is_paused: bool,
    pub quiet_until: Option<Time>,
    pub today: Spent,
    pub runs_today: u32,
    pub now: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hold {
    Paused,
    RestoredUntil(Time),
    ClosedUntil(Time),
    Dollars,
    Tokens,
    Runs,
}

impl Allowance {
    /// Budgets hold only agents, so that approved work still lands.
    pub fn on_a_job(&self, is_an_agents: bool) -> Option<Hold> {
        let closed_until = || {
            self.settings.operating_hours.as_ref()?.closed_until(self.now, &self.settings.zone())
        };
        let spent = || self.on_spending().filter(|_| is_an_agents);
        self.is_paused
            .then_some(Hold::Paused)
            .or(self.quiet_until.filter(|until| *until > self.now).map(Hold::RestoredUntil))
            .or_else(|| closed_until().map(Hold::ClosedUntil))
            .or_else(spent)
    }

    /// `starting` counts the runs with agents that are about to start before this one.
    pub fn on_a_run(&self, uses_agents: bool, starting: u32) -> Option<Hold> {
        let has_had_enough =
            uses_agents && reaches(self.runs_today + starting, self.settings.daily_run_limit);
        self.on_a_job(uses_agents).or(has_had_enough.then_some(Hold::Runs))
    }

    pub fn on_spending(&self) -> Option<Hold> {
        if reaches(to_a_nanodollar(self.today.cost), self.settings.daily_budget_usd) {
            return Some(Hold::Dollars);
        }
        reaches(self.today.tokens, self.settings.daily_budget_tokens).then_some(Hold::Tokens)
    }

    /// What the runner has too little of, in words.
    pub fn shortage(&self, runner: &Runner) -> Option<String> {
        let lack = |what, free: Option<u64>, least: u32| {
            free.filter(|free| *free < least.into())
                .map(|free| format!("{what}: {free} MB is free, and min_free_{what}_mb is {least}"))
        };
        lack("disk", runner.free.disk_mb, self.settings.min_free_disk_mb)
            .or_else(|| lack("memory", runner.free.memory_mb, self.settings.min_free_memory_mb))
    }
}

/// Which of its own limits a card has reached, in words.
pub fn card_limit_reached(spent: &Spent, settings: &Settings) -> Option<String> {
    let limits = [
        (
            reaches(spent.attempts, settings.card_attempt_limit),
            text::count(spent.attempts as usize, "agent attempt"),
            "card_attempt_limit",
        ),
        (
            reaches(to_a_nanodollar(spent.cost), settings.card_budget_usd),
            text::dollars(spent.cost),
            "card_budget_usd",
        ),
        (
            reaches(spent.tokens, settings.card_budget_tokens),
            format!("{} tokens", spent.tokens),
            "card_budget_tokens",
        ),
    ];
    let (_, used, setting) = limits.into_iter().find(|(is_reached, ..)| *is_reached)?;
    Some(format!(
        "The card has used {used}, which is all that {setting} allows. A retry gives it as much again."
    ))
}

fn reaches<T: PartialOrd>(used: T, limit: Option<T>) -> bool {
    limit.is_some_and(|limit| used >= limit)
}
