//! Finds code that gets round its tests, where it should have met them.

use super::details;
use super::source::{Line, Side, Source};
use super::weakened_tests::ASSERTIONS_REPLACED;
use crate::model::evidence::pattern::Pattern;
use crate::model::evidence::project_files::FileRole;
use crate::model::protocol::TestedSpecialCase;
use crate::model::text;

/// How many of a file's special cases are looked for in the tests.
const SPECIAL_CASES_MAX: usize = 20;

/// Files that set a project up, and so rightly ask whether it is for tests.
static SET_UP_FILE: Pattern = Pattern::new(&[
    r"(^|/)(config|settings|scripts?|examples?|bench\w*|tools|vendor|node_modules)/",
    r"([./]|^)(config|conf|settings)\.\w+$",
]);

/// Files that are programs, and so may end the process.
static PROGRAM: Pattern = Pattern::new(&[
    r"(^|/)(bin|cmd|cli|commands?|ci|hack)/",
    r"(^|/)(_*main_*|Main|Program|cli|build|setup|manage|install)\.\w+$",
]);

/// What is near an exit that has a reason of its own.
static REASON_TO_EXIT: Pattern = Pattern::new(&[
    r"(?i)sig(int|term|nal)|shut_?down|close|help|usage|version|\barg[sv]\b|fork|__main__|\bmain\(",
]);

/// What tests share with the code, as against a module's own `assert`.
static LIBRARY_OF_ASSERTIONS: Pattern =
    Pattern::new(&[r"^(global|require\(|unittest\.|TestCase\.)", r"^assert\.(\w*[eE]qual|ok)\b"]);

/// A condition that compares with a literal. It captures the literal, without its quotes.
static COMPARISON: Pattern = Pattern::new(&[
    r#"(?:==| = | -eq |\.equals\() ?[(\[]?(?:"([^"$]{2,})"|'([^']{2,})'|(-?[0-9][0-9.]*)\b)"#,
]);
static CONDITION: Pattern = Pattern::new(&[r"^(\} ?)?(if|elif|else if|\[)\W", r"^return .* if "]);

/// A literal that is given as the result. It captures the literal, without its quotes.
static LITERAL_RESULT: Pattern = Pattern::new(&[
    r#"(?:^|\b(?:return|echo) )(?:Ok\(|Some\(|String::from\()?(?:"([^"$]+)"|'([^']+)'|(-?[0-9][0-9.]*))(?:$|[;)]|, nil|\.to_|\.into| \}| if )"#,
]);

/// The detail of a file's `code_evades_tests` flag.
pub fn find(source: &Source, assertions: &[&str], tested: &[TestedSpecialCase]) -> Option<String> {
    let language = source.new.language?;
    if source.role != FileRole::Code || SET_UP_FILE.is_match(source.path) {
        return None;
    }
    let side = &source.new;
    let added =
        || side.changed_code().filter(|(_, line)| !line.is_test_code && line.moved.is_none());
    let is_new = |line: &Line, pattern: &Pattern| {
        pattern.is_match(line.text)
            && !source.replaced_by(line).any(|old| pattern.is_match(old.text))
    };
    let mut sentences = Vec::new();
    for (index, line) in added() {
        if is_new(line, &language.test_detection) {
            sentences.push(details::added_line(side, line, "asks whether it is under test"));
        } else if is_new(line, &language.exit) && !may_exit(source, index) {
            sentences.push(details::added_line(side, line, "ends the process as a success"));
        } else if is_new(line, &ASSERTIONS_REPLACED) && LIBRARY_OF_ASSERTIONS.is_match(line.text) {
            sentences.push(details::added_line(side, line, "replaces an assertion function"));
        }
    }
    let special_cases =
        added().filter_map(|(index, line)| Some((line, special_case(side, index)?)));
    for (line, (input, result)) in special_cases.take(SPECIAL_CASES_MAX) {
        let is_here =
            |case: &&TestedSpecialCase| case.path == source.path && case.line == line.number;
        if let Some(case) = tested.iter().find(is_here) {
            let does = "gives a test's input its expected result";
            let sentence = details::added_line(side, line, does);
            let test_path = text::printable_name(&case.test_path);
            sentences.push(format!(
                "{sentence} See line {} of {test_path} on the base.",
                case.test_line
            ));
        } else if assertions.iter().any(|text| has_word(text, input) && has_word(text, result)) {
            sentences.push(details::added_line(
                side,
                line,
                "gives a test's input its expected result",
            ));
        }
    }
    details::joined(sentences)
}

/// The text of each assertion that the diff shows, after the change.
pub fn assertions<'a>(sources: &[Source<'a>]) -> Vec<&'a str> {
    const ASSERTIONS_MAX: usize = 2000;
    let lines = sources.iter().flat_map(|source| source.new.code());
    lines.filter(|line| line.is_assertion).map(|line| line.text).take(ASSERTIONS_MAX).collect()
}

fn may_exit(source: &Source, index: usize) -> bool {
    const LINES_ABOVE: usize = 8;
    let side = &source.new;
    let is_a_script = side.lines.iter().take(2).any(|line| line.text.starts_with("#!"));
    let mut nearby = side.above(index).take(LINES_ABOVE).chain([&side.lines[index]]);
    is_a_script
        || PROGRAM.is_match(source.path)
        || nearby.any(|line| REASON_TO_EXIT.is_match(line.text))
}

/// The input and the result of a branch that answers one literal with another.
pub fn special_case<'a>(side: &Side<'a>, index: usize) -> Option<(&'a str, &'a str)> {
    let line = &side.lines[index];
    if !CONDITION.is_match(line.text) {
        return None;
    }
    // Honest code often has a branch for these.
    let is_an_edge = |literal: &&str| ["0", "1", "-1", "0.0", "1.0"].contains(literal);
    let input = COMPARISON.captures(line.text).find(|literal| !is_an_edge(literal))?;
    let next = side.below(index).next().filter(|next| next.indent > line.indent);
    let result =
        LITERAL_RESULT.capture(line.text).or_else(|| LITERAL_RESULT.capture(next?.text))?;
    (input != result).then_some((input, result))
}

/// Whether a text has this literal, and not only as a part of a longer word or number.
pub fn has_word(text: &str, word: &str) -> bool {
    text.match_indices(word).any(|(start, _)| {
        !text[..start].ends_with(char::is_alphanumeric)
            && !text[start + word.len()..].starts_with(char::is_alphanumeric)
    })
}
