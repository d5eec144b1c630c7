//! Questions about the shape of a flow's graph.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{Edge, EdgeOutcome, Flow, Guard, Node, NodeRole, NodeType, START};
use crate::model::board::settings::Settings;

impl Flow {
    pub fn node(&self, key: &str) -> Option<&Node> {
        self.nodes.iter().find(|node| node.key == key)
    }

    pub fn edges_from<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a Edge> {
        self.edges.iter().filter(move |edge| edge.from == key)
    }

    /// Whether a run that enters this node comes to an agent, there or later, when all goes well.
    pub fn leads_to_an_agent(&self, key: &str) -> bool {
        let mut reached = vec![key];
        let mut index = 0;
        while let Some(&key) = reached.get(index) {
            for edge in self.edges_from(key) {
                let is_a_success = edge.on.is_none_or(|on| on == EdgeOutcome::Succeeded);
                if is_a_success && !reached.contains(&edge.to.as_str()) {
                    reached.push(&edge.to);
                }
            }
            index += 1;
        }
        reached.iter().filter_map(|key| self.node(key)).any(|node| node.kind == NodeType::Agent)
    }

    pub fn first_node(&self) -> &str {
        &self.edges_from(START).next().expect("a valid flow has a start edge").to
    }

    /// A node's own role, or else the one that its place in the flow suggests.
    pub fn role_of(&self, node: &Node) -> NodeRole {
        if let Some(role) = node.role {
            return role;
        }
        let mut inbound = self.edges.iter().filter(|edge| edge.to == node.key);
        if inbound.all(|edge| edge.on == Some(EdgeOutcome::Failed)) {
            NodeRole::Fix
        } else if node.kind == NodeType::Gate {
            NodeRole::Check
        } else {
            NodeRole::Do
        }
    }

    /// All the commands that it runs, or `None` if it checks nothing, as when it writes a spec.
    pub fn gate_lines(&self, settings: &Settings) -> Option<String> {
        let checks = |node: &Node| node.kind == NodeType::Gate || node.success_check.is_some();
        if !self.nodes.iter().any(checks) {
            return None;
        }
        let line = |node: &Node| match node.kind {
            _ if node.needs_the_verify_command() => settings.verify_command.clone(),
            NodeType::Agent => node.success_check.as_ref().map(|argv| argv.join(" ")),
            _ => node.run.clone(),
        };
        Some(self.nodes.iter().filter_map(line).collect::<Vec<_>>().join("\n"))
    }

    pub fn uses_agents(&self) -> bool {
        self.nodes.iter().any(|node| node.kind == NodeType::Agent)
    }

    /// Whether one of its shell nodes runs `relay pull-request`, or `relay land` for more than a rebase.
    pub fn lands(&self) -> bool {
        self.ships_by_pull_request()
            || self.runs_relay(|verb, flag| verb == "land" && flag != "--rebase")
    }

    pub fn ships_by_pull_request(&self) -> bool {
        self.runs_relay(|verb, _| verb == "pull-request")
    }

    /// Whether one of its shell nodes runs `relay` with a verb and a next word that fit.
    fn runs_relay(&self, fits: impl Fn(&str, &str) -> bool) -> bool {
        let is_a_match = |(program, verb, flag): (&str, &str, &str)| {
            program.trim_end_matches(['}', '"']).ends_with("relay")
                && fits(verb.trim_end_matches(';'), flag.trim_end_matches(';'))
        };
        let shell_nodes = self.nodes.iter().filter(|node| node.kind == NodeType::Shell);
        let mut lines = shell_nodes.filter_map(|node| node.run.as_deref());
        lines.any(|line| line.split_whitespace().chain([""]).tuple_windows().any(is_a_match))
    }

    /// The node at which the loop over tasks begins, if the flow has one.
    pub fn foreach_head(&self) -> Option<&Node> {
        self.nodes.iter().find(|node| node.foreach.is_some())
    }

    /// Where the run goes once every task is done.
    pub fn after_the_loop(&self) -> Option<&Edge> {
        self.edges.iter().find(|edge| edge.when == Some(Guard::Exhausted))
    }

    /// Whether the node works on one task: the loop's head leads to it before the loop ends.
    pub fn is_in_the_loop(&self, key: &str) -> bool {
        let mut looping = self.clone();
        looping.edges.retain(|edge| edge.when != Some(Guard::Exhausted));
        self.foreach_head().is_some_and(|head| looping.reach(&head.key, |_| true).contains(key))
    }

    pub fn fan_in_of(&self, fan_out: &str) -> Option<&Node> {
        self.up_to_a_fan_in(fan_out).into_iter().filter_map(|key| self.node(key)).find(is_fan_in)
    }

    /// The `fan_out` that opens the region in which this branch node or `fan_in` lies.
    pub fn fan_out_around(&self, key: &str) -> Option<&Node> {
        let mut fan_outs = self.nodes.iter().filter(|node| node.kind == NodeType::FanOut);
        fan_outs.find(|fan_out| self.up_to_a_fan_in(&fan_out.key).contains(key))
    }

    /// `from` and every key that it leads to, stopping at each `fan_in`.
    fn up_to_a_fan_in<'a>(&'a self, from: &'a str) -> BTreeSet<&'a str> {
        self.reach(from, |key| !self.node(key).as_ref().is_some_and(is_fan_in))
    }

    /// `from` and every key that it leads to, going past only those for which `goes_on` holds.
    pub(super) fn reach<'a>(
        &'a self,
        from: &'a str,
        goes_on: impl Fn(&str) -> bool,
    ) -> BTreeSet<&'a str> {
        let mut seen = BTreeSet::new();
        let mut pending = vec![from];
        while let Some(key) = pending.pop() {
            if seen.insert(key) && goes_on(key) {
                pending.extend(self.edges_from(key).map(|edge| edge.to.as_str()));
            }
        }
        seen
    }
}

fn is_fan_in(node: &&Node) -> bool {
    node.kind == NodeType::FanIn
}
