//! Keeps track of how much of its plan each agent CLI has used, for the board to plan around.

use std::time::Duration;

use serde_json::Value;

use super::Runner;
use crate::model::harness::Harness;
use crate::model::time::Time;
use crate::model::usage::{Usage, UsageSource};

const POLL_TIME_MAX: Duration = Duration::from_secs(20);

impl Runner {
    pub(super) fn observe_usage(&self, harness: &Harness, source: UsageSource, event: &Value) {
        if let Some(rule) = harness.usage.as_ref().filter(|rule| rule.source == source) {
            self.update_usage(harness, |usage| usage.observe(rule, event));
        }
    }

    /// A reading that cannot be had pauses nothing.
    pub(super) fn poll_usage(&self, harness: &Harness) {
        let Some(line) = harness.usage.as_ref().and_then(|rule| rule.command.as_ref()) else {
            return;
        };
        let argv = ["/bin/sh", "-c", line].map(Into::into).into();
        let printed = self
            .run_errand(argv, &self.trees.folder, &harness.credentials, [], POLL_TIME_MAX)
            .map(|(_, printed)| printed);
        for event in
            printed.unwrap_or_default().lines().filter_map(|line| serde_json::from_str(line).ok())
        {
            self.observe_usage(harness, UsageSource::Command, &event);
        }
    }

    /// Returns when the harness may be used again, if it is paused. The board hears of that before
    /// it hears the job's result, or it would hand over the next job for the same harness.
    pub(super) fn settle_usage(
        &self,
        harness: &Harness,
        refused_for: Option<Duration>,
    ) -> Option<Time> {
        self.poll_usage(harness);
        let now = Time::from(jiff::Timestamp::now());
        let paused_until = self.update_usage(harness, |usage| {
            usage.refused_until = refused_for.map(|wait| now + wait).or(usage.refused_until);
            usage.paused_until(now)
        })?;
        log::info!(
            "{} is paused until {}, because of its usage limit.",
            harness.key,
            jiff::Timestamp::from(paused_until)
        );
        self.beat(0).ok();
        Some(paused_until)
    }

    fn update_usage<T>(&self, harness: &Harness, change: impl FnOnce(&mut Usage) -> T) -> T {
        change(self.inventory.lock().usage.entry(harness.key.clone()).or_default())
    }
}
