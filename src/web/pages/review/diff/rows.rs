//! Lays a file's diff out as rows.

use std::ops::Range;

use super::pairing;
use super::source::FileText;
use crate::model::card::viewing::DiffOptions;
use crate::model::diff::{DiffLine, LineEnding, split_line_ending};

const LINES_OF_CONTEXT: usize = 3;

/// A file's rows, in one layout.
pub struct FileRows<'a> {
    pub rows: Vec<Row<'a>>,
    /// How many lines count as unchanged because white space is hidden.
    pub white_space_changes: usize,
}

/// One row on the page.
pub enum Row<'a> {
    Gap(Gap<'a>),
    Unchanged { old: Line<'a>, new: Line<'a> },
    Changed(ChangedRow<'a>),
}

/// A removed line, an added one, or one of each.
pub struct ChangedRow<'a> {
    pub old: Option<Line<'a>>,
    pub new: Option<Line<'a>>,
    /// Which of the two it shows. The other is there to be compared with.
    pub shows: Shown,
    pub starts_a_change: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shown {
    Old,
    New,
    Both,
}

/// A line on one side of the change.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub number: u32,
    pub text: &'a str,
    pub ending: LineEnding,
}

/// Unchanged lines that are not shown.
#[derive(Clone, Copy)]
pub struct Gap<'a> {
    /// The number of the first on each side.
    pub old: u32,
    pub new: u32,
    pub count: u32,
    /// What git says that the lines after it are within, such as a function.
    pub heading: &'a str,
}

/// A stretch of a diff, before it is laid out.
enum Stretch<'a> {
    Gap(Gap<'a>),
    Unchanged { old: Line<'a>, new: Line<'a> },
    Change { removed: Vec<Line<'a>>, added: Vec<Line<'a>> },
}

impl<'a> Row<'a> {
    /// The line before the change that it stands for, if any.
    pub fn old_line(&self) -> Option<Line<'a>> {
        match self {
            Row::Unchanged { old, .. } => Some(*old),
            Row::Changed(row) if row.shows != Shown::New => row.old,
            _ => None,
        }
    }

    /// The line after the change that it shows, if any.
    pub fn new_line(&self) -> Option<Line<'a>> {
        match self {
            Row::Unchanged { new, .. } => Some(*new),
            Row::Changed(row) if row.shows != Shown::Old => row.new,
            _ => None,
        }
    }

    pub fn starts_a_change(&self) -> bool {
        matches!(self, Row::Changed(row) if row.starts_a_change)
    }
}

impl<'a> Gap<'a> {
    /// The rows for some of its lines, which are counted from its first.
    pub fn rows(self, part: Range<u32>, new_lines: &[&'a str]) -> impl Iterator<Item = Row<'a>> {
        part.map_while(move |offset| {
            let number = self.new.checked_add(offset)?;
            let (text, ending) = split_line_ending(new_lines.get(number.checked_sub(1)? as usize)?);
            let new = Line { number, text, ending };
            Some(Row::Unchanged { old: Line { number: self.old.checked_add(offset)?, ..new }, new })
        })
    }

    /// What is left of it without its first lines.
    pub fn after(self, count: u32) -> Gap<'a> {
        Gap {
            old: self.old.saturating_add(count),
            new: self.new.saturating_add(count),
            count: self.count.saturating_sub(count),
            heading: self.heading,
        }
    }
}

pub fn rows_of<'a>(file: &FileText<'a>, options: DiffOptions) -> FileRows<'a> {
    let mut stretches = stretches_of(file);
    let mut white_space_changes = 0;
    if options.hide_white_space {
        let count_unchanged = |stretches: &[Stretch]| {
            stretches.iter().filter(|it| matches!(it, Stretch::Unchanged { .. })).count()
        };
        let unchanged_before = count_unchanged(&stretches);
        stretches = ignoring_white_space(stretches);
        white_space_changes = count_unchanged(&stretches).saturating_sub(unchanged_before);
        // Without the file's content, what went into a gap could not be shown again.
        if file.new_lines.is_some() {
            stretches = with_the_usual_context(stretches);
        }
    }
    let mut rows = Vec::new();
    for stretch in stretches {
        match stretch {
            Stretch::Gap(gap) => rows.push(Row::Gap(gap)),
            Stretch::Unchanged { old, new } => rows.push(Row::Unchanged { old, new }),
            Stretch::Change { removed, added } => {
                rows.extend(
                    rows_of_a_change(&removed, &added, options).into_iter().map(Row::Changed),
                );
            }
        }
    }
    FileRows { rows, white_space_changes }
}

fn stretches_of<'a>(file: &FileText<'a>) -> Vec<Stretch<'a>> {
    let mut stretches = Vec::new();
    // It begins at the next line on each side.
    let mut gap = Gap { old: 1, new: 1, count: 0, heading: "" };
    for &DiffLine { old, new, text, ending } in file.diff_lines {
        gap.count = match (old, new) {
            (_, Some(number)) => number.saturating_sub(gap.new),
            (Some(number), None) => number.saturating_sub(gap.old),
            (None, None) => {
                gap.heading = text.splitn(3, "@@").nth(2).unwrap_or_default().trim();
                continue;
            }
        };
        if gap.count > 0 {
            stretches.push(Stretch::Gap(gap));
        }
        gap = gap.after(gap.count);
        gap.old = old.map_or(gap.old, |number| number.saturating_add(1));
        gap.new = new.map_or(gap.new, |number| number.saturating_add(1));
        let line = |number| Line { number, text, ending };
        add_lines(&mut stretches, old.map(line), new.map(line));
    }
    if let Some(lines) = &file.new_lines {
        let count = (lines.len() as u32 + 1).saturating_sub(gap.new);
        if count > 0 && !stretches.is_empty() {
            stretches.push(Stretch::Gap(Gap { count, heading: "", ..gap }));
        }
    }
    stretches
}

/// Adds a line that is on both sides, and so unchanged, or on one.
fn add_lines<'a>(stretches: &mut Vec<Stretch<'a>>, old: Option<Line<'a>>, new: Option<Line<'a>>) {
    if let (Some(old), Some(new)) = (old, new) {
        stretches.push(Stretch::Unchanged { old, new });
    } else if let Some(Stretch::Change { removed, added }) = stretches.last_mut() {
        removed.extend(old);
        added.extend(new);
    } else {
        stretches
            .push(Stretch::Change { removed: Vec::from_iter(old), added: Vec::from_iter(new) });
    }
}

/// Compares the two sides of each hunk again, without their white space.
fn ignoring_white_space(stretches: Vec<Stretch>) -> Vec<Stretch> {
    let mut result = Vec::new();
    let are_in_one_hunk = |one: &Stretch, next: &Stretch| {
        !matches!(one, Stretch::Gap(_)) && !matches!(next, Stretch::Gap(_))
    };
    for hunk in stretches.chunk_by(are_in_one_hunk) {
        let mut old_side = Vec::new();
        let mut new_side = Vec::new();
        let mut unchanged = Vec::new();
        for stretch in hunk {
            match stretch {
                Stretch::Gap(gap) => result.push(Stretch::Gap(*gap)),
                Stretch::Unchanged { old, new } => {
                    unchanged.push((old_side.len(), new_side.len()));
                    old_side.push(*old);
                    new_side.push(*new);
                }
                Stretch::Change { removed, added } => {
                    old_side.extend(removed);
                    new_side.extend(added);
                }
            }
        }
        let matches = pairing::equal_but_for_white_space(&texts(&old_side), &texts(&new_side));
        // In a very long hunk, git may have found more.
        let matches = if matches.len() > unchanged.len() { matches } else { unchanged };
        add_hunk(&mut result, &old_side, &new_side, &matches);
    }
    result
}

/// Adds the lines of a hunk, of which those at the positions in `matches` are unchanged.
fn add_hunk<'a>(
    stretches: &mut Vec<Stretch<'a>>,
    old_side: &[Line<'a>],
    new_side: &[Line<'a>],
    matches: &[(usize, usize)],
) {
    let mut next_old = 0;
    let mut next_new = 0;
    for &(old, new) in matches.iter().chain(&[(old_side.len(), new_side.len())]) {
        if next_old < old || next_new < new {
            let removed = old_side[next_old..old].to_vec();
            let added = new_side[next_new..new].to_vec();
            stretches.push(Stretch::Change { removed, added });
        }
        if old < old_side.len() {
            stretches.push(Stretch::Unchanged { old: old_side[old], new: new_side[new] });
        }
        next_old = old + 1;
        next_new = new + 1;
    }
}

/// Puts the unchanged lines that are far from any change into gaps.
fn with_the_usual_context(stretches: Vec<Stretch>) -> Vec<Stretch> {
    let is_a_change: Vec<_> =
        stretches.iter().map(|stretch| matches!(stretch, Stretch::Change { .. })).collect();
    let mut result = Vec::new();
    for (index, stretch) in stretches.into_iter().enumerate() {
        let start = index.saturating_sub(LINES_OF_CONTEXT);
        let end = is_a_change.len().min(index + LINES_OF_CONTEXT + 1);
        let gap = match stretch {
            Stretch::Gap(gap) => gap,
            Stretch::Unchanged { old, new } if !is_a_change[start..end].contains(&true) => {
                Gap { old: old.number, new: new.number, count: 1, heading: "" }
            }
            shown => {
                result.push(shown);
                continue;
            }
        };
        if let Some(Stretch::Gap(last)) = result.last_mut() {
            last.count = last.count.saturating_add(gap.count);
            last.heading = gap.heading;
        } else {
            result.push(Stretch::Gap(gap));
        }
    }
    result
}

fn rows_of_a_change<'a>(
    removed: &[Line<'a>],
    added: &[Line<'a>],
    options: DiffOptions,
) -> Vec<ChangedRow<'a>> {
    let pairs = pairing::pair(&texts(removed), &texts(added));
    let layout: &[_] =
        if options.side_by_side { &[Shown::Both] } else { &[Shown::Old, Shown::New] };
    let mut rows = Vec::new();
    for &shows in layout {
        for &(old, new) in &pairs {
            let has_a_line = match shows {
                Shown::Old => old.is_some(),
                Shown::New => new.is_some(),
                Shown::Both => true,
            };
            if has_a_line {
                let old = old.map(|index| removed[index]);
                let new = new.map(|index| added[index]);
                rows.push(ChangedRow { old, new, shows, starts_a_change: rows.is_empty() });
            }
        }
    }
    rows
}

fn texts<'a>(lines: &[Line<'a>]) -> Vec<&'a str> {
    lines.iter().map(|line| line.text).collect()
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::model::diff::parse;

    const SIDE_BY_SIDE: DiffOptions = DiffOptions { side_by_side: true, hide_white_space: false };
    const NO_WHITE_SPACE: DiffOptions = DiffOptions { side_by_side: false, hide_white_space: true };

    /// Each row is written as its two numbers, and a gap as its count in brackets.
    #[track_caller]
    fn check(hunks: &str, new_lines: Option<usize>, options: DiffOptions, expected: &str) {
        let diff = format!("diff --git a/a b/a\n{hunks}");
        let files = parse(&diff);
        let new_lines = new_lines.map(|count| vec![""; count]);
        let file = FileText { path: "a", diff_lines: &files[0].lines, new_lines };
        let number = |line: Option<Line>| line.map_or(String::new(), |it| it.number.to_string());
        let written = |row: &Row| match row {
            Row::Gap(gap) => format!("[{}={}+{}]", gap.old, gap.new, gap.count),
            Row::Unchanged { old, new } => format!("{}={}", old.number, new.number),
            Row::Changed(_) => format!("{}/{}", number(row.old_line()), number(row.new_line())),
        };
        assert_eq!(rows_of(&file, options).rows.iter().map(written).join(" "), expected);
    }

    #[test]
    fn gaps_lie_before_between_and_after_the_hunks() {
        let hunks = "@@ -3,1 +3,2 @@\n a\n+b\n@@ -9,2 +10,1 @@\n-c\n d\n";
        let rows = "[1=1+2] 3=3 /4 [4=5+5] 9/ 10=10";
        check(hunks, None, DiffOptions::default(), rows);
        check(hunks, Some(10), DiffOptions::default(), rows);
        check(hunks, Some(12), DiffOptions::default(), &format!("{rows} [11=11+2]"));
    }

    #[test]
    fn a_line_stands_beside_the_one_that_is_most_like_it() {
        let hunk = "@@ -1,2 +1,3 @@\n-let a = one();\n-x\n+// A remark.\n+let a = two();\n+y\n";
        check(hunk, None, SIDE_BY_SIDE, "/1 1/2 2/3");
        check(hunk, None, DiffOptions::default(), "1/ 2/ /1 /2 /3");
    }

    #[test]
    fn hidden_white_space_leaves_only_the_other_changes() {
        let hunk = "@@ -1,5 +1,6 @@\n-a\n-b\n-c\n-d\n-e\n+if x:\n+ a\n+ b\n+ c\n+ d\n+e\r\n";
        check(hunk, None, NO_WHITE_SPACE, "/1 1=2 2=3 3=4 4=5 5=6");
        check(hunk, Some(9), NO_WHITE_SPACE, "/1 1=2 2=3 3=4 [4=5+5]");
    }
}
