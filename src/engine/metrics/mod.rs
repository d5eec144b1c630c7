//! Sums a flow's history by node, role, version and agent.
//!
//! A history may be long, so it is given one run at a time, and only the sums are kept.

mod attempts;
mod numbers;
mod sample;
mod spans;

use std::collections::BTreeMap;

use self::numbers::Percentiles;
use self::sample::Sample;
use crate::model::flow::metrics::{
    Metrics, MetricsQuery, MetricsScope, RunHistory, VersionMetrics,
};
use crate::model::flow::{Flow, NodeRole};
use crate::model::time::Time;

/// Sums the runs and attempts that began from some time on.
pub struct MetricsCounter {
    start: Time,
    versions: BTreeMap<u32, CountedVersion>,
}

/// One version of the flow, with the sums of its runs.
struct CountedVersion {
    roles: BTreeMap<String, NodeRole>,
    sample: Sample,
}

impl MetricsCounter {
    pub fn since(start: Time) -> MetricsCounter {
        MetricsCounter { start, versions: BTreeMap::new() }
    }

    /// Counts a run. `flow` is the version that it is on.
    pub fn add(&mut self, history: &RunHistory, flow: &Flow) {
        let version = self.versions.entry(history.run.flow_version).or_insert_with(|| {
            let roles = flow.nodes.iter().map(|node| (node.key.clone(), flow.role_of(node)));
            CountedVersion { roles: roles.collect(), sample: Sample::default() }
        });
        if history.run.started_at >= self.start {
            version.sample.add_run(&history.run);
        }
        for span in spans::of(history, &version.roles) {
            if span.started_at >= self.start {
                version.sample.add_attempt(&span);
            }
        }
    }

    /// Works the figures out. Nodes are in the order of `current`, the flow's latest version.
    pub fn finish(self, query: &MetricsQuery, current: &Flow) -> Metrics {
        // Over one card, they would be noise.
        let percentiles =
            if query.card.is_some() { Percentiles::LeftOut } else { Percentiles::Given };
        let mut by_version = Vec::new();
        let mut wanted = Sample::default();
        for (version, CountedVersion { mut sample, .. }) in self.versions {
            if sample.has_a_run() {
                let summary = sample.summary(percentiles);
                let nodes = sample.nodes(current, percentiles);
                by_version.push(VersionMetrics { version, summary, nodes });
            }
            if query.version.is_none_or(|only| only == version) {
                wanted.merge(sample);
            }
        }
        let nodes = wanted.nodes(current, percentiles);
        Metrics {
            flow_key: current.key.clone(),
            scope: if query.card.is_some() { MetricsScope::Card } else { MetricsScope::Flow },
            card: query.card.clone(),
            window: query.window,
            version: query.version,
            summary: wanted.summary(percentiles),
            roles: wanted.roles(),
            versions: by_version,
            agents: wanted.agents(&nodes, percentiles),
            wins: Vec::new(),
            nodes,
        }
    }
}
