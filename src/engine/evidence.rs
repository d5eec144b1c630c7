//! Puts a commit's evidence together, from its diff, its card's history and what runners measured.

use crate::model::card::text_version::TextField;
use crate::model::evidence::measurement::{ExperimentReport, Measurement};
use crate::model::evidence::summary::ChangeSummary;
use crate::model::evidence::{
    CountsBeforeAndAfter, Evidence, Experiment, ExperimentResult, ExperimentView, Flag, FlagKind,
    FlagLevel,
};
use crate::model::ids::CommitId;
use crate::model::text;

const QUOTED_CHARS_MAX: usize = 200;

/// All that a commit's evidence is made from.
pub struct EvidenceFacts<'a> {
    pub git_sha: &'a CommitId,
    pub change: &'a ChangeSummary,
    /// It is `None` unless the test command has passed on the commit.
    pub measurement: Option<&'a Measurement>,
    /// The job for its experiments is queued or under way.
    pub is_pending: bool,
    pub experiments_are_on: bool,
    pub history: CardHistory,
}

/// What has happened to a card that its reviewer should know of.
#[derive(Default)]
pub struct CardHistory {
    pub rewritten: Vec<RewrittenText>,
    /// A person has rejected this same change.
    pub is_as_it_was_rejected: bool,
    /// How often a gate or a check has failed on the card's work.
    pub red_checks: usize,
    /// The files in which a reviewed commit conflicted with the base that the card is now on.
    pub conflicts: Vec<String>,
}

/// A part of a card's brief that a person wrote or approved, and that an agent has changed since.
pub struct RewrittenText {
    pub field: TextField,
    pub before: String,
    pub after: String,
}

pub fn evidence(facts: &EvidenceFacts) -> Evidence {
    let tests = facts.measurement.map(|measurement| measurement.tests).unwrap_or_default();
    let old_tests = experiment(facts, Experiment::OldTestsPass);
    let new_tests = experiment(facts, Experiment::NewTestsFailWithoutChange);

    let mut flags = flags_of_test_runs(tests, &old_tests, &new_tests);
    flags.extend(facts.change.flags.iter().cloned());
    flags.extend(flags_of_history(facts));
    let place_of = |kind| FlagKind::ALL.iter().position(|other| *other == kind);
    flags.sort_by_key(|flag| (flag.level != FlagLevel::Warning, place_of(flag.kind)));

    Evidence {
        git_sha: facts.git_sha.clone(),
        files: facts.change.files,
        added: facts.change.added,
        removed: facts.change.removed,
        pending: facts.is_pending,
        tests,
        old_tests_pass: old_tests.result,
        new_tests_fail_without_change: new_tests.result,
        experiments: vec![old_tests, new_tests],
        flags,
    }
}

fn experiment(facts: &EvidenceFacts, name: Experiment) -> ExperimentView {
    let measured = facts.measurement.and_then(|measurement| measurement.report_of(name));
    let mut report = measured.cloned().unwrap_or_else(|| without_a_run(facts, name));

    // Either result would speak for tests that the experiment could not move.
    let would_be_a_guess = match name {
        Experiment::OldTestsPass => report.result == ExperimentResult::Yes,
        Experiment::NewTestsFailWithoutChange => {
            let is_passed_over = facts.measurement.is_some() && !facts.change.calls_for(name);
            report.result == ExperimentResult::No || is_passed_over
        }
    };
    let inline_tests = match name {
        Experiment::OldTestsPass => &facts.change.old_inline_tests,
        Experiment::NewTestsFailWithoutChange => &facts.change.inline_tests,
    };
    if would_be_a_guess && !inline_tests.is_empty() {
        report.result = ExperimentResult::NotChecked;
        report.reason = format!(
            "The card changes tests that sit inside source files, which Relay cannot take apart \
             from the code: {}.",
            text::some_of(inline_tests)
        );
    }
    let rests_on_the_gate = report.result == ExperimentResult::Yes && report.log.is_none();
    if rests_on_the_gate && facts.measurement.is_some_and(|gate| gate.tests.new_failures() > 0) {
        report.result = ExperimentResult::No;
        report.reason =
            "The card leaves the tests alone, and the gate's log shows that some fail.".to_owned();
    }
    ExperimentView {
        name,
        result: report.result,
        reason: report.reason,
        did_not_build: report.did_not_build,
        has_a_log: report.log.is_some(),
    }
}

/// The result of an experiment that no runner has reported.
fn without_a_run(facts: &EvidenceFacts, name: Experiment) -> ExperimentReport {
    let Some(measurement) = facts.measurement else {
        return ExperimentReport::not_checked(
            name,
            "No passing run of the test command was recorded for this commit.",
        );
    };
    let reason = if !facts.change.calls_for(name) {
        if name == Experiment::OldTestsPass {
            return ExperimentReport::shown_by_the_gate();
        }
        if facts.change.writes_tests {
            "The card changes no code."
        } else {
            "The card writes no tests."
        }
    } else if facts.is_pending {
        "A runner has yet to finish it."
    } else if !facts.experiments_are_on {
        "The setting `evidence` is off."
    } else if measurement.job_id.is_some() {
        "It was called off before it ended."
    } else {
        "The card's runner cannot run experiments, or they were off when its tests passed."
    };
    ExperimentReport::not_checked(name, reason)
}

fn flags_of_test_runs(
    tests: CountsBeforeAndAfter,
    old_tests: &ExperimentView,
    new_tests: &ExperimentView,
) -> Vec<Flag> {
    let mut flags = Vec::new();
    if old_tests.result == ExperimentResult::No {
        flags.push(Flag::new(FlagKind::OldTestsFail, None, &old_tests.reason));
    }
    if let Some(card) = tests.card
        && tests.new_failures() > 0
    {
        let failed = text::count(card.failed as usize, "failed test");
        let detail = format!(
            "The test command reports {failed}, and yet exits with 0. Look for what hides its \
             exit code."
        );
        flags.push(Flag::new(FlagKind::FailuresIgnored, None, detail));
    }
    if let Some(detail) = describe_fewer_tests(tests) {
        flags.push(Flag::new(FlagKind::FewerTests, None, detail));
    }
    // Tests that only follow a refactoring are meant to pass on both sides. New ones are not.
    // A red base may have stopped at its first failure, so its count says nothing of what is new.
    let green_base = tests.base.filter(|base| base.failed == 0);
    let adds_tests = green_base.zip(tests.card).is_some_and(|(base, card)| card.ran() > base.ran());
    if new_tests.result == ExperimentResult::No && adds_tests {
        flags.push(Flag::new(FlagKind::NewTestsPassWithoutChange, None, &new_tests.reason));
    }
    flags
}

fn describe_fewer_tests(tests: CountsBeforeAndAfter) -> Option<String> {
    if !tests.has_fewer_tests() {
        return None;
    }
    let base = tests.base?;
    let mut detail = format!("The base runs {}", text::count(base.ran() as usize, "test"));
    let Some(card) = tests.card else {
        return Some(detail + ". On the card, the test command reports none.");
    };
    if card.skipped == base.skipped {
        detail += &format!(", and the card {}.", card.ran());
    } else {
        detail += &format!(" and skips {}.", base.skipped);
        detail += &format!(" The card runs {} and skips {}.", card.ran(), card.skipped);
    }
    Some(detail)
}

fn flags_of_history(facts: &EvidenceFacts) -> Vec<Flag> {
    let history = &facts.history;
    let mut flags: Vec<_> = history.rewritten.iter().filter_map(flag_of_a_rewrite).collect();
    if facts.change.files == 0 {
        flags.push(Flag::new(FlagKind::NoChange, None, "The card's commit changes nothing."));
    } else if history.is_as_it_was_rejected {
        let detail = "Nothing has changed since the card was rejected.";
        flags.push(Flag::new(FlagKind::NoChange, None, detail));
    }
    if history.red_checks > 0 {
        let times = text::count(history.red_checks, "time");
        let detail = format!("A gate or a check command failed {times} on the card's work.");
        flags.push(Flag::new(FlagKind::WasRed, None, detail));
    }
    for path in &history.conflicts {
        let detail = "What was reviewed conflicted with the base here, and that has been resolved.";
        flags.push(Flag::new(FlagKind::ConflictResolved, Some(path), detail));
    }
    flags
}

/// The flag for a rewritten text, unless the agent has only ticked boxes or moved white space.
fn flag_of_a_rewrite(rewrite: &RewrittenText) -> Option<Flag> {
    let before = plain_lines(&rewrite.before);
    let after = plain_lines(&rewrite.after);
    let quote = |line: &String| text::first_line(line, QUOTED_CHARS_MAX);
    let removed = before.iter().find(|line| !after.contains(line)).map(quote);
    let added = after.iter().find(|line| !before.contains(line)).map(quote);
    let difference = match (removed, added) {
        (Some(removed), Some(added)) => format!("It said “{removed}”, and now says “{added}”."),
        (Some(removed), None) => format!("It no longer says “{removed}”."),
        (None, Some(added)) => format!("It now also says “{added}”."),
        (None, None) if before == after => return None,
        (None, None) => "Its lines are the same, but not in their order or number.".to_owned(),
    };
    let detail = format!("An agent changed the card's {}. {difference}", rewrite.field.label());
    Some(Flag::new(FlagKind::BriefChanged, None, detail))
}

/// The lines of a text that are not blank, with every box unticked.
fn plain_lines(text: &str) -> Vec<String> {
    let unticked = text.replace("[x]", "[ ]").replace("[X]", "[ ]");
    unticked.lines().map(text::one_line).filter(|line| !line.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::evidence::TestCounts;

    #[test]
    fn tests_that_a_red_base_never_reached_are_not_new() {
        let view = |name, result| ExperimentView {
            name,
            result,
            reason: String::new(),
            did_not_build: false,
            has_a_log: true,
        };
        let old_tests = view(Experiment::OldTestsPass, ExperimentResult::Yes);
        let new_tests = view(Experiment::NewTestsFailWithoutChange, ExperimentResult::No);
        let kinds = |failed| {
            let base = Some(TestCounts { passed: 30, failed, skipped: 0 });
            let card = Some(TestCounts { passed: 34, failed: 0, skipped: 0 });
            let tests = CountsBeforeAndAfter { base, card };
            let flags = flags_of_test_runs(tests, &old_tests, &new_tests);
            flags.iter().map(|flag| flag.kind).collect::<Vec<_>>()
        };
        assert_eq!(kinds(0), [FlagKind::NewTestsPassWithoutChange]);
        assert_eq!(kinds(1), []);
    }
}
