//! Flows, their versions, and whether runners are ready for them.

use super::layout::{indent, local, or_if_empty, table, table_lines};
use super::style::{BAD, QUIET, STRONG, next_step, paint};
use crate::model::api::views::{FlowVersion, FlowView, RunnerReadiness};
use crate::model::flow::{Edge, Node, START};
use crate::model::text;

pub fn flows(flows: &[FlowView]) -> String {
    let if_empty = "The board has no flow. Add one with `relay flow-push KEY FILE`.";
    or_if_empty(table(flows.iter().map(flow_row)), if_empty)
}

pub fn flow(view: &FlowView) -> String {
    let flow = &view.flow;
    let mut page = table([flow_row(view)]) + "\n";
    if let Some(problem) = &view.problem {
        page += &format!(
            "\n{} {}\n{}\n",
            problem.what,
            problem.why,
            next_step(&problem.fix.to_string())
        );
    }
    page += &format!("\n{START} → {}\n", flow.first_node());
    let headings = table_lines(flow.nodes.iter().map(node_row));
    for (node, heading) in flow.nodes.iter().zip(headings) {
        let edges = table(flow.edges_from(&node.key).map(edge_row));
        page += &format!("{heading}\n{}", indent(&edges, 2));
    }
    page
}

pub fn readiness(runners: &[RunnerReadiness]) -> String {
    let mut lines = String::new();
    for RunnerReadiness { runner, lacks } in runners {
        if lacks.is_empty() {
            lines += &format!("\n{runner} is ready to run it.");
        } else {
            lines += &format!("\n{runner} lacks {}.", lacks.join(", "));
        }
    }
    lines
}

pub fn versions(versions: Vec<FlowVersion>) -> String {
    let row = |one: FlowVersion| [format!("v{}", one.version), local(one.created_at), one.author];
    table(versions.into_iter().map(row))
}

fn flow_row(FlowView { flow, derived, problem }: &FlowView) -> [String; 4] {
    let mut stages = flow.trigger.stage.clone();
    if let Some(before) = &derived.pulls_from {
        stages = format!("{before} → {stages}");
    }
    if let Some(after) = &derived.lands_on {
        stages = format!("{stages} → {after}");
    }
    let state = if flow.enabled == Some(false) {
        "disabled".to_owned()
    } else if problem.is_some() {
        paint(BAD, "paused")
    } else {
        String::new()
    };
    [paint(STRONG, &flow.key), format!("v{}", flow.version.unwrap_or_default()), stages, state]
}

fn node_row(node: &Node) -> [String; 3] {
    let run = match &node.run {
        Some(run) => text::first_line(run, 60),
        None if node.runs_the_verify_command() => "the board's verify_command".to_owned(),
        None => String::new(),
    };
    [paint(STRONG, &node.key), node.kind.to_string(), paint(QUIET, run)]
}

fn edge_row(edge: &Edge) -> [String; 2] {
    let mut target = format!("→ {}", edge.to);
    if let Some(max_loops) = edge.max_loops {
        target += &format!(", at most {}", text::count(max_loops as usize, "time"));
    }
    [edge.label(), target]
}
