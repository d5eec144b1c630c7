//! Draws what lies below a file's head: its pictures, and its rows in blocks.

use itertools::Itertools;
use maud::{Markup, html};

use super::code;
use super::rows::{Line, Row, rows_of};
use super::rows_markup::{Layout, RowWriter};
use super::source::{DiffSource, FileText};
use crate::board::Result;
use crate::model::api::endpoints;
use crate::model::diff::{FileDiff, FileStatus, image_type};
use crate::model::input::limits::{KIB, MIB};
use crate::model::protocol::ChangedFile;
use crate::model::text;

/// A browser lays out a block only when it is near the window. `styles/diff.css` has this number too.
pub const ROWS_IN_A_BLOCK: usize = 50;

/// How much more one reply may hold.
pub struct Budget {
    rows: usize,
    text_bytes: usize,
}

impl Budget {
    /// For a page, which is to open at once.
    pub const PAGE: Budget = Budget { rows: 100, text_bytes: MIB };
    /// For files that a person has asked for.
    pub const ON_REQUEST: Budget = Budget { rows: 100, text_bytes: 8 * MIB };

    pub fn is_spent(&self) -> bool {
        self.text_bytes == 0
    }
}

/// A body that is fetched when it comes near the window. Until then, it keeps room for its rows.
pub fn unloaded(file: &FileDiff) -> Markup {
    let rows = file.lines.len().max(file.added as usize + file.removed as usize);
    html! { .file-body data-unloaded data-rows=(rows) {} }
}

pub fn body(
    source: &DiffSource,
    file: &FileDiff,
    layout: Layout,
    budget: &mut Budget,
) -> Result<Markup> {
    let pictures = pictures(source, file);
    if source.is_binary(file) {
        let sizes = source.listed(file).and_then(sizes);
        let otherwise =
            html! { p.file-note { "It is a binary file" (sizes.unwrap_or_default()) "." } };
        return Ok(html! { .file-body { (pictures.unwrap_or(otherwise)) } });
    }
    let drawn = source.with_text(file, |text| lines(text, layout, budget))?;
    Ok(html! {
        .file-body {
            @if let Some(pictures) = pictures { (pictures) }
            @match drawn {
                Some(Some(lines)) => (lines),
                Some(None) => p.file-note { (why_it_has_no_lines(file)) },
                None => (too_large(source)),
            }
        }
    })
}

/// One block with its rows.
pub fn drawn_block(writer: &RowWriter, index: usize, rows: &[Row]) -> Markup {
    let state = if writer.has_colours { None } else { Some("colours") };
    block(index, rows, state, html! { @for row in rows { (writer.row(row)) } })
}

fn lines(file: &FileText, layout: Layout, budget: &mut Budget) -> Option<Markup> {
    let laid_out = rows_of(file, layout.options);
    if laid_out.rows.is_empty() {
        return None;
    }
    let writer = RowWriter::new(file, layout);
    let options = layout.options;
    Some(html! {
        @if laid_out.white_space_changes > 0 {
            p.file-note {
                "Changes of white space are hidden in "
                (text::count(laid_out.white_space_changes, "line")) "."
            }
        }
        .blocks data-digits=(writer.digits) data-side-by-side[options.side_by_side]
            data-hide-white-space[options.hide_white_space] {
            @for (index, rows) in laid_out.rows.chunks(ROWS_IN_A_BLOCK).enumerate() {
                (block_within_the_budget(&writer, index, rows, budget))
            }
        }
    })
}

fn block_within_the_budget(
    writer: &RowWriter,
    index: usize,
    rows: &[Row],
    budget: &mut Budget,
) -> Markup {
    if budget.rows > 0 {
        budget.rows = budget.rows.saturating_sub(rows.len());
        return drawn_block(writer, index, rows);
    }
    let columns = if budget.is_spent() {
        Vec::new()
    } else if writer.layout.options.side_by_side {
        vec![plain_text(rows.iter().map(Row::old_line)), plain_text(rows.iter().map(Row::new_line))]
    } else {
        vec![plain_text(rows.iter().map(|row| row.new_line().or(row.old_line())))]
    };
    let bytes = columns.iter().map(String::len).sum();
    budget.text_bytes = budget.text_bytes.saturating_sub(bytes);
    block(index, rows, Some("rows"), html! { @for column in columns { .plain { (column) } } })
}

/// `lacks` says what is still to be fetched. The numbers let a script find the block of a line.
fn block(index: usize, rows: &[Row], lacks: Option<&str>, content: Markup) -> Markup {
    let last_old = rows.iter().rev().find_map(|row| match row {
        Row::Gap(gap) => Some(gap.after(gap.count).old.saturating_sub(1)),
        row => row.old_line().map(|line| line.number),
    });
    let last_new = rows.iter().rev().find_map(|row| match row {
        Row::Gap(gap) => Some(gap.after(gap.count).new.saturating_sub(1)),
        row => row.new_line().map(|line| line.number),
    });
    let row_count = (rows.len() < ROWS_IN_A_BLOCK).then_some(rows.len());
    html! {
        .lines data-block=(index) data-lacks=[lacks] data-rows=[row_count] data-last-old=[last_old]
            data-last-new=[last_new] data-starts-change[rows.iter().any(Row::starts_a_change)] {
            (content)
        }
    }
}

/// One line of text for each row, which wraps as that row will.
fn plain_text<'a>(lines: impl Iterator<Item = Option<Line<'a>>>) -> String {
    let mut text = String::new();
    for line in lines {
        text += &code::plain(line.map_or("", |line| line.text));
        text.push('\n');
    }
    text
}

/// The picture before and after, if the file is one and the board has either.
fn pictures(source: &DiffSource, file: &FileDiff) -> Option<Markup> {
    image_type(&file.path)?;
    let listed = source.listed(file)?;
    let sides =
        [("Before", &listed.old_blob, listed.old_bytes), ("After", &listed.blob, listed.bytes)];
    let sides = sides.iter().filter_map(|(when, blob, bytes)| Some((when, blob.as_ref()?, bytes)));
    let sides = sides.collect_vec();
    if !sides.iter().any(|(_, blob, _)| source.contents.has(blob)) {
        return None;
    }
    let path = text::segment(&file.path);
    let url = format!("{}/image?commit={}&path={path}", source.url(), source.change.git_sha);
    Some(html! {
        .pictures {
            @for (when, blob, bytes) in sides {
                figure {
                    figcaption { (when) @if let Some(bytes) = bytes { ", " (size(*bytes)) } }
                    @if source.contents.has(blob) {
                        img src={ (url) "&blob=" (text::segment(blob)) } loading="lazy"
                            alt={ (when) ": " (text::printable_name(&file.path)) };
                    } @else {
                        "It is too large to show."
                    }
                }
            }
        }
    })
}

fn too_large(source: &DiffSource) -> Markup {
    html! {
        p.file-note {
            "Its lines are too many to show here. "
            @if let Some(name) = &source.change.patch {
                a href=(endpoints::GET_PATCH.at(source.card_ref).at(name).url()) {
                    "Download the whole patch"
                }
            } @else {
                code { "relay checkout " (source.card_ref) } " gets them."
            }
        }
    }
}

fn why_it_has_no_lines(file: &FileDiff) -> &'static str {
    match file.status {
        FileStatus::Added => "It is empty.",
        FileStatus::Deleted => "It was empty.",
        FileStatus::Modified => "Its content is the same.",
    }
}

/// A file's sizes, as the end of a sentence.
fn sizes(file: &ChangedFile) -> Option<String> {
    match (file.old_bytes, file.bytes) {
        (Some(old), Some(new)) => Some(format!(" of {}, and had {}", size(new), size(old))),
        (old, new) => Some(format!(" of {}", size(new.or(old)?))),
    }
}

fn size(bytes: u64) -> String {
    if bytes < KIB as u64 {
        text::count(bytes as usize, "byte")
    } else if bytes < 1_000_000 {
        format!("{:.1} kB", bytes as f64 / 1e3)
    } else {
        text::size(bytes)
    }
}
