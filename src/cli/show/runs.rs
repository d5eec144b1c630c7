//! A card's runs, and their attempts.

use itertools::Itertools;

use super::layout::{abridged, age, indent, local, or_if_empty, table_lines};
use super::style::{QUIET, STRONG, label, paint};
use crate::model::api::views::{AttemptView, RunView};
use crate::model::flow::NodeType;
use crate::model::run::Run;
use crate::model::text;
use crate::model::time::span;

pub fn runs(runs: Vec<RunView>) -> String {
    or_if_empty(runs.iter().map(run).join("\n"), "The card has not run yet.")
}

fn run(RunView { run, attempts, rewind }: &RunView) -> String {
    let mut page = heading(run);
    if let Some(rewind) = rewind {
        page += &format!("  It began with a rewind to attempt {}.\n", rewind.attempt_id);
    }
    let rows = table_lines(attempts.iter().map(|attempt| {
        let number = paint(QUIET, format!("#{}", attempt.id));
        let mut state = label(attempt.label(run));
        if attempt.left_behind {
            state += ", left behind";
        }
        [number, attempt.name(), state, duration(attempt), spend(attempt)]
    }));
    for (attempt, row) in attempts.iter().zip(rows) {
        page += &format!("  {row}\n{}", indent(&detail(attempt), 6));
    }
    page
}

fn heading(run: &Run) -> String {
    let name = paint(STRONG, format!("Run {}:", run.id));
    let about =
        format!("flow {} v{}, started {}", run.flow_key, run.flow_version, local(run.started_at));
    let ending = run.ending().or(run.failure_detail.clone()).unwrap_or_default();
    format!("{name} {}  {}\n{}", label(run.label()), paint(QUIET, about), indent(&ending, 2))
}

fn duration(attempt: &AttemptView) -> String {
    match (attempt.started_at, attempt.finished_at) {
        (Some(start), Some(end)) => span(end.since(start)),
        (Some(start), None) => age(start),
        (None, _) => String::new(),
    }
}

fn spend(attempt: &AttemptView) -> String {
    if attempt.agent.is_none() || attempt.outcome.is_none() {
        return String::new();
    }
    let mut spend = match attempt.cost {
        Some(cost) => text::dollars(cost),
        None => "cost unknown".to_owned(),
    };
    if let Some(tokens) = attempt.tokens {
        spend += &format!(", {tokens} tokens");
    }
    paint(QUIET, spend)
}

fn detail(attempt: &AttemptView) -> String {
    let detail = attempt.detail.as_deref().unwrap_or_default();
    let is_a_commands_output = matches!(attempt.node_type, NodeType::Shell | NodeType::Gate);
    if is_a_commands_output { abridged(detail, "relay logs REF --all") } else { detail.to_owned() }
}
