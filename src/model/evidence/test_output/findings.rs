//! What some part of a command's output has told of its tests.

use crate::model::evidence::TestCounts;
use crate::model::text;

pub const FAILED_TESTS_MAX: usize = 20;
const TEXT_CHARS_MAX: usize = 300;

/// What one run, or several together, has told of its tests.
#[derive(Default)]
pub struct Findings {
    pub counts: Option<TestCounts>,
    /// Tests have run that `counts` may leave out.
    pub has_uncounted_tests: bool,
    /// What `counts` leaves out differs from one run of the command to the next.
    pub is_incomplete: bool,
    pub failed_tests: Vec<String>,
    pub build_error: Option<String>,
}

impl Findings {
    /// Adds what came later in the output.
    pub fn add(&mut self, later: Findings) {
        if let Some(more) = later.counts {
            let counts = self.counts.get_or_insert_default();
            counts.passed = counts.passed.saturating_add(more.passed);
            counts.failed = counts.failed.saturating_add(more.failed);
            counts.skipped = counts.skipped.saturating_add(more.skipped);
        }
        self.has_uncounted_tests |= later.has_uncounted_tests;
        self.is_incomplete |= later.is_incomplete;
        for name in later.failed_tests {
            add_name(&mut self.failed_tests, &name);
        }
        if self.build_error.is_none() {
            self.build_error = later.build_error;
        }
    }

    /// The counts, unless they would mislead.
    pub fn known_counts(&self) -> Option<TestCounts> {
        let counts = self.counts?;
        let is_wrongly_zero = self.has_uncounted_tests && counts.ran() == 0;
        if self.is_incomplete || is_wrongly_zero { None } else { Some(counts) }
    }
}

/// Adds a test's name to a list, if it is new and there is room.
pub fn add_name(names: &mut Vec<String>, name: &str) {
    let name = shortened(name);
    if names.len() < FAILED_TESTS_MAX && !names.contains(&name) {
        names.push(name);
    }
}

pub fn shortened(line: &str) -> String {
    text::first_line(line, TEXT_CHARS_MAX)
}
