//! Reads what a test command prints.

use super::TestCounts;

/// Reads a test command's output as it comes, and keeps little of it.
#[derive(Default)]
pub struct TestOutputReader {}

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
    pub fn read(&mut self, _output: &str) {}

    pub fn finish(self) -> TestReport {
        TestReport::default()
    }
}
