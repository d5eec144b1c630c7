//! The board as a whole: its cards, its budget, its build and its backups.

use super::cards::CardSummary;
use crate::model::board::settings::Settings;
use crate::model::board::stage::Stage;
use crate::model::card::diagnosis::Diagnosis;
use crate::model::ids::StageId;
use crate::model::run::spend::SpendTotal;
use crate::model::text;
use crate::model::time::Time;
use crate::model::view_structs::views;

views! {
    /// Which build of Relay this is.
    pub struct BuildInfo {
        pub version: String,
        pub sha: String,
        pub built_at: Time,
        pub runner_version: u32,
    }

    /// The board's stages and cards.
    pub struct BoardView {
        pub board: BoardName,
        pub stages: Vec<Stage>,
        pub cards: Vec<CardSummary>,
        /// How many cards wait for a person, whatever the filter.
        pub needs_you: usize,
        /// One for each stage that is not a sub-lane.
        #[serde(default)]
        pub stage_counts: Vec<StageCount>,
    }

    /// How many cards a stage has, with those of its sub-lanes. Of the last stage's, only those that
    /// are shown are counted.
    pub struct StageCount {
        pub stage_id: StageId,
        /// With the hidden ones.
        pub cards: usize,
        /// Those that the filter leaves out.
        pub hidden: usize,
        /// Its WIP limit counts the cards of each repository and base apart, and there are several.
        pub is_limited_for_each_base: bool,
    }

    /// What names the board, and whether it is paused.
    pub struct BoardName { pub id: String, pub name: String, pub key: String, pub paused: bool }

    /// The day so far, and what it holds back.
    pub struct BudgetView {
        pub today: SpendTotal,
        pub runs_today: u32,
        pub day_ends_at: Time,
        /// Why no agent starts now, if the budgets or the hours are why.
        pub hold: Option<Diagnosis>,
        /// Their CLIs report no cost, so no budget in dollars counts them.
        pub unpriced_agents: Vec<String>,
    }

    /// A number that changes whenever the board does.
    pub struct BoardRevision {
        pub revision: u64,
    }

    /// What a backup is of. It comes last in the archive, so one without it was cut short.
    pub struct BackupLabel {
        pub board: String,
        pub version: String,
        pub taken_at: Time,
    }
}

impl StageCount {
    /// The count beside its stage's WIP limit, such as `2 of 5`.
    pub fn beside(&self, limit: Option<u32>) -> String {
        let cards = self.cards;
        match limit {
            Some(limit) if self.is_limited_for_each_base => {
                format!("{cards}, max {limit} per base")
            }
            Some(limit) => format!("{cards} of {limit}"),
            None => cards.to_string(),
        }
    }
}

impl BudgetView {
    /// Each figure of the day, beside its limit.
    pub fn lines(&self, settings: &Settings) -> [(&'static str, String); 3] {
        let mut cost = format!("${:.2}", self.today.cost);
        if let Some(limit) = settings.daily_budget_usd {
            cost += &format!(" of ${limit:.2}");
        }
        if self.today.unpriced > 0 {
            let attempts = text::count(self.today.unpriced as usize, "attempt");
            cost += &format!(", and {attempts} of unknown cost");
        }
        [
            ("Cost", cost),
            ("Tokens", used_of(self.today.tokens, settings.daily_budget_tokens)),
            ("Runs", used_of(self.runs_today, settings.daily_run_limit)),
        ]
    }

    /// A warning about the agents that a budget in dollars does not count, if there are any.
    pub fn blind_spot(&self) -> Option<String> {
        if self.unpriced_agents.is_empty() {
            return None;
        }
        Some(format!(
            "A budget in dollars cannot count these agents, whose CLIs report no cost: {}. Limit \
             them by tokens, runs or attempts.",
            self.unpriced_agents.join(", ")
        ))
    }
}

impl BuildInfo {
    pub fn of_this_build() -> Self {
        BuildInfo {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            sha: env!("RELAY_BUILD_SHA").to_owned(),
            built_at: Time(env!("RELAY_BUILD_SECONDS").parse::<i64>().unwrap_or_default() * 1000),
            runner_version: crate::model::protocol::RUNNER_VERSION,
        }
    }
}

impl BackupLabel {
    pub const FILE: &str = "backup.json";
}

fn used_of<T: std::fmt::Display>(used: T, limit: Option<T>) -> String {
    match limit {
        Some(limit) => format!("{used} of {limit}"),
        None => used.to_string(),
    }
}
