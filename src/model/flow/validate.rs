//! The rules that a flow's nodes, edges and graph must keep.

use std::collections::{BTreeSet, HashMap};

use super::{DONE, Edge, EdgeOutcome, Flow, Isolation, NEEDS_INPUT, Node, NodeType};
use super::{RESERVED_KEYS, SEND_BACK, START};
use crate::model::input::document::Problems;
use crate::model::input::limits::{self, is_a_key};
use crate::model::text;

const HINTS_UP_TO_NODES: usize = 50;

const MINUTES_IN_A_YEAR: f64 = 525_600.0;

/// Which nodes and edges could not be read whole. Checking their stand-in values would only
/// report the same mistake again in other words.
#[derive(Default)]
pub struct UnreadableParts {
    pub nodes: Vec<bool>,
    pub edges: Vec<bool>,
}

/// Adds each rule that the flow breaks to the problems.
pub fn check(flow: &Flow, flawed: &UnreadableParts, problems: &mut Problems) {
    if !is_a_key(&flow.key) {
        problems.add("key", key_rule(&flow.key));
    }
    for (index, node) in flow.nodes.iter().enumerate() {
        let mut messages = key_problems(flow, index, &node.key);
        if !flawed.nodes[index] {
            messages.extend(node_problems(flow, index, node));
        }
        for message in messages {
            problems.add(format!("nodes[{index}]"), message);
        }
    }
    for (index, edge) in flow.edges.iter().enumerate() {
        let mut messages = Vec::new();
        messages.extend(dangling(flow, &edge.from, &[START]));
        messages.extend(dangling(flow, &edge.to, &[DONE, NEEDS_INPUT, SEND_BACK]));
        if !flawed.edges[index] {
            messages.extend(edge_problems(flow, index, edge));
        }
        for message in messages {
            problems.add(format!("edges[{index}]"), message);
        }
    }
    check_paths(flow, problems);
    let regions = check_fan_outs(flow, problems);
    check_borders(flow, &regions, problems);
}

fn key_rule(key: &str) -> String {
    format!(
        "{key:?} cannot be a key. Use up to {} letters, digits, `_` and `-`.",
        limits::NAME_CHARS
    )
}

fn key_problems(flow: &Flow, index: usize, key: &String) -> Vec<String> {
    if key.is_empty() {
        return vec!["A node needs a key.".to_owned()];
    }
    let earlier = &flow.nodes[..index];
    broken([
        (!is_a_key(key), key_rule(key)),
        (
            RESERVED_KEYS.contains(&key.as_str()),
            format!("{key:?} is reserved. Choose another key."),
        ),
        (
            earlier.iter().any(|other| other.key == *key),
            format!("An earlier node is also called {key:?}. Rename one."),
        ),
    ])
}

/// The problem, if an edge names neither a node nor one of these ends.
fn dangling(flow: &Flow, key: &str, ends: &[&'static str]) -> Option<String> {
    let keys = flow.nodes.iter().map(|node| node.key.as_str()).chain(ends.iter().copied());
    if keys.clone().any(|known| known == key) {
        return None;
    }
    // Each hint compares with every key, and each edge may need one.
    let hint = if flow.nodes.len() <= HINTS_UP_TO_NODES {
        text::suggest(key, keys)
    } else {
        "Check its spelling.".to_owned()
    };
    Some(format!("There is no node {key:?}. {hint}"))
}

fn node_problems(flow: &Flow, index: usize, node: &Node) -> Vec<String> {
    let key = &node.key;
    let kind = node.kind;
    let earlier = &flow.nodes[..index];
    let minutes = node.timeout_minutes.as_ref().and_then(|minutes| minutes.as_f64());
    let names_an_agent =
        [&node.llm, &node.model, &node.effort, &node.agent].iter().any(|name| name.is_some());
    broken([
        (
            matches!(kind, NodeType::Agent | NodeType::Shell) && node.run.is_none(),
            format!("The {kind} node {key:?} has nothing to run. Add \"run\"."),
        ),
        (
            kind.is_control() && (node.run.is_some() || node.expects_commits),
            format!("A {kind} runs nothing. Remove \"run\" and \"expects_commits\"."),
        ),
        (
            kind != NodeType::Agent && names_an_agent,
            format!("A {kind} node has no llm, model, effort or agent. Remove them."),
        ),
        (
            !node.may_say_not_yet()
                && node.success_check.is_none()
                && node.success_check_interval.or(node.success_check_timeout).is_some(),
            "Only a gate, a shell node or a success_check can say \"not yet\". Add a \
             success_check, or remove these keys."
                .to_owned(),
        ),
        (
            kind != NodeType::Agent && node.success_check.is_some(),
            format!("A {kind} node has no agent to judge. Remove \"success_check\"."),
        ),
        (
            node.success_check
                .as_ref()
                .is_some_and(|argv| argv.first().is_none_or(|program| program.trim().is_empty())),
            "\"success_check\" must begin with a program, as in [\"make\", \"test\"].".to_owned(),
        ),
        (
            node.success_check_before && node.success_check.is_none(),
            "\"success_check_before\" needs a \"success_check\". Add one.".to_owned(),
        ),
        (
            node.success_check_interval
                .is_some_and(|wait| wait.0.is_zero() || wait.0 == std::time::Duration::MAX),
            "\"success_check_interval\" must be a wait such as \"30s\".".to_owned(),
        ),
        (
            kind != NodeType::FanOut && node.max_parallel.is_some(),
            "\"max_parallel\" belongs on a fan_out. Move it there.".to_owned(),
        ),
        (
            node.expects_commits && flow.isolation == Isolation::SharedClean,
            "A shared_clean flow has no branch to commit to. Remove \"expects_commits\", or make \
             the flow exclusive."
                .to_owned(),
        ),
        (
            node.foreach.is_some() && earlier.iter().any(|other| other.foreach.is_some()),
            "A flow can have one foreach. Remove this one.".to_owned(),
        ),
        (
            minutes.is_some_and(|minutes| minutes <= 0.0 || minutes > MINUTES_IN_A_YEAR),
            "\"timeout_minutes\" must be above 0 and at most a year.".to_owned(),
        ),
    ])
}

fn edge_problems(flow: &Flow, index: usize, edge: &Edge) -> Vec<String> {
    let from = edge.from.as_str();
    let to = edge.to.as_str();
    let fans_out = flow.node(from).is_some_and(|node| node.kind == NodeType::FanOut);
    let always_taken = from == START || fans_out;
    let twin = flow.edges[..index].iter().position(|other| {
        (&other.from, other.on, other.when) == (&edge.from, edge.on, edge.when)
            && (!always_taken || other.to == to)
    });
    broken([
        (
            always_taken && (edge.on.is_some() || edge.when.is_some()),
            format!("An edge from {from:?} is always taken. Remove \"on\" and \"when\"."),
        ),
        (
            always_taken && RESERVED_KEYS.contains(&to),
            format!("An edge from {from:?} must lead to a node, not to {to:?}."),
        ),
        (
            !always_taken && edge.on.is_none() && flow.node(from).is_some(),
            "\"on\" is missing. Add succeeded, failed or partial.".to_owned(),
        ),
        (
            edge.when.is_some() && flow.foreach_head().is_none(),
            "\"when\" needs a loop. Add \"foreach\": \"card.tasks\" to a node, or remove it."
                .to_owned(),
        ),
        (
            twin.is_some(),
            format!(
                "edges[{}] already leaves {from:?} in the same case. Remove one.",
                twin.unwrap_or_default()
            ),
        ),
    ])
}

fn check_paths(flow: &Flow, problems: &mut Problems) {
    let starts = flow.edges_from(START).count();
    if starts != 1 {
        let message =
            format!("A flow needs exactly one edge from \"start\", and this has {starts}.");
        problems.add("edges", message);
    }
    if starts == 0 {
        return;
    }
    let mut taken = flow.clone();
    taken.edges.retain(|edge| edge.on != Some(EdgeOutcome::NeedsInput));
    if !taken.reach(START, |_| true).contains(DONE) {
        problems.add("edges", "No path leads from \"start\" to \"done\". Add an edge to \"done\".");
    }
    let reached = flow.reach(START, |_| true);
    for (index, node) in flow.nodes.iter().enumerate() {
        if !node.key.is_empty() && !reached.contains(node.key.as_str()) {
            let message =
                format!("No path leads to {:?}. Add an edge to it, or remove it.", node.key);
            problems.add(format!("nodes[{index}]"), message);
        }
    }
}

/// For each node inside a fan-out, its `fan_in` included, the key of the `fan_out`.
type Regions<'a> = HashMap<&'a str, &'a str>;

/// Checks that each branch of a fan-out keeps to its own nodes, and that all end at one `fan_in`.
fn check_fan_outs<'a>(flow: &'a Flow, problems: &mut Problems) -> Regions<'a> {
    let kind_of = |key: &str| flow.node(key).map(|node| node.kind);
    let mut region_of = Regions::new();
    for (index, fan_out) in flow.nodes.iter().enumerate() {
        if fan_out.kind != NodeType::FanOut {
            continue;
        }
        let mut report = |message: String| problems.add(format!("nodes[{index}]"), message);
        let mut fan_ins = BTreeSet::new();
        for head in flow.edges_from(&fan_out.key).map(|edge| edge.to.as_str()) {
            let members = flow.reach(head, |key| !kind_of(key).is_some_and(NodeType::is_control));
            if !members.iter().any(|key| kind_of(key) == Some(NodeType::FanIn)) {
                report(format!("The branch {head:?} never reaches a fan_in. Add an edge to one."));
            }
            for key in members {
                match kind_of(key) {
                    Some(NodeType::FanIn) if key == head => {
                        report(format!("The branch to {key:?} is empty. Remove that edge."));
                    }
                    Some(NodeType::FanIn) => {
                        fan_ins.insert(key);
                    }
                    Some(NodeType::FanOut) => report(format!(
                        "The branch {head:?} leads to the fan_out {key:?}, and fan-outs do not \
                         nest. Put a fan_in first."
                    )),
                    Some(_) if region_of.insert(key, &fan_out.key).is_some() => {
                        report(format!("{key:?} is in two branches. Give each its own nodes."));
                    }
                    None if key == DONE || key == SEND_BACK => report(format!(
                        "The branch {head:?} leaves for {key:?}. Lead it to the fan_in instead."
                    )),
                    _ => {}
                }
            }
        }
        if fan_ins.len() > 1 || flow.edges_from(&fan_out.key).next().is_none() {
            report(format!("{:?} needs branches that all end at the same fan_in.", fan_out.key));
        }
        for fan_in in fan_ins {
            if region_of.insert(fan_in, &fan_out.key).is_some() {
                report(format!("{fan_in:?} already joins another fan_out. Add a fan_in."));
            }
        }
    }
    region_of
}

/// Checks that no edge or loop crosses into a fan-out.
fn check_borders(flow: &Flow, region_of: &Regions, problems: &mut Problems) {
    let kind_of = |key: &str| flow.node(key).map(|node| node.kind);
    for (index, edge) in flow.edges.iter().enumerate() {
        let from = edge.from.as_str();
        let to = edge.to.as_str();
        let leaves_a_fan_in = kind_of(from) == Some(NodeType::FanIn);
        let in_a_branch = if leaves_a_fan_in { None } else { region_of.get(from) };
        let comes_from = in_a_branch.copied().unwrap_or(from);
        let message = match region_of.get(to) {
            Some(fan_out) if *fan_out != comes_from => {
                format!("{to:?} belongs to the fan-out {fan_out:?}. Lead this edge there instead.")
            }
            None if kind_of(to) == Some(NodeType::FanIn)
                && kind_of(from) != Some(NodeType::FanOut) =>
            {
                format!("The fan_in {to:?} has no fan_out. Add one, or remove it.")
            }
            _ if in_a_branch.is_some() && edge.when.is_some() => {
                "A branch cannot move to the next task. Put \"when\" on the fan_in's edges."
                    .to_owned()
            }
            _ => continue,
        };
        problems.add(format!("edges[{index}]"), message);
    }
    for (index, node) in flow.nodes.iter().enumerate() {
        if node.foreach.is_some() && region_of.contains_key(node.key.as_str()) {
            let message = "A loop cannot begin inside a fan-out. Move \"foreach\" to the fan_out.";
            problems.add(format!("nodes[{index}]"), message);
        }
    }
}

/// The messages of the rules that are broken, given each as `(is_broken, message)`.
fn broken<const N: usize>(rules: [(bool, String); N]) -> Vec<String> {
    rules.into_iter().filter_map(|(is_broken, message)| is_broken.then_some(message)).collect()
}
