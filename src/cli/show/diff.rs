//! What a card changes.

use super::layout::table;
use super::style::{BAD, GOOD, HUNK_HEADER, STRONG, WAITING, paint};
use crate::model::protocol::{ChangedFile, CommitDiff};
use crate::model::text;

const TRUNCATED: &str = "The largest files are left out here. --stat names every file, and a pipe \
    gets the whole patch.";

pub fn diff(change: CommitDiff) -> String {
    let mut page = String::new();
    let mut is_in_a_hunk = false;
    for line in change.diff.lines() {
        if line.starts_with("@@") {
            is_in_a_hunk = true;
        } else if line.starts_with("diff ") {
            is_in_a_hunk = false;
        }
        page += &match line.chars().next() {
            _ if !is_in_a_hunk => paint(STRONG, line),
            Some('@') => paint(HUNK_HEADER, line),
            Some('+') => paint(GOOD, line),
            Some('-') => paint(BAD, line),
            _ => line.to_owned(),
        };
        page.push('\n');
    }
    if change.truncated {
        page += &paint(WAITING, TRUNCATED);
    }
    page
}

/// Lists the files, with the lines added to and deleted from each.
pub fn summary(change: CommitDiff) -> String {
    table(change.files.iter().map(file_row))
}

fn file_row(file: &ChangedFile) -> [String; 3] {
    let name = match &file.old_path {
        Some(old_path) => format!("{old_path} => {}", file.path),
        None => file.path.clone(),
    };
    let name = text::printable_name(&name);
    match (file.additions, file.deletions) {
        (Some(added), Some(deleted)) => {
            [name, paint(GOOD, format!("+{added}")), paint(BAD, format!("-{deleted}"))]
        }
        _ => [name, "binary".to_owned(), String::new()],
    }
}
