//! Draws rows. A row has as few elements as can be, since a page may have many thousands.

use std::time::Instant;

use itertools::Itertools;
use maud::{Markup, html};

use super::code;
use super::grammars::{Document, Span};
use super::highlighter::{self, LineColours};
use super::rows::{ChangedRow, Gap, Line, Row, Shown, rows_of};
use super::source::FileText;
use crate::model::card::review::Side;
use crate::model::card::viewing::DiffOptions;
use crate::model::text;

/// How many lines a press on one of a gap's arrows shows.
const LINES_IN_A_STEP: u32 = 20;
/// How many lines of a gap are shown at once, at most.
pub const CONTEXT_LINES_MAX: u32 = 1000;
/// A file with more lines is not coloured.
const COLOURED_LINES_MAX: usize = 20_000;
const DIGITS_MIN: usize = 3;

/// How a diff is to be drawn.
#[derive(Clone, Copy)]
pub struct Layout {
    pub options: DiffOptions,
    /// Its lines take no comments, since it is not of the card's commit.
    pub is_read_only: bool,
}

/// Draws the rows of one file.
pub struct RowWriter<'a> {
    file: &'a FileText<'a>,
    pub layout: Layout,
    /// The width of a line's number.
    pub digits: usize,
    old_colours: LineColours,
    new_colours: LineColours,
    /// The rows that it draws have their colours, or will never get any.
    pub has_colours: bool,
}

impl<'a> RowWriter<'a> {
    pub fn new(file: &'a FileText<'a>, layout: Layout) -> RowWriter<'a> {
        let in_the_diff = file.diff_lines.iter().filter_map(|line| line.old.max(line.new)).max();
        let in_the_content = file.new_lines.as_ref().map_or(0, Vec::len);
        let highest = in_the_content.max(in_the_diff.unwrap_or(0) as usize);
        RowWriter {
            file,
            layout,
            digits: highest.to_string().len().max(DIGITS_MIN),
            old_colours: LineColours::new(),
            new_colours: LineColours::new(),
            has_colours: false,
        }
    }

    /// Gets the colours of these rows, if they are ready by the deadline.
    pub fn colour(&mut self, rows: &[Row], deadline: Instant) {
        let colours = |side| match numbers_with_colours(rows, side, self.layout.options) {
            Some((first, last)) => match document(self.file, side) {
                Some(document) => highlighter::colours(document, first..=last, deadline),
                None => Some(LineColours::new()),
            },
            None => Some(LineColours::new()),
        };
        if let Some(new) = colours(Side::New)
            && let Some(old) = colours(Side::Old)
        {
            self.new_colours = new;
            self.old_colours = old;
            self.has_colours = true;
        }
    }

    pub fn row(&self, row: &Row) -> Markup {
        match row {
            Row::Gap(gap) => self.gap(gap),
            Row::Unchanged { old, new } => self.unchanged(*old, *new),
            Row::Changed(row) if row.shows == Shown::Both => self.changed_side_by_side(row),
            Row::Changed(row) => self.changed(row),
        }
    }

    fn unchanged(&self, old: Line, new: Line) -> Markup {
        let digits = self.digits;
        let code = code::unchanged(new, self.spans(Side::New, new));
        html! {
            .line data-old=(old.number) {
                span.number { (format!("{:digits$}", old.number)) }
                @if self.layout.options.side_by_side {
                    @if old.text == new.text {
                        code { (code) }
                    } @else {
                        code { (code::unchanged(old, self.spans(Side::Old, old))) }
                    }
                }
                (self.number(Side::New, new, &format!("{:digits$}", new.number)))
                code { (code) }
            }
        }
    }

    fn changed(&self, row: &ChangedRow) -> Markup {
        let digits = self.digits;
        let (side, line, partner, label) = match (row.shows, row.old, row.new) {
            (Shown::Old, Some(old), new) => {
                (Side::Old, old, new, format!("{:digits$} {:digits$} −", old.number, ""))
            }
            (_, old, Some(new)) => {
                (Side::New, new, old, format!("{:digits$} {:digits$} +", "", new.number))
            }
            _ => return html! {},
        };
        html! {
            .line.del[side == Side::Old].add[side == Side::New].starts-change[row.starts_a_change] {
                (self.number(side, line, &label))
                code { (code::changed(line, side, partner, self.spans(side, line))) }
            }
        }
    }

    fn changed_side_by_side(&self, row: &ChangedRow) -> Markup {
        let digits = self.digits;
        let halves = [(Side::Old, row.old, row.new, '−'), (Side::New, row.new, row.old, '+')];
        html! {
            .line.del[row.old.is_some()].add[row.new.is_some()].starts-change[row.starts_a_change] {
                @for (side, line, partner, sign) in halves {
                    @if let Some(line) = line {
                        (self.number(side, line, &format!("{:digits$} {sign}", line.number)))
                        code { (code::changed(line, side, partner, self.spans(side, line))) }
                    } @else {
                        span.no-line {}
                    }
                }
            }
        }
    }

    /// The cell with a line's number, which takes the focus and is pressed to comment.
    fn number(&self, side: Side, line: Line, label: &str) -> Markup {
        html! {
            @if self.layout.is_read_only {
                span.number tabindex="-1" data-side=(side) data-line=(line.number) { (label) }
            } @else {
                button.number type="button" tabindex="-1" data-side=(side) data-line=(line.number)
                    aria-label={ "Comment on " (side) " line " (line.number) } { (label) }
            }
        }
    }

    /// A gap, with buttons that each name the part of it that they show.
    fn gap(&self, gap: &Gap) -> Markup {
        let count = gap.count;
        let lines = text::count(count as usize, "unchanged line");
        let Some(new_lines) = &self.file.new_lines else {
            return html! { .gap { span { (lines) } (heading(gap)) } };
        };
        let has_lines_above = gap.new > 1 || gap.old > 1;
        let has_lines_below = gap.new.saturating_add(count) as usize <= new_lines.len();
        let is_long = count > LINES_IN_A_STEP;
        html! {
            .gap data-old=(gap.old) data-new=(gap.new) data-count=(count) {
                @if is_long && has_lines_above {
                    button type="button" data-from="0" data-to=(LINES_IN_A_STEP)
                        aria-label={ "Show " (LINES_IN_A_STEP) " more lines below" } { "↓" }
                }
                @if is_long && has_lines_below {
                    button type="button" data-from=(count - LINES_IN_A_STEP) data-to=(count)
                        aria-label={ "Show " (LINES_IN_A_STEP) " more lines above" } { "↑" }
                }
                button type="button" data-from="0" data-to=(count.min(CONTEXT_LINES_MAX)) {
                    "Show " @if count > CONTEXT_LINES_MAX { (CONTEXT_LINES_MAX) " of " } (lines)
                }
                (heading(gap))
            }
        }
    }

    fn spans(&self, side: Side, line: Line) -> &[Span] {
        let colours = match side {
            Side::Old => &self.old_colours,
            Side::New => &self.new_colours,
        };
        colours.get(&line.number).map_or(&[], Vec::as_slice)
    }
}

fn heading(gap: &Gap) -> Markup {
    html! { @if !gap.heading.is_empty() { span { (code::plain(gap.heading)) } } }
}

/// The first and the last line on one side for which these rows need colours.
fn numbers_with_colours(rows: &[Row], side: Side, options: DiffOptions) -> Option<(u32, u32)> {
    let lines = rows.iter().filter_map(|row| match (side, row) {
        (Side::New, _) => row.new_line(),
        // It is drawn from its new side.
        (Side::Old, Row::Unchanged { old, new })
            if !options.side_by_side || old.text == new.text =>
        {
            None
        }
        (Side::Old, _) => row.old_line(),
    });
    lines.map(|line| line.number).minmax().into_option()
}

/// All the known lines of one side of a file, unless they are too many to colour.
fn document(file: &FileText, side: Side) -> Option<Document> {
    let new_lines = file.new_lines.as_deref().unwrap_or_default();
    if file.diff_lines.len().max(new_lines.len()) > COLOURED_LINES_MAX {
        return None;
    }
    let mut lines = Vec::new();
    let mut add = |row: Row| {
        let line = if side == Side::Old { row.old_line() } else { row.new_line() };
        lines.extend(line.map(|line| (line.number, line.text.to_owned())));
    };
    for row in rows_of(file, DiffOptions::default()).rows {
        if let Row::Gap(gap) = row {
            for hidden in gap.rows(0..gap.count, new_lines) {
                add(hidden);
            }
        } else {
            add(row);
        }
    }
    Some(Document { path: file.path.to_owned(), lines })
}
