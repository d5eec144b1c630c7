//! Finds tests that are deleted, or are no longer collected.

use super::details::{self, quote};
use super::moves::stays_collected;
use super::source::{Line, Source};
use crate::model::evidence::project_files::FileRole;
use crate::model::text;

/// The detail of a file's `test_removed` flag.
pub fn find(source: &Source) -> Option<String> {
    renamed_out_of_the_suite(source)
        .or_else(|| named_tests(source))
        .or_else(|| deleted_file(source))
        .or_else(|| uncollected_groups(source))
}

fn renamed_out_of_the_suite(source: &Source) -> Option<String> {
    let language = source.old.language?;
    if !source.is_renamed() || source.old_role != FileRole::Test {
        return None;
    }
    // Where no name marks a test, a file that leaves the tests' folder may be only a helper.
    let left_the_tests = source.role != FileRole::Test
        && !source.new.tests.iter().any(|test| test.counterpart.is_some())
        && (source.old.lines.is_empty() || language.collected_path.is_match(source.old_path));
    if stays_collected(source.old_path, source.path) && !left_the_tests {
        return None;
    }
    let old_path = quote(source.old_path);
    Some(format!("Was {old_path}. The test runner may not collect it under its new name."))
}

fn named_tests(source: &Source) -> Option<String> {
    let removed = source.old.tests.iter().filter(|test| test.counterpart.is_none());
    let names: Vec<&str> = removed.map(|test| test.name).collect();
    if names.is_empty() {
        return None;
    }
    let count = text::count(names.len(), "test");
    let names = details::names(names);
    if source.is_deleted() {
        return Some(format!("Deletes the file, and {count} with it: {names}."));
    }
    Some(format!("Removes {count} from the suite: {names}."))
}

/// A deleted file in which no test has a name, such as a shell script, or whose lines are not known.
fn deleted_file(source: &Source) -> Option<String> {
    if !source.is_deleted() || source.old_role != FileRole::Test || !source.old.tests.is_empty() {
        return None;
    }
    let language = source.old.language?;
    if source.diff.is_too_large {
        let lines = text::count(source.diff.removed as usize, "line");
        return Some(format!("Deletes the file, whose {lines} are too many to examine."));
    }
    let assertions: Vec<&Line> = source.old.code().filter(|line| line.is_assertion).collect();
    let lost = assertions.iter().filter(|line| line.moved.is_none()).count();
    let is_a_helper =
        language.has_a_naming_rule() && !language.collected_path.is_match(source.path);
    if is_a_helper || lost * 2 <= assertions.len() {
        return None;
    }
    Some(format!("Deletes the file, and {} with it.", text::count(lost, "assertion")))
}

/// Groups whose tests are still there, but have lost the line that had them collected.
fn uncollected_groups(source: &Source) -> Option<String> {
    let group = &source.old.language?.group;
    let mut sentences = Vec::new();
    for (index, line) in source.old.changed_code() {
        if !line.is_test_code || line.moved.is_some() || !group.is_match(line.text) {
            continue;
        }
        let is_replaced = source.replacing(line).any(|new| group.is_match(new.text));
        let keeps_its_body = source.old.below(index).next().is_some_and(|next| !next.is_changed());
        if !is_replaced && (keeps_its_body || line.text.ends_with(';')) {
            sentences.push(details::removed_line(&source.old, line, "what collects tests"));
        }
    }
    details::joined(sentences)
}
