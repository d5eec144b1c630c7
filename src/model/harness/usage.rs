//! How much of its plan an agent CLI has used, and when a runner should stop using it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::input::json_path::{Condition, JsonPath};
use crate::model::time::Time;
use crate::model::vocabulary::vocabulary;

/// How to read how much of its plan a CLI has used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UsageRule {
    pub source: UsageSource,
    /// Which events hold a reading.
    #[serde(rename = "match", default, skip_serializing_if = "Option::is_none")]
    pub when: Option<Condition>,
    /// For the source `command`: a shell line that prints events. It runs after each job.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// It also runs this often.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub interval_min: Option<u32>,
    #[serde(default)]
    pub used_unit: UsedUnit,
    #[serde(default)]
    pub resets_unit: ResetsUnit,
    #[serde(default)]
    pub windows: Vec<WindowRule>,
    /// An event that says the limit has been reached, whatever the windows show.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pause_now: Option<PauseRule>,
}

/// Where an event holds the use of one window, such as five hours or a week.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WindowRule {
    pub label: String,
    pub used_path: JsonPath,
    pub resets_path: JsonPath,
    /// In percent.
    pub pause_at: f64,
}

/// Which event says that a limit has been reached, and when it resets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PauseRule {
    pub when: Condition,
    pub resets_path: JsonPath,
}

vocabulary! {
    /// Where readings of usage come from.
    UsageSource { Output = "output", Command = "command", None = "none" }
}

vocabulary! {
    /// The unit in which a CLI gives its usage.
    #[derive(Default)]
    UsedUnit { #[default] Percent = "percent", Fraction = "fraction" }
}

vocabulary! {
    /// The form in which a CLI gives the time of a reset.
    #[derive(Default)]
    ResetsUnit { #[default] EpochSeconds = "epoch_s", EpochMillis = "epoch_ms", Rfc3339 = "rfc3339" }
}

/// What one runner has seen of one harness. Each part lapses at its own reset.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Usage {
    pub windows: Vec<UsageWindow>,
    pub refused_until: Option<Time>,
}

/// How much of one window of a CLI's plan is used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct UsageWindow {
    pub label: String,
    pub used_pct: f64,
    pub pause_at: f64,
    pub resets_at: Time,
}

impl Usage {
    /// When the CLI may be used again, if it is at a limit now.
    pub fn paused_until(&self, now: Time) -> Option<Time> {
        let full = self.windows.iter().filter(|window| window.used_pct >= window.pause_at);
        full.map(|window| window.resets_at)
            .chain(self.refused_until)
            .max()
            .filter(|reset| *reset > now)
    }

    /// Takes in the readings that an event holds.
    pub fn observe(&mut self, rule: &UsageRule, event: &Value) {
        if rule.when.as_ref().is_some_and(|when| !when.holds(event)) {
            return;
        }
        let reset = |path: &JsonPath| match (rule.resets_unit, *path.find(event).first()?) {
            (ResetsUnit::EpochSeconds, value) => Some(Time((value.as_f64()? * 1000.0) as i64)),
            (ResetsUnit::EpochMillis, value) => Some(Time(value.as_f64()? as i64)),
            (ResetsUnit::Rfc3339, value) => serde_json::from_value(value.clone()).ok(),
        };
        let scale = if rule.used_unit == UsedUnit::Fraction { 100.0 } else { 1.0 };
        for WindowRule { label, used_path, resets_path, pause_at } in &rule.windows {
            let used = used_path.find(event).first().and_then(|used| used.as_f64());
            if let Some((used, resets_at)) = used.zip(reset(resets_path)) {
                self.windows.retain(|window| window.label != *label);
                self.windows.push(UsageWindow {
                    label: label.clone(),
                    used_pct: used * scale,
                    pause_at: *pause_at,
                    resets_at,
                });
            }
        }
        if let Some(pause) = &rule.pause_now {
            self.refused_until =
                if pause.when.holds(event) { reset(&pause.resets_path) } else { None };
        }
    }
}
