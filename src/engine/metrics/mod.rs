//! Sums a flow's history by node, role, version and agent.

mod spans;

use std::collections::BTreeMap;

use self::spans::AttemptSpan;
use crate::model::flow::metrics::{
    AgentMetrics, AttemptFigures, Metrics, MetricsQuery, MetricsScope, NodeMetrics, RoleMetrics,
    RunHistory, RunTotals, VersionMetrics,
};
use crate::model::flow::{Flow, NodeRole};
use crate::model::run::{Outcome, Run};
use crate::model::time::Time;

/// Sums the runs that began from `start` on.
///
/// `versions` has the current one, which is the last, and each that a run is on.
pub fn measure(
    query: &MetricsQuery,
    history: &[RunHistory],
    versions: &BTreeMap<u32, Flow>,
    start: Time,
) -> Metrics {
    let (_, current) = versions.last_key_value().expect("a flow has a version");
    let all_spans: Vec<_> = history
        .iter()
        .flat_map(|run| spans::of(run, &versions[&run.run.flow_version]))
        .filter(|span| span.started_at >= start)
        .collect();
    let all_runs = history.iter().map(|history| &history.run);
    let all = Sample {
        runs: all_runs.filter(|run| run.started_at >= start).collect(),
        spans: all_spans.iter().collect(),
    };
    let statistics = Statistics { has_percentiles: query.card.is_none() };

    let mut by_version = Vec::new();
    for &version in versions.keys() {
        let sample = all.of_version(version);
        if !sample.runs.is_empty() {
            let summary = statistics.summary(&sample);
            let nodes = statistics.nodes(&sample.spans, current);
            by_version.push(VersionMetrics { version, summary, nodes });
        }
    }

    let wanted = match query.version {
        Some(version) => all.of_version(version),
        None => all,
    };
    let nodes = statistics.nodes(&wanted.spans, current);
    Metrics {
        flow_key: current.key.clone(),
        scope: if query.card.is_some() { MetricsScope::Card } else { MetricsScope::Flow },
        card: query.card.clone(),
        window: query.window,
        version: query.version,
        summary: statistics.summary(&wanted),
        roles: NodeRole::ALL.iter().map(|role| time_in_role(*role, &wanted.spans)).collect(),
        versions: by_version,
        agents: statistics.agents(&wanted.spans, &nodes),
        wins: Vec::new(),
        nodes,
    }
}

/// The runs and attempts that some figures are about.
struct Sample<'a> {
    runs: Vec<&'a Run>,
    spans: Vec<&'a AttemptSpan<'a>>,
}

impl<'a> Sample<'a> {
    fn of_version(&self, version: u32) -> Sample<'a> {
        Sample {
            runs: self.runs.iter().copied().filter(|run| run.flow_version == version).collect(),
            spans: self.spans.iter().copied().filter(|span| span.version == version).collect(),
        }
    }
}

fn time_in_role(role: NodeRole, spans: &[&AttemptSpan]) -> RoleMetrics {
    let seconds = |is_rework: bool| {
        let own = spans.iter().filter(|span| span.role == role && span.is_rework == is_rework);
        total(own.map(|span| span.seconds))
    };
    RoleMetrics { role, work_total: seconds(false), rework_total: seconds(true) }
}

/// Works the figures out from spans.
struct Statistics {
    /// Over one card, they would be noise.
    has_percentiles: bool,
}

impl Statistics {
    /// The figures of each node, in the flow's order. Those that it no longer has come last.
    fn nodes(&self, spans: &[&AttemptSpan], flow: &Flow) -> Vec<NodeMetrics> {
        let rewinds = group(spans, |span| span.rewound_by);
        let mut nodes = Vec::new();
        for (key, own) in group(spans, |span| Some(span.attempt.node_key.as_str())) {
            let role = own.last().map_or(NodeRole::Do, |span| span.role);
            let rewound = rewinds.get(key).map(Vec::as_slice).unwrap_or_default();
            let rewind = if role == NodeRole::Fix { Some(rewound) } else { None };
            let figures = self.figures(&own, rewind);
            nodes.push(NodeMetrics { node_key: key.to_owned(), role, figures });
        }
        nodes.sort_by_cached_key(|metrics| {
            flow.nodes.iter().position(|node| node.key == metrics.node_key).unwrap_or(usize::MAX)
        });
        nodes
    }

    /// The figures of each agent at each node, in the order of `nodes`.
    fn agents(&self, spans: &[&AttemptSpan], nodes: &[NodeMetrics]) -> Vec<AgentMetrics> {
        let by_node_and_agent = group(spans, |span| {
            Some((span.attempt.node_key.as_str(), span.attempt.agent.as_deref()?))
        });
        let mut agents = Vec::new();
        for ((node_key, agent), own) in by_node_and_agent {
            agents.push(AgentMetrics {
                agent: agent.to_owned(),
                node_key: node_key.to_owned(),
                figures: self.figures(&own, None),
            });
        }
        agents.sort_by_key(|agent| nodes.iter().position(|node| node.node_key == agent.node_key));
        agents
    }

    fn summary(&self, Sample { runs, spans }: &Sample) -> RunTotals {
        let length = |run: &&Run| Some(run.finished_at?.since(run.started_at).as_secs_f64());
        let completed: Vec<_> =
            runs.iter().filter(|run| run.is_completed()).filter_map(length).collect();
        let figures = Statistics { has_percentiles: false }.figures(spans, None);
        RunTotals {
            total_runs: runs.len() as u32,
            completed: completed.len() as u32,
            completed_pct: (!runs.is_empty())
                .then(|| 100.0 * completed.len() as f64 / runs.len() as f64),
            total_spend: figures.cost_total,
            cost_unknown: figures.cost_unknown,
            total_tokens: figures.tokens_total,
            total_end_to_end: total(runs.iter().filter_map(length)),
            median_end_to_end: self.spread(completed).p50,
            work_total: figures.work_total,
            rework_total: figures.rework_total,
        }
    }

    fn figures(&self, spans: &[&AttemptSpan], rewind: Option<&[&AttemptSpan]>) -> AttemptFigures {
        let spread = |of: fn(&AttemptSpan) -> Option<f64>| {
            self.spread(spans.iter().filter_map(|span| of(span)).collect())
        };
        let count = |holds: fn(&AttemptSpan) -> bool| {
            spans.iter().filter(|span| holds(span)).count() as u32
        };
        let duration = spread(|span| Some(span.seconds));
        let cost = spread(|span| span.attempt.spend.cost);
        let wait = spread(|span| span.gap.filter(|gap| !gap.was_held).map(|gap| gap.seconds));
        let held = spread(|span| span.gap.filter(|gap| gap.was_held).map(|gap| gap.seconds));
        let work = spread(|span| (!span.is_rework).then_some(span.seconds));
        let rework = spread(|span| span.is_rework.then_some(span.seconds));
        let visits = count(|span| span.opens_a_visit);
        let verdicts =
            group(spans, |span| Some(span.attempt.outcome.map_or("revoked", Outcome::as_str)));
        AttemptFigures {
            runs: duration.count,
            attempts_mean: (visits > 0).then(|| f64::from(duration.count) / f64::from(visits)),
            verdict_split: verdicts
                .into_iter()
                .map(|(verdict, spans)| (verdict.to_owned(), spans.len() as u32))
                .collect(),
            loop_laps: count(|span| span.is_a_lap),
            duration_p50: duration.p50,
            duration_p95: duration.p95,
            duration_total: duration.total,
            cost_p50: cost.p50,
            cost_p95: cost.p95,
            cost_total: (cost.count > 0).then_some(cost.total),
            cost_unknown: count(|span| {
                span.attempt.agent.is_some() && span.attempt.spend.cost.is_none()
            }),
            tokens_total: spans
                .iter()
                .filter_map(|span| span.attempt.spend.tokens)
                .reduce(i64::saturating_add),
            wait_p50: wait.p50,
            wait_p95: wait.p95,
            wait_total: wait.total,
            wait_count: wait.count,
            held_p50: held.p50,
            held_p95: held.p95,
            held_total: held.total,
            held_count: held.count,
            work_total: work.total,
            work_count: work.count,
            rework_total: rework.total,
            rework_count: rework.count,
            rewind_total: rewind.map(|spans| total(spans.iter().map(|span| span.seconds))),
            rewind_count: rewind.map(|spans| spans.len() as u32),
        }
    }

    /// Sums some values up. A percentile lies on the line between the two nearest of them.
    fn spread(&self, mut values: Vec<f64>) -> Spread {
        let count = values.len() as u32;
        let total = total(values.iter().copied());
        if !self.has_percentiles || values.is_empty() {
            return Spread { p50: None, p95: None, total, count };
        }
        values.sort_unstable_by(f64::total_cmp);
        let at = |share: f64| {
            let rank = share * (values.len() - 1) as f64;
            let below = values[rank.floor() as usize];
            let above = values[rank.ceil() as usize];
            Some(rounded(below + (above - below) * rank.fract()))
        };
        Spread { p50: at(0.5), p95: at(0.95), total, count }
    }
}

/// The median, 95th percentile, sum and number of some values.
struct Spread {
    p50: Option<f64>,
    p95: Option<f64>,
    total: f64,
    count: u32,
}

/// Sorts spans by a key, and leaves out those that have none.
fn group<'a, 'b, Key: Ord>(
    spans: &[&'a AttemptSpan<'b>],
    key: impl Fn(&'a AttemptSpan<'b>) -> Option<Key>,
) -> BTreeMap<Key, Vec<&'a AttemptSpan<'b>>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for &span in spans {
        if let Some(key) = key(span) {
            groups.entry(key).or_default().push(span);
        }
    }
    groups
}

fn total(values: impl Iterator<Item = f64>) -> f64 {
    rounded(values.fold(0.0, |sum, value| sum + value))
}

fn rounded(value: f64) -> f64 {
    (value * 1e6).round() / 1e6
}
