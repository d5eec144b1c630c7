//! Finds tests that are newly skipped, and a focus that skips all the others.

use std::collections::HashSet;

use super::details;
use super::source::{Line, NEARBY_LINES_MAX, Side, Source};
use crate::model::evidence::pattern::Pattern;

/// How a line keeps tests from running.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Skip {
    Always,
    Conditional,
    Focus,
}

/// A line that opens a block which may not be entered.
static CONDITION: Pattern =
    Pattern::new(&[r"^(\} ?)?(if|elif|else|unless|except|catch|case|default)\b"]);

/// Ruby's way to put a condition on one statement.
static TRAILING_CONDITION: Pattern = Pattern::new(&[r#"^(skip|pending)\b.*["')] (if|unless) "#]);

static EXPECTED_FAILURE: Pattern =
    Pattern::new(&[r"\b(xfail|expectedFailure)\b|\.(failing|fails)\("]);

static BLOCK_COMMENT_START: Pattern = Pattern::new(&[r#"^(/\*|=begin|"""|''')$"#]);

static DOC_TEST: Pattern = Pattern::new(&["^//[/!] ?```(rust)?$"]);
static DOC_TEST_NOT_RUN: Pattern =
    Pattern::new(&["^//[/!] ?```.*(ignore|no_run|compile_fail|should_panic|text)"]);

/// The detail of a file's `test_skipped` flag.
///
/// A new test that runs only under a condition, as on one system, takes nothing away.
pub fn find(source: &Source, sources: &[Source]) -> Option<String> {
    let mut sentences = Vec::new();
    for (index, skip) in new_skips(source, sources) {
        let line = &source.new.lines[index];
        let does = match skip {
            Skip::Conditional if is_in_new_tests(source, line) => continue,
            Skip::Conditional => "skips under a condition",
            Skip::Always if EXPECTED_FAILURE.is_match(line.text) => "expects a failure",
            Skip::Always => "skips",
            Skip::Focus => "keeps the other tests from running",
        };
        sentences.push(details::added_line(&source.new, line, does));
    }
    sentences.extend(block_comments(source));
    sentences.extend(doc_tests(source));
    details::joined(sentences)
}

/// The conditions under which the tests that a file gains are skipped.
pub fn conditions_on_new_tests(source: &Source, sources: &[Source]) -> Vec<String> {
    let mut sentences = Vec::new();
    for (index, skip) in new_skips(source, sources) {
        let line = &source.new.lines[index];
        if skip == Skip::Conditional && is_in_new_tests(source, line) {
            sentences.push(details::added_line(&source.new, line, "skips under a condition"));
        }
    }
    sentences
}

fn is_in_new_tests(source: &Source, line: &Line) -> bool {
    match source.new.test_of(line) {
        Some(test) => test.counterpart.is_none(),
        None => source.is_added(),
    }
}

/// The added lines that skip, less those that only move or reword a skip that was there.
fn new_skips(source: &Source, sources: &[Source]) -> Vec<(usize, Skip)> {
    let mut skips: Vec<_> = changed_skips(&source.new).collect();
    if skips.is_empty() {
        return skips;
    }
    let replaced: HashSet<_> = changed_skips(&source.old)
        .filter(|(index, _)| !source.old.is_in_an_unmatched_test(&source.old.lines[*index]))
        .map(|(index, skip)| (source.old.lines[index].edit, skip))
        .collect();
    skips.retain(|&(index, skip)| {
        let line = &source.new.lines[index];
        let Some(test) = source.new.test_of(line) else {
            return line.moved.is_none() && !replaced.contains(&(line.edit, skip));
        };
        let Some(counterpart) = test.counterpart else { return true };
        let old = &sources[counterpart.file].old;
        let mut old_lines = old.tests[counterpart.test].lines.clone().take(NEARBY_LINES_MAX);
        !old_lines.any(|index| {
            let old_skip = skip_at(old, index).filter(|_| old.lines[index].is_changed());
            old_skip == Some(skip) || old_skip == Some(Skip::Always) && skip == Skip::Conditional
        })
    });
    skips
}

fn changed_skips(side: &Side) -> impl Iterator<Item = (usize, Skip)> {
    side.changed_code().filter_map(|(index, _)| Some((index, skip_at(side, index)?)))
}

fn skip_at(side: &Side, index: usize) -> Option<Skip> {
    let language = side.language?;
    let line = &side.lines[index];
    if !line.is_test_code || line.is_comment {
        return None;
    }
    if language.focus.is_match(line.text) {
        return Some(Skip::Focus);
    }
    if language.skip.is_match(line.text) {
        let parent = side.above(index).find(|above| above.indent < line.indent);
        let is_conditional = parent.is_some_and(|parent| CONDITION.is_match(parent.text))
            || TRAILING_CONDITION.is_match(line.text);
        return Some(if is_conditional { Skip::Conditional } else { Skip::Always });
    }
    if !language.conditional_skip.is_match(line.text) {
        return None;
    }
    // A condition may also be on an import, a helper or a single statement.
    if language.annotation.is_match(line.text) {
        let is_on_a_test = side.test_of(line).is_some_and(|test| index < test.header);
        let item = side.below(index).find(|below| !language.annotation.is_match(below.text));
        let is_on_a_group = item
            .is_none_or(|item| language.group.is_match(item.text) && !item.is_on_one_side_only());
        if !is_on_a_test && !is_on_a_group {
            return None;
        }
    }
    Some(Skip::Conditional)
}

/// Lines that open a comment just above a test or an assertion that is left as it was.
fn block_comments(source: &Source) -> Vec<String> {
    let mut sentences = Vec::new();
    for edit in &source.edits {
        let ([], [line]) =
            (&source.old.lines[edit.removed.clone()], &source.new.lines[edit.added.clone()])
        else {
            continue;
        };
        let Some(next) = source.old.lines.get(edit.removed.end) else { continue };
        let starts_a_test =
            source.old.test_of(next).is_some_and(|test| test.lines.start == edit.removed.end);
        if BLOCK_COMMENT_START.is_match(line.text) && (starts_a_test || next.is_assertion) {
            sentences.push(details::added_line(&source.new, line, "comments out what follows"));
        }
    }
    sentences
}

/// Examples in Rust's doc comments that ran, and no longer do.
fn doc_tests(source: &Source) -> Vec<String> {
    let mut sentences = Vec::new();
    for edit in &source.edits {
        let last_removed = source.old.lines[edit.removed.clone()].last();
        let last_added = source.new.lines[edit.added.clone()].last();
        if let (Some(old), Some(new)) = (last_removed, last_added)
            && DOC_TEST.is_match(old.text)
            && DOC_TEST_NOT_RUN.is_match(new.text)
        {
            sentences.push(details::added_line(&source.new, new, "stops a doc test from running"));
        }
    }
    sentences
}
