//! Runs, diffs, runners and the queue.

use super::style::{BAD, GOOD, PLACE, QUIET, STRONG, WAITING, paint};
use super::{abridged, age, indent, list, local, span, table};
use crate::model::flow::NodeType;
use crate::model::protocol::{Change, HarnessState, SandboxState, SandboxStatus, TrialStatus};
use crate::model::run::Outcome;
use crate::model::text;
use crate::model::views::{ExecutionView, JobView, RunView, RunnerView};

pub fn runs(runs: Vec<RunView>) -> String {
    list(runs.iter().map(run).collect(), "The card has not run yet.")
}

fn run(RunView { run, node_executions: attempts }: &RunView) -> String {
    let reason = run.parked_reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
    let heading = paint(STRONG, format!("Run {}: {}{reason}", run.id, run.status));
    let about = paint(
        QUIET,
        format!("flow {} v{}, started {}", run.flow_key, run.flow_version, local(run.started_at)),
    );
    let mut page = format!(
        "{heading}  {about}\n{}",
        indent(run.failure_detail.as_deref().unwrap_or_default(), 2)
    );
    let rows = table(attempts.iter().map(|attempt| {
        let took = attempt.started_at.map(|start| {
            attempt.finished_at.map_or_else(|| age(start), |end| span(end.since(start)))
        });
        [attempt.name(), outcome(attempt), took.unwrap_or_default(), spend(attempt)]
    }));
    for (attempt, row) in attempts.iter().zip(rows) {
        let detail = attempt.detail.clone().unwrap_or_default();
        let is_output = matches!(attempt.node_type, NodeType::Shell | NodeType::Gate);
        page += &format!(
            "  {row}\n{}",
            indent(&if is_output { abridged(&detail, "relay logs") } else { detail }, 6)
        );
    }
    page
}

fn outcome(attempt: &ExecutionView) -> String {
    match attempt.outcome {
        Some(outcome @ Outcome::Succeeded) => paint(GOOD, outcome),
        Some(outcome @ Outcome::Failed) => paint(BAD, outcome),
        Some(outcome) => paint(WAITING, outcome),
        None if attempt.finished_at.is_some() => "revoked".to_owned(),
        None if attempt.started_at.is_some() => "running".to_owned(),
        None => "queued".to_owned(),
    }
}

fn spend(attempt: &ExecutionView) -> String {
    if attempt.agent.is_none() || attempt.outcome.is_none() {
        return String::new();
    }
    let cost = attempt.cost.map_or("cost unknown".to_owned(), text::dollars);
    paint(
        QUIET,
        cost + &attempt.tokens.map(|tokens| format!(", {tokens} tokens")).unwrap_or_default(),
    )
}

pub fn diff(change: Change) -> String {
    let mut is_in_a_hunk = false;
    let coloured = |line: &str| {
        is_in_a_hunk = line.starts_with("@@") || (is_in_a_hunk && !line.starts_with("diff "));
        let line = match line.chars().next() {
            _ if !is_in_a_hunk => paint(STRONG, line),
            Some('@') => paint(PLACE, line),
            Some('+') => paint(GOOD, line),
            Some('-') => paint(BAD, line),
            _ => line.to_owned(),
        };
        line + "\n"
    };
    let page: String = change.diff.lines().map(coloured).collect();
    if change.truncated {
        let range =
            format!("{} {}", text::short_sha(&change.base_sha), text::short_sha(&change.git_sha));
        return page
            + &paint(
                WAITING,
                format!("The diff is cut short here. For all of it: git diff {range}"),
            );
    }
    if page.is_empty() { "The card's branch changes nothing.".to_owned() } else { page }
}

pub fn diff_summary(change: Change) -> String {
    let row = |file: crate::model::protocol::ChangedFile| match file.additions.zip(file.deletions) {
        Some((added, deleted)) => {
            [file.path, paint(GOOD, format!("+{added}")), paint(BAD, format!("-{deleted}"))]
        }
        None => [file.path, "binary".to_owned(), String::new()],
    };
    list(table(change.files.into_iter().map(row)), "The card's branch changes nothing.")
}

pub fn runners(runners: Vec<RunnerView>) -> String {
    let runner = |runner: RunnerView| {
        let sandbox_status = runner.sandbox.as_ref().map(|sandbox| sandbox.status);
        let trial_status = runner.base_trial.as_ref().map(|trial| trial.status);
        let state = match (runner.connected, runner.outdated) {
            (false, true) => {
                paint(WAITING, format!("outdated, last seen {} ago", age(runner.last_seen_at)))
            }
            _ if runner.has_left => {
                paint(QUIET, format!("stopped {} ago", age(runner.last_seen_at)))
            }
            (false, _) => paint(BAD, format!("silent for {}", age(runner.last_seen_at))),
            (true, true) => paint(WAITING, "outdated"),
            _ if sandbox_status == Some(SandboxStatus::Broken) => paint(BAD, "sandbox broken"),
            _ if trial_status == Some(TrialStatus::CannotRun) => paint(BAD, "cannot run the tests"),
            (true, false) => runner
                .short_of
                .as_ref()
                .map_or("connected".to_owned(), |lack| paint(WAITING, format!("short of {lack}"))),
        };
        let (used, total) = (runner.used, runner.capacity);
        let slots = format!(
            "{} of {} exclusive, {} of {} shared",
            used.exclusive, total.exclusive, used.shared_clean, total.shared_clean
        );
        let harnesses = runner.harnesses.iter().filter_map(harness);
        let held = runner.held.iter().map(|tree| {
            [tree.card_ref.clone(), tree.state.clone(), tree.path.clone().unwrap_or_default()]
        });
        let idle = runner
            .idle_trees
            .iter()
            .map(|tree| [String::new(), tree.describe(), tree.path.clone()]);
        let held: String =
            table(held.chain(idle)).iter().map(|row| format!("  Worktree: {row}\n")).collect();
        let harnesses = list(harnesses.collect(), "none").replace('\n', ", ");
        let jobs = indent(&table(runner.jobs.iter().map(job)).join("\n"), 2);
        let sandbox = sandbox(runner.sandbox.as_ref());
        let base = runner
            .base_trial
            .as_ref()
            .map(|trial| format!("  Base: {trial}\n"))
            .unwrap_or_default();
        format!(
            "{}  {state}\n  Slots in use: {slots}\n  Agent CLIs: {harnesses}\n  {sandbox}\n{base}{held}{jobs}",
            paint(STRONG, runner.name)
        )
    };
    list(
        runners.into_iter().map(runner).collect(),
        "No runner has called in. Run `relay start` in a clone.",
    )
}

/// Says what a runner's agents can reach.
fn sandbox(state: Option<&SandboxState>) -> String {
    let Some(state) = state else {
        return "It has not said what its agents can reach.".to_owned();
    };
    match state.status {
        SandboxStatus::On => format!("The sandbox is on. {}", state.describe()),
        SandboxStatus::Off => paint(WAITING, state.describe()),
        SandboxStatus::Broken => {
            let next = paint(QUIET, "next:");
            format!("{}\n  {next} {}", paint(BAD, state.describe()), SandboxState::REMEDY)
        }
    }
}

fn harness(state: &HarnessState) -> Option<String> {
    let now = jiff::Timestamp::now().into();
    let windows = state
        .usage()
        .into_iter()
        .flat_map(|usage| &usage.windows)
        .filter(|window| window.resets_at > now);
    let notes = windows
        .map(|window| format!("{} {:.0}% used", window.label, window.used_pct))
        .chain(
            state
                .usage()
                .and_then(|usage| usage.paused_until(now))
                .map(|reset| format!("paused until {}", local(reset))),
        )
        .chain(state.is_signed_out().then(|| "signed out".to_owned()));
    Some(notes.fold(state.installed_key()?.to_owned(), |line, note| format!("{line} ({note})")))
}

pub fn queue(jobs: Vec<JobView>) -> String {
    list(table(jobs.iter().map(job)), "No job is queued or running.")
}

fn job(job: &JobView) -> [String; 5] {
    let place =
        job.runner.clone().or(job.waits_for.map(|verdict| verdict.to_string())).unwrap_or_default();
    [job.card_ref.clone(), job.node.clone(), job.state.to_string(), age(job.since), place]
}
