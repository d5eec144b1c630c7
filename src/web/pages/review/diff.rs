//! Draws a change file by file, with a button on each line for commenting on it.

use std::collections::HashSet;

use maud::{Markup, html};

use super::syntax::Highlighter;
use crate::board::{ReadTx, Result};
use crate::model::api::endpoints;
use crate::model::card::review::Side;
use crate::model::diff::{DiffLine, FileDiff, files_of};
use crate::model::evidence::Flag;
use crate::model::ids::CardRef;
use crate::model::protocol::{ChangedFile, CommitDiff};
use crate::model::text;

/// A block of this many lines is not laid out until it is scrolled to.
const LINES_IN_A_BLOCK: usize = 100;
/// The same for a long list of files.
const FILES_IN_A_BLOCK: usize = 100;
/// A longer file starts folded, so that it does not bury the others.
const OPEN_LINES_MAX: usize = 2000;
/// With more files than this, all start folded, which makes a list of them.
const OPEN_FILES_MAX: usize = 300;

/// Draws every file of a change, whether or not the diff has its lines.
pub fn files(
    _tx: &ReadTx,
    card_ref: &CardRef,
    change: &CommitDiff,
    _flags: &[Flag],
) -> Result<Markup> {
    Ok(all_files(card_ref, change))
}

fn all_files(card_ref: &CardRef, change: &CommitDiff) -> Markup {
    let files = files_of(change);
    let added = files.iter().map(|file| u64::from(file.added)).sum();
    let removed = files.iter().map(|file| u64::from(file.removed)).sum();
    let are_all_folded = files.len() > OPEN_FILES_MAX;
    let is_open = |file: &FileDiff| {
        files.len() == 1 || (!are_all_folded && file.lines.len() <= OPEN_LINES_MAX)
    };
    html! {
        @if files.is_empty() {
            p.panel { "Nothing has changed." }
        } @else {
            p.row.quiet { (text::count(files.len(), "file")) (line_counts(added, removed)) }
        }
        (too_large_banner(card_ref, change, &files))
        #files .stack data-base=(change.base_sha) {
            @for block in files.chunks(FILES_IN_A_BLOCK) {
                .stack.folded-files[are_all_folded] {
                    @for file in block { (one_file(file, is_open(file))) }
                }
            }
        }
    }
}

/// Names the files of the whole change in which nothing is new.
pub fn other_files(whole: &CommitDiff, newer: &CommitDiff) -> Markup {
    let new: HashSet<_> = newer.files.iter().flat_map(ChangedFile::paths).collect();
    let others: Vec<_> = whole.files.iter().filter(|file| !new.contains(&file.path)).collect();
    html! {
        @if !others.is_empty() {
            details #other-files .panel open[others.len() <= OPEN_FILES_MAX] {
                summary { (text::count(others.len(), "other file")) " with nothing new" }
                ul.stack {
                    @for file in others { li { code { (text::printable_name(&file.path)) } } }
                }
            }
        }
    }
}

fn too_large_banner(card_ref: &CardRef, change: &CommitDiff, files: &[FileDiff]) -> Markup {
    let too_large = files.iter().filter(|file| file.is_too_large);
    let paths: Vec<_> = too_large.map(|file| file.path.clone()).collect();
    if paths.is_empty() {
        return html! {};
    }
    html! {
        p.banner.wait {
            span {
                "The change is too large to show whole. "
                "This page lacks the lines of " (text::some_of(&paths)) ". "
                @if let Some(name) = &change.patch {
                    a href=(endpoints::GET_PATCH.at(card_ref).at(name).url()) {
                        "Download the whole patch"
                    }
                } @else {
                    code { "relay checkout " (card_ref) } " gets them."
                }
            }
        }
    }
}

fn line_counts(added: u64, removed: u64) -> Markup {
    html! { span.no-wrap { span.added { "+" (added) } span.removed { "−" (removed) } } }
}

fn one_file(file: &FileDiff, is_open: bool) -> Markup {
    let highlighter = Highlighter::for_file(&file.path);
    html! {
        details.file open[is_open && !file.lines.is_empty()] data-path=(file.path) {
            summary.row {
                code.grow { (text::printable_name(&file.path)) }
                @if let Some(old_path) = &file.old_path {
                    span.quiet { "renamed from " (text::printable_name(old_path)) }
                }
                @for note in &file.notes { span.quiet { (note) } }
                @if file.is_too_large { span.pill.wait { "too large to show" } }
                (line_counts(file.added.into(), file.removed.into()))
            }
            button type="button" data-comment-on-file { "Comment" }
            .file-comments {}
            @for block in file.lines.chunks(LINES_IN_A_BLOCK) {
                .lines { @for line in block { (one_line(line, &highlighter)) } }
            }
        }
    }
}

fn one_line(line: &DiffLine, highlighter: &Highlighter) -> Markup {
    let shown = text::printable(line.text);
    let (side, number) = match (line.old, line.new) {
        (_, Some(number)) => (Side::New, number),
        (Some(number), None) => (Side::Old, number),
        (None, None) => return html! { .hunk { (shown) } },
    };
    html! {
        .line.add[line.old.is_none()].del[line.new.is_none()] {
            button type="button" tabindex="-1" data-side=(side) data-line=(number)
                aria-label={ "Comment on " (side) " line " (number) } { (number) }
            code { (highlighter.colour(&shown)) }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_character_can_reorder_or_hide_a_line_or_a_name() {
        let diff = "diff --git \"a/x\\ny\" \"b/x\\ny\"\n@@ -0,0 +1 @@\n+a\u{202e}b\rc\td\r\n";
        let change = CommitDiff {
            diff: diff.to_owned(),
            ..CommitDiff::empty(&"1".repeat(40).parse().unwrap())
        };
        let page = all_files(&"RLY-1".parse().unwrap(), &change).into_string();
        assert!(page.contains(">x\u{240a}y</code>"), "{page}");
        assert!(page.contains(">a\u{fffd}b\u{240d}c\td</code>"), "{page}");
    }
}
