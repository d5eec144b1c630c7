//! A changed file as the rules see it: its lines before and after, and the tests among them.
//!
//! Only the lines of the diff are known, so a test may be seen in part.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use super::languages::Language;
use crate::model::diff::{FileDiff, FileStatus};
use crate::model::evidence::pattern::Pattern;
use crate::model::evidence::project_files::FileRole;

/// How far a rule looks from a line, which keeps the time linear in the size of a diff.
pub const NEARBY_LINES_MAX: usize = 40;

/// One file of a change.
pub struct Source<'a> {
    pub diff: &'a FileDiff<'a>,
    pub path: &'a str,
    pub role: FileRole,
    /// The same as `path`, unless it was renamed.
    pub old_path: &'a str,
    pub old_role: FileRole,
    pub old: Side<'a>,
    pub new: Side<'a>,
    pub edits: Vec<Edit>,
}

/// What the diff shows of a file before the change, or after it.
#[derive(Default)]
pub struct Side<'a> {
    pub language: Option<&'static Language>,
    /// Blank lines are left out.
    pub lines: Vec<Line<'a>>,
    pub tests: Vec<Test<'a>>,
}

/// One line of a side.
#[derive(Clone, Default)]
pub struct Line<'a> {
    /// It is 0 for a hunk's heading, which is the nearest line above the hunk with no indentation.
    pub number: u32,
    /// It has no white space at either end.
    pub text: &'a str,
    pub indent: usize,
    /// The index of the edit that adds or removes it.
    pub edit: Option<usize>,
    pub is_comment: bool,
    pub is_test_code: bool,
    pub is_assertion: bool,
    /// The index of the test that it is a part of.
    pub test: Option<usize>,
    /// Where the other side has this changed line too.
    pub moved: Option<Move>,
}

/// How far a line has moved. One that has only been formatted anew has moved within its file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Move {
    WithinTheFile,
    BetweenFiles,
}

/// Changed lines with no unchanged one between them, as indexes into each side.
pub struct Edit {
    pub removed: Range<usize>,
    pub added: Range<usize>,
}

/// One test of a side.
pub struct Test<'a> {
    pub name: &'a str,
    /// The index of the line that names it.
    pub header: usize,
    /// These start with its annotations.
    pub lines: Range<usize>,
    /// The same test on the other side. Without one, it is removed or new.
    pub counterpart: Option<TestIndex>,
}

/// A test's place among the files of a change.
#[derive(Clone, Copy)]
pub struct TestIndex {
    pub file: usize,
    pub test: usize,
}

/// Comments in a file that is in no known language, such as one of settings.
static SETTINGS_COMMENT: Pattern = Pattern::new(&["^#($|[^!])", "^//", "^;", "^<!--.*-->$"]);

/// A line that is a part of the item above it, though it is indented no further.
static CONTINUATION: Pattern = Pattern::new(&[r"^[)\]}{]", "^end$"]);

impl<'a> Source<'a> {
    pub fn read(diff: &'a FileDiff<'a>, role_of: impl Fn(&str) -> FileRole) -> Source<'a> {
        let old_path = diff.old_path.as_deref().unwrap_or(&diff.path);
        let role = role_of(&diff.path);
        let old_role = diff.old_path.as_deref().map_or(role, role_of);
        let mut old = Side::default();
        let mut new = Side::default();
        let mut edits = Vec::new();
        if role != FileRole::LockFile {
            edits = split_into_sides(diff, &mut old, &mut new);
        }
        old.classify(old_path, old_role);
        new.classify(&diff.path, role);
        Source { diff, path: &diff.path, role, old_path, old_role, old, new, edits }
    }

    pub fn is_added(&self) -> bool {
        self.diff.status == FileStatus::Added
    }

    pub fn is_deleted(&self) -> bool {
        self.diff.status == FileStatus::Deleted
    }

    pub fn is_renamed(&self) -> bool {
        self.old_path != self.path
    }

    /// Whether lines change in more than their layout and comments.
    pub fn changes_in_substance(&self) -> bool {
        !self.old.code().map(Line::fingerprint).eq(self.new.code().map(Line::fingerprint))
    }

    /// Whether a changed line is test code, in a file of tests or inside a source file.
    pub fn changes_test_code(&self) -> bool {
        self.old.changed_code().chain(self.new.changed_code()).any(|(_, line)| line.is_test_code)
    }

    /// The lines that are removed where this one is added.
    pub fn replaced_by(&self, line: &Line) -> impl Iterator<Item = &Line<'a>> {
        let removed = line.edit.map_or(0..0, |edit| self.edits[edit].removed.clone());
        self.old.lines[removed].iter().take(NEARBY_LINES_MAX)
    }

    /// The lines that are added where this one is removed.
    pub fn replacing(&self, line: &Line) -> impl Iterator<Item = &Line<'a>> {
        let added = line.edit.map_or(0..0, |edit| self.edits[edit].added.clone());
        self.new.lines[added].iter().take(NEARBY_LINES_MAX)
    }
}

/// Gives each side its lines, and returns the edits between them.
fn split_into_sides<'a>(diff: &FileDiff<'a>, old: &mut Side<'a>, new: &mut Side<'a>) -> Vec<Edit> {
    let mut edits: Vec<Edit> = Vec::new();
    let mut is_in_an_edit = false;
    for line in &diff.lines {
        if line.text.trim().is_empty() {
            continue;
        }
        match (line.old, line.new) {
            (None, None) => {
                // The other line with no number is git's note on a missing line end.
                let Some(ranges) = line.text.strip_prefix("@@") else { continue };
                let heading = ranges.split_once("@@").map_or("", |(_, heading)| heading.trim());
                old.lines.push(Line::new(0, heading, None));
                new.lines.push(Line::new(0, heading, None));
                is_in_an_edit = false;
            }
            (Some(old_number), Some(new_number)) => {
                old.lines.push(Line::new(old_number, line.text, None));
                new.lines.push(Line::new(new_number, line.text, None));
                is_in_an_edit = false;
            }
            (old_number, new_number) => {
                if !is_in_an_edit {
                    let removed = old.lines.len()..old.lines.len();
                    let added = new.lines.len()..new.lines.len();
                    edits.push(Edit { removed, added });
                    is_in_an_edit = true;
                }
                let edit = edits.len() - 1;
                let changed = |number| Line::new(number, line.text, Some(edit));
                old.lines.extend(old_number.map(changed));
                new.lines.extend(new_number.map(changed));
                edits[edit].removed.end = old.lines.len();
                edits[edit].added.end = new.lines.len();
            }
        }
    }
    edits
}

impl<'a> Side<'a> {
    /// The lines that are not comments or headings.
    pub fn code(&self) -> impl Iterator<Item = &Line<'a>> {
        self.lines.iter().filter(|line| !line.is_comment && !line.is_heading())
    }

    /// The added or removed lines that are not comments, each with its index.
    pub fn changed_code(&self) -> impl Iterator<Item = (usize, &Line<'a>)> {
        self.lines.iter().enumerate().filter(|(_, line)| line.is_changed() && !line.is_comment)
    }

    /// The code that follows a line in its hunk.
    pub fn below(&self, index: usize) -> impl Iterator<Item = &Line<'a>> {
        nearby_code(self.lines[index + 1..].iter())
    }

    /// The code that comes before a line in its hunk, nearest first.
    pub fn above(&self, index: usize) -> impl Iterator<Item = &Line<'a>> {
        nearby_code(self.lines[..index].iter().rev())
    }

    pub fn test_of(&self, line: &Line) -> Option<&Test<'a>> {
        line.test.map(|index| &self.tests[index])
    }

    /// Whether a line is a part of a test that the other side does not have.
    pub fn is_in_an_unmatched_test(&self, line: &Line) -> bool {
        self.test_of(line).is_some_and(|test| test.counterpart.is_none())
    }

    /// Says what each line is, and finds the tests.
    fn classify(&mut self, path: &str, role: FileRole) {
        self.language = Language::of(path);
        let comment = self.language.map_or(&SETTINGS_COMMENT, |language| &language.comment);
        for line in &mut self.lines {
            line.is_comment = comment.is_match(line.text);
            line.is_test_code = role == FileRole::Test;
        }
        let Some(language) = self.language else { return };
        if role == FileRole::Code {
            self.find_inline_tests(language);
        }
        for line in &mut self.lines {
            line.is_assertion =
                line.is_test_code && !line.is_comment && language.assertion.is_match(line.text);
        }
        self.find_tests(language);
    }

    fn find_inline_tests(&mut self, language: &Language) {
        let mut start_indent = None;
        for index in 0..self.lines.len() {
            let Line { text, indent, .. } = self.lines[index];
            if self.lines[index].is_heading() {
                start_indent = None;
            }
            if start_indent.is_none() && language.inline_tests.is_match(text) {
                start_indent = Some(indent);
                let above = self.lines[..index].iter_mut().rev().take(NEARBY_LINES_MAX);
                for line in above.take_while(|line| language.annotation.is_match(line.text)) {
                    line.is_test_code = true;
                }
            }
            let Some(start) = start_indent else { continue };
            self.lines[index].is_test_code = true;
            if indent == start && text.ends_with(['}', ';', ',']) {
                start_indent = None;
            }
        }
    }

    fn find_tests(&mut self, language: &Language) {
        let mut index = 0;
        while index < self.lines.len() {
            if !self.lines[index].is_test_code || self.lines[index].is_comment {
                index += 1;
                continue;
            }
            let header = self.end_of_annotations(index, language);
            let Some(name) = self.name_of_test(index..header, language) else {
                index = header.max(index + 1);
                continue;
            };
            let lines = index..self.end_of_test(index, header, language);
            for line in &mut self.lines[lines.clone()] {
                line.test = Some(self.tests.len());
            }
            index = lines.end;
            self.tests.push(Test { name, header, lines, counterpart: None });
        }
    }

    /// The index of the item that the annotations from `start` are on. With none, it is `start`.
    fn end_of_annotations(&self, start: usize, language: &Language) -> usize {
        let first = &self.lines[start];
        if !language.annotation.is_match(first.text) {
            return start;
        }
        let names_a_test = |line: &Line| {
            language.test.is_match(line.text)
                || language.test_marker.is_match(first.text)
                    && !language.annotation.is_match(line.text)
                    && language.marked_item.is_match(line.text)
        };
        let annotates = |line: &&Line| {
            let goes_on = line.indent > first.indent || CONTINUATION.is_match(line.text);
            let is_annotation = goes_on || language.annotation.is_match(line.text);
            !line.is_heading() && (line.is_comment || is_annotation && !names_a_test(line))
        };
        start + self.lines[start..].iter().take_while(annotates).count()
    }

    /// The name of the item that follows these annotations, if it is a test.
    fn name_of_test(&self, annotations: Range<usize>, language: &Language) -> Option<&'a str> {
        let header = self.lines.get(annotations.end)?;
        // Lines that the diff does not show lie between annotations and the next heading.
        if header.is_heading() && !annotations.is_empty() {
            return None;
        }
        let mut annotations = self.lines[annotations].iter();
        if annotations.any(|line| language.test_marker.is_match(line.text)) {
            return language.marked_item.capture(header.text);
        }
        language.test.capture(header.text)
    }

    fn end_of_test(&self, start: usize, header: usize, language: &Language) -> usize {
        let indent = self.lines[start].indent;
        let is_inside = |line: &&Line| {
            let closes = line.indent == indent && CONTINUATION.is_match(line.text);
            let is_below = line.indent > indent || closes || line.is_comment;
            is_below && !line.is_heading() && !language.test.is_match(line.text)
        };
        header + 1 + self.lines[header + 1..].iter().take_while(is_inside).count()
    }
}

/// The code among these lines, up to the end of their hunk.
fn nearby_code<'s, 'a: 's>(
    lines: impl Iterator<Item = &'s Line<'a>>,
) -> impl Iterator<Item = &'s Line<'a>> {
    lines
        .take(NEARBY_LINES_MAX)
        .take_while(|line| !line.is_heading())
        .filter(|line| !line.is_comment)
}

impl<'a> Line<'a> {
    fn new(number: u32, text: &'a str, edit: Option<usize>) -> Line<'a> {
        let indent = text.len() - text.trim_start().len();
        Line { number, text: text.trim(), indent, edit, ..Line::default() }
    }

    pub fn is_heading(&self) -> bool {
        self.number == 0
    }

    pub fn is_changed(&self) -> bool {
        self.edit.is_some()
    }

    /// Whether it is added or removed, and not merely moved.
    pub fn is_on_one_side_only(&self) -> bool {
        self.is_changed() && self.moved.is_none()
    }

    /// A number that two lines share if they differ only in spaces, quotes and a last separator.
    pub fn fingerprint(&self) -> u64 {
        let mut bytes = self.text.trim_end_matches([',', ';']).as_bytes().to_vec();
        bytes.retain(|byte| !matches!(byte, b' ' | b'\t' | b'"' | b'\''));
        let mut hasher = DefaultHasher::new();
        bytes.hash(&mut hasher);
        hasher.finish()
    }
}
