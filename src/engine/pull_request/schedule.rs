//! Shares a budget of requests among the pull requests that one machine watches on one host.
//!
//! Conditional requests are not enough. A forge's reply about one pull request changes with each push
//! to the repository, and is then counted.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::wait::Waiting;
use crate::model::ids::AttemptId;
use crate::model::time::Time;

/// The requests that may be counted at once, and those that are added in an hour. Together they are
/// under 1,000, which is a fifth of what an account may send.
const BURST: f64 = 400.0;
const ADDED_HOURLY: f64 = 500.0;
/// What is set aside for each pull request whose turn comes first.
const COST_OF_A_LOOK: f64 = 4.0;
/// Each pull request adds this to the others' intervals, since uncounted requests are limited too.
const SPACING: Duration = Duration::from_secs(2);
/// One that has not asked for this long has left its node, and holds no other back.
const ACTIVE_FOR: Duration = Duration::from_secs(5 * 60);
const KEPT_FOR: Duration = Duration::from_secs(14 * 24 * 60 * 60);

/// The budget, and what is remembered of each pull request.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Schedule {
    /// The counted requests that time has not yet made up for.
    spent: f64,
    spent_as_of: Time,
    entries: BTreeMap<String, Entry>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Entry {
    asked_at: Time,
    looked_at: Time,
    watch: Watch,
}

/// What one attempt at a node has learnt of its pull request.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Watch {
    pub attempt: AttemptId,
    pub number: Option<u64>,
    pub url: Option<String>,
    pub waiting: Option<Waiting>,
}

impl Schedule {
    /// Whether a pull request may be looked at now. When requests are short, those that have gone
    /// longest without a look come first.
    pub fn take_a_turn(&mut self, key: &str, now: Time) -> bool {
        self.move_on_to(now);
        let entry = self.entries.entry(key.to_owned()).or_default();
        entry.asked_at = now;
        let looked_at = entry.looked_at;
        let mut others = 0;
        let mut ahead = 0;
        for (other_key, other) in &self.entries {
            if other_key != key && now.since(other.asked_at) < ACTIVE_FOR {
                others += 1;
                ahead += u32::from((other.looked_at, other_key.as_str()) < (looked_at, key));
            }
        }
        let is_due = now.since(looked_at) >= SPACING * others;
        is_due && BURST - self.spent >= COST_OF_A_LOOK * f64::from(ahead + 1)
    }

    /// What this attempt has learnt so far.
    pub fn watch_of(&self, key: &str, attempt: AttemptId) -> Watch {
        match self.entries.get(key) {
            Some(entry) if entry.watch.attempt == attempt => entry.watch.clone(),
            _ => Watch { attempt, ..Watch::default() },
        }
    }

    /// Records a look, with how many of its requests were counted. `watch` is `None` if it was the last.
    pub fn record_a_look(&mut self, key: &str, watch: Option<Watch>, counted: u64, now: Time) {
        self.move_on_to(now);
        self.spent += counted as f64;
        match watch {
            Some(watch) => {
                self.entries.insert(key.to_owned(), Entry { asked_at: now, looked_at: now, watch });
            }
            None => {
                self.entries.remove(key);
            }
        }
    }

    fn move_on_to(&mut self, now: Time) {
        let hours = now.since(self.spent_as_of).as_secs_f64() / 3600.0;
        self.spent = (self.spent - hours * ADDED_HOURLY).max(0.0);
        // Another process may have read the clock a moment later, or it may have been set back.
        if now > self.spent_as_of || self.spent_as_of.since(now) > ACTIVE_FOR {
            self.spent_as_of = now;
        }
        self.entries.retain(|_, entry| now.since(entry.asked_at) < KEPT_FOR);
        for entry in self.entries.values_mut() {
            entry.asked_at = entry.asked_at.min(self.spent_as_of);
            entry.looked_at = entry.looked_at.min(self.spent_as_of);
        }
    }
}
