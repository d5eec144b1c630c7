//! The board's own record and its settings.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::flow::Isolation;
use super::{document, text};

#[derive(Clone, Debug)]
pub struct BoardInfo {
    pub id: String,
    pub name: String,
    pub key: String,
    /// The fingerprint of each template that the board was made from or given since.
    pub templates: Vec<String>,
    pub settings: Settings,
    pub paused: bool,
    /// Raised by each change to a harness, so that runners know to fetch them again.
    pub harness_revision: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// What a gate runs when it has no command of its own.
    pub verify_command: Option<String>,
    /// What makes a new worktree ready, such as `npm ci`.
    pub setup_command: Option<String>,
    /// The agent for nodes that name none.
    pub default_agent: Option<String>,
    pub lease_shared_s: u32,
    pub lease_exclusive_s: u32,
    /// How long a runner may be silent and still count as connected.
    pub stale_after_s: u32,
    /// How long finished runs keep their logs, and landed cards their checkpoints and salvage.
    pub log_retention_days: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Settings {
            verify_command: None,
            setup_command: None,
            default_agent: None,
            lease_shared_s: 180,
            lease_exclusive_s: 600,
            stale_after_s: 60,
            log_retention_days: 30,
        }
    }
}

impl Settings {
    /// A null or blank value puts a setting back to its default.
    pub fn with(&self, changes: &Map<String, Value>) -> Result<Settings, String> {
        let (mut merged, defaults) = (serde_json::json!(self), serde_json::json!(Self::default()));
        for (name, value) in changes {
            let Some(default) = defaults.get(name) else {
                let names = defaults.as_object().into_iter().flat_map(Map::keys);
                let hint = text::suggest(name, names.map(String::as_str));
                return Err(format!("There is no setting named {name:?}. {hint}"));
            };
            let is_blank = value.is_null() || value.as_str().is_some_and(|v| v.trim().is_empty());
            merged[name] = if is_blank { default } else { value }.clone();
        }
        let settings: Settings = document::from_value(&merged).map_err(|reason| reason + ".")?;
        if [settings.lease_shared_s, settings.lease_exclusive_s, settings.stale_after_s]
            .contains(&0)
        {
            return Err("A setting in seconds must be at least 1.".to_owned());
        }
        Ok(settings)
    }

    pub fn retention(&self) -> Duration {
        Duration::from_secs(u64::from(self.log_retention_days) * 24 * 60 * 60)
    }

    pub fn lease(&self, isolation: Isolation) -> Duration {
        Duration::from_secs(u64::from(match isolation {
            Isolation::SharedClean => self.lease_shared_s,
            Isolation::Exclusive => self.lease_exclusive_s,
        }))
    }

    /// A runner counts its lease from when it sent a request, and can learn of the first renewal
    /// three holds later. A sixth of the shortest lease leaves half of it in hand.
    pub fn longest_hold(&self) -> Duration {
        Duration::from_secs(u64::from(self.lease_shared_s.min(self.lease_exclusive_s))) / 6
    }
}
