//! The runners, what each can do, and the queue of jobs.

use itertools::Itertools;

use super::layout::{age, indent, local, now, or_if_empty, table, table_lines};
use super::style::{STRONG, WAITING, label, next_step, paint, sentence};
use crate::model::api::views::{JobView, RunnerView};
use crate::model::card::diagnosis::Verdict;
use crate::model::protocol::{HarnessState, SandboxState, SandboxStatus};

/// Lists the runners. With `names_repositories`, it says which each has.
pub fn runners(runners: &[RunnerView], names_repositories: bool) -> String {
    let if_empty = sentence("No runner has called in. Run `relay start` in a clone.");
    let mut blocks = runners.iter().map(|view| runner(view, names_repositories));
    or_if_empty(blocks.join("\n"), &if_empty)
}

pub fn queue(jobs: Vec<JobView>) -> String {
    or_if_empty(table(jobs.iter().map(job_row)), "No job is queued or running.")
}

fn runner(runner: &RunnerView, names_repositories: bool) -> String {
    let mut lines = Vec::new();
    for problem in &runner.problems {
        lines.push(sentence(&problem.detail.to_string()));
        if let Some(fix) = &problem.fix {
            lines.push(next_step(&sentence(&fix.to_string())));
        }
    }
    if names_repositories {
        let names = runner.repos.iter().map(|repo| &repo.name).join(", ");
        lines.push(format!("Repositories: {}", or_if_empty(names, "none")));
    }
    lines.push(format!("Slots in use: {}", runner.slots_in_use()));
    let harnesses = runner.harnesses.iter().filter_map(harness).join(", ");
    lines.push(format!("Agent CLIs: {}", or_if_empty(harnesses, "none")));
    if let Some(reach) = sandbox(runner.sandbox.as_ref()) {
        lines.push(reach);
    }
    let trials = runner.repos.iter().filter_map(|repo| repo.base_trial.as_ref());
    for trial in trials.filter(|trial| !trial.is_a_problem()) {
        lines.push(format!("Base: {}", sentence(&trial.detail)));
    }
    for row in worktrees(runner) {
        lines.push(format!("Worktree: {row}"));
    }
    lines.extend(table_lines(runner.jobs.iter().map(job_row)));
    let state = label(runner.label(now()));
    format!("{}  {state}\n{}", paint(STRONG, &runner.name), indent(&lines.join("\n"), 2))
}

fn worktrees(runner: &RunnerView) -> Vec<String> {
    let mut rows = Vec::new();
    for tree in &runner.held {
        let state = runner.release_of(&tree.card_ref).unwrap_or(&tree.state);
        let path = tree.path.clone().unwrap_or_default();
        rows.push([tree.card_ref.to_string(), state.to_owned(), path]);
    }
    for tree in &runner.idle_trees {
        rows.push([String::new(), tree.describe(), tree.path.clone()]);
    }
    table_lines(rows)
}

/// Says what a runner's agents can reach. A broken sandbox is among the runner's problems.
fn sandbox(state: Option<&SandboxState>) -> Option<String> {
    let Some(state) = state else {
        return Some("It has not said what its agents can reach.".to_owned());
    };
    match state.status {
        SandboxStatus::On => Some(format!("The sandbox is on. {}", sentence(&state.describe()))),
        SandboxStatus::Off => Some(paint(WAITING, state.describe())),
        SandboxStatus::Broken => None,
    }
}

/// Names an agent CLI, with its usage and sign-in, if it is installed.
fn harness(state: &HarnessState) -> Option<String> {
    let now = now();
    let mut line = state.installed_key()?.to_owned();
    if let Some(usage) = state.usage() {
        for window in usage.windows.iter().filter(|window| window.resets_at > now) {
            line += &format!(" ({} {:.0}% used)", window.label, window.used_pct);
        }
        if let Some(reset) = usage.paused_until(now) {
            line += &format!(" (paused until {})", local(reset));
        }
    }
    if state.is_signed_out() {
        line += " (signed out)";
    }
    Some(line)
}

fn job_row(job: &JobView) -> [String; 5] {
    let place = match (&job.runner, job.waits_for) {
        (Some(runner), _) => format!("on {runner}"),
        (None, Some(Verdict::RunActive)) => "a runner is free".to_owned(),
        (None, Some(verdict)) => format!("waits: {verdict}"),
        (None, None) => String::new(),
    };
    [job.card_ref.to_string(), job.node.clone(), job.state.to_string(), age(job.since), place]
}
