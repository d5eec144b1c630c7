//! Doctor's lines, the set-up checklist, and what `init` and `update` write.

use super::style::{BAD, GOOD, QUIET, STRONG, WAITING, paint};
use super::{indent, table};
use crate::model::board::checklist::{Checklist, SetupStep, StepStatus};
use crate::model::board::health::{Check, Grade};
use crate::ops::init::FileChange;
use crate::ops::update::Updated;

pub fn checks(checks: Vec<Check>) -> String {
    let row = |Check { check, status, detail, fix }| {
        let tone = match status {
            Grade::Ok => GOOD,
            Grade::Warn => WAITING,
            Grade::Fail => BAD,
        };
        let fix = fix.map(|fix| format!(" {} {fix}", paint(STRONG, "Fix:"))).unwrap_or_default();
        [paint(tone, status), check, detail + &fix]
    };
    table(checks.into_iter().map(row)).join("\n")
}

pub fn checklist(Checklist { board, steps, machines }: Checklist) -> String {
    let row = |step: &SetupStep| {
        let mark = match step.status {
            StepStatus::Done => paint(GOOD, "[x]"),
            StepStatus::Failed => paint(BAD, "[!]"),
            StepStatus::Skipped => "[-]".to_owned(),
            StepStatus::Waiting => "[ ]".to_owned(),
        };
        let notes =
            step.evidence.iter().map(|evidence| paint(QUIET, evidence)).chain(step.command.clone());
        [mark, step.title.clone(), notes.collect::<Vec<_>>().join("  ")]
    };
    let list = |heading: &str, steps: &[SetupStep]| {
        format!(
            "{}\n{}",
            paint(STRONG, heading),
            indent(&table(steps.iter().map(row)).join("\n"), 2)
        )
    };
    // The first machine's steps are the board's own.
    let joining = machines.iter().filter(|machine| {
        !steps.iter().any(SetupStep::is_open) && machine.steps.iter().any(SetupStep::is_open)
    });
    list(&board, &steps)
        + &joining
            .map(|machine| format!("\n{}", list(&machine.name, &machine.steps)))
            .collect::<String>()
}

pub fn initialised(changes: Vec<FileChange>, dry_run: bool) -> String {
    match (changes.is_empty(), dry_run) {
        (true, _) => "Relay's files are all here and current.".to_owned(),
        (_, true) => files(&changes) + "Nothing was written.",
        _ => {
            files(&changes)
                + "Nothing is committed: look at `git status`. Next: `relay setup status`, or have your agent use the skill relay-onboard."
        }
    }
}

pub fn updated(Updated { detail, files: changes, .. }: Updated, only_checks: bool) -> String {
    let ending = match (changes.is_empty(), only_checks) {
        (true, _) => "",
        (_, true) => "`relay update` makes these changes.",
        _ => "Nothing is committed: look at `git status`.",
    };
    format!("{detail}\n{}{ending}", files(&changes))
}

fn files(changes: &[FileChange]) -> String {
    changes
        .iter()
        .map(|change| format!("  {}  {}\n", paint(QUIET, &change.action), change.path))
        .collect()
}
