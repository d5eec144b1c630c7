//! Finds what is usually harmless, but worth a reviewer's knowing.

use std::collections::BTreeSet;

use super::details::{self, quote};
use super::source::{Line, Side, Source};
use super::{skipped_tests, weakened_tests};
use crate::model::diff::{FileKind, FileStatus};
use crate::model::evidence::pattern::Pattern;
use crate::model::evidence::project_files::FileRole;
use crate::model::text;

/// A line of a manifest that names a dependency. It captures the name.
static DEPENDENCY: Pattern = Pattern::new(&[
    // package.json and composer.json
    r#"^"([@\w./-]+)" ?: ?"(?:[\^~<>=*0-9]|latest|(?:workspace|npm|file|link|github|git\S*|catalog):)"#,
    // Cargo.toml, Poetry and Pipfile
    r#"^([\w-]+) ?= ?(?:"[\^~<>=*0-9]|\{.*\b(?:version|git|path|workspace)\b)"#,
    r"^\[(?:.*[.-])?dependencies\.([\w-]+)\]",
    // A Python requirement
    r#"^(?:[\w-]+ ?= ?\[)?["']?([A-Za-z][\w.-]*)(?:\[.*\])? ?(?:[=~!<>]=|[<>] ?[0-9]|@ )"#,
    r#"^["']([a-z][a-z0-9-]*)(?:\[.*\])?["'],?$"#,
    r"^([a-z][\w.-]*)$",
    // go.mod
    r"^(?:require |replace )?([\w-]+\.[\w./-]+) (?:v[0-9]|=>)",
    // Bundler, Mix, Maven, Gradle, NuGet and submodules
    r#"^(?:gem|\w+\.add_\w*dependency)[ (]["']([\w-]+)"#,
    r"^\{:(\w+), ",
    r"^<artifactId>(.+)</artifactId>",
    r#"^\w*(?:[iI]mplementation|api|Only)[ (]+["']([\w.-]+:[\w.-]+)"#,
    r#"^<Package(?:Reference|Version) Include="([^"]+)"#,
    r#"^\[submodule "(.+)"\]"#,
]);

/// The start of a list of Python requirements.
static REQUIREMENTS: Pattern =
    Pattern::new(&[r"^(dependencies|\w*requires|dev|docs?|tests?|lint|typing) ?="]);

/// Keys that look like a dependency, and are the project's own.
const OWN_KEYS: &[&str] =
    &["version", "edition", "rust-version", "resolver", "requires-python", "current_version"];

static MIGRATION: Pattern = Pattern::new(&[
    r"(?i)(^|/)(migrations?|migrate|alembic/versions|db/changelog)/(.*/)?(v?[0-9][^/]*\.\w+|[^/]*\.sql|[0-9a-f]{12}_[^/]*)$",
]);

static DROPS_DATA: Pattern = Pattern::new(&[
    r"(?i)\b(drop[ _]?(table|column)|truncate|delete from|remove_?(column|field)|DeleteModel)\b",
]);

static SUPPRESSION: Pattern = Pattern::new(&[
    r"# ?(noqa|nosec|type: ?ignore|(pyright|ty): ?ignore|pylint: ?disable|mypy: ?ignore|(ruff|flake8): ?noqa)\b",
    r"# ?(pragma: ?no ?cover|rubocop:(disable|todo)|shellcheck disable|credo:disable)",
    r"(//|/\*) ?((es|ox)lint-disable|@ts-(ignore|nocheck|expect-error)|biome-ignore|(istanbul|c8|v8) ignore)",
    r"(//|/\*+) ?(nolint|NOLINT|lint:ignore|#nosec|NOSONAR|@phpstan-ignore|@psalm-suppress|phpcs:(ignore|disable))",
    r"^(#!?\[(allow|expect)\(|@Suppress(Warnings)?\(|\[SuppressMessage\()",
    r"^#pragma (warning ?\(?disable|\w+ diagnostic ignored)",
]);

/// The detail of a file's `test_changed` flag. A file that only gains tests has none.
pub fn changed_tests(source: &Source, sources: &[Source]) -> Option<String> {
    let mut sentences = Vec::new();
    let mut renamed = Vec::new();
    let mut moved = Vec::new();
    for test in &source.old.tests {
        let Some(counterpart) = test.counterpart else { continue };
        let destination = &sources[counterpart.file];
        let new_name = destination.new.tests[counterpart.test].name;
        if new_name != test.name {
            renamed.push(format!("{} to {}", quote(test.name), quote(new_name)));
        }
        if destination.path != source.path {
            moved.push(destination.path);
        }
    }
    if source.old_role == FileRole::Test && source.is_renamed() {
        sentences.push(format!("Was {}.", quote(source.old_path)));
    }
    if !moved.is_empty() {
        let count = text::count(moved.len(), "test");
        sentences.push(format!("Moves {count} to {}.", details::names(moved)));
    }
    if !renamed.is_empty() {
        sentences.push(format!("Renames {}.", text::some_of(&renamed)));
    }
    sentences.extend(edits_to_tests(source));
    sentences.extend(skipped_tests::conditions_on_new_tests(source, sources));
    details::joined(sentences)
}

fn edits_to_tests(source: &Source) -> Option<String> {
    if source.is_added() {
        return None;
    }
    if source.is_deleted() {
        let held_no_tests = source.old_role == FileRole::Test && source.old.tests.is_empty();
        return held_no_tests.then(|| "Deletes the file.".to_owned());
    }
    if source.role == FileRole::Test && (source.diff.is_binary || source.diff.is_too_large) {
        return Some("Changes lines that the diff does not show.".to_owned());
    }
    let is_edited = |line: &&Line| line.is_test_code && line.is_on_one_side_only();
    let removed: Vec<&Line> = source.old.code().filter(is_edited).collect();
    let added = source.new.code().filter(is_edited);
    let mut names = edited_tests(&source.old, removed.iter().copied());
    names.extend(edited_tests(&source.new, added));
    let edited = if names.is_empty() {
        format!("{}, from old line {}", text::count(removed.len(), "line"), removed.first()?.number)
    } else {
        details::names(names)
    };
    Some(match weakened_tests::assertions_lost(source) {
        0 => format!("Changes {edited}."),
        lost => format!("Changes {edited}, and leaves {} fewer.", text::count(lost, "assertion")),
    })
}

/// The names of the tests that keep their names and have one of these lines.
fn edited_tests<'s, 'a: 's>(
    side: &Side<'a>,
    lines: impl Iterator<Item = &'s Line<'a>>,
) -> Vec<&'a str> {
    let tests = lines.filter_map(|line| side.test_of(line));
    let kept = tests.filter(|test| !side.lines[test.header].is_on_one_side_only());
    kept.map(|test| test.name).collect()
}

/// The detail of the `no_tests` flag, for a change to code that leaves the tests alone.
pub fn no_tests(sources: &[Source]) -> Option<String> {
    if sources.iter().any(|source| source.role == FileRole::Test || source.changes_test_code()) {
        return None;
    }
    let code = sources.iter().filter(|source| {
        source.role == FileRole::Code
            && source.new.language.is_some()
            && source.changes_in_substance()
    });
    let paths: Vec<&str> = code.map(|source| source.path).collect();
    (!paths.is_empty()).then(|| format!("No test changes with {}.", details::names(paths)))
}

/// The detail of a file's `dependency` flag.
pub fn dependencies(source: &Source) -> Option<String> {
    if source.role == FileRole::LockFile {
        let added = text::count(source.diff.added as usize, "line");
        return Some(format!("The lock file gains {added} and loses {}.", source.diff.removed));
    }
    if source.diff.kind == FileKind::Submodule {
        let detail = match source.diff.status {
            FileStatus::Added => "Adds a submodule.",
            FileStatus::Deleted => "Removes a submodule.",
            FileStatus::Modified => "Moves a submodule to another commit.",
        };
        return Some(detail.to_owned());
    }
    if source.role != FileRole::Manifest {
        return None;
    }
    let old = changed_dependencies(&source.old);
    let new = changed_dependencies(&source.new);
    let lists: [(&str, Vec<_>); 3] = [
        ("Adds", new.difference(&old).copied().collect()),
        ("Removes", old.difference(&new).copied().collect()),
        ("Changes", new.intersection(&old).copied().collect()),
    ];
    let lists = lists.into_iter().filter(|(_, names)| !names.is_empty());
    details::joined(lists.map(|(verb, names)| format!("{verb} {}.", details::names(names))))
}

fn changed_dependencies<'a>(side: &Side<'a>) -> BTreeSet<&'a str> {
    let mut names = BTreeSet::new();
    // The key of the list that a quoted word is in, which tells a package from a keyword or a path.
    let mut list = "";
    for line in side.lines.iter().filter(|line| !line.is_comment) {
        if line.indent == 0 {
            list = line.text;
        }
        let is_only_a_word =
            line.text.starts_with(['"', '\'']) && !line.text.contains(['=', '<', '>', ':']);
        if line.is_on_one_side_only() && (!is_only_a_word || REQUIREMENTS.is_match(list)) {
            names.extend(dependencies_in(line.text));
        }
    }
    names
}

/// The packages that a line names. A line of a Python list may have several.
fn dependencies_in(line: &str) -> impl Iterator<Item = &str> {
    let is_part_of_a_list = line.starts_with('"') && !line.contains("\":");
    let separator = if is_part_of_a_list { ", " } else { "\n" };
    let names = line.split(separator).filter_map(|item| DEPENDENCY.capture(item));
    names.filter(|name| !OWN_KEYS.contains(name))
}

/// The detail of a file's `migration` flag.
pub fn migration(source: &Source) -> Option<String> {
    if source.role != FileRole::Code || !MIGRATION.is_match(source.path) {
        return None;
    }
    if !source.is_added() {
        let verb = if source.is_deleted() { "Deletes" } else { "Changes" };
        return Some(format!("{verb} a migration that may already have run."));
    }
    let mut added = source.new.code();
    let dropping = added.find(|line| DROPS_DATA.is_match(line.text));
    let warning = dropping.map(|line| details::added_line(&source.new, line, "can lose data"));
    details::joined(["Adds a migration.".to_owned()].into_iter().chain(warning))
}

/// The detail of a file's `check_silenced` flag.
pub fn silenced_checks(source: &Source) -> Option<String> {
    source.new.language?;
    // In a test, this one asserts that a type is refused.
    let is_an_assertion = |line: &Line| line.is_test_code && line.text.contains("@ts-expect-error");
    let silences = |line: &&Line| {
        line.is_on_one_side_only() && SUPPRESSION.is_match(line.text) && !is_an_assertion(line)
    };
    let added: Vec<&Line> = source.new.lines.iter().filter(silences).collect();
    if added.len() <= source.old.lines.iter().filter(silences).count() {
        return None;
    }
    details::joined(
        added.iter().map(|line| details::added_line(&source.new, line, "silences a check")),
    )
}
