//! The counts, times and costs of a group of attempts, such as one node's.

use std::collections::BTreeMap;

use super::numbers::{Percentiles, Sum, Values};
use super::spans::AttemptSpan;
use crate::model::flow::metrics::AttemptFigures;
use crate::model::run::Outcome;

/// What has been counted of some attempts.
#[derive(Default)]
pub struct AttemptCounts {
    pub totals: AttemptTotals,
    visits: u32,
    laps: u32,
    verdicts: BTreeMap<&'static str, u32>,
    durations: Values,
    costs: Values,
    waits: Values,
    holds: Values,
}

/// The part of that which is also summed for whole runs and roles.
#[derive(Clone, Copy, Default)]
pub struct AttemptTotals {
    pub work: Sum,
    pub rework: Sum,
    pub cost: Sum,
    /// Agents' attempts whose CLI reported no cost.
    pub cost_unknown: u32,
    pub tokens: Option<i64>,
}

impl AttemptCounts {
    pub fn add(&mut self, span: &AttemptSpan) {
        let attempt = span.attempt;
        self.totals.add(span);
        self.visits += u32::from(span.opens_a_visit);
        self.laps += u32::from(span.is_a_lap);
        *self.verdicts.entry(attempt.outcome.map_or("revoked", Outcome::as_str)).or_default() += 1;
        self.durations.add(span.seconds);
        if let Some(cost) = attempt.spend.cost {
            self.costs.add(cost);
        }
        match span.gap {
            Some(gap) if gap.was_held => self.holds.add(gap.seconds),
            Some(gap) => self.waits.add(gap.seconds),
            None => {}
        }
    }

    pub fn merge(&mut self, other: AttemptCounts) {
        self.totals.merge(other.totals);
        self.visits += other.visits;
        self.laps += other.laps;
        for (verdict, count) in other.verdicts {
            *self.verdicts.entry(verdict).or_default() += count;
        }
        self.durations.merge(other.durations);
        self.costs.merge(other.costs);
        self.waits.merge(other.waits);
        self.holds.merge(other.holds);
    }

    /// Their figures. For a fix node, `rewound` is the rework of other nodes that followed from it.
    pub fn figures(&mut self, rewound: Option<Sum>, percentiles: Percentiles) -> AttemptFigures {
        let AttemptTotals { work, rework, cost, cost_unknown, tokens } = self.totals;
        let runs = self.durations.sum.count;
        let verdicts = self.verdicts.iter().map(|(verdict, count)| (verdict.to_string(), *count));
        AttemptFigures {
            runs,
            attempts_mean: (self.visits > 0).then(|| f64::from(runs) / f64::from(self.visits)),
            verdict_split: verdicts.collect(),
            loop_laps: self.laps,
            duration_p50: self.durations.percentile(0.5, percentiles),
            duration_p95: self.durations.percentile(0.95, percentiles),
            duration_total: self.durations.sum.total(),
            cost_p50: self.costs.percentile(0.5, percentiles),
            cost_p95: self.costs.percentile(0.95, percentiles),
            cost_total: cost.total_if_any(),
            cost_unknown,
            tokens_total: tokens,
            wait_p50: self.waits.percentile(0.5, percentiles),
            wait_p95: self.waits.percentile(0.95, percentiles),
            wait_total: self.waits.sum.total(),
            wait_count: self.waits.sum.count,
            held_p50: self.holds.percentile(0.5, percentiles),
            held_p95: self.holds.percentile(0.95, percentiles),
            held_total: self.holds.sum.total(),
            held_count: self.holds.sum.count,
            work_total: work.total(),
            work_count: work.count,
            rework_total: rework.total(),
            rework_count: rework.count,
            rewind_total: rewound.map(Sum::total),
            rewind_count: rewound.map(|sum| sum.count),
        }
    }
}

impl AttemptTotals {
    pub fn add(&mut self, span: &AttemptSpan) {
        let attempt = span.attempt;
        if span.is_rework {
            self.rework.add(span.seconds);
        } else {
            self.work.add(span.seconds);
        }
        match attempt.spend.cost {
            Some(cost) => self.cost.add(cost),
            None => self.cost_unknown += u32::from(attempt.agent.is_some()),
        }
        self.add_tokens(attempt.spend.tokens);
    }

    pub fn merge(&mut self, other: AttemptTotals) {
        self.work.merge(other.work);
        self.rework.merge(other.rework);
        self.cost.merge(other.cost);
        self.cost_unknown += other.cost_unknown;
        self.add_tokens(other.tokens);
    }

    fn add_tokens(&mut self, tokens: Option<i64>) {
        if let Some(tokens) = tokens {
            self.tokens = Some(self.tokens.unwrap_or(0).saturating_add(tokens));
        }
    }
}
