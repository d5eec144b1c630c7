//! Doctor's lines, the set-up checklist, and what `init` and `update` write.

use super::layout::{indent, table};
use super::style::{BAD, GOOD, QUIET, STRONG, WAITING, paint};
use crate::model::board::checklist::{Checklist, SetupStep, StepStatus};
use crate::model::board::health::{CheckStatus, HealthCheck};
use crate::ops::init::FileChange;
use crate::ops::update::UpdateReport;

pub fn checks(checks: Vec<HealthCheck>) -> String {
    table(checks.into_iter().map(check_row))
}

pub fn checklist(Checklist { board, steps, machines }: Checklist) -> String {
    let mut page = steps_under(&board, &steps);
    // The first machine's steps are the board's own.
    if steps.iter().any(SetupStep::is_open) {
        return page;
    }
    for machine in &machines {
        if machine.steps.iter().any(SetupStep::is_open) {
            page += &format!("\n{}", steps_under(&machine.name, &machine.steps));
        }
    }
    page
}

pub fn initialised(changes: &[FileChange], dry_run: bool) -> String {
    if changes.is_empty() {
        return "Relay's files are all here and current.".to_owned();
    }
    let ending = if dry_run {
        "Nothing was written."
    } else {
        "Nothing is committed: look at `git status`. Next: `relay setup status`, or have your \
         agent use the skill relay-onboard."
    };
    files(changes) + ending
}

pub fn updated(updated: &UpdateReport, only_checks: bool) -> String {
    let ending = if updated.files.is_empty() {
        ""
    } else if only_checks {
        "`relay update` makes these changes."
    } else {
        "Nothing is committed: look at `git status`."
    };
    format!("{}\n{}{ending}", updated.detail, files(&updated.files))
}

fn check_row(HealthCheck { check, status, mut detail, fix }: HealthCheck) -> [String; 3] {
    let style = match status {
        CheckStatus::Ok => GOOD,
        CheckStatus::Warn => WAITING,
        CheckStatus::Fail => BAD,
    };
    if let Some(fix) = fix {
        detail += &format!(" {} {fix}", paint(STRONG, "Fix:"));
    }
    [paint(style, status), check, detail]
}

fn steps_under(heading: &str, steps: &[SetupStep]) -> String {
    let rows = table(steps.iter().map(step_row));
    format!("{}\n{}", paint(STRONG, heading), indent(&rows, 2))
}

fn step_row(step: &SetupStep) -> [String; 3] {
    let checkbox = match step.status {
        StepStatus::Done => paint(GOOD, "[x]"),
        StepStatus::Failed => paint(BAD, "[!]"),
        StepStatus::Skipped => "[-]".to_owned(),
        StepStatus::Waiting => "[ ]".to_owned(),
    };
    let mut notes = Vec::new();
    if let Some(evidence) = &step.evidence {
        notes.push(paint(QUIET, evidence));
    }
    if let Some(command) = &step.command {
        notes.push(command.to_string());
    }
    [checkbox, step.title.clone(), notes.join("  ")]
}

fn files(changes: &[FileChange]) -> String {
    let line = |change: &FileChange| {
        format!("  {}  {}\n", paint(QUIET, change.action.as_str()), change.path)
    };
    changes.iter().map(line).collect()
}
