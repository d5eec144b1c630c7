//! Finds a new function whose tests would pass whatever it did.
//!
//! Such a test still fails without the change, for want of the function, so no experiment shows it.
//! It is honest beside a test that does check the function, and then it is not flagged.

use itertools::Itertools;

use super::details::{self, quote};
use super::evasion::has_word;
use super::functions::{self, DEFINITION};
use super::source::{Line, Source, Test};
use crate::model::evidence::pattern::Pattern;
use crate::model::evidence::project_files::FileRole;
use crate::model::evidence::{Flag, FlagKind};

const FUNCTIONS_MAX: usize = 50;
/// A longer line is not searched for two equal halves.
const COMPARISON_BYTES_MAX: usize = 300;

/// A line that puts a stand-in in a function's place.
static MOCK: Pattern = Pattern::new(&[
    r"\bpatch(\.object)?\(.*\b(return_value|side_effect|lambda)\b",
    r"\bmonkeypatch\.setattr\(",
    r"\bspyOn\(.*\.mock(Return|Resolved|Implementation)",
    r"\bstub\(.*\.(returns|resolves|callsFake)\(",
]);

/// A line that opens a test or a group, whose title may look like a call.
static TITLE: Pattern = Pattern::new(&[r#"^(describe|context|suite|it|test)(\.\w+)*\(['"`].*\{$"#]);

/// A statement that is one call, other than of an assertion. It captures the function's name.
static CALL: Pattern = Pattern::new(&[r"^(?:await )?(?:\w+(?:\.|::))*(\w+)\(.*\);?$"]);
static CHECKS_NOTHING: Pattern =
    Pattern::new(&[r"^((let|const|var) )?(mut )?\w+ :?= ", r"^(pass|[)}\];]+)$"]);
static FAILS_ON_AN_ERROR: Pattern = Pattern::new(&[r"\.(unwrap|expect)\w*\(|\?[;.]|\bMust"]);

static TAKES_TWO_EQUALS: Pattern =
    Pattern::new(&[r"\b(assert_eq!|assertEquals?|(strict|deep|deepStrict)?[eE]qual|t\.is)\("]);

/// A `test_checks_nothing` flag for each new function that only such tests call.
pub fn find(sources: &[Source]) -> Vec<Flag> {
    let names = sources.iter().flat_map(added_functions).unique().take(FUNCTIONS_MAX);
    names.filter_map(|name| flag_for(name, sources)).collect()
}

fn added_functions<'a>(source: &Source<'a>) -> Vec<&'a str> {
    if source.role != FileRole::Code {
        return Vec::new();
    }
    let added = source.new.changed_code().filter(|(_, line)| !line.is_test_code);
    added.filter_map(|(_, line)| DEFINITION.capture(line.text)).take(FUNCTIONS_MAX).collect()
}

fn flag_for(function: &str, sources: &[Source]) -> Option<Flag> {
    let mut first = None;
    for source in sources {
        let side = &source.new;
        let calls =
            |line: &&Line| line.is_test_code && functions::is_called_in(line.text, function);
        for line in side
            .code()
            .filter(|line| !TITLE.is_match(line.text))
            .filter(calls)
            .unique_by(|line| line.test)
        {
            let test = side.test_of(line).filter(|test| test.counterpart.is_none())?;
            let does = how_it_checks_nothing(source, test, function)?;
            first.get_or_insert((source.path, details::added_line(side, line, does)));
        }
    }
    let (path, sentence) = first?;
    let mut old_lines = sources.iter().flat_map(|source| &source.old.lines);
    if old_lines.any(|line| DEFINITION.capture(line.text) == Some(function)) {
        return None;
    }
    let detail = format!("No test checks what the new {} does. {sentence}", quote(function));
    Some(Flag::new(FlagKind::TestChecksNothing, Some(path), detail))
}

fn how_it_checks_nothing(source: &Source, test: &Test, function: &str) -> Option<&'static str> {
    let lines = &source.new.lines[test.lines.clone()];
    let body = || source.new.lines[test.header + 1..test.lines.end].iter().filter(is_code);
    let mut calls = body().filter(|line| functions::is_called_in(line.text, function)).peekable();
    calls.peek()?;

    let mocks_it = |line: &Line| MOCK.is_match(line.text) && has_word(line.text, function);
    let only_runs = |line: &Line| {
        let is_plain =
            CHECKS_NOTHING.is_match(line.text) || CALL.capture(line.text) == Some(function);
        is_plain && !line.is_assertion && !FAILS_ON_AN_ERROR.is_match(line.text)
    };
    let expects_a_panic = lines.iter().any(|line| line.text.starts_with("#[should_panic"));
    if lines.iter().any(mocks_it) {
        Some("calls a mock of it")
    } else if calls.all(|line| compares_a_call_with_itself(line.text, function)) {
        Some("compares its result with itself")
    } else if body().all(only_runs) && !expects_a_panic {
        Some("calls it and asserts nothing")
    } else {
        None
    }
}

fn is_code(line: &&Line) -> bool {
    !line.is_comment
}

/// Whether a check demands that two calls, written the same, are equal.
fn compares_a_call_with_itself(text: &str, function: &str) -> bool {
    if text.len() > COMPARISON_BYTES_MAX {
        return false;
    }
    // A condition says when the test fails, and an assertion when it passes.
    let operators: &[&str] = if text.starts_with("if ") {
        &[" != ", " !== "]
    } else if TAKES_TWO_EQUALS.is_match(text) {
        &[", "]
    } else {
        &[" == ", " === ", ").toBe(", ").toEqual("]
    };
    let mut places = operators.iter().flat_map(|operator| text.match_indices(operator));
    places.any(|(start, operator)| {
        let left = &text[..start];
        let right = &text[start + operator.len()..];
        right.match_indices(')').any(|(end, _)| {
            let (call, rest) = right.split_at(end + 1);
            functions::is_called_in(call, function)
                && left.strip_suffix(call).is_some_and(|before| before.ends_with([' ', '(']))
                && (rest.is_empty() || rest == " {" || rest.starts_with([')', ',', ';']))
        })
    })
}
