//! Finds the lines and tests that a change moves or renames, so that no rule takes them for lost.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::Hash;

use super::languages::Language;
use super::source::{Line, Move, Side, Source, Test, TestIndex};
use crate::model::evidence::project_files::FileRole;

/// Two tests are one if this share of their bodies' words is common to both.
const SIMILARITY_MIN: f64 = 0.5;

/// A smaller share will do for a test that is written in another's place.
const SIMILARITY_IN_PLACE_MIN: f64 = 0.35;

/// How many pairs of tests are compared word by word, and by how many of their words.
const COMPARISONS_MAX: usize = 50_000;
const WORDS_MAX: usize = 300;

/// Fills in `Line::moved` and `Test::counterpart`.
pub fn find(sources: &mut [Source]) {
    for source in sources.iter_mut() {
        pair_lines(std::slice::from_mut(source), Move::WithinTheFile);
    }
    pair_lines(sources, Move::BetweenFiles);
    // Several tests of a file may have one name, so those that stay in place are paired first.
    pair_tests_by(sources, |file, side, test| {
        let header = &side.lines[test.header];
        (file, test.name, header.is_changed(), header.is_heading())
    });
    pair_tests_by(sources, |file, _, test| (file, test.name));
    pair_tests_by(sources, |_, _, test| test.name);
    pair_tests_by(sources, |_, side, test| {
        body(side, test).map(Line::fingerprint).collect::<Vec<_>>()
    });
    pair_similar_tests(sources);
}

/// Whether a test runner that collected a file at one path will collect it at another.
pub fn stays_collected(old_path: &str, new_path: &str) -> bool {
    let Some(language) = Language::of(old_path) else { return true };
    let keeps_its_language = Language::of(new_path).is_some_and(|new| new.is(language));
    let collected = &language.collected_path;
    keeps_its_language && (collected.is_match(new_path) || !collected.is_match(old_path))
}

fn pair_lines(sources: &mut [Source], distance: Move) {
    let key = |line: &Line| (line.fingerprint(), line.is_test_code);
    let mut removed: HashMap<_, VecDeque<&mut Line>> = HashMap::new();
    let mut added = Vec::new();
    for source in sources {
        for line in source.old.lines.iter_mut().filter(|line| line.is_on_one_side_only()) {
            removed.entry(key(line)).or_default().push_back(line);
        }
        added.extend(source.new.lines.iter_mut().filter(|line| line.is_on_one_side_only()));
    }
    if removed.is_empty() {
        return;
    }
    for new in added {
        if let Some(old) = removed.get_mut(&key(new)).and_then(VecDeque::pop_front) {
            old.moved = Some(distance);
            new.moved = Some(distance);
        }
    }
}

/// Pairs each old test that has no counterpart yet with a new one that has the same key.
fn pair_tests_by<'a, Key: Hash + Eq>(
    sources: &mut [Source<'a>],
    key_of: impl Fn(usize, &Side<'a>, &Test<'a>) -> Key,
) {
    let mut new_tests: HashMap<Key, VecDeque<TestIndex>> = HashMap::new();
    for new in unpaired(sources, |source| &source.new) {
        let side = &sources[new.file].new;
        new_tests.entry(key_of(new.file, side, &side.tests[new.test])).or_default().push_back(new);
    }
    for old in unpaired(sources, |source| &source.old) {
        let side = &sources[old.file].old;
        let key = key_of(old.file, side, &side.tests[old.test]);
        let Some(candidates) = new_tests.get_mut(&key) else { continue };
        if let Some(new) = candidates.pop_front_if(|new| may_pair(sources, old, *new)) {
            pair(sources, old, new);
        }
    }
}

/// Pairs tests that are renamed and edited too, the most alike first.
fn pair_similar_tests(sources: &mut [Source]) {
    let old_tests = unpaired(sources, |source| &source.old);
    let new_tests = unpaired(sources, |source| &source.new);
    if old_tests.is_empty() || old_tests.len() * new_tests.len() > COMPARISONS_MAX {
        return;
    }
    let new_words: Vec<_> =
        new_tests.iter().map(|new| words_of(&sources[new.file].new, new.test)).collect();
    let mut pairs = Vec::new();
    for &old in &old_tests {
        let old_words = words_of(&sources[old.file].old, old.test);
        for (&new, new_words) in new_tests.iter().zip(&new_words) {
            let common = old_words.intersection(new_words).count();
            let similarity = common as f64 / (old_words.len() + new_words.len() - common) as f64;
            let is_alike = similarity >= SIMILARITY_MIN
                || similarity >= SIMILARITY_IN_PLACE_MIN && takes_its_place(sources, old, new)
                || extends_its_name(sources, old, new);
            if is_alike && may_pair(sources, old, new) {
                pairs.push((similarity, old, new));
            }
        }
    }
    pairs.sort_by(|one, other| other.0.total_cmp(&one.0));
    for (_, old, new) in pairs {
        let is_free = |side: &Side, index: TestIndex| side.tests[index.test].counterpart.is_none();
        if is_free(&sources[old.file].old, old) && is_free(&sources[new.file].new, new) {
            pair(sources, old, new);
        }
    }
}

/// Whether one edit of a file of tests removes the old test's name and adds the new one's. The
/// base's tests will show whether the old test still holds.
fn takes_its_place(sources: &[Source], old: TestIndex, new: TestIndex) -> bool {
    let source = &sources[old.file];
    let edit_of = |side: &Side, index: TestIndex| side.lines[side.tests[index.test].header].edit;
    old.file == new.file
        && source.role == FileRole::Test
        && edit_of(&source.old, old) == edit_of(&source.new, new)
}

/// Whether a test of the same file has an old one's name with more or fewer words at the end.
fn extends_its_name(sources: &[Source], old: TestIndex, new: TestIndex) -> bool {
    // A short name, such as `test_add`, starts the names of many unrelated tests.
    const NAME_BYTES_MIN: usize = 20;
    let old_name = sources[old.file].old.tests[old.test].name;
    let new_name = sources[new.file].new.tests[new.test].name;
    let is_in_place = takes_its_place(sources, old, new);
    let starts = |short: &str, long: &str| {
        (is_in_place || short.len() >= NAME_BYTES_MIN) && long.starts_with(short)
    };
    old.file == new.file && (starts(old_name, new_name) || starts(new_name, old_name))
}

fn unpaired<'a>(
    sources: &[Source<'a>],
    side_of: impl for<'s> Fn(&'s Source<'a>) -> &'s Side<'a>,
) -> Vec<TestIndex> {
    let mut found = Vec::new();
    for (file, source) in sources.iter().enumerate() {
        for (test, candidate) in side_of(source).tests.iter().enumerate() {
            if candidate.counterpart.is_none() {
                found.push(TestIndex { file, test });
            }
        }
    }
    found
}

fn may_pair(sources: &[Source], old: TestIndex, new: TestIndex) -> bool {
    old.file == new.file || stays_collected(sources[old.file].old_path, sources[new.file].path)
}

fn pair(sources: &mut [Source], old: TestIndex, new: TestIndex) {
    sources[old.file].old.tests[old.test].counterpart = Some(new);
    sources[new.file].new.tests[new.test].counterpart = Some(old);
}

/// The code below a test's name. Of a test on one line, it is that line.
fn body<'s, 'a>(side: &'s Side<'a>, test: &Test) -> impl Iterator<Item = &'s Line<'a>> {
    let start = (test.header + 1).min(test.lines.end - 1);
    side.lines[start..test.lines.end].iter().filter(|line| !line.is_comment)
}

fn words_of<'a>(side: &Side<'a>, test: usize) -> HashSet<&'a str> {
    let is_a_separator = |c: char| !c.is_alphanumeric() && c != '_';
    let words = body(side, &side.tests[test]).flat_map(|line| line.text.split(is_a_separator));
    words.filter(|word| !word.is_empty()).take(WORDS_MAX).collect()
}
