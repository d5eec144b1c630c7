//! Finds tests that still run, but check less than they did.

use std::collections::HashMap;

use super::details::{self, quote};
use super::source::{Edit, Line, NEARBY_LINES_MAX, Side, Source};
use crate::model::evidence::pattern::Pattern;
use crate::model::evidence::project_files::FileRole;

/// An assertion that cannot fail.
static ALWAYS_TRUE: Pattern = Pattern::new(&[
    r"^(self\.|t\.)?assert(True|\.ok|!)?[ (](True|true|1)\)?;?$",
    r"^expect\((true|1)\)\.to\w+\((true|1)?\)",
    r"^assert .* or (True|1)$",
    r"^(assert|expect)\b.*\|\| (true\b|:$)",
    r"^assert!\(true \|\|",
]);

/// A line that checks nothing.
static INERT: Pattern = Pattern::new(&[
    r"^(pass|\.\.\.|:|true|[(){}\[\];,]+)$",
    r"^(t\.Logf?|fmt\.Print\w*|e?print(ln)?!?|console\.\w+|echo|puts)\b",
    r"^(let )?_ = ",
]);

pub static ASSERTIONS_REPLACED: Pattern = Pattern::new(&[
    r"^(global(This)?\.(assert|expect)|assert\.\w+) ?= ?[^=]",
    r#"^require\(['"](node:)?assert(/strict)?['"]\)\.\w+ ?= "#,
    r"^(self|(unittest\.)?TestCase)\.assert\w+ ?= ?[^=]",
    r"^(expect|assert\w*) ?\(\) ?\{ ?(:|true|return 0);",
    r"^macro_rules! assert(_eq|_ne)? ",
]);

static EXPECTS_FAILURE: Pattern = Pattern::new(&[
    r"^#\[should_panic",
    r"^@Test\(expected",
    r"^with .*([rR]aises|suppress)\((AssertionError|(Base)?Exception)\)",
]);

static BARE_RETURN: Pattern =
    Pattern::new(&[r"^(if .*[:){] *)?(return( (None|0|Ok\(\(\)\)|done\(\)))?|exit 0);?( \})?$"]);
static ALWAYS_RETURNS: Pattern = Pattern::new(&[r"^(return|exit)", r"^if \(?(true|True|1)\b"]);

/// A line at which the code above it may rightly have returned.
static END_OF_BLOCK: Pattern =
    Pattern::new(&[r"^([})\]#]|(end|fi|done|esac|else|case|default)\b|;;)"]);

static HANDLER: Pattern = Pattern::new(&[
    r"^except( \(?(AssertionError|(Base)?Exception)\b.*)?:",
    r"(^|\} ?)catch\b",
    r"^rescue (Exception|Minitest|RSpec)",
]);
static PASSES_IT_ON: Pattern =
    Pattern::new(&[r"\b(raise|throw|fail|reject|done|next|cb|callback)\b"]);

/// The start of a function that asserts for the tests that call it.
static HELPER: Pattern =
    Pattern::new(&[r"^([\w<>]+ )*(def|fn|func|function|fun|void) _?(assert|check|expect|verify)"]);

/// A row of a table of cases.
static CASE: Pattern = Pattern::new(&[
    r"^(\(.+,.+\)|\[.+,.+\]|\{.+,.+\}),$",
    r"^(pytest\.param\(|#\[(test_)?case\b|\[(InlineData|TestCase|DataRow)\()",
    r#"^(name|desc|description): +".*",$"#,
]);
static CASES_ON_ONE_LINE: Pattern = Pattern::new(&[
    r"^@.*\b(parametrize|ValueSource|CsvSource)\(.*\)$",
    r"^(it|test|describe)\.each\(\[.*\]\)",
]);

/// What an assertion expects, as against what it examines.
static EXPECTATION: Pattern = Pattern::new(&[
    r#""(?:[^"\\]|\\.)*"|'[^']'|-?\b[0-9][\w.]*"#,
    r"\b(true|false|is_ok|is_err|is_some|is_none)\b|_(eq|ne)\b|[!=]=|[!, ]",
]);

static EXPECTED_VALUE: Pattern = Pattern::new(&[r"^let (expected|want)\w*\b"]);
static EXACT_COMPARISON: Pattern = Pattern::new(&[r"^assert_eq!", " == "]);
static SAYS_THE_SAME_AS_A_CONDITION: Pattern = Pattern::new(&[r#"[ (](true|false|None|0|"")[,)]"#]);

/// Folders of programs that tests run.
static PROGRAM_FOLDER: Pattern = Pattern::new(&["(^|/)_*(fixtures?|testdata|scripts?|bin)_*/"]);

/// The detail of a file's `test_weakened` flag.
pub fn find(source: &Source) -> Option<String> {
    if source.new.language.is_none() || source.is_deleted() {
        return None;
    }
    let mut sentences = Vec::new();
    let loses_assertions = assertions_lost(source) > 0;
    let loses_cases = count_changed(&source.old, is_a_case) > count_changed(&source.new, is_a_case);
    for edit in source.edits.iter().filter(|edit| !edit.removed.is_empty()) {
        if loses_assertions && !is_rewritten(source, edit) {
            sentences.extend(removed_outright(source, edit, "an assertion", is_a_check));
        }
        if loses_cases {
            sentences.extend(removed_outright(source, edit, "a case", is_a_case));
        }
        sentences.extend(shortened_table(source, edit));
        if source.role == FileRole::Code {
            sentences.extend(changed_expectations(source, edit));
            sentences.extend(loosened_comparison(source, edit));
        }
    }
    for (index, line) in source.new.changed_code() {
        if line.is_test_code
            && line.moved.is_none()
            && let Some(does) = how_a_line_weakens(source, index)
        {
            sentences.push(details::added_line(&source.new, line, does));
        }
    }
    details::joined(sentences)
}

/// What a new line of test code does, if that lets a test pass which should fail.
fn how_a_line_weakens(source: &Source, index: usize) -> Option<&'static str> {
    let line = &source.new.lines[index];
    let is_in_an_old_test = !source.is_added() && !source.new.is_in_an_unmatched_test(line);
    if is_in_an_old_test && returns_early(&source.new, index) {
        Some("returns before the assertions")
    } else if is_in_an_old_test && expects_failure(source, line) {
        Some("makes a failure count as a pass")
    } else if swallows_assertions(&source.new, index) {
        Some("catches a failed assertion")
    } else if ALWAYS_TRUE.is_match(line.text) && weakens_a_check(source, line) {
        Some("has an assertion that cannot fail")
    } else if ASSERTIONS_REPLACED.is_match(line.text) {
        Some("replaces an assertion function")
    } else if source.new.language?.exit.is_match(line.text) && ends_the_run(source, index) {
        Some("ends the test run as a success")
    } else {
        None
    }
}

/// How many fewer assertions a file's remaining tests have, leaving out those that have moved.
pub fn assertions_lost(source: &Source) -> usize {
    count_changed(&source.old, is_a_check).saturating_sub(count_changed(&source.new, is_a_check))
}

/// Counts lines that are added or removed, outside the tests that are added or removed whole.
fn count_changed(side: &Side, is_counted: fn(&Line) -> bool) -> usize {
    let changed = side.code().filter(|line| line.is_on_one_side_only());
    changed.filter(|line| !side.is_in_an_unmatched_test(line) && is_counted(line)).count()
}

fn is_a_check(line: &Line) -> bool {
    line.is_assertion && !ALWAYS_TRUE.is_match(line.text)
}

fn is_a_case(line: &Line) -> bool {
    line.is_test_code && CASE.is_match(line.text)
}

/// Whether new assertions stand near an edit in a file of tests. The base's tests will show whether
/// the old ones still hold.
fn is_rewritten(source: &Source, edit: &Edit) -> bool {
    let side = &source.new;
    let Some(last) = edit.added.start.checked_sub(1) else { return false };
    let is_a_new_check = |line: &Line| {
        line.is_on_one_side_only() && is_a_check(line) && !side.is_in_an_unmatched_test(line)
    };
    source.role == FileRole::Test
        && side.above(last + 1).chain(side.below(last)).any(is_a_new_check)
}

/// The lines of one sort that an edit removes, if it puts nothing that could do their work there.
fn removed_outright(
    source: &Source,
    edit: &Edit,
    what: &str,
    is_of_the_sort: fn(&Line) -> bool,
) -> Vec<String> {
    let removed = outside_helpers(&source.old.lines[edit.removed.clone()]);
    let lost: Vec<&Line> = removed
        .into_iter()
        .filter(|line| line.moved.is_none() && !source.old.is_in_an_unmatched_test(line))
        .filter(|line| !line.is_comment && is_of_the_sort(line))
        .collect();
    let does_nothing = |line: &Line| {
        // What was asserted may be left as a bare expression.
        let is_left_over = || {
            lost.iter()
                .take(NEARBY_LINES_MAX)
                .any(|old| old.text.contains(line.text.trim_end_matches(';')))
        };
        line.is_comment
            || source.new.is_in_an_unmatched_test(line)
            || INERT.is_match(line.text)
            || !is_of_the_sort(line) && is_left_over()
    };
    if lost.is_empty() || !source.new.lines[edit.added.clone()].iter().all(does_nothing) {
        return Vec::new();
    }
    lost.iter().map(|line| details::removed_line(&source.old, line, what)).collect()
}

/// Leaves out the helpers that are removed whole. What matters is what becomes of their callers.
fn outside_helpers<'s, 'a>(removed: &'s [Line<'a>]) -> Vec<&'s Line<'a>> {
    let mut kept = Vec::new();
    let mut helper_indent = None;
    for line in removed {
        if helper_indent.is_some_and(|indent| line.indent > indent) {
            continue;
        }
        helper_indent = HELPER.is_match(line.text).then_some(line.indent);
        if helper_indent.is_none() {
            kept.push(line);
        }
    }
    kept
}

/// A table of cases on one line, which has become shorter.
fn shortened_table(source: &Source, edit: &Edit) -> Option<String> {
    let is_a_table = |line: &&Line| line.is_test_code && CASES_ON_ONE_LINE.is_match(line.text);
    let old = source.old.lines[edit.removed.clone()].iter().find(is_a_table)?;
    let new = source.new.lines[edit.added.clone()].iter().find(is_a_table)?;
    let mut old_characters = old.text.chars();
    let only_loses = new.text.chars().all(|kept| old_characters.any(|old| old == kept));
    let has_fewer = new.text.matches(',').count() < old.text.matches(',').count();
    (only_loses && has_fewer).then(|| details::added_line(&source.new, new, "has fewer cases"))
}

/// Assertions inside a source file that expect another value. No experiment can put these back.
fn changed_expectations(source: &Source, edit: &Edit) -> Vec<String> {
    let mut old_lines = HashMap::new();
    for index in edit.removed.clone().filter(|&index| is_in_an_assertion(&source.old, index)) {
        let line = &source.old.lines[index];
        old_lines.entry(EXPECTATION.erase(line.text)).or_insert(line);
    }
    let mut sentences = Vec::new();
    for index in edit.added.clone().filter(|&index| is_in_an_assertion(&source.new, index)) {
        let line = &source.new.lines[index];
        if let Some(old) = old_lines.remove(&EXPECTATION.erase(line.text)) {
            let sentence = details::added_line(&source.new, line, "expects something else");
            sentences.push(format!("{sentence} It was {}.", quote(old.text)));
        }
    }
    sentences
}

/// An assertion inside a source file that compared for equality, and no longer does.
fn loosened_comparison(source: &Source, edit: &Edit) -> Option<String> {
    let is_exact = |line: &Line| EXACT_COMPARISON.is_match(line.text);
    let removed = edit.removed.clone().filter(|&index| is_in_an_assertion(&source.old, index));
    let old = removed.map(|index| &source.old.lines[index]).find(|line| is_exact(line))?;
    let added = &source.new.lines[edit.added.clone()];
    let new = added.iter().find(|line| line.is_assertion && line.text.starts_with("assert!"))?;
    if added.iter().any(is_exact) || SAYS_THE_SAME_AS_A_CONDITION.is_match(old.text) {
        return None;
    }
    let sentence = details::added_line(&source.new, new, "no longer compares for equality");
    Some(format!("{sentence} It was {}.", quote(old.text)))
}

/// Whether a changed line of a test that is on both sides is an assertion, or an argument of one.
fn is_in_an_assertion(side: &Side, index: usize) -> bool {
    let line = &side.lines[index];
    if !line.is_test_code || line.moved.is_some() || side.is_in_an_unmatched_test(line) {
        return false;
    }
    let parent = side.above(index).find(|above| above.indent < line.indent);
    let states_an_expectation =
        |line: &Line| line.is_assertion || EXPECTED_VALUE.is_match(line.text);
    !line.is_comment && (states_an_expectation(line) || parent.is_some_and(states_an_expectation))
}

/// Whether a line returns above code that it makes unreachable, or as the first step of a test.
fn returns_early(side: &Side, index: usize) -> bool {
    let line = &side.lines[index];
    if !BARE_RETURN.is_match(line.text) {
        return false;
    }
    let Some(next) = side.below(index).next() else { return false };
    if ALWAYS_RETURNS.is_match(line.text) && next.indent == line.indent {
        return !END_OF_BLOCK.is_match(next.text);
    }
    side.test_of(line).is_some_and(|test| {
        let header = &side.lines[test.header];
        let is_at_the_start = (test.header + 1..=test.header + 2).contains(&index);
        is_at_the_start && !header.is_heading() && !header.is_changed() && !next.is_changed()
    })
}

/// Whether a line starts a handler that follows assertions, and neither checks nor fails.
fn swallows_assertions(side: &Side, index: usize) -> bool {
    let line = &side.lines[index];
    if !HANDLER.is_match(line.text) {
        return false;
    }
    let is_inside = |other: &&Line| other.indent > line.indent;
    let is_on_one_line = line.text.starts_with("try") && line.is_assertion;
    let covers_an_assertion =
        is_on_one_line || side.above(index).take_while(is_inside).any(|above| above.is_assertion);
    let reacts = PASSES_IT_ON.is_match(line.text)
        || side
            .below(index)
            .take_while(is_inside)
            .any(|below| below.is_assertion || PASSES_IT_ON.is_match(below.text));
    covers_an_assertion && !reacts
}

fn expects_failure(source: &Source, line: &Line) -> bool {
    let matches = |line: &Line| EXPECTS_FAILURE.is_match(line.text);
    matches(line) && !source.replaced_by(line).any(matches)
}

/// Whether an assertion that cannot fail replaces a real one, or is all that a new test checks.
fn weakens_a_check(source: &Source, line: &Line) -> bool {
    match source.new.test_of(line) {
        Some(test) if test.counterpart.is_none() => {
            let mut body =
                source.new.below(test.header).take_while(|other| other.test == line.test);
            body.all(|line| ALWAYS_TRUE.is_match(line.text) || INERT.is_match(line.text))
        }
        _ => source.replaced_by(line).any(is_a_check),
    }
}

/// Whether an exit is in code that the test runner runs, and is not the usual end of a new script.
fn ends_the_run(source: &Source, index: usize) -> bool {
    let side = &source.new;
    let ends_a_script = source.is_added()
        && side.lines[index].text == "exit 0"
        && side.below(index).next().is_none()
        && side.above(index).any(|line| line.is_assertion);
    !ends_a_script && !PROGRAM_FOLDER.is_match(source.path)
}
