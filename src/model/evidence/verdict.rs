//! Says what a run of the test command means for an experiment.

use super::measurement::ExperimentReport;
use super::test_output::TestReport;
use super::{CountsBeforeAndAfter, Experiment, ExperimentResult};
use crate::model::text;

const TESTS_NAMED_MAX: usize = 5;
const LINE_CHARS_MAX: usize = 200;

/// A run of the test command that came to an end by itself.
#[derive(Clone, Debug)]
pub struct SuiteRun {
    pub passed: bool,
    pub report: TestReport,
}

/// What a run shows. `base` is how the same command does on the base alone, if that is known.
pub fn of(name: Experiment, run: &SuiteRun, base: Option<&SuiteRun>) -> ExperimentReport {
    if run.passed && !hides_failures(run, base) {
        return match name {
            Experiment::OldTestsPass => {
                let reason = "The base's tests pass on the card's code.";
                ExperimentReport::new(name, ExperimentResult::Yes, reason)
            }
            Experiment::NewTestsFailWithoutChange => {
                let reason = "The card's tests pass on the base's code too, so they do not show \
                              that the change works.";
                ExperimentReport::new(name, ExperimentResult::No, reason)
            }
        };
    }
    let (result, tests, code) = match name {
        Experiment::OldTestsPass => (ExperimentResult::No, "base's", "card's"),
        Experiment::NewTestsFailWithoutChange => (ExperimentResult::Yes, "card's", "base's"),
    };
    if name == Experiment::NewTestsFailWithoutChange
        && base.is_some_and(|base| fails_no_less(base, run))
    {
        let reason = "The test command fails on the base without the card's tests too.";
        return ExperimentReport::not_checked(name, reason);
    }
    if let Some(error) = &run.report.build_error {
        let error = text::first_line(error.trim(), LINE_CHARS_MAX);
        let reason =
            format!("The {tests} tests do not compile or import with the {code} code: {error}");
        return ExperimentReport {
            did_not_build: true,
            ..ExperimentReport::new(name, result, reason)
        };
    }
    let reason = match run.report.counts {
        Some(counts) if counts.failed == 0 => {
            let reason = "The test command failed, but no test did. The log says why.";
            return ExperimentReport::not_checked(name, reason);
        }
        Some(counts) => {
            let verb = if counts.failed == 1 { "fails" } else { "fail" };
            format!("{} of the {tests} tests {verb} on the {code} code", counts.failed)
        }
        None => format!("The test command fails with the {tests} tests on the {code} code"),
    };
    let mut reason = reason + &names_of_failures(&run.report);
    if base.is_some_and(|base| fails_no_less(base, run)) {
        reason += " The base's own code does no better.";
    }
    ExperimentReport::new(name, result, reason)
}

/// Whether a run that succeeded reports failed tests that a green base does not.
fn hides_failures(run: &SuiteRun, base: Option<&SuiteRun>) -> bool {
    let base = base.filter(|base| base.passed).and_then(|base| base.report.counts);
    CountsBeforeAndAfter { base, card: run.report.counts }.new_failures() > 0
}

/// Whether the base alone fails in all the ways that a run does, as far as their output says.
fn fails_no_less(base: &SuiteRun, run: &SuiteRun) -> bool {
    let failures = |run: &SuiteRun| run.report.counts.map(|counts| counts.failed);
    let failed_on_the_base = |name| base.report.failed_tests.contains(name);
    !base.passed
        && failures(run) <= failures(base)
        && run.report.failed_tests.iter().all(failed_on_the_base)
}

/// The end of a sentence, which names the first tests that failed if the output has any.
fn names_of_failures(report: &TestReport) -> String {
    let shown = report.failed_tests.iter().take(TESTS_NAMED_MAX);
    let names: Vec<_> = shown.map(|name| text::first_line(name, LINE_CHARS_MAX)).collect();
    if names.is_empty() {
        return ".".to_owned();
    }
    let failed = report.counts.map_or(report.failed_tests.len(), |counts| counts.failed as usize);
    match failed.saturating_sub(names.len()) {
        0 => format!(": {}.", names.join(", ")),
        others => format!(": {}, and {others} more.", names.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::evidence::TestCounts;

    fn red(failed_tests: &[&str]) -> SuiteRun {
        let counts = TestCounts { passed: 3, failed: failed_tests.len() as u32, skipped: 0 };
        let failed_tests = failed_tests.iter().map(|name| (*name).to_owned()).collect();
        let report = TestReport { counts: Some(counts), failed_tests, build_error: None };
        SuiteRun { passed: false, report }
    }

    #[track_caller]
    fn check(name: Experiment, run: &SuiteRun, base: Option<&SuiteRun>, expected: &str) {
        let report = of(name, run, base);
        assert_eq!(format!("{}: {}", report.result, report.reason), expected);
    }

    #[test]
    fn old_tests_that_fail_are_named() {
        let old = Experiment::OldTestsPass;
        check(
            old,
            &red(&["a", "b", "c", "d", "e", "f", "g"]),
            None,
            "no: 7 of the base's tests fail on the card's code: a, b, c, d, e, and 2 more.",
        );
        let mut unbuilt = red(&[]);
        unbuilt.report.build_error = Some("  ImportError: no sign".to_owned());
        check(
            old,
            &unbuilt,
            None,
            "no: The base's tests do not compile or import with the card's code: ImportError: no sign",
        );
    }

    #[test]
    fn a_test_that_failed_counts_whatever_the_exit_code() {
        let old = Experiment::OldTestsPass;
        let hidden = SuiteRun { passed: true, ..red(&["a"]) };
        let green = SuiteRun { passed: true, ..red(&[]) };
        let failure = "no: 1 of the base's tests fails on the card's code: a.";
        check(old, &hidden, Some(&green), failure);
        check(old, &hidden, Some(&hidden), "yes: The base's tests pass on the card's code.");
        let no_better = format!("{failure} The base's own code does no better.");
        check(old, &red(&["a"]), Some(&red(&["a"])), &no_better);
    }

    #[test]
    fn a_failure_counts_only_if_it_is_one_of_the_new_tests() {
        let new = Experiment::NewTestsFailWithoutChange;
        let base = red(&["broken"]);
        check(
            new,
            &red(&["broken"]),
            Some(&base),
            "not_checked: The test command fails on the base without the card's tests too.",
        );
        check(
            new,
            &red(&["broken", "new"]),
            Some(&base),
            "yes: 2 of the card's tests fail on the base's code: broken, new.",
        );
        check(
            new,
            &red(&[]),
            None,
            "not_checked: The test command failed, but no test did. The log says why.",
        );
    }
}
