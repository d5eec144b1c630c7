//! Follows the runs of test runners through lines of output, so that each test counts once.

use itertools::Itertools;

use super::findings::{Findings, add_name, shortened};
use super::rules::{Action, Groups, Outcome, RULES, Rule, Runner};

const OPEN_RUNS_MAX: usize = 32;
const GROUP_DEPTH_MAX: usize = 16;

/// The runs that have begun and not yet ended, and what those that have ended found.
#[derive(Default)]
pub struct RunStack {
    open: Vec<Run>,
    ended: Findings,
}

/// One run of one test runner.
struct Run {
    runner: &'static Runner,
    section: Option<&'static str>,
    own: Findings,
    /// What the runs that began and ended within this one found.
    inner: Findings,
    total: u32,
    excluded: u32,
    short_names: Vec<String>,
    /// The groups around the current line, from the outermost, each with its indentation.
    groups: Vec<(usize, String)>,
    cause: Option<String>,
}

impl RunStack {
    pub fn read_line(&mut self, line: &str) {
        if line.is_empty() {
            return;
        }
        for runner in &RULES.runners {
            let mut section = self.section_of(runner);
            for rule in &runner.rules {
                if rule.applies_in(section)
                    && let Some(groups) = rule.find(line)
                {
                    self.apply(runner, rule, &groups);
                    if !rule.has(Action::Continue) {
                        break;
                    }
                    section = self.section_of(runner);
                }
            }
        }
    }

    /// Gives all that was found. A run that never ended has crashed or has no last line, so what
    /// followed its start was not its tests' output, and counts.
    pub fn finish(mut self) -> Findings {
        self.close_from(0);
        self.ended
    }

    fn apply(&mut self, runner: &'static Runner, rule: &'static Rule, groups: &Groups) {
        let mut index = match self.index_of(runner) {
            Some(index) if !rule.has(Action::Start) => index,
            _ => self.start(runner),
        };
        self.open[index].record(rule, groups);
        if rule.has(Action::End) {
            self.end(index);
            if rule.enter.is_some() {
                index = self.start(runner);
            }
        }
        if let Some(section) = &rule.enter {
            self.open[index].section = Some(section);
        }
    }

    /// Where the innermost open run of a runner is.
    fn index_of(&self, runner: &Runner) -> Option<usize> {
        self.open.iter().rposition(|run| std::ptr::eq(run.runner, runner))
    }

    fn section_of(&self, runner: &Runner) -> Option<&'static str> {
        self.open[self.index_of(runner)?].section
    }

    fn start(&mut self, runner: &'static Runner) -> usize {
        self.close_from(OPEN_RUNS_MAX - 1);
        self.open.push(Run::new(runner));
        self.open.len() - 1
    }

    fn end(&mut self, index: usize) {
        if self.open[index].runner.encloses {
            self.open.truncate(index + 1);
            self.open[index].inner = Findings::default();
        }
        self.close(index);
    }

    fn close_from(&mut self, first: usize) {
        for index in (first..self.open.len()).rev() {
            self.close(index);
        }
    }

    /// Takes a run off the stack, and gives what it found to the run around it.
    fn close(&mut self, index: usize) {
        let findings = self.open.remove(index).into_findings();
        match self.open[..index].last_mut() {
            Some(outer) => outer.inner.add(findings),
            None => self.ended.add(findings),
        }
    }
}

impl Run {
    fn new(runner: &'static Runner) -> Run {
        Run {
            runner,
            section: None,
            own: Findings::default(),
            inner: Findings::default(),
            total: 0,
            excluded: 0,
            short_names: Vec::new(),
            groups: Vec::new(),
            cause: None,
        }
    }

    fn record(&mut self, rule: &Rule, groups: &Groups) {
        if rule.has(Action::ZeroCounts) {
            self.own.counts = Some(Default::default());
        }
        self.own.has_uncounted_tests |= rule.has(Action::MarkUncounted);
        self.own.is_incomplete |= rule.has(Action::MarkIncomplete);
        self.record_counts(rule, groups);
        self.record_names(groups);
        self.record_build_error(rule, groups);
    }

    fn record_counts(&mut self, rule: &Rule, groups: &Groups) {
        if let Some(outcome) = rule.count {
            self.count(outcome, 1);
        }
        for (group, outcome) in [
            ("passed", Outcome::Passed),
            ("failed", Outcome::Failed),
            ("skipped", Outcome::Skipped),
            ("total", Outcome::Total),
        ] {
            if let Some(number) = groups.number(group) {
                self.count(outcome, number);
            }
        }
        if let (Some(ran), Some(passed)) = (groups.number("ran"), groups.number("passed")) {
            self.count(Outcome::Failed, ran.saturating_sub(passed));
        }
        if let Some(list) = groups.text("list") {
            self.own.counts.get_or_insert_default();
            for (number, words) in list.split([',', '|', '(', ')']).filter_map(number_and_words) {
                if let Some(outcome) = rule.words.get(words) {
                    self.count(*outcome, number);
                }
            }
        }
    }

    fn count(&mut self, outcome: Outcome, number: u32) {
        let counts = self.own.counts.get_or_insert_default();
        let sum = match outcome {
            Outcome::Passed => &mut counts.passed,
            Outcome::Failed => &mut counts.failed,
            Outcome::Skipped => &mut counts.skipped,
            Outcome::Total => &mut self.total,
            Outcome::Excluded => &mut self.excluded,
        };
        *sum = sum.saturating_add(number);
    }

    fn record_names(&mut self, groups: &Groups) {
        let indent = groups.text("indent").map_or(0, |indent| indent.len());
        if let Some(group) = groups.text("group") {
            self.groups.retain(|(outer_indent, _)| *outer_indent < indent);
            if self.groups.len() < GROUP_DEPTH_MAX {
                self.groups.push((indent, shortened(&group)));
            }
        }
        if let Some(name) = groups.text("name") {
            self.add_failed_test(indent, &name);
        }
        if let Some(name) = groups.text("short_name") {
            add_name(&mut self.short_names, &name);
        }
    }

    fn add_failed_test(&mut self, indent: usize, name: &str) {
        let names = &mut self.own.failed_tests;
        let Some(separator) = &self.runner.separator else { return add_name(names, name) };
        let around = self.groups.iter().filter(|(outer_indent, _)| *outer_indent < indent);
        let whole_name = around.map(|(_, group)| group.as_str()).chain([name]).join(separator);
        // A group fails with any test in it, and only the test is worth naming.
        let is_in = |test: &str, group: &str| {
            test.strip_prefix(group).is_some_and(|rest| rest.starts_with(separator))
        };
        names.retain(|earlier| !is_in(&whole_name, earlier));
        if !names.iter().any(|earlier| is_in(earlier, &whole_name)) {
            add_name(names, &whole_name);
        }
    }

    fn record_build_error(&mut self, rule: &Rule, groups: &Groups) {
        if self.cause.is_none() {
            self.cause = groups.text("cause").map(|cause| shortened(&cause));
        }
        if self.own.build_error.is_none() && rule.has(Action::ConfirmCause) {
            self.own.build_error = self.cause.take();
        }
        if self.own.build_error.is_none() {
            self.own.build_error = groups.text("error").map(|error| shortened(&error));
        }
    }

    fn into_findings(self) -> Findings {
        let mut findings = self.own;
        if let Some(counts) = &mut findings.counts {
            let others = [counts.failed, counts.skipped, self.excluded];
            counts.passed =
                counts.passed.max(others.into_iter().fold(self.total, u32::saturating_sub));
        }
        if findings.failed_tests.is_empty() {
            findings.failed_tests = self.short_names;
        }
        findings.add(self.inner);
        findings
    }
}

/// Reads an item such as `2 failed`, `pass 4` or `errors=1`.
fn number_and_words(item: &str) -> Option<(u32, &str)> {
    let number = item.trim_matches(|letter: char| !letter.is_ascii_digit()).parse().ok()?;
    Some((number, item.trim_matches(|letter: char| !letter.is_alphabetic())))
}
