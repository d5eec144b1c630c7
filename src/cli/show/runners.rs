//! The runners, and what each can do.

use super::runs::job;
use super::style::{QUIET, STRONG, WAITING, label, paint, sentence};
use super::{indent, list, local, table};
use crate::model::api::views::RunnerView;
use crate::model::protocol::{HarnessState, SandboxState, SandboxStatus};

pub fn runners(runners: Vec<RunnerView>) -> String {
    let if_empty = sentence("No runner has called in. Run `relay start` in a clone.");
    list(runners.iter().map(runner).collect(), &if_empty)
}

fn runner(runner: &RunnerView) -> String {
    let mut lines = Vec::new();
    for problem in &runner.problems {
        lines.push(sentence(&problem.detail));
        if let Some(fix) = &problem.fix {
            lines.push(format!("{} {}", paint(QUIET, "next:"), sentence(fix)));
        }
    }
    lines.push(format!("Slots in use: {}", runner.slots_in_use()));
    let harnesses = list(runner.harnesses.iter().filter_map(harness).collect(), "none");
    lines.push(format!("Agent CLIs: {}", harnesses.replace('\n', ", ")));
    lines.extend(sandbox(runner.sandbox.as_ref()));
    if let Some(trial) = runner.base_trial.as_ref().filter(|trial| !trial.is_a_problem()) {
        lines.push(format!("Base: {}", sentence(&trial.detail)));
    }
    lines.extend(worktrees(runner).iter().map(|row| format!("Worktree: {row}")));
    lines.extend(table(runner.jobs.iter().map(job)));
    let state = label(runner.label(jiff::Timestamp::now().into()));
    format!("{}  {state}\n{}", paint(STRONG, &runner.name), indent(&lines.join("\n"), 2))
}

fn worktrees(runner: &RunnerView) -> Vec<String> {
    let held = runner.held.iter().map(|tree| {
        let state = runner.release_of(&tree.card_ref).unwrap_or(&tree.state);
        [tree.card_ref.clone(), state.to_owned(), tree.path.clone().unwrap_or_default()]
    });
    let idle =
        runner.idle_trees.iter().map(|tree| [String::new(), tree.describe(), tree.path.clone()]);
    table(held.chain(idle))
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

fn harness(state: &HarnessState) -> Option<String> {
    let now = jiff::Timestamp::now().into();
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
