//! Takes the tests that passed out of what `go test -v` prints.
//!
//! Go counts its tests only with `-v`. But then it prints every test and all that each one logs,
//! and the end of that output, which is what an agent gets, may no longer show the failure.

use std::borrow::Cow;
use std::collections::VecDeque;

use crate::model::input::limits::KIB;
use crate::model::text;

const LOG_BYTES_MAX: usize = 8 * KIB;
const LOGS_MAX: usize = 512;
const NAME_BYTES_MAX: usize = 512;

/// Turns the output of `go test -v` into about that of `go test`, and leaves any other as it is.
#[derive(Default)]
pub struct GoLogFilter {
    is_in_a_package: bool,
    /// The test that the next lines come from.
    current_test: Option<String>,
    /// What each test that has no result yet has printed, from the oldest.
    logs: VecDeque<TestLog>,
}

struct TestLog {
    test: String,
    text: String,
}

impl GoLogFilter {
    /// Takes in whole lines, and gives what is to be kept now.
    pub fn filter<'a>(&mut self, output: &'a str) -> Cow<'a, str> {
        if !self.is_in_a_package && !output.contains("=== RUN   ") {
            return Cow::Borrowed(output);
        }
        let mut kept = String::new();
        for line in output.split_inclusive('\n') {
            self.read_line(line, &mut kept);
        }
        Cow::Owned(kept)
    }

    /// Gives the output of the tests that never got a result, as after a crash or a timeout.
    pub fn finish(&mut self) -> String {
        let logs = std::mem::take(self).logs;
        logs.iter().map(|log| format!("=== NAME  {}\n{}", log.test, log.text)).collect()
    }

    fn read_line(&mut self, line: &str, kept: &mut String) {
        self.is_in_a_package |= line.starts_with("=== RUN   ");
        // A subtest's result is indented, and follows its parent's. Within a test, such a line is
        // only something that the test logs.
        let mut result = if self.current_test.is_none() { line.trim_start() } else { line };
        if !line.starts_with(' ') {
            // What a test prints may lack a line end.
            result = line.find("--- PASS: ").map_or(result, |start| &line[start..]);
        }
        if !self.is_in_a_package {
            kept.push_str(line);
        } else if let Some(test) =
            test_after(line, &["=== RUN ", "=== CONT ", "=== NAME ", "=== PAUSE "])
        {
            self.current_test = Some(test.to_owned());
        } else if let Some(test) = test_after(result, &["--- PASS: ", "--- SKIP: "]) {
            self.take_log(test);
        } else if let Some(test) = test_after(result, &["--- FAIL: "]) {
            kept.push_str(line);
            kept.push_str(&self.take_log(test));
        } else if line.starts_with("ok  \t") {
            *self = GoLogFilter::default();
            kept.push_str(line);
        } else if line.starts_with("FAIL\t") {
            kept.push_str(&self.finish());
            kept.push_str(line);
        } else if let Some(test) = self.current_test.clone() {
            self.hold(test, line);
        } else {
            kept.push_str(line);
        }
    }

    fn hold(&mut self, test: String, line: &str) {
        let index = self.logs.iter().rposition(|log| log.test == test).unwrap_or_else(|| {
            if self.logs.len() == LOGS_MAX {
                self.logs.pop_front();
            }
            self.logs.push_back(TestLog { test, text: String::new() });
            self.logs.len() - 1
        });
        let log = &mut self.logs[index].text;
        log.push_str(line);
        if log.len() > 2 * LOG_BYTES_MAX {
            *log = text::tail(log, LOG_BYTES_MAX).to_owned();
        }
    }

    /// Removes the log of a test that has ended.
    fn take_log(&mut self, test: &str) -> String {
        self.current_test = None;
        let index = self.logs.iter().position(|log| log.test == test);
        index.and_then(|index| self.logs.remove(index)).map(|log| log.text).unwrap_or_default()
    }
}

/// The test's name in a line that begins with one of these marks.
fn test_after<'a>(line: &'a str, marks: &[&str]) -> Option<&'a str> {
    let rest = marks.iter().find_map(|mark| line.strip_prefix(mark))?;
    Some(text::head(rest.split_whitespace().next().unwrap_or_default(), NAME_BYTES_MAX))
}
