//! Lays a unified diff out by file, with both sides' line numbers.

use std::collections::{HashMap, HashSet};

use maud::{Markup, html};

use super::syntax::Syntax;
use crate::model::card::review::Side;
use crate::model::ids::CardRef;
use crate::model::protocol::{Change, ChangedFile};
use crate::model::text;

/// A block of this many lines is not laid out until it is scrolled to.
const LINES_IN_A_BLOCK: usize = 100;
/// The same for a long list of files.
const FILES_IN_A_BLOCK: usize = 100;
/// A longer file starts folded, so that it does not bury the others.
const OPEN_LINES_MAX: usize = 2000;
/// With more files than this, all start folded, which makes a list of them.
const OPEN_FILES_MAX: usize = 300;

#[derive(Default)]
struct File<'a> {
    path: String,
    old_path: Option<String>,
    notes: Vec<&'a str>,
    lines: Vec<Line<'a>>,
    added: u32,
    removed: u32,
    /// The diff lacks some or all of its lines.
    is_too_large: bool,
}

/// A hunk's heading has neither number.
struct Line<'a> {
    old: Option<u32>,
    new: Option<u32>,
    text: &'a str,
}

/// Draws every file of a change, whether or not the diff has its lines.
pub fn files(card_ref: &CardRef, change: &Change) -> Markup {
    let files = every_file(change);
    let too_large: Vec<_> =
        files.iter().filter(|file| file.is_too_large).map(|file| file.path.clone()).collect();
    let added: u64 = files.iter().map(|file| u64::from(file.added)).sum();
    let removed: u64 = files.iter().map(|file| u64::from(file.removed)).sum();
    let is_open = |file: &File| match files.len() {
        1 => true,
        count => count <= OPEN_FILES_MAX && file.lines.len() <= OPEN_LINES_MAX,
    };
    html! {
        @if files.is_empty() { p.panel { "Nothing has changed." } }
        @else { p.row.quiet { (text::count(files.len(), "file")) (counts(added, removed)) } }
        @if !too_large.is_empty() {
            p.banner.wait {
                span {
                    "The change is too large to show whole. This page lacks the lines of " (text::some_of(&too_large)) ". "
                    @match &change.patch {
                        Some(name) => a href={ "/api/cards/" (card_ref) "/patches/" (name) } { "Download the whole patch" },
                        None => { code { "relay checkout " (card_ref) } " gets them." }
                    }
                }
            }
        }
        #files .stack data-base=(change.base_sha) {
            @for block in files.chunks(FILES_IN_A_BLOCK) {
                .stack.folded-files[files.len() > OPEN_FILES_MAX] { @for file in block { (one_file(file, is_open(file))) } }
            }
        }
    }
}

/// Names the files of the whole change in which nothing is new.
pub fn other_files(whole: &Change, newer: &Change) -> Markup {
    let new: HashSet<_> = newer.files.iter().flat_map(ChangedFile::paths).collect();
    let others: Vec<_> = whole.files.iter().filter(|file| !new.contains(&file.path)).collect();
    html! {
        @if !others.is_empty() {
            details #other-files .panel open[others.len() <= OPEN_FILES_MAX] {
                summary { (text::count(others.len(), "other file")) " with nothing new" }
                ul.stack { @for file in others { li { code { (text::printable_name(&file.path)) } } } }
            }
        }
    }
}

/// The diff's files, and those that only the change's list has, by path.
fn every_file(change: &Change) -> Vec<File<'_>> {
    let mut files = parse(&change.diff);
    if !change.truncated {
        return files;
    }
    let renamed: HashSet<_> = files.iter().filter_map(|file| file.old_path.clone()).collect();
    let mut places = HashMap::new();
    for (index, file) in files.iter().enumerate() {
        places.insert(file.path.clone(), index);
    }
    for listed in &change.files {
        let added = listed.additions.unwrap_or(0);
        let removed = listed.deletions.unwrap_or(0);
        match places.get(&listed.path) {
            Some(&index) => {
                // A runner may have cut the diff within a file, or listed a rename as two files.
                let file = &mut files[index];
                if file.old_path == listed.old_path
                    && (file.added < added || file.removed < removed)
                {
                    file.is_too_large = true;
                    file.added = added;
                    file.removed = removed;
                }
            }
            None if renamed.contains(&listed.path) => {}
            None => files.push(File {
                path: listed.path.clone(),
                old_path: listed.old_path.clone(),
                added,
                removed,
                is_too_large: true,
                ..File::default()
            }),
        }
    }
    files.sort_by(|one, other| one.path.cmp(&other.path));
    files
}

fn counts(added: u64, removed: u64) -> Markup {
    html! { span.together { span.added { "+" (added) } span.removed { "−" (removed) } } }
}

fn one_file(file: &File, is_open: bool) -> Markup {
    let File { path, notes, lines, .. } = file;
    let syntax = Syntax::of(path);
    html! {
        details.file open[is_open && !lines.is_empty()] data-path=(path) {
            summary.row {
                code.grow { (text::printable_name(path)) }
                @if let Some(old_path) = &file.old_path { span.quiet { "renamed from " (text::printable_name(old_path)) } }
                @for note in notes { span.quiet { (note) } }
                @if file.is_too_large { span.pill.wait { "too large to show" } }
                (counts(file.added.into(), file.removed.into()))
            }
            @for block in lines.chunks(LINES_IN_A_BLOCK) {
                .lines { @for line in block { (one_line(line, &syntax)) } }
            }
        }
    }
}

fn one_line(line: &Line, syntax: &Syntax) -> Markup {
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
            code { (syntax.colour(&shown)) }
        }
    }
}

fn parse(diff: &str) -> Vec<File<'_>> {
    let mut files: Vec<File> = Vec::new();
    let mut old = 0;
    let mut new = 0;
    for text in diff.lines() {
        if let Some(both) = text.strip_prefix("diff --git ") {
            // Unless it is a rename, which says so below, the two halves are the same name.
            files.push(File {
                path: path_in(both.get(both.len() / 2 + 1..).unwrap_or(both), "b/"),
                ..File::default()
            });
            continue;
        }
        let Some(file) = files.last_mut() else { continue };
        if let Some(ranges) = text.strip_prefix("@@ -") {
            let mut starts = ranges.split(" +").map(|range| {
                range.split([',', ' ']).next().and_then(|start| start.parse().ok()).unwrap_or(0u32)
            });
            old = starts.next().unwrap_or(0);
            new = starts.next().unwrap_or(0);
            file.lines.push(Line { old: None, new: None, text });
        } else if !file.lines.is_empty() {
            let (mark, rest) = text.split_at_checked(1).unwrap_or_default();
            let is_old = matches!(mark, " " | "-");
            let is_new = matches!(mark, " " | "+");
            file.added += u32::from(mark == "+");
            file.removed += u32::from(mark == "-");
            file.lines.push(Line {
                old: is_old.then_some(old),
                new: is_new.then_some(new),
                text: rest,
            });
            old = old.saturating_add(is_old.into());
            new = new.saturating_add(is_new.into());
        } else if let Some(path) = text.strip_prefix("rename to ") {
            file.path = path_in(path, "");
        } else if let Some(path) = text.strip_prefix("rename from ") {
            file.old_path = Some(path_in(path, ""));
        } else if text.starts_with("Binary ") {
            file.notes.push("binary");
        } else if ["new ", "deleted "].iter().any(|start| text.starts_with(start)) {
            file.notes.push(text.trim_end_matches(" mode 100644"));
        }
    }
    files
}

fn path_in(name: &str, prefix: &str) -> String {
    let name = unquoted(name).unwrap_or_else(|| name.to_owned());
    name.strip_prefix(prefix).unwrap_or(&name).to_owned()
}

/// Reads a name that git has quoted as a string in C.
fn unquoted(name: &str) -> Option<String> {
    let mut quoted = name.strip_prefix('"')?.strip_suffix('"')?.bytes();
    let mut bytes = Vec::new();
    while let Some(byte) = quoted.next() {
        if byte != b'\\' {
            bytes.push(byte);
            continue;
        }
        bytes.push(match quoted.next()? {
            b'a' => 0x07,
            b'b' => 0x08,
            b't' => b'\t',
            b'n' => b'\n',
            b'v' => 0x0b,
            b'f' => 0x0c,
            b'r' => b'\r',
            first @ b'0'..=b'3' => {
                let digits = [first, quoted.next()?, quoted.next()?];
                u8::from_str_radix(str::from_utf8(&digits).ok()?, 8).ok()?
            }
            other => other,
        });
    }
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_that_look_like_headers_and_odd_names_are_read_rightly() {
        let diff = "diff --git a/x b/y b/x b/y\n--- a/x b/y\n+++ b/x b/y\n@@ -7,2 +9,2 @@ a +1\n same\n--- gone\n+++ come\n\\ No newline\n\
                    diff --git \"a/q\\\"\" \"b/q\\\"\"\nBinary files differ\ndiff --git a/old b/newer\nrename from old\nrename to newer\n";
        let files = parse(diff);
        assert_eq!(
            files.iter().map(|file| file.path.as_str()).collect::<Vec<_>>(),
            ["x b/y", "q\"", "newer"]
        );
        let lines: Vec<_> =
            files[0].lines[1..4].iter().map(|line| (line.old, line.new, line.text)).collect();
        assert_eq!(
            lines,
            [(Some(7), Some(9), "same"), (Some(8), None, "-- gone"), (None, Some(10), "++ come")]
        );
    }

    #[test]
    fn no_character_can_reorder_or_hide_a_line_or_a_name() {
        let diff = "diff --git \"a/x\\ny\" \"b/x\\ny\"\n@@ -0,0 +1 @@\n+a\u{202e}b\rc\td\r\n";
        let change =
            Change { diff: diff.to_owned(), ..Change::empty(&"1".repeat(40).parse().unwrap()) };
        let page = files(&"RLY-1".parse().unwrap(), &change).into_string();
        assert!(page.contains(">x\u{240a}y</code>"), "{page}");
        assert!(page.contains(">a\u{fffd}b\u{240d}c\td</code>"), "{page}");
    }

    #[test]
    fn a_diff_that_was_cut_still_gives_each_file_once() {
        let diff = "diff --git \"a/bell\\a\\033\" \"b/bell\\a\\033\"\n@@ -0,0 +1 @@\n+x\n\
                    diff --git a/old b/new\nrename from old\nrename to new\n\
                    diff --git a/lock b/lock\n@@ -0,0 +1,900 @@\n+first\n";
        let listed = |(path, additions, deletions): (&str, u32, u32)| ChangedFile {
            path: path.to_owned(),
            old_path: None,
            additions: Some(additions),
            deletions: Some(deletions),
        };
        let list =
            [("bell\x07\x1b", 1, 0), ("lock", 900, 0), ("new", 5, 0), ("old", 0, 5), ("z", 2, 1)];
        let files = list.map(listed).to_vec();
        let change = Change {
            files,
            truncated: true,
            diff: diff.to_owned(),
            ..Change::empty(&"1".repeat(40).parse().unwrap())
        };
        let files = every_file(&change);
        let drawn: Vec<_> =
            files.iter().map(|file| (file.path.as_str(), file.added, file.is_too_large)).collect();
        assert_eq!(
            drawn,
            [("bell\x07\x1b", 1, false), ("lock", 900, true), ("new", 0, false), ("z", 2, true)]
        );
    }
}
