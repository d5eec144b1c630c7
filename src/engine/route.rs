//! Decides a run's next step. Every budget is counted from history, never kept as a counter.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use itertools::Itertools;

use crate::model::flow::{Edge, EdgeOutcome, Flow, Guard, Node};
use crate::model::run::failure::RunFailure;
use crate::model::run::{Attempt, Outcome};
use crate::model::time::Time;

const SAME_FAILURES_MAX: u32 = 3;
const VISITS_MAX: u32 = 20;
const WAITS_IN_A_ROW_MAX: usize = 3;
/// Links and machines fail several times running and then recover, which should need no person.
/// The limit is for a job that itself brings its runners down.
pub const LOSSES_IN_A_ROW_MAX: usize = 10;
const BACKOFF_MAX: Duration = Duration::from_secs(15 * 60);
/// How long a job waits, in all, for a remote that is out of reach.
pub const OUTAGE_WAIT_MAX: Duration = Duration::from_secs(30 * 60);
/// Jitter makes each wait up to twice as long.
const OUTAGE_BACKOFF_MAX: Duration = Duration::from_secs(30);

/// A run at the moment when one of its attempts has ended.
pub struct RunPosition<'a> {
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

/// What a run does after an attempt.
#[derive(Debug, PartialEq)]
pub enum NextStep<'a> {
    /// It waits for a person.
    Park,
    /// It makes another attempt in the same visit.
    Again {
        not_before: Option<Time>,
    },
    /// It takes an edge. With `ends_task`, the task in hand is finished and is checked off.
    Follow {
        edge: &'a Edge,
        ends_task: bool,
    },
    Fail(RunFailure),
}

/// Chooses the step that follows the run's latest attempt.
pub fn decide<'a>(situation: &RunPosition<'a>) -> NextStep<'a> {
    match situation.latest.outcome.expect("only a finished attempt is routed") {
        Outcome::NeedsInput => NextStep::Park,
        Outcome::Blocked => situation.wait_or_park(),
        Outcome::Steered => NextStep::Again { not_before: None },
        Outcome::Lost => situation.replace_or_park(),
        Outcome::Succeeded => situation.follow(EdgeOutcome::Succeeded),
        Outcome::Partial => situation.follow(EdgeOutcome::Partial),
        Outcome::Failed => {
            if let Some(failure) = situation.repeated_failure() {
                return NextStep::Fail(failure);
            }
            situation.retry().unwrap_or_else(|| situation.follow(EdgeOutcome::Failed))
        }
    }
}

/// When to try a node again that has said "not yet", or `None` if it has said so for too long.
pub fn next_try(node: &Node, first_try: Time, now: Time) -> Option<Time> {
    if now.since(first_try) >= node.check_timeout() {
        return None;
    }
    Some(now + node.check_interval())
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

impl<'a> RunPosition<'a> {
    fn wait_or_park(&self) -> NextStep<'a> {
        let waits = self.count_in_a_row(|attempt| {
            attempt.outcome == Some(Outcome::Blocked) && attempt.resume_at.is_some()
        });
        // The remainder starts the count again after a person has resumed a parked run.
        match waits % (WAITS_IN_A_ROW_MAX + 1) {
            0 => NextStep::Park,
            _ => NextStep::Again { not_before: self.latest.resume_at },
        }
    }

    fn replace_or_park(&self) -> NextStep<'a> {
        let losses = self.count_in_a_row(|attempt| attempt.outcome == Some(Outcome::Lost));
        match losses % LOSSES_IN_A_ROW_MAX {
            0 => NextStep::Park,
            _ => NextStep::Again { not_before: None },
        }
    }

    /// The circuit breaker: the run fails once too many of its failures have said the same.
    fn repeated_failure(&self) -> Option<RunFailure> {
        let Attempt { signature, fan_out_branch_id: branch, node_key, .. } = self.latest;
        let is_the_same = |attempt: &&Attempt| {
            attempt.outcome == Some(Outcome::Failed)
                && attempt.signature == *signature
                && (branch.is_none() || attempt.fan_out_branch_id == *branch)
        };
        let times = self.history.iter().filter(is_the_same).count() as u32;
        if times < SAME_FAILURES_MAX + self.retries {
            return None;
        }
        Some(RunFailure::SameFailureAgain { node: node_key.clone(), times })
    }

    /// Another attempt after a failure, if the visit has one left.
    fn retry(&self) -> Option<NextStep<'a>> {
        let node = self.node()?;
        let failures = self.failures_in_this_visit();
        if node.kind.is_control() || failures > node.max_retries.saturating_add(self.retries) {
            return None;
        }
        let Some(first_wait) = node.backoff() else {
            return Some(NextStep::Again { not_before: None });
        };
        let wait = first_wait.saturating_mul(2u32.saturating_pow(failures - 1)).min(BACKOFF_MAX);
        Some(NextStep::Again { not_before: Some(self.now + wait) })
    }

    fn failures_in_this_visit(&self) -> u32 {
        self.attempts_at(&self.latest.node_key)
            .filter(|attempt| attempt.visit == self.latest.visit)
            .filter(|attempt| attempt.outcome == Some(Outcome::Failed))
            .count() as u32
    }

    fn follow(&self, outcome: EdgeOutcome) -> NextStep<'a> {
        let Some(edge) = self.edge(outcome).or_else(|| self.edge(EdgeOutcome::Failed)) else {
            return NextStep::Fail(self.missing_edge(outcome));
        };
        if let Some(failure) = self.cap_reached_on(edge) {
            return NextStep::Fail(failure);
        }
        let mut alternatives = self.flow.edges_from(&edge.from).filter(|other| other.on == edge.on);
        NextStep::Follow { edge, ends_task: alternatives.any(|other| other.when.is_some()) }
    }

    fn missing_edge(&self, outcome: EdgeOutcome) -> RunFailure {
        let node = self.latest.node_key.clone();
        let is_checked = self.node().is_some_and(|node| node.success_check.is_some());
        if outcome == EdgeOutcome::Failed && is_checked {
            return RunFailure::CheckNeverPassed { node, attempts: self.failures_in_this_visit() };
        }
        RunFailure::NoEdge { node, outcome }
    }

    /// The failure, if the edge has been taken too often or its node visited too often.
    fn cap_reached_on(&self, edge: &'a Edge) -> Option<RunFailure> {
        let label = Some(edge.label());
        let times = self.attempts_at(&edge.from).filter(|attempt| attempt.edge == label).count();
        let times = times as u32;
        if edge.max_loops.is_some_and(|max| times >= max.saturating_add(self.retries)) {
            return Some(RunFailure::EdgeUsedUp {
                from: edge.from.clone(),
                to: edge.to.clone(),
                times,
            });
        }
        // A guarded edge starts on another task or leaves the loop, where the count is a new one.
        let changes_task = edge.when.is_some() && self.latest.task_id.is_some();
        let visits =
            self.attempts_at(&edge.to).map(|attempt| attempt.visit).unique().count() as u32;
        if !changes_task && visits >= VISITS_MAX + self.retries {
            return Some(RunFailure::TooManyVisits { node: edge.to.clone(), visits });
        }
        None
    }

    /// The edge for an outcome. One whose guard holds comes before one with no guard.
    fn edge(&self, outcome: EdgeOutcome) -> Option<&'a Edge> {
        let guard_that_holds = if self.tasks_remain { Guard::Remaining } else { Guard::Exhausted };
        let edge_with = |guard: Option<Guard>| {
            let mut edges = self.flow.edges_from(&self.latest.node_key);
            edges.find(|edge| edge.on == Some(outcome) && edge.when == guard)
        };
        edge_with(Some(guard_that_holds)).or_else(|| edge_with(None))
    }

    fn node(&self) -> Option<&'a Node> {
        self.flow.node(&self.latest.node_key)
    }

    /// The attempts at a node that count against the same budgets as the latest one.
    fn attempts_at(&self, key: &'a str) -> impl Iterator<Item = &'a Attempt> {
        let latest = self.latest;
        self.history.iter().filter(move |attempt| {
            attempt.node_key == key
                && attempt.fan_out_branch_id == latest.fan_out_branch_id
                && attempt.task_id == latest.task_id
        })
    }

    /// How many of the newest finished attempts on the latest one's branch pass the test.
    fn count_in_a_row(&self, test: impl Fn(&Attempt) -> bool) -> usize {
        self.history
            .iter()
            .filter(|attempt| attempt.fan_out_branch_id == self.latest.fan_out_branch_id)
            .filter(|attempt| attempt.outcome.is_some())
            .rev()
            .take_while(|attempt| test(attempt))
            .count()
    }
}
