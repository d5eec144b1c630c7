//! Random boards whose flows are valid by construction.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::flow;

pub fn random_template(rng: &mut Rng) -> Value {
    let mut stages = vec![
        json!({"name": "Backlog", "type": "queue"}),
        json!({"name": "Next up", "type": "queue"}),
    ];
    let mut flows = Vec::new();
    for number in 0..rng.usize(1..=3) {
        let name = format!("Work {number}");
        let sublanes = if rng.bool() { json!(["review", "done"]) } else { json!(["done"]) };
        let wip_limit = rng.bool().then(|| rng.u32(1..4));
        stages.push(
            json!({"name": name, "type": "work", "sublanes": sublanes, "wip_limit": wip_limit}),
        );
        flows.push(random_flow(rng, &name));
    }
    stages.push(json!({"name": "Done", "type": "done"}));
    let settings = json!({
        "lease_shared_s": 60,
        "lease_exclusive_s": 120,
        "stale_after_s": 30,
        "verify_command": "true",
        "preview_command": "true",
        "fallback_agents": (rng.u8(0..4) > 0).then_some("Codex,Gemini"),
        "card_attempt_limit": rng.u32(4..40),
    });
    json!({"stages": stages, "flows": flows, "settings": settings})
}

pub fn random_flow(rng: &mut Rng, stage: &str) -> Value {
    let is_exclusive = rng.u8(0..3) > 0;
    let mut graph = FlowBuilder { rng, is_exclusive, nodes: Vec::new(), edges: Vec::new() };
    let parts: Vec<_> = (0..graph.rng.usize(1..=3)).map(|_| graph.part()).collect();
    let looped = (graph.rng.u8(0..3) == 0).then(|| {
        let first = graph.rng.usize(0..parts.len());
        (first, graph.rng.usize(first..parts.len()))
    });
    graph.edges.push(format!("start>{}", parts[0].0));
    for (index, (_, exit)) in parts.iter().enumerate() {
        let next = parts.get(index + 1).map_or("done", |(entry, _)| entry);
        match looped.filter(|(_, last)| *last == index) {
            Some((first, _)) => graph.edges.push(format!(
                "{exit}.succeeded?remaining>{} {exit}.succeeded?exhausted>{next}",
                parts[first].0
            )),
            None => graph.edges.push(format!("{exit}.succeeded>{next}")),
        }
        let earlier = &parts[graph.rng.usize(0..=index)].0;
        graph.add_failure_edges(exit, &["needs_input", "send_back", earlier, next]);
    }
    let mut document = flow(&graph.nodes.join(", "), &graph.edges.join(" "));
    if let Some((first, _)) = looped {
        let mut nodes = document["nodes"].as_array_mut().unwrap().iter_mut();
        nodes.find(|node| node["key"] == parts[first].0).unwrap()["foreach"] = json!("card.tasks");
    }
    document["key"] = json!(stage.replace(' ', "-"));
    document["trigger"]["stage"] = json!(stage);
    document["isolation"] = json!(if is_exclusive { "exclusive" } else { "shared_clean" });
    document["pinned"] = json!(graph.rng.u8(0..4) == 0);
    document
}

/// A flow's nodes and edges as they are being made, in the short form that `flow` reads.
struct FlowBuilder<'a> {
    rng: &'a mut Rng,
    is_exclusive: bool,
    nodes: Vec<String>,
    edges: Vec<String>,
}

impl FlowBuilder<'_> {
    /// Adds a node or a whole fan-out. Returns its first and last keys.
    fn part(&mut self) -> (String, String) {
        if self.rng.u8(0..3) > 0 {
            let key = self.step();
            return (key.clone(), key);
        }
        let limit = self.rng.bool().then(|| self.rng.u32(1..3));
        let out = self.node(json!({"type": "fan_out", "max_parallel": limit}));
        let join = self.node(json!({"type": "fan_in"}));
        for _ in 0..self.rng.usize(1..=3) {
            let branch: Vec<_> = (0..self.rng.usize(1..=2)).map(|_| self.step()).collect();
            self.edges.push(format!("{out}>{}", branch[0]));
            for (index, key) in branch.iter().enumerate() {
                self.edges
                    .push(format!("{key}.succeeded>{}", branch.get(index + 1).unwrap_or(&join)));
                self.add_failure_edges(key, &["needs_input", &join, &branch[0]]);
            }
        }
        (out, join)
    }

    fn step(&mut self) -> String {
        let kind = self.rng.choice(["agent", "shell", "gate"]);
        let mut node = json!({
            "type": kind,
            "success_check": (kind == Some("agent") && self.rng.u8(0..4) == 0).then_some(["true"]),
            "max_retries": self.rng.u32(0..3),
            "retry_backoff": (self.rng.u8(0..4) == 0).then_some("20s"),
            "expects_commits": self.is_exclusive && self.rng.bool(),
        });
        // Such a gate runs the test command, and its pass queues the experiments.
        if kind == Some("gate") && self.rng.bool() {
            node["run"] = Value::Null;
        }
        self.node(node)
    }

    fn node(&mut self, node: Value) -> String {
        let key = format!("n{}", self.nodes.len());
        self.nodes.push(format!("{key}: {node}"));
        key
    }

    fn add_failure_edges(&mut self, from: &str, targets: &[&str]) {
        for on in ["failed", "partial"] {
            if self.rng.bool() {
                let limit = if self.rng.bool() {
                    format!("*{}", self.rng.u32(0..3))
                } else {
                    String::new()
                };
                self.edges
                    .push(format!("{from}.{on}>{}{limit}", self.rng.choice(targets).unwrap()));
            }
        }
    }
}
