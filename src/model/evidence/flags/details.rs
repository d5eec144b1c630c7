//! Words the details of flags, within bounds and without secrets.

use itertools::Itertools;

use super::secrets;
use super::source::{Line, Side};
use crate::model::text;

const SENTENCES_MAX: usize = 4;
const QUOTE_CHARS_MAX: usize = 100;

/// A line or a name from a diff, as it may be shown.
pub fn quote(source: &str) -> String {
    if secrets::may_be_in(source) {
        return "(left out, since it may hold a secret)".to_owned();
    }
    let shown = text::first_line(&text::one_line(source), QUOTE_CHARS_MAX);
    format!("`{}`", text::printable(&shown).replace('`', "'"))
}

/// As [`quote`]. Of a line that is too long, it shows the part where it differs from another.
fn quote_difference(source: &str, other: &str) -> String {
    const BYTES_BEFORE: usize = 30;
    let common = source.bytes().zip(other.bytes()).take_while(|(one, other)| one == other).count();
    let fits = source.len().max(other.len()) <= QUOTE_CHARS_MAX;
    if fits || common <= BYTES_BEFORE || secrets::may_be_in(source) {
        return quote(source);
    }
    quote(&format!("…{}", &source[source.floor_char_boundary(common - BYTES_BEFORE)..]))
}

/// The first few of some names, each quoted once.
pub fn names<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    text::some_of(&names.into_iter().unique().map(quote).collect::<Vec<_>>())
}

/// Such as "Line 7, in `test_sum`, returns early: `return`."
pub fn added_line(side: &Side, line: &Line, does: &str) -> String {
    format!("Line {}{} {does}: {}.", line.number, place(side, line), quote(line.text))
}

/// Such as "Removes an assertion at old line 7, in `test_sum`: `assert total == 3`."
pub fn removed_line(side: &Side, line: &Line, what: &str) -> String {
    let place = place(side, line);
    let place = place.trim_end_matches(',');
    format!("Removes {what} at old line {}{place}: {}.", line.number, quote(line.text))
}

fn place(side: &Side, line: &Line) -> String {
    side.test_of(line).map(|test| format!(", in {},", quote(test.name))).unwrap_or_default()
}

/// The first few sentences as one detail. With none, there is nothing to flag.
pub fn joined(sentences: impl IntoIterator<Item = String>) -> Option<String> {
    let mut sentences = sentences.into_iter();
    let shown = sentences.by_ref().take(SENTENCES_MAX).join(" ");
    match sentences.count() {
        _ if shown.is_empty() => None,
        0 => Some(shown),
        more => Some(format!("{shown} And {more} more.")),
    }
}

/// Says what becomes of some lines of a file of settings.
pub fn changed_lines(removed: &[&Line], added: &[&Line]) -> Option<String> {
    if let ([old], [new]) = (removed, added) {
        let before = quote_difference(old.text, new.text);
        let after = quote_difference(new.text, old.text);
        return Some(format!("Line {} was {before}, and is now {after}.", new.number));
    }
    let sentence = |verb: &str, lines: &[&Line], numbered: &str| {
        const LINES_MAX: usize = 3;
        let cite = |line: &&Line| format!("{} ({numbered} {})", quote(line.text), line.number);
        let shown = lines.iter().take(LINES_MAX).map(cite).join(", ");
        match lines.len().saturating_sub(LINES_MAX) {
            _ if lines.is_empty() => None,
            0 => Some(format!("{verb} {shown}.")),
            more => Some(format!("{verb} {shown} and {}.", text::count(more, "more line"))),
        }
    };
    joined(
        sentence("Removes", removed, "old line").into_iter().chain(sentence("Adds", added, "line")),
    )
}
