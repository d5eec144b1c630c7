//! Runs, diffs and the queue.

use super::style::{BAD, GOOD, PLACE, QUIET, STRONG, WAITING, label, paint};
use super::{abridged, age, indent, list, local, span, table};
use crate::model::api::views::{AttemptView, JobView, RunView};
use crate::model::card::diagnosis::Verdict;
use crate::model::flow::NodeType;
use crate::model::protocol::{Change, ChangedFile};
use crate::model::text;

pub fn runs(runs: Vec<RunView>) -> String {
    list(runs.iter().map(run).collect(), "The card has not run yet.")
}

fn run(RunView { run, attempts }: &RunView) -> String {
    let heading = format!("{} {}", paint(STRONG, format!("Run {}:", run.id)), label(run.label()));
    let about = paint(
        QUIET,
        format!("flow {} v{}, started {}", run.flow_key, run.flow_version, local(run.started_at)),
    );
    let ending = run.ending().or(run.failure_detail.clone()).unwrap_or_default();
    let mut page = format!("{heading}  {about}\n{}", indent(&ending, 2));
    let rows = table(attempts.iter().map(|attempt| {
        let took = attempt.started_at.map(|start| {
            attempt.finished_at.map_or_else(|| age(start), |end| span(end.since(start)))
        });
        [attempt.name(), label(attempt.label(run)), took.unwrap_or_default(), spend(attempt)]
    }));
    for (attempt, row) in attempts.iter().zip(rows) {
        let detail = attempt.detail.clone().unwrap_or_default();
        let is_output = matches!(attempt.node_type, NodeType::Shell | NodeType::Gate);
        page += &format!(
            "  {row}\n{}",
            indent(&if is_output { abridged(&detail, "relay logs --all") } else { detail }, 6)
        );
    }
    page
}

fn spend(attempt: &AttemptView) -> String {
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
    let mut page: String = change.diff.lines().map(coloured).collect();
    if change.truncated {
        let remark = "The largest files are left out here. --stat names every file, and a pipe gets the whole patch.";
        page += &paint(WAITING, remark);
    }
    page
}

pub fn diff_summary(change: Change) -> String {
    let row = |file: ChangedFile| {
        let name = match file.old_path {
            Some(old_path) => format!("{old_path} => {}", file.path),
            None => file.path,
        };
        let name = text::printable_name(&name);
        match file.additions.zip(file.deletions) {
            Some((added, deleted)) => {
                [name, paint(GOOD, format!("+{added}")), paint(BAD, format!("-{deleted}"))]
            }
            None => [name, "binary".to_owned(), String::new()],
        }
    };
    table(change.files.into_iter().map(row)).join("\n")
}

pub fn queue(jobs: Vec<JobView>) -> String {
    list(table(jobs.iter().map(job)), "No job is queued or running.")
}

pub(super) fn job(job: &JobView) -> [String; 5] {
    let place = match (&job.runner, job.waits_for) {
        (Some(runner), _) => format!("on {runner}"),
        (None, Some(Verdict::RunActive)) => "a runner is free".to_owned(),
        (None, Some(verdict)) => format!("waits: {verdict}"),
        (None, None) => String::new(),
    };
    [job.card_ref.to_string(), job.node.clone(), job.state.to_string(), age(job.since), place]
}
