//! Keeps things that recur from being done too often.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// How often the runner's log repeats that it is idle, or that the board is down.
pub const REPEAT_A_MESSAGE_AFTER: Duration = Duration::from_secs(300);

/// When each thing that recurs was last done, by its name.
#[derive(Default)]
pub struct Schedule(BTreeMap<String, Instant>);

impl Schedule {
    /// Whether it is time to do something again. If so, it counts as done now.
    pub fn is_due(&mut self, name: &str, every: Duration) -> bool {
        let is_due = self.0.get(name).is_none_or(|last| last.elapsed() >= every);
        if is_due {
            self.0.insert(name.to_owned(), Instant::now());
        }
        is_due
    }
}
