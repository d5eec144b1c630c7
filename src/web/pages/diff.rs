//! Lays a unified diff out by file, with both sides' line numbers.

use maud::{Markup, html};

use super::syntax::Syntax;
use crate::model::protocol::Change;

/// A block of this many lines is not laid out until it is scrolled to.
const LINES_IN_A_BLOCK: usize = 100;

#[derive(Default)]
struct File<'a> {
    path: String,
    notes: Vec<&'a str>,
    lines: Vec<Line<'a>>,
}

/// A hunk's heading has neither number.
struct Line<'a> {
    old: Option<u32>,
    new: Option<u32>,
    text: &'a str,
}

pub fn files(change: &Change) -> Markup {
    let files = parse(&change.diff);
    html! {
        @if files.is_empty() { p.panel { "Nothing has changed." } }
        @for file in &files { (one_file(file)) }
        @if change.truncated { p.banner.wait { span { "The diff is cut short here. " code { "relay checkout" } " gets all of it." } } }
    }
}

fn one_file(File { path, notes, lines }: &File) -> Markup {
    let syntax = Syntax::of(path);
    let added = lines.iter().filter(|line| line.old.is_none() && line.new.is_some()).count();
    let removed = lines.iter().filter(|line| line.old.is_some() && line.new.is_none()).count();
    html! {
        details.file open data-path=(path) {
            summary.row { code.grow { (path) } @for note in notes { span.quiet { (note) } } span.added { "+" (added) } span.removed { "−" (removed) } }
            @for block in lines.chunks(LINES_IN_A_BLOCK) {
                .lines {
                    @for Line { old, new, text } in block {
                        @match (old, new) {
                            (None, None) => .hunk { (text) },
                            _ => {
                                @let (side, number) = new.map_or(("old", old.unwrap_or_default()), |number| ("new", number));
                                .line.add[old.is_none()].del[new.is_none()] {
                                    button type="button" tabindex="-1" data-side=(side) data-line=(number) aria-label={ "Comment on " (side) " line " (number) } {
                                        (number)
                                    }
                                    code { (syntax.colour(text)) }
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn parse(diff: &str) -> Vec<File<'_>> {
    let (mut files, mut old, mut new) = (Vec::<File>::new(), 0, 0);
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
            (old, new) = (starts.next().unwrap_or(0), starts.next().unwrap_or(0));
            file.lines.push(Line { old: None, new: None, text });
        } else if !file.lines.is_empty() {
            let (mark, rest) = text.split_at_checked(1).unwrap_or_default();
            let (is_old, is_new) = ([" ", "-"].contains(&mark), [" ", "+"].contains(&mark));
            file.lines.push(Line {
                old: is_old.then_some(old),
                new: is_new.then_some(new),
                text: rest,
            });
            (old, new) = (old.saturating_add(is_old.into()), new.saturating_add(is_new.into()));
        } else if let Some(path) = text.strip_prefix("rename to ") {
            file.path = path_in(path, "");
        } else if text.starts_with("Binary ") {
            file.notes.push("binary");
        } else if ["rename from", "new ", "deleted "].iter().any(|start| text.starts_with(start)) {
            file.notes.push(text.trim_end_matches(" mode 100644"));
        }
    }
    files
}

/// git quotes an odd name much as JSON does.
fn path_in(name: &str, prefix: &str) -> String {
    let name = serde_json::from_str(name).unwrap_or_else(|_| name.to_owned());
    name.strip_prefix(prefix).unwrap_or(&name).to_owned()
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
}
