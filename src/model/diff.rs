//! Reads git's unified diff into files and numbered lines.

use std::collections::{HashMap, HashSet};

use crate::model::protocol::{ChangedFile, CommitDiff};

/// What a change does to one file.
#[derive(Default)]
pub struct FileDiff<'a> {
    pub path: String,
    pub old_path: Option<String>,
    pub status: FileStatus,
    pub kind: FileKind,
    pub is_binary: bool,
    /// Such as `binary` or `new file`.
    pub notes: Vec<&'a str>,
    pub lines: Vec<DiffLine<'a>>,
    pub added: u32,
    pub removed: u32,
    /// The diff lacks some or all of its lines.
    pub is_too_large: bool,
    /// Its part of the diff, with its header.
    pub text: &'a str,
}

/// Whether a file was there before a change, and is there after it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FileStatus {
    Added,
    Deleted,
    /// It is on both sides, perhaps under another name.
    #[default]
    Modified,
}

/// What git keeps at a path. The one line of a link is its target, and a submodule's its commit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FileKind {
    #[default]
    Plain,
    Link,
    Submodule,
}

/// One line of a diff, with its number on each side that has it. A hunk's heading has neither.
pub struct DiffLine<'a> {
    pub old: Option<u32>,
    pub new: Option<u32>,
    pub text: &'a str,
    pub ending: LineEnding,
}

/// What follows a line's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineEnding {
    Lf,
    CrLf,
    /// It is the last line, and the file ends with it.
    Missing,
}

/// The numbers of the next line on each side of a hunk.
#[derive(Default)]
struct LineNumbers {
    old: u32,
    new: u32,
}

/// Every file of a change, whether or not its diff has the file's lines.
pub fn files_of(change: &CommitDiff) -> Vec<FileDiff<'_>> {
    let mut files = parse(&change.diff);
    if change.truncated {
        add_what_was_cut(&mut files, &change.files);
        files.sort_by(|one, other| one.path.cmp(&other.path));
    }
    files
}

/// The media type of a file that a browser can show as a picture.
pub fn image_type(path: &str) -> Option<&'static str> {
    let (_, extension) = path.rsplit_once('.')?;
    match extension.to_ascii_lowercase().as_str() {
        "avif" => Some("image/avif"),
        "bmp" => Some("image/bmp"),
        "gif" => Some("image/gif"),
        "ico" => Some("image/x-icon"),
        "jpeg" | "jpg" => Some("image/jpeg"),
        "png" => Some("image/png"),
        "svg" => Some("image/svg+xml"),
        "webp" => Some("image/webp"),
        _ => None,
    }
}

/// Marks the files that have fewer lines than the change lists, and adds those that have none.
fn add_what_was_cut(files: &mut Vec<FileDiff>, listed_files: &[ChangedFile]) {
    let renamed: HashSet<_> = files.iter().filter_map(|file| file.old_path.clone()).collect();
    let mut index_by_path = HashMap::new();
    for (index, file) in files.iter().enumerate() {
        index_by_path.insert(file.path.clone(), index);
    }
    for listed in listed_files {
        let added = listed.additions.unwrap_or(0);
        let removed = listed.deletions.unwrap_or(0);
        // A runner may have cut the diff within a file, or listed a rename as two files.
        if let Some(&index) = index_by_path.get(&listed.path) {
            let file = &mut files[index];
            let lacks_lines = file.added < added || file.removed < removed;
            if lacks_lines && file.old_path == listed.old_path {
                file.is_too_large = true;
                file.added = added;
                file.removed = removed;
            }
        } else if !renamed.contains(&listed.path) {
            files.push(FileDiff {
                path: listed.path.clone(),
                old_path: listed.old_path.clone(),
                status: status_of(listed),
                added,
                removed,
                is_too_large: true,
                ..FileDiff::default()
            });
        }
    }
}

/// Whether a listed file is new or gone, as far as its sizes tell.
fn status_of(listed: &ChangedFile) -> FileStatus {
    match (listed.old_bytes, listed.bytes) {
        (None, Some(_)) => FileStatus::Added,
        (Some(_), None) => FileStatus::Deleted,
        _ => FileStatus::Modified,
    }
}

/// The files that the text of a diff has.
pub fn parse(diff: &str) -> Vec<FileDiff<'_>> {
    let mut files: Vec<FileDiff> = Vec::new();
    let mut next = LineNumbers::default();
    let mut file_start = 0;
    let mut offset = 0;
    for line in diff.split_inclusive('\n') {
        let (text, ending) = split_line_ending(line);
        offset += line.len();
        if let Some(both_names) = text.strip_prefix("diff --git ") {
            // Unless it is a rename, which says so below, the two halves are the same name.
            let second_name = both_names.get(both_names.len() / 2 + 1..).unwrap_or(both_names);
            files.push(FileDiff { path: path_in(second_name, "b/"), ..FileDiff::default() });
            file_start = offset - line.len();
            continue;
        }
        let Some(file) = files.last_mut() else { continue };
        file.text = &diff[file_start..offset];
        if let Some(ranges) = text.strip_prefix("@@ -") {
            let (old, new) = ranges.split_once(" +").unwrap_or((ranges, ""));
            next = LineNumbers { old: start_of(old), new: start_of(new) };
            file.lines.push(DiffLine { old: None, new: None, text, ending });
        } else if file.lines.is_empty() {
            file.read_header(text);
        } else {
            file.read_line(text, ending, &mut next);
        }
    }
    files
}

/// Takes a line apart into its text and what ends it.
pub fn split_line_ending(line: &str) -> (&str, LineEnding) {
    if let Some(text) = line.strip_suffix("\r\n") {
        (text, LineEnding::CrLf)
    } else if let Some(text) = line.strip_suffix('\n') {
        (text, LineEnding::Lf)
    } else {
        (line, LineEnding::Missing)
    }
}

impl<'a> FileDiff<'a> {
    /// Takes in a line that comes before the file's first hunk.
    fn read_header(&mut self, text: &'a str) {
        if let Some(path) = text.strip_prefix("rename to ") {
            self.path = path_in(path, "");
        } else if let Some(path) = text.strip_prefix("rename from ") {
            self.old_path = Some(path_in(path, ""));
        } else if text.starts_with("Binary ") {
            self.is_binary = true;
            self.notes.push("binary");
        } else if text.starts_with("new mode ") {
            self.notes.push(text);
        } else if let Some(mode) = text.strip_prefix("new file mode ") {
            self.status = FileStatus::Added;
            self.notes.push("new file");
            self.read_mode(mode);
            if mode == "100755" {
                self.notes.push("executable");
            }
        } else if let Some(mode) = text.strip_prefix("deleted file mode ") {
            self.status = FileStatus::Deleted;
            self.notes.push("deleted file");
            self.read_mode(mode);
        } else if let Some((_ids, mode)) =
            text.strip_prefix("index ").and_then(|rest| rest.split_once(' '))
        {
            self.read_mode(mode);
        }
    }

    fn read_mode(&mut self, mode: &str) {
        let (kind, note) = match mode {
            "120000" => (FileKind::Link, "symbolic link"),
            "160000" => (FileKind::Submodule, "submodule"),
            _ => return,
        };
        self.kind = kind;
        self.notes.push(note);
    }

    /// Takes in a line of a hunk.
    fn read_line(&mut self, marked: &'a str, ending: LineEnding, next: &mut LineNumbers) {
        let (mark, text) = marked.split_at_checked(1).unwrap_or_default();
        // This is git's `\ No newline at end of file`, which is about the line before it.
        if mark == "\\"
            && let Some(last) = self.lines.last_mut()
        {
            last.ending = LineEnding::Missing;
            return;
        }
        let mut line = DiffLine { old: None, new: None, text, ending };
        if mark == " " || mark == "-" {
            line.old = Some(next.old);
            next.old = next.old.saturating_add(1);
        }
        if mark == " " || mark == "+" {
            line.new = Some(next.new);
            next.new = next.new.saturating_add(1);
        }
        match mark {
            "+" => self.added += 1,
            "-" => self.removed += 1,
            _ => {}
        }
        self.lines.push(line);
    }
}

/// The first number of a range such as `7,2`. A runner may send anything, which counts as 0.
fn start_of(range: &str) -> u32 {
    let start = range.split([',', ' ']).next().unwrap_or(range);
    start.parse().unwrap_or(0)
}

/// A name in a header, without its quotes and its prefix.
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
        let diff = r#"diff --git a/x b/y b/x b/y
--- a/x b/y
+++ b/x b/y
@@ -7,2 +9,2 @@ a +1
 same
--- gone
+++ come
\ No newline
diff --git "a/q\"" "b/q\""
Binary files differ
diff --git a/old b/newer
rename from old
rename to newer
"#;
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
        assert_eq!(files[0].lines.last().unwrap().ending, LineEnding::Missing);
        assert_eq!(files.iter().map(|file| file.text).collect::<String>(), diff);
    }

    #[test]
    fn a_diff_that_was_cut_still_gives_each_file_once() {
        let diff = "diff --git \"a/bell\\a\\033\" \"b/bell\\a\\033\"\n@@ -0,0 +1 @@\n+x\n\
                    diff --git a/old b/new\nrename from old\nrename to new\n\
                    diff --git a/lock b/lock\n@@ -0,0 +1,900 @@\n+first\n";
        let listed = |(path, additions, deletions): (&str, u32, u32)| ChangedFile {
            path: path.to_owned(),
            additions: Some(additions),
            deletions: Some(deletions),
            ..ChangedFile::default()
        };
        let list =
            [("bell\x07\x1b", 1, 0), ("lock", 900, 0), ("new", 5, 0), ("old", 0, 5), ("z", 2, 1)];
        let files = list.map(listed).to_vec();
        let change = CommitDiff {
            files,
            truncated: true,
            diff: diff.to_owned(),
            ..CommitDiff::empty(&"1".repeat(40).parse().unwrap())
        };
        let files = files_of(&change);
        let drawn: Vec<_> =
            files.iter().map(|file| (file.path.as_str(), file.added, file.is_too_large)).collect();
        assert_eq!(
            drawn,
            [("bell\x07\x1b", 1, false), ("lock", 900, true), ("new", 0, false), ("z", 2, true)]
        );
    }
}
