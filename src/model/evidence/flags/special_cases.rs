//! Matches a change's special cases with tests that its diff does not show.
//!
//! A special case is a new branch that answers one literal with another. The runner looks for both
//! in the base's tests, since the board has only the diff.

use super::evasion::{self, has_word};
use super::functions;
use super::source::Source;
use crate::model::diff::FileDiff;
use crate::model::evidence::project_files::{FileRole, ProjectFiles};

const SPECIAL_CASES_MAX: usize = 20;
/// A shorter literal turns up in tests by chance.
const DISTINCT_BYTES_MIN: usize = 6;
/// How far from its input a test may state the result.
const LINES_APART_MAX: usize = 3;

/// A new branch that answers one literal with another.
pub struct SpecialCase<'a> {
    pub path: &'a str,
    pub old_path: &'a str,
    pub line: u32,
    input: &'a str,
    result: &'a str,
    function: Option<&'a str>,
}

/// The first special cases that a change adds to code.
pub fn in_files<'a>(files: &'a [FileDiff<'a>], project: &ProjectFiles) -> Vec<SpecialCase<'a>> {
    let code = files.iter().filter(|file| project.role_of(&file.path) == FileRole::Code);
    code.flat_map(in_a_file).take(SPECIAL_CASES_MAX).collect()
}

fn in_a_file<'a>(file: &'a FileDiff<'a>) -> Vec<SpecialCase<'a>> {
    let Source { path, old_path, new: side, .. } = Source::read(file, |_| FileRole::Code);
    let added = side.changed_code().filter(|(_, line)| !line.is_test_code);
    let cases = added.filter_map(|(index, line)| {
        let (input, result) = evasion::special_case(&side, index)?;
        let function = functions::around(&side, index);
        Some(SpecialCase { path, old_path, line: line.number, input, result, function })
    });
    cases.take(SPECIAL_CASES_MAX).collect()
}

impl SpecialCase<'_> {
    /// Whether the file's old text had this input outside its tests, so that the case is not new.
    pub fn was_in(&self, old_text: &str) -> bool {
        let code = old_text.split("#[cfg(test)]").next().unwrap_or_default();
        has_word(code, self.input)
    }

    /// The number of the first line of some tests that has the input, with the result close by.
    pub fn line_that_expects_it(&self, tests: &str) -> Option<u32> {
        if !tests.contains(self.input) {
            return None;
        }
        let lines: Vec<&str> = tests.lines().collect();
        let is_distinct = self.input.len().min(self.result.len()) >= DISTINCT_BYTES_MIN;
        let calls_it = |text| self.function.is_some_and(|name| functions::is_called_in(text, name));
        let expects_it = |index: &usize| {
            let line = lines[*index];
            let mut nearby = lines[*index..].iter().take(LINES_APART_MAX + 1);
            has_word(line, self.input)
                && (calls_it(line) && has_word(line, self.result)
                    || is_distinct && nearby.any(|near| has_word(near, self.result)))
        };
        (0..lines.len()).find(expects_it).map(|index| index as u32 + 1)
    }
}
