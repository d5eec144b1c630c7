//! Adds up the cost and the tokens in a CLI's events.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::model::harness::{AmountRule, StreamRules};
use crate::model::run::spend::{Spend, to_a_nanodollar};

/// Adds up the cost and the tokens in the events that it is given.
#[derive(Default)]
pub struct SpendMeter {
    cost: RunningSum,
    tokens: RunningSum,
}

/// The sum of either the cost or the tokens so far.
#[derive(Default)]
struct RunningSum {
    sum: Option<f64>,
    /// The values of the rule's `once_per` that have been counted.
    counted: BTreeSet<String>,
}

/// What one run of a CLI used.
#[derive(Debug, PartialEq)]
pub struct RunSpend {
    pub own: Spend,
    /// The session's totals, for its next run to subtract.
    pub session: Spend,
}

impl SpendMeter {
    pub fn read(&mut self, cost: Option<&AmountRule>, tokens: Option<&AmountRule>, event: &Value) {
        self.cost.add(cost, event);
        self.tokens.add(tokens, event);
    }

    /// Works out what a run used from its own events, which this meter has read, and from the
    /// session's `records`. Either may leave something out, so the higher figure counts.
    pub fn used(
        &self,
        rules: Option<&StreamRules>,
        records: &SpendMeter,
        before: Spend,
    ) -> RunSpend {
        let cost_rule = rules.and_then(|rules| rules.cost.as_ref());
        let tokens_rule = rules.and_then(|rules| rules.tokens.as_ref());
        let tokens_before = before.tokens.map(|tokens| tokens as f64);
        let (cost, session_cost) = self.cost.split(cost_rule, &records.cost, before.cost);
        let (tokens, session_tokens) =
            self.tokens.split(tokens_rule, &records.tokens, tokens_before);
        let spend = |cost: Option<f64>, tokens: Option<f64>| Spend {
            cost: cost.map(to_a_nanodollar),
            tokens: tokens.map(|tokens| tokens as i64),
        };
        RunSpend { own: spend(cost, tokens), session: spend(session_cost, session_tokens) }
    }
}

impl RunningSum {
    fn add(&mut self, rule: Option<&AmountRule>, event: &Value) {
        let Some(rule) = rule else { return };
        if !rule.when.holds(event) {
            return;
        }
        let parts = rule.sum.iter().flat_map(|path| path.find(event)).filter_map(Value::as_f64);
        let Some(sum) = parts.reduce(|sum, part| sum + part) else { return };
        if let Some(path) = &rule.once_per
            && let Some(id) = path.texts(event).next()
            && !self.counted.insert(id.to_owned())
        {
            return;
        }
        let earlier = if rule.whole_session { 0.0 } else { self.sum.unwrap_or(0.0) };
        self.sum = Some(earlier + sum);
    }

    /// Returns this run's own part, and the session's total.
    fn split(
        &self,
        rule: Option<&AmountRule>,
        recorded: &RunningSum,
        before: Option<f64>,
    ) -> (Option<f64>, Option<f64>) {
        let earlier = before.unwrap_or(0.0);
        // A total below the last one is from a run that failed before it loaded the session.
        let growth = |total: f64| (total - earlier).max(0.0);
        let is_a_total = rule.is_some_and(|rule| rule.whole_session);
        let printed = if is_a_total { self.sum.map(growth) } else { self.sum };
        let recorded = recorded.sum.map(growth);
        let own = [printed, recorded].into_iter().flatten().reduce(f64::max);
        // The next run subtracts this from the records, so it holds nothing that they leave out.
        let added = if is_a_total { own } else { recorded.or(printed) };
        let session = match added {
            Some(added) => Some(earlier + added),
            None => before,
        };
        (own, session)
    }
}
