//! The name, type and meaning of each of the board's settings.
//!
//! The command line's parsing, the field in Settings, validation and the table in the docs all
//! follow from what is declared here.

use serde_json::Value;

use crate::model::text;
use crate::model::vocabulary::vocabulary;

/// The word that lifts a limit.
pub const NO_LIMIT: &str = "none";

vocabulary! {
    /// The name of a setting. Each is also a field of `Settings`, which holds the values.
    Setting {
        VerifyCommand = "verify_command",
        SetupCommand = "setup_command",
        PreviewCommand = "preview_command",
        Evidence = "evidence",
        TestPaths = "test_paths",
        DefaultAgent = "default_agent",
        FallbackAgents = "fallback_agents",
        LeaseShared = "lease_shared_s",
        LeaseExclusive = "lease_exclusive_s",
        StaleAfter = "stale_after_s",
        LogRetention = "log_retention_days",
        DailyBudgetUsd = "daily_budget_usd",
        DailyBudgetTokens = "daily_budget_tokens",
        DailyRunLimit = "daily_run_limit",
        CardBudgetUsd = "card_budget_usd",
        CardBudgetTokens = "card_budget_tokens",
        CardAttemptLimit = "card_attempt_limit",
        OperatingHours = "operating_hours",
        TimeZone = "time_zone",
        HarnessCaps = "harness_caps",
        MinFreeDisk = "min_free_disk_mb",
        MinFreeMemory = "min_free_memory_mb",
    }
}

vocabulary! {
    /// The value of a setting that turns something on or off.
    Switch { On = "on", Off = "off" }
}

/// What kind of value a setting takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SettingType {
    ShellLine,
    Switch,
    PathPatterns,
    AgentName,
    AgentNames,
    Seconds,
    Days,
    DollarLimit,
    CountLimit,
    Hours,
    TimeZone,
    LimitPerHarness,
    MinimumMegabytes,
}

impl Setting {
    /// Finds a setting by its name, or else says which one may have been meant.
    pub fn named(name: &str) -> Result<Setting, String> {
        name.parse().map_err(|_| {
            let mut names = Setting::WORDS.to_vec();
            names.sort_unstable();
            format!("There is no setting named {name:?}. {}", text::suggest(name, names))
        })
    }

    pub fn value_type(self) -> SettingType {
        match self {
            Self::VerifyCommand | Self::SetupCommand | Self::PreviewCommand => {
                SettingType::ShellLine
            }
            Self::Evidence => SettingType::Switch,
            Self::TestPaths => SettingType::PathPatterns,
            Self::DefaultAgent => SettingType::AgentName,
            Self::FallbackAgents => SettingType::AgentNames,
            Self::LeaseShared | Self::LeaseExclusive | Self::StaleAfter => SettingType::Seconds,
            Self::LogRetention => SettingType::Days,
            Self::DailyBudgetUsd | Self::CardBudgetUsd => SettingType::DollarLimit,
            Self::DailyBudgetTokens
            | Self::DailyRunLimit
            | Self::CardBudgetTokens
            | Self::CardAttemptLimit => SettingType::CountLimit,
            Self::OperatingHours => SettingType::Hours,
            Self::TimeZone => SettingType::TimeZone,
            Self::HarnessCaps => SettingType::LimitPerHarness,
            Self::MinFreeDisk | Self::MinFreeMemory => SettingType::MinimumMegabytes,
        }
    }

    /// What its field on the Settings page is called.
    pub fn label(self) -> &'static str {
        match self {
            Self::VerifyCommand => "Test command",
            Self::SetupCommand => "Set-up command, which makes a worktree ready",
            Self::PreviewCommand => "Preview command, which serves the app on $PORT",
            Self::Evidence => "Experiments for evidence",
            Self::TestPaths => "Paths that are tests, or with ! are not",
            Self::DefaultAgent => "Default agent",
            Self::FallbackAgents => "Fallback agents, in order",
            Self::LeaseShared => "Seconds that a shared job outlives its last heartbeat",
            Self::LeaseExclusive => "Seconds that an exclusive job outlives its last heartbeat",
            Self::StaleAfter => "Seconds until a silent runner stops counting",
            Self::LogRetention => "Days to keep logs",
            Self::DailyBudgetUsd => "Dollars a day",
            Self::DailyBudgetTokens => "Tokens a day",
            Self::DailyRunLimit => "Runs with agents a day",
            Self::CardBudgetUsd => "Dollars a card",
            Self::CardBudgetTokens => "Tokens a card",
            Self::CardAttemptLimit => "Agent attempts a card",
            Self::OperatingHours => "Operating hours",
            Self::TimeZone => "Time zone",
            Self::HarnessCaps => "Jobs at once",
            Self::MinFreeDisk => "Free disk a runner needs, in MB",
            Self::MinFreeMemory => "Free memory a runner needs, in MB",
        }
    }
}

impl SettingType {
    /// Reads what a person typed on the command line. What does not fit stays text, which the
    /// board refuses with its reason.
    pub fn parse(self, typed: &str) -> Value {
        let json = match self {
            Self::ShellLine
            | Self::Switch
            | Self::PathPatterns
            | Self::AgentName
            | Self::AgentNames
            | Self::Hours
            | Self::TimeZone => {
                return typed.into();
            }
            Self::DollarLimit => typed.trim_start_matches('$'),
            Self::Seconds
            | Self::Days
            | Self::CountLimit
            | Self::LimitPerHarness
            | Self::MinimumMegabytes => typed,
        };
        serde_json::from_str(json).unwrap_or_else(|_| typed.into())
    }

    /// What the word [`NO_LIMIT`] stands for, unless it is a value like any other.
    pub fn value_of_none(self) -> Option<Value> {
        match self {
            Self::PathPatterns
            | Self::AgentName
            | Self::AgentNames
            | Self::DollarLimit
            | Self::CountLimit
            | Self::Hours => Some(Value::Null),
            Self::LimitPerHarness => Some(Value::Object(Default::default())),
            Self::MinimumMegabytes => Some(0.into()),
            Self::ShellLine | Self::Switch | Self::Seconds | Self::Days | Self::TimeZone => None,
        }
    }

    /// The lowest number that it takes, if it takes a number.
    pub fn minimum(self) -> Option<u32> {
        match self {
            Self::Seconds | Self::LimitPerHarness => Some(1),
            Self::Days | Self::DollarLimit | Self::CountLimit | Self::MinimumMegabytes => Some(0),
            Self::ShellLine
            | Self::Switch
            | Self::PathPatterns
            | Self::AgentName
            | Self::AgentNames
            | Self::Hours
            | Self::TimeZone => None,
        }
    }

    /// What it takes, as the docs and a refusal say it.
    pub fn describe(self) -> &'static str {
        match self {
            Self::ShellLine => "a shell line",
            Self::Switch => "`on` or `off`",
            Self::PathPatterns => "patterns of paths, or `none`",
            Self::AgentName => "an agent's name",
            Self::AgentNames => "agents' names with commas between, or `none`",
            Self::Seconds => "seconds, from 1",
            Self::Days => "days, from 0",
            Self::DollarLimit => "US dollars, from 0, or `none`",
            Self::CountLimit => "a whole number, from 0, or `none`",
            Self::Hours => "days and times, or `none`",
            Self::TimeZone => "a time zone's name",
            Self::LimitPerHarness => "for each harness, a whole number from 1, or `none`",
            Self::MinimumMegabytes => "megabytes, from 0, or `none`",
        }
    }

    /// What stands for its value in a command that a person is to complete.
    pub fn placeholder(self) -> &'static str {
        match self {
            Self::ShellLine => "\"COMMAND\"",
            Self::Switch => "on",
            Self::PathPatterns => "\"PATTERNS\"",
            Self::AgentName | Self::TimeZone => "NAME",
            Self::AgentNames => "NAME,NAME",
            Self::Hours => "\"HOURS\"",
            Self::Seconds
            | Self::Days
            | Self::DollarLimit
            | Self::CountLimit
            | Self::LimitPerHarness
            | Self::MinimumMegabytes => "AMOUNT",
        }
    }
}
