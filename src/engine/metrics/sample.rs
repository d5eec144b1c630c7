//! The sums of some runs and their attempts, such as those of one version of a flow.

use std::collections::BTreeMap;

use super::attempts::{AttemptCounts, AttemptTotals};
use super::numbers::{Percentiles, Sum, Values};
use super::spans::AttemptSpan;
use crate::model::flow::metrics::{AgentMetrics, NodeMetrics, PastRun, RoleMetrics, RunTotals};
use crate::model::flow::{Flow, NodeRole};

/// What has been counted of the runs and attempts that some figures are about.
#[derive(Default)]
pub struct Sample {
    runs: u32,
    /// The seconds of each run that has ended, and of each that was completed.
    ended: Sum,
    completed: Values,
    nodes: BTreeMap<String, NodeCounts>,
    /// The seconds of rework that followed from each fix node.
    rewound: BTreeMap<String, Sum>,
    /// In the order of [`NodeRole::ALL`]. A node may have had another role in another version.
    roles: [AttemptTotals; NodeRole::ALL.len()],
}

/// One node's attempts, in all and by agent.
#[derive(Default)]
struct NodeCounts {
    role: Option<NodeRole>,
    attempts: AttemptCounts,
    agents: BTreeMap<String, AttemptCounts>,
}

impl Sample {
    pub fn add_run(&mut self, run: &PastRun) {
        self.runs += 1;
        let Some(finished_at) = run.finished_at else { return };
        let seconds = finished_at.since(run.started_at).as_secs_f64();
        self.ended.add(seconds);
        if run.is_completed() {
            self.completed.add(seconds);
        }
    }

    pub fn add_attempt(&mut self, span: &AttemptSpan) {
        change(&mut self.nodes, &span.attempt.node_key, |node| {
            node.role = Some(span.role);
            node.attempts.add(span);
            if let Some(agent) = &span.attempt.agent {
                change(&mut node.agents, agent, |attempts| attempts.add(span));
            }
        });
        if let Some(fix) = span.rewound_by {
            change(&mut self.rewound, fix, |seconds| seconds.add(span.seconds));
        }
        self.roles[span.role as usize].add(span);
    }

    /// Adds the sums of a later version, whose nodes' roles are then the ones shown.
    pub fn merge(&mut self, later: Sample) {
        self.runs += later.runs;
        self.ended.merge(later.ended);
        self.completed.merge(later.completed);
        for (key, counts) in later.nodes {
            let node = self.nodes.entry(key).or_default();
            node.role = counts.role;
            node.attempts.merge(counts.attempts);
            for (agent, attempts) in counts.agents {
                node.agents.entry(agent).or_default().merge(attempts);
            }
        }
        for (key, seconds) in later.rewound {
            self.rewound.entry(key).or_default().merge(seconds);
        }
        for (totals, more) in self.roles.iter_mut().zip(later.roles) {
            totals.merge(more);
        }
    }

    pub fn has_a_run(&self) -> bool {
        self.runs > 0
    }

    pub fn summary(&mut self, percentiles: Percentiles) -> RunTotals {
        let mut totals = AttemptTotals::default();
        for of_a_role in self.roles {
            totals.merge(of_a_role);
        }
        let completed = self.completed.sum.count;
        RunTotals {
            total_runs: self.runs,
            completed,
            completed_pct: (self.runs > 0)
                .then(|| 100.0 * f64::from(completed) / f64::from(self.runs)),
            total_spend: totals.cost.total_if_any(),
            cost_unknown: totals.cost_unknown,
            total_tokens: totals.tokens,
            total_end_to_end: self.ended.total(),
            median_end_to_end: self.completed.percentile(0.5, percentiles),
            work_total: totals.work.total(),
            rework_total: totals.rework.total(),
        }
    }

    /// The figures of each node, in the flow's order. Those that it no longer has come last.
    pub fn nodes(&mut self, flow: &Flow, percentiles: Percentiles) -> Vec<NodeMetrics> {
        let mut nodes = Vec::new();
        for (key, node) in &mut self.nodes {
            let role = node.role.unwrap_or(NodeRole::Do);
            let mut rewound = None;
            if role == NodeRole::Fix {
                rewound = Some(self.rewound.get(key).copied().unwrap_or_default());
            }
            let figures = node.attempts.figures(rewound, percentiles);
            nodes.push(NodeMetrics { node_key: key.clone(), role, figures });
        }
        nodes.sort_by_cached_key(|metrics| {
            flow.nodes.iter().position(|node| node.key == metrics.node_key).unwrap_or(usize::MAX)
        });
        nodes
    }

    /// The figures of each agent at each node, in the order of `nodes`.
    pub fn agents(&mut self, nodes: &[NodeMetrics], percentiles: Percentiles) -> Vec<AgentMetrics> {
        let mut agents = Vec::new();
        for NodeMetrics { node_key, .. } in nodes {
            let Some(node) = self.nodes.get_mut(node_key) else { continue };
            for (agent, attempts) in &mut node.agents {
                agents.push(AgentMetrics {
                    agent: agent.clone(),
                    node_key: node_key.clone(),
                    figures: attempts.figures(None, percentiles),
                });
            }
        }
        agents
    }

    pub fn roles(&self) -> Vec<RoleMetrics> {
        let mut roles = Vec::new();
        for (&role, totals) in NodeRole::ALL.iter().zip(&self.roles) {
            let work_total = totals.work.total();
            roles.push(RoleMetrics { role, work_total, rework_total: totals.rework.total() });
        }
        roles
    }
}

/// Changes a map's value, which is made if there is none. `entry` would copy the key each time.
fn change<T: Default>(map: &mut BTreeMap<String, T>, key: &str, change: impl FnOnce(&mut T)) {
    match map.get_mut(key) {
        Some(value) => change(value),
        None => change(map.entry(key.to_owned()).or_default()),
    }
}
