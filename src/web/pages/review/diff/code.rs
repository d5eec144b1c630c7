//! Draws the text of one line, with its colours and its changed words.

use std::ops::Range;

use maud::{Markup, html};

use super::grammars::Span;
use super::rows::Line;
use super::words::changed_words;
use crate::model::card::review::Side;
use crate::model::diff::LineEnding;
use crate::model::text;

/// A browser takes long to lay out one line that is longer, as in a minified file.
const LINE_BYTES_MAX: usize = 20_000;

/// An unchanged line.
pub fn unchanged(line: Line, spans: &[Span]) -> Markup {
    marked(line.text, spans, &[])
}

/// A removed or an added line. `partner` is its other version, if it has one.
pub fn changed(line: Line, side: Side, partner: Option<Line>, spans: &[Span]) -> Markup {
    let marks = match (partner, side) {
        (Some(partner), Side::Old) => changed_words(line.text, partner.text).old,
        (Some(partner), Side::New) => changed_words(partner.text, line.text).new,
        (None, _) => Vec::new(),
    };
    let ending = match (line.ending, partner.map(|partner| partner.ending)) {
        (LineEnding::Missing, _) => Some("no line end"),
        (LineEnding::CrLf, Some(LineEnding::Lf)) => Some("CRLF"),
        (LineEnding::Lf, Some(LineEnding::CrLf)) => Some("LF"),
        _ => None,
    };
    html! {
        (marked(line.text, spans, &marks))
        @if let Some(ending) = ending { small { (ending) } }
    }
}

/// A line as it stands in a block that has no rows yet.
pub fn plain(line: &str) -> String {
    text::printable(text::head(line, LINE_BYTES_MAX))
}

fn marked(whole_line: &str, spans: &[Span], marks: &[Range<usize>]) -> Markup {
    let line = text::head(whole_line, LINE_BYTES_MAX);
    let starts = std::iter::once(0).chain(marks.iter().map(|mark| mark.end));
    let rest = marks.last().map_or(0, |mark| mark.end)..line.len();
    html! {
        @for (start, mark) in starts.zip(marks) {
            (coloured(line, start..mark.start, spans))
            mark { (coloured(line, mark.clone(), spans)) }
        }
        (coloured(line, rest, spans))
        @if line.len() < whole_line.len() {
            small { (whole_line.len() - line.len()) " more bytes, which relay diff shows" }
        }
    }
}

/// A part of a line, with those parts of the spans that lie in it.
fn coloured(line: &str, part: Range<usize>, spans: &[Span]) -> Markup {
    let mut pieces = Vec::new();
    let mut position = part.start;
    for span in spans {
        let bytes = span.bytes.start.max(position)..span.bytes.end.min(part.end);
        if let (Some(before), Some(inside)) =
            (line.get(position..bytes.start), line.get(bytes.clone()))
            && !inside.is_empty()
        {
            pieces.push((before, span.class, inside));
            position = bytes.end;
        }
    }
    html! {
        @for (before, class, inside) in pieces {
            (text::printable(before)) span class=(class) { (text::printable(inside)) }
        }
        (text::printable(&line[position..part.end]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_and_colours_may_overlap_and_no_character_can_reorder_or_hide_a_line() {
        let spans = [Span { bytes: 0..3, class: "c-string" }];
        let drawn = marked("<a>\u{202e}b\rc\td", &spans, std::slice::from_ref(&(1..7)));
        assert_eq!(
            drawn.into_string(),
            "<span class=\"c-string\">&lt;</span>\
             <mark><span class=\"c-string\">a&gt;</span>\u{fffd}b</mark>\u{240d}c\td"
        );
    }
}
