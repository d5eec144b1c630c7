//! The board's own record and its settings.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::ops::Range;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::model::board::hours::Hours;
use crate::model::board::setting::{NO_LIMIT, Setting, SettingType, Switch};
use crate::model::evidence::test_paths::TestPaths;
use crate::model::flow::Isolation;
use crate::model::input::document;
use crate::model::time::{self, LocalTime, Time};

/// The board's own record: its names, its settings, and whether it is paused.
#[derive(Clone, Debug)]
pub struct BoardInfo {
    pub id: String,
    pub name: String,
    pub key: String,
    /// The fingerprint of each template that the board was made from or given since.
    pub templates: Vec<String>,
    pub settings: Settings,
    pub paused: bool,
    /// After a restore, it hands out nothing until every earlier lease has ended.
    pub quiet_until: Option<Time>,
    /// Raised by each change to a harness, so that runners know to fetch them again.
    pub harness_revision: u32,
}

/// The value of each of the board's settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// What a gate runs when it has no command of its own.
    pub verify_command: Option<String>,
    /// What makes a new worktree ready, such as `npm ci`.
    pub setup_command: Option<String>,
    /// What serves the app on `$PORT`, such as `npm run dev`.
    pub preview_command: Option<String>,
    /// Whether runners run the experiments of a card's evidence.
    pub evidence: Switch,
    /// Patterns of paths that count as tests, or with `!` in front do not.
    pub test_paths: Option<String>,
    /// The agent for nodes that name none.
    pub default_agent: Option<String>,
    /// The agents that take over, in order, when a card's own cannot work. Such as `Codex,Gemini`.
    pub fallback_agents: Option<String>,
    pub lease_shared_s: u32,
    pub lease_exclusive_s: u32,
    /// How long a runner may be silent and still count as connected.
    pub stale_after_s: u32,
    /// How long finished runs keep their logs, and landed cards their checkpoints and salvage.
    pub log_retention_days: u32,
    /// What agents may cost in one day, in US dollars.
    pub daily_budget_usd: Option<f64>,
    pub daily_budget_tokens: Option<i64>,
    /// How many runs of flows with an agent may start in one day.
    pub daily_run_limit: Option<u32>,
    /// What one card may use before it asks a person, or "none".
    #[schemars(extend("type" = ["number", "string", "null"]))]
    pub card_budget_usd: Option<f64>,
    pub card_budget_tokens: Option<i64>,
    /// In agent attempts, or "none".
    #[schemars(extend("type" = ["integer", "string", "null"]))]
    pub card_attempt_limit: Option<u32>,
    /// Such as `Mon-Fri 09:00-18:00`. Outside them, nothing starts.
    pub operating_hours: Option<Hours>,
    /// In which days and hours are counted.
    pub time_zone: String,
    /// For a harness's key, how many of its jobs may run at once on all runners together.
    pub harness_caps: BTreeMap<String, NonZeroU32>,
    /// A runner with less than this takes no job.
    pub min_free_disk_mb: u32,
    pub min_free_memory_mb: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Settings {
            verify_command: None,
            setup_command: None,
            preview_command: None,
            evidence: Switch::On,
            test_paths: None,
            default_agent: None,
            fallback_agents: None,
            lease_shared_s: 180,
            lease_exclusive_s: 600,
            stale_after_s: 60,
            log_retention_days: 30,
            daily_budget_usd: None,
            daily_budget_tokens: None,
            daily_run_limit: None,
            card_budget_usd: Some(50.0),
            card_budget_tokens: None,
            card_attempt_limit: Some(50),
            operating_hours: None,
            time_zone: "UTC".to_owned(),
            harness_caps: BTreeMap::new(),
            min_free_disk_mb: 250,
            min_free_memory_mb: 200,
        }
    }
}

impl Settings {
    pub fn value(&self, setting: Setting) -> Value {
        json!(self)[setting.as_str()].take()
    }

    /// These settings with some changed, or the reason that a change is not valid.
    ///
    /// A null or blank value puts a setting back to its default, and "none" lifts a limit.
    pub fn with(&self, changes: &Map<String, Value>) -> Result<Settings, String> {
        let mut values = json!(self);
        for (name, given) in changes {
            let setting = Setting::named(name)?;
            values[name] = changed_value(setting, &values[name], given);
            check_minimum(setting, &values[name])?;
        }
        let settings: Settings = document::from_value(&values).map_err(|reason| reason + ".")?;
        time::zone(&settings.time_zone)?;
        TestPaths::parse(settings.test_paths.as_deref().unwrap_or_default())?;
        Ok(settings)
    }

    /// Those that are not at their defaults, in the form that [`Self::with`] takes.
    pub fn changes(&self) -> Map<String, Value> {
        let defaults = Settings::default();
        let mut changes = Map::new();
        for &setting in Setting::ALL {
            let value = self.value(setting);
            if value != defaults.value(setting) {
                let value = if value.is_null() { NO_LIMIT.into() } else { value };
                changes.insert(setting.to_string(), value);
            }
        }
        changes
    }

    /// The names in `fallback_agents`.
    pub fn fallbacks(&self) -> impl Iterator<Item = &str> {
        let names = self.fallback_agents.as_deref().unwrap_or_default();
        names.split(',').map(str::trim).filter(|name| !name.is_empty())
    }

    pub fn zone(&self) -> jiff::tz::TimeZone {
        time::zone(&self.time_zone).unwrap_or(jiff::tz::TimeZone::UTC)
    }

    /// When the day that holds `now` began, and when it ends.
    pub fn day(&self, now: Time) -> Range<Time> {
        let today = now.in_zone(&self.zone());
        let start = |day: &jiff::ZonedDateTime| {
            day.start_of_day().map_or(now, |start| start.timestamp().into())
        };
        start(&today)..today.tomorrow().map_or(now, |tomorrow| start(&tomorrow))
    }

    /// As the team's own clocks show it.
    pub fn local(&self, time: Time) -> LocalTime {
        LocalTime { time, zone: self.zone() }
    }

    pub fn retention(&self) -> Duration {
        Duration::from_secs(u64::from(self.log_retention_days) * 24 * 60 * 60)
    }

    /// How long a job outlives its last heartbeat.
    pub fn lease(&self, isolation: Isolation) -> Duration {
        Duration::from_secs(u64::from(match isolation {
            Isolation::SharedClean => self.lease_shared_s,
            Isolation::Exclusive => self.lease_exclusive_s,
        }))
    }

    /// How long the board may keep a runner's request waiting. A runner counts its lease from when
    /// it sent a request, and can learn of the first renewal three holds later. A sixth of the
    /// shortest lease leaves half of it in hand.
    pub fn longest_hold(&self) -> Duration {
        Duration::from_secs(u64::from(self.lease_shared_s.min(self.lease_exclusive_s))) / 6
    }
}

/// What a setting becomes when it is given a value.
fn changed_value(setting: Setting, current: &Value, given: &Value) -> Value {
    if is_blank(given) {
        return Settings::default().value(setting);
    }
    let value_type = setting.value_type();
    if given == NO_LIMIT
        && let Some(lifted) = value_type.value_of_none()
    {
        return lifted;
    }
    // Only the harnesses that are named change.
    if value_type == SettingType::LimitPerHarness
        && let (Value::Object(current), Value::Object(given)) = (current, given)
    {
        let mut limits = current.clone();
        limits.extend(given.clone());
        limits.retain(|_, limit| !is_blank(limit) && *limit != NO_LIMIT);
        return limits.into();
    }
    given.clone()
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty())
}

fn check_minimum(setting: Setting, value: &Value) -> Result<(), String> {
    let value_type = setting.value_type();
    if let Some(minimum) = value_type.minimum()
        && value.as_f64().is_some_and(|number| number < minimum.into())
    {
        return Err(format!("{setting} cannot be {value}. It takes {}.", value_type.describe()));
    }
    Ok(())
}
