//! Reads what a test command prints. All that it knows of any test runner is in `rules.json`.

mod findings;
mod go_log;
mod rules;
mod runs;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use self::findings::Findings;
pub use self::go_log::GoLogFilter;
use self::rules::RULES;
use self::runs::RunStack;
use super::TestCounts;
use crate::model::text;

/// Only the start of a longer line is read.
const LINE_BYTES_MAX: usize = 4096;
/// Lines with any further prefix are read as if they had none.
const PREFIXES_MAX: usize = 256;

/// Reads a test command's output as it comes, and keeps little of it.
#[derive(Default)]
pub struct TestOutputReader {
    unfinished_line: String,
    /// Tools such as pnpm mix their packages' lines, and tell them apart by a prefix.
    runs_by_prefix: BTreeMap<String, RunStack>,
}

/// What a test command's output says of its tests.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TestReport {
    /// It is `None` if no test runner that Relay knows has given any.
    pub counts: Option<TestCounts>,
    /// The names of the first tests that failed.
    pub failed_tests: Vec<String>,
    /// The first line that says that tests could not be compiled or imported.
    pub build_error: Option<String>,
}

impl TestOutputReader {
    /// Takes in a piece of output, which has no colours and may end within a line.
    pub fn read(&mut self, output: &str) {
        for piece in output.split_inclusive('\n') {
            let room = LINE_BYTES_MAX - self.unfinished_line.len();
            self.unfinished_line += text::head(piece, room);
            if piece.ends_with('\n') {
                self.finish_line();
            }
        }
    }

    pub fn finish(mut self) -> TestReport {
        self.finish_line();
        let mut findings = Findings::default();
        for runs in self.runs_by_prefix.into_values() {
            findings.add(runs.finish());
        }
        TestReport {
            counts: findings.known_counts(),
            failed_tests: findings.failed_tests,
            build_error: findings.build_error,
        }
    }

    fn finish_line(&mut self) {
        let mut line = std::mem::take(&mut self.unfinished_line);
        if !line.trim_end().is_empty() {
            let (prefix, rest) = RULES.split_prefix(&line);
            self.runs_with(prefix).read_line(rest.trim_end());
        }
        line.clear();
        self.unfinished_line = line;
    }

    fn runs_with(&mut self, prefix: &str) -> &mut RunStack {
        let has_room = self.runs_by_prefix.len() < PREFIXES_MAX;
        let key = if has_room || self.runs_by_prefix.contains_key(prefix) { prefix } else { "" };
        self.runs_by_prefix.entry(key.to_owned()).or_default()
    }
}
