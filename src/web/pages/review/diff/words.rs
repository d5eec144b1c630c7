//! Finds the words in which two versions of a line differ.

use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

const LINE_BYTES_MAX: usize = 1000;
/// With less than this in common, in percent, marks would only be noise.
const SHARED_MIN: usize = 35;

/// The bytes to mark in each of the two lines.
#[derive(Default)]
pub struct ChangedWords {
    pub old: Vec<Range<usize>>,
    pub new: Vec<Range<usize>>,
}

pub fn changed_words(old: &str, new: &str) -> ChangedWords {
    if old.len().max(new.len()) > LINE_BYTES_MAX {
        return ChangedWords::default();
    }
    let old_words = words_of(old);
    let new_words = words_of(new);
    let mut changed = ChangedWords::default();
    let mut shared_bytes = 0;
    let mut old_offset = 0;
    let mut new_offset = 0;
    for operation in capture_diff_slices(Algorithm::Myers, &old_words, &new_words) {
        let (tag, old_range, new_range) = operation.as_tag_tuple();
        let old_bytes = old_offset..old_offset + length_of(&old_words[old_range]);
        let new_bytes = new_offset..new_offset + length_of(&new_words[new_range]);
        old_offset = old_bytes.end;
        new_offset = new_bytes.end;
        if tag == DiffTag::Equal {
            shared_bytes += visible_bytes(&old[old_bytes]);
        } else {
            add_mark(&mut changed.old, old_bytes, old);
            add_mark(&mut changed.new, new_bytes, new);
        }
    }
    if 200 * shared_bytes < SHARED_MIN * (visible_bytes(old) + visible_bytes(new)) {
        return ChangedWords::default();
    }
    changed
}

/// Splits a line into words, and single other characters.
fn words_of(mut line: &str) -> Vec<&str> {
    let is_in_a_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut words = Vec::new();
    while let Some(first) = line.chars().next() {
        let word_bytes = line.find(|c| !is_in_a_word(c)).unwrap_or(line.len());
        let (word, rest) = line.split_at(word_bytes.max(first.len_utf8()));
        words.push(word);
        line = rest;
    }
    words
}

/// Adds a mark, and joins it to the last if only white space lies between them.
fn add_mark(marks: &mut Vec<Range<usize>>, mark: Range<usize>, line: &str) {
    if mark.is_empty() {
        return;
    }
    match marks.last_mut() {
        Some(last) if line[last.end..mark.start].trim().is_empty() => last.end = mark.end,
        _ => marks.push(mark),
    }
}

fn length_of(words: &[&str]) -> usize {
    words.iter().map(|word| word.len()).sum()
}

fn visible_bytes(text: &str) -> usize {
    text.bytes().filter(|byte| !byte.is_ascii_whitespace()).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(old: &str, new: &str, removed: &[&str], added: &[&str]) {
        let changed = changed_words(old, new);
        let old: Vec<_> = changed.old.into_iter().map(|mark| &old[mark]).collect();
        let new: Vec<_> = changed.new.into_iter().map(|mark| &new[mark]).collect();
        assert_eq!((&old[..], &new[..]), (removed, added));
    }

    #[test]
    fn only_the_words_that_differ_are_marked() {
        check("let café = total(1);", "let café = sum(1, 2);", &["total"], &["sum", ", 2"]);
        check("say one two to all of them", "say 1 2 to all of them", &["one two"], &["1 2"]);
        check("return x", "  return x", &[], &["  "]);
        check("nothing alike", "import other", &[], &[]);
    }
}
