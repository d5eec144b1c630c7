//! Decides a run's next step. Every budget is counted from history, never kept as a counter.

use std::collections::BTreeSet;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};

use crate::model::flow::{Edge, EdgeOutcome, Flow, Guard, Node};
use crate::model::run::{Attempt, Outcome};
use crate::model::text;
use crate::model::time::Time;

const SAME_FAILURES_MAX: u32 = 3;
const VISITS_MAX: u32 = 20;
const WAITS_IN_A_ROW_MAX: usize = 3;
const LOSSES_IN_A_ROW_MAX: usize = 3;
const BACKOFF_MAX: Duration = Duration::from_secs(15 * 60);
/// How long a job waits, in all, for a remote that is out of reach.
pub const OUTAGE_WAIT_MAX: Duration = Duration::from_secs(30 * 60);
/// Jitter makes each wait up to twice as long.
const OUTAGE_BACKOFF_MAX: Duration = Duration::from_secs(30);

pub struct Situation<'a> {
    pub flow: &'a Flow,
    /// The run's attempts, oldest first, `latest` among them.
    pub history: &'a [Attempt],
    pub latest: &'a Attempt,
    /// A person's retries, each of which adds one to every cap.
    pub retries: u32,
    /// Some task other than the one in hand is not done.
    pub tasks_remain: bool,
    pub now: Time,
}

#[derive(Debug, PartialEq)]
pub enum Step<'a> {
    Park,
    Again {
        not_before: Option<Time>,
    },
    /// `ends_task`: the task in hand is finished, and is to be checked off.
    Follow {
        edge: &'a Edge,
        ends_task: bool,
    },
    Fail(String),
}

pub fn decide<'a>(situation: &Situation<'a>) -> Step<'a> {
    let latest = situation.latest;
    let on = match latest.outcome.expect("only a finished attempt is routed") {
        Outcome::NeedsInput => return Step::Park,
        Outcome::Blocked => return situation.wait_or_park(),
        Outcome::Steered => return Step::Again { not_before: None },
        Outcome::Lost => return situation.replace_or_park(),
        Outcome::Succeeded => EdgeOutcome::Succeeded,
        Outcome::Partial => EdgeOutcome::Partial,
        Outcome::Failed => EdgeOutcome::Failed,
    };
    if on == EdgeOutcome::Failed
        && let Some(step) = situation.trip_the_breaker().or_else(|| situation.retry())
    {
        return step;
    }
    situation.follow(on)
}

/// When to try a node again that has said "not yet", or `None` if it has said so for too long.
pub fn next_try(node: &Node, first_try: Time, now: Time) -> Option<Time> {
    (now.since(first_try) < node.check_timeout()).then(|| now + node.check_interval())
}

/// How long to wait after a remote was out of reach, or `None` if it is time to ask a person.
/// It counts waits and not the clock, so a night's sleep uses up none. `seed` spreads jobs out.
pub fn wait_after_an_outage(earlier_outages: u32, seed: u64) -> Option<Duration> {
    ExponentialBuilder::new()
        .with_jitter()
        .with_jitter_seed(seed)
        .with_max_delay(OUTAGE_BACKOFF_MAX)
        .without_max_times()
        .with_total_delay(Some(OUTAGE_WAIT_MAX))
        .build()
        .nth(earlier_outages as usize)
}

impl<'a> Situation<'a> {
    fn wait_or_park(&self) -> Step<'a> {
        let waits = self.streak(|e| e.outcome == Some(Outcome::Blocked) && e.resume_at.is_some());
        // The remainder starts the count again after a person has resumed a parked run.
        match waits % (WAITS_IN_A_ROW_MAX + 1) {
            0 => Step::Park,
            _ => Step::Again { not_before: self.latest.resume_at },
        }
    }

    fn replace_or_park(&self) -> Step<'a> {
        match self.streak(|e| e.outcome == Some(Outcome::Lost)) % LOSSES_IN_A_ROW_MAX {
            0 => Step::Park,
            _ => Step::Again { not_before: None },
        }
    }

    fn trip_the_breaker(&self) -> Option<Step<'a>> {
        let Attempt { signature, fan_out_branch_id, node_key, .. } = self.latest;
        let same = self.history.iter().filter(|e| {
            e.outcome == Some(Outcome::Failed)
                && e.signature == *signature
                && (fan_out_branch_id.is_none() || e.fan_out_branch_id == *fan_out_branch_id)
        });
        let times = same.count() as u32;
        (times >= SAME_FAILURES_MAX + self.retries).then(|| {
            Step::Fail(format!(
                "The same failure has now happened {times} times, last in `{node_key}`, so trying \
                 again is unlikely to help. (circuit_breaker)"
            ))
        })
    }

    fn retry(&self) -> Option<Step<'a>> {
        let node = self.node().filter(|node| !node.kind.is_control())?;
        let failures = self.failures_in_this_visit();
        (failures <= node.max_retries.saturating_add(self.retries)).then(|| {
            let doubled = |first: Duration| first.saturating_mul(2u32.saturating_pow(failures - 1));
            let wait = node.backoff().map(|first| doubled(first).min(BACKOFF_MAX));
            Step::Again { not_before: wait.map(|wait| self.now + wait) }
        })
    }

    fn failures_in_this_visit(&self) -> u32 {
        let of_this_visit = self.at(&self.latest.node_key).filter(|e| e.visit == self.latest.visit);
        of_this_visit.filter(|e| e.outcome == Some(Outcome::Failed)).count() as u32
    }

    fn follow(&self, on: EdgeOutcome) -> Step<'a> {
        let key = &self.latest.node_key;
        let Some(edge) = self.edge(on).or_else(|| self.edge(EdgeOutcome::Failed)) else {
            if on == EdgeOutcome::Failed
                && self.node().is_some_and(|node| node.success_check.is_some())
            {
                return Step::Fail(format!(
                    "This card is a dead letter: `{key}` has not passed its check in {}, and has none left. (no_route_for_outcome)",
                    text::count(self.failures_in_this_visit() as usize, "attempt")
                ));
            }
            return Step::Fail(format!(
                "The node `{key}` ended as {on}, and the flow has no edge for that. \
                 (no_route_for_outcome)"
            ));
        };
        let label = Some(edge.label());
        let taken = self.at(key).filter(|e| e.edge == label).count();
        if edge.max_loops.is_some_and(|max| taken as u32 >= max.saturating_add(self.retries)) {
            return Step::Fail(format!(
                "The node `{key}` has already led to `{}` {}, which is all that the flow allows. \
                 (loop_budget_exhausted)",
                edge.to,
                text::count(taken, "time")
            ));
        }
        // A guarded edge starts on another task or leaves the loop, where the count is a new one.
        let visits = self.at(&edge.to).map(|e| e.visit).collect::<BTreeSet<_>>().len() as u32;
        let changes_task = edge.when.is_some() && self.latest.task_id.is_some();
        if !changes_task && visits >= VISITS_MAX + self.retries {
            return Step::Fail(format!(
                "The run has visited `{}` {visits} times without getting past it. \
                 (visit_cap_exceeded)",
                edge.to
            ));
        }
        let mut siblings = self.flow.edges_from(key).filter(|other| other.on == edge.on);
        Step::Follow { edge, ends_task: siblings.any(|other| other.when.is_some()) }
    }

    fn edge(&self, on: EdgeOutcome) -> Option<&'a Edge> {
        let holds = if self.tasks_remain { Guard::Remaining } else { Guard::Exhausted };
        let with = |when: Option<Guard>| {
            let mut edges = self.flow.edges_from(&self.latest.node_key);
            edges.find(|edge| edge.on == Some(on) && edge.when == when)
        };
        with(Some(holds)).or_else(|| with(None))
    }

    fn node(&self) -> Option<&'a Node> {
        self.flow.node(&self.latest.node_key)
    }

    /// The attempts of a node that count against the same budgets as the latest one.
    fn at(&self, key: &'a str) -> impl Iterator<Item = &'a Attempt> {
        let scope = (self.latest.fan_out_branch_id, self.latest.task_id);
        self.history
            .iter()
            .filter(move |e| e.node_key == key && (e.fan_out_branch_id, e.task_id) == scope)
    }

    fn streak(&self, counts: impl Fn(&Attempt) -> bool) -> usize {
        let strand =
            self.history.iter().filter(|e| e.fan_out_branch_id == self.latest.fan_out_branch_id);
        strand.filter(|e| e.outcome.is_some()).rev().take_while(|e| counts(e)).count()
    }
}
