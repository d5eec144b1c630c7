//! Finds changes to how the tests are run.

use itertools::Itertools;

use super::details;
use super::source::{Line, Move, Side, Source};
use crate::model::evidence::pattern::Pattern;
use crate::model::evidence::project_files::{FileRole, ProjectFiles};

/// A kind of file of which only some parts are about the tests.
struct MixedFile {
    path: Pattern,
    /// A line that is about the tests, as is all that is indented below it or is in its `[section]`.
    setting: Pattern,
    /// A line that names a task, which is about the tests if the test command has that name.
    task: Pattern,
}

const fn mixed(path: &'static [&'static str], setting: &'static [&'static str]) -> MixedFile {
    MixedFile { path: Pattern::new(path), setting: Pattern::new(setting), task: Pattern::none() }
}

static MIXED_FILES: [MixedFile; 16] = [
    MixedFile {
        path: Pattern::new(&[r"(^|/)(package\.json|deno\.jsonc?|composer\.json)$"]),
        setting: Pattern::new(&[
            r#"^"(pre|post)?test(:(ci|run|unit))?" ?:"#,
            r#"^"(jest|mocha|ava|tap|vitest)" ?: ?\{"#,
            r#"^"(test(PathIgnorePatterns|Match|Regex|Runner|NamePattern)|modulePathIgnorePatterns)""#,
            r#"^"(setupFiles\w*|globalSetup|globalTeardown|moduleNameMapper|passWithNoTests)""#,
            r#"^"(unit|spec)" ?: ?""#,
        ]),
        task: Pattern::new(&[r#"^"([\w:-]+)" ?: ?"[^0-9^~]"#]),
    },
    MixedFile {
        path: Pattern::new(&[r"(^|/)((GNU)?[Mm]akefile|\.?[Jj]ustfile|Taskfile\.ya?ml)$"]),
        setting: Pattern::new(&[
            r"^(tests?|check|unit|test[-_]unit|unit[-_]tests?) ?:($|[^=])",
            r"^\w*TEST\w* ?[:?+]?=",
            r"^\.IGNORE:|^(SHELL|MAKEFLAGS) ?[:+]?=",
        ]),
        task: Pattern::new(&[r"^([\w-]+) ?:(?:$|[^=])"]),
    },
    mixed(
        &[r"(^|/)(pyproject\.toml|setup\.cfg|tox\.ini)$"],
        &[
            r"^\[(tool[.:])?pytest\b",
            r"^(testpaths|addopts|python_(files|classes|functions)|norecursedirs|xfail_strict) ?=",
            r"\bpytest11\b",
        ],
    ),
    mixed(&[r"(^|/)(tox\.toml|noxfile\.py)$"], &[]),
    mixed(
        &[r"(^|/)conftest\.py$"],
        &[
            r"^collect_ignore",
            r"^def pytest_(collection_modifyitems|ignore_collect|pycollect_\w+|deselected|cmdline_main)\(",
            r"^def pytest_(runtestloop|pyfunc_call|report_teststatus|sessionfinish|unconfigure)\(",
            r"^def pytest_runtest_(call|protocol|makereport|logreport)\(",
            // Without an argument, these have no hold on a test or its result.
            r"^def pytest_(collection(_finish)?|runtest_(setup|teardown))\(([^)]|$)",
        ],
    ),
    mixed(
        &[r"(^|/)Cargo\.toml$"],
        &[
            r"^(test|doctest|autotests|debug-assertions|overflow-checks) ?= ?false",
            r"^default-members ?=",
            r"^\[(\[test\]|profile\.test)\]",
        ],
    ),
    mixed(
        &[r"(^|/)\.cargo/config(\.toml)?$"],
        &[r"\b(runner|rustc(-\w+)*|rustdoc) ?=", r"^\[env\]", r"--cfg\b"],
    ),
    mixed(&[r"_test\.go$"], &[r"^func TestMain\("]),
    mixed(&[r"(^|/)\.npmrc$"], &[r"^(script-shell|node-options) ?="]),
    mixed(&[r"(^|/)vite\.config\.\w+$"], &[r"^test: "]),
    mixed(
        &[r"(^|/)pom\.xml$"],
        &[r"<(skipTests|maven\.test\.\w+|testFailureIgnore|excludedGroups)\b", r"<exclude>.*Test"],
    ),
    mixed(
        &[r"\.gradle(\.kts)?$"],
        &[
            r#"^(tasks\.)?(test\b|named\W+test\b|withType\W+Test\b)"#,
            r"\b(ignoreFailures|excludeTestsMatching)\b",
        ],
    ),
    mixed(
        &[r"(^|/)CMakeLists\.txt$"],
        &[r"^enable_testing\(", r"\b(DISABLED|WILL_FAIL|SKIP_RETURN_CODE)\b"],
    ),
    mixed(
        &[r"\.[cf]sproj$"],
        &[r"<(IsTestProject|VSTestTestCaseFilter)>", r"<Compile Remove=.*Test"],
    ),
    mixed(
        &[r"(^|/)(mix|test_helper)\.exs$"],
        &[r"^(test_paths|test_pattern|test): ", r"^ExUnit\.\w+\(.*\b(exclude|include|autorun):"],
    ),
    mixed(
        &[r"(^|/)(Rakefile|(spec|rails|test)_helper\.rb)$"],
        &[
            r"TestTask|RakeTask|^task\W+(test|spec|default)\b",
            r"\.(filter_run\w*|exclude_pattern|failure_exit_code)\b",
        ],
    ),
];

/// Settings that have no part in which tests run, or in whether they pass.
static HARMLESS: Pattern =
    Pattern::new(&[r"^(markers|minversion|log_\w+|junit_\w+|t\.(warning|verbose)) ?="]);

/// Options that only change what is printed, or whether the run goes on after a failure.
static HARMLESS_OPTION: Pattern = Pattern::new(&[
    r#"[ "'](--(bail|verbose|colors?|no-fail-fast|showlocals|(capture|durations|tb)=\w+)|-ra)([ "']|$)"#,
    r#"[ "']-p[ "',]+no:(logging|cacheprovider)\b"#,
]);

static EXAMPLE: Pattern = Pattern::new(&["^examples?/"]);

static SECTION: Pattern = Pattern::new(&[r"^\[\[?[a-z][^,]*\]$"]);

/// The detail of a file's `test_config` flag.
pub fn find(source: &Source, project: &ProjectFiles) -> Option<String> {
    // An example that comes or goes brings or takes its own settings.
    let is_an_example =
        EXAMPLE.is_match(source.path) && !project.is_named_by_the_test_command(source.path);
    if is_an_example && (source.is_added() || source.is_deleted()) {
        return None;
    }
    let is_settings = [source.role, source.old_role].contains(&FileRole::TestSettings);
    let Some(file) = MIXED_FILES.iter().find(|file| file.path.is_match(source.path)) else {
        return if is_settings && !only_gains_checks(source) { whole_file(source) } else { None };
    };
    // All of `tox.ini` counts if the test command is `tox`, but a Makefile also has other tasks.
    if is_settings && file.task.is_none() && project.is_named_by_the_test_command(source.path) {
        return whole_file(source);
    }
    parts(source, file, project)
}

/// Whether a script that holds the tests themselves has only got more of them.
fn only_gains_checks(source: &Source) -> bool {
    let Some(language) = source.new.language else { return false };
    let is_a_check =
        |line: &&Line| language.assertion.is_match(line.text) && !line.text.contains("exit 0");
    let added = lines_changed(&source.new);
    let loses_nothing = source.old.changed_code().next().is_none() && !source.is_renamed();
    loses_nothing && !added.is_empty() && added.iter().all(is_a_check)
}

/// Says how a file of settings changes, unless only its comments and layout do.
pub fn whole_file(source: &Source) -> Option<String> {
    if source.is_deleted() {
        return Some("Deletes the file.".to_owned());
    }
    let lines = details::changed_lines(&lines_changed(&source.old), &lines_changed(&source.new));
    let opening = if source.is_renamed() {
        Some(format!("Was {}.", details::quote(source.old_path)))
    } else if source.is_added() {
        Some("The file is new.".to_owned())
    } else if source.diff.is_too_large || source.diff.is_binary {
        Some("Changes lines that the diff does not show.".to_owned())
    } else if lines.is_none() && source.changes_in_substance() {
        Some("Changes the order of its lines.".to_owned())
    } else {
        None
    };
    details::joined(opening.into_iter().chain(lines))
}

/// The lines that a file gains or loses, comments aside.
pub fn lines_changed<'s, 'a>(side: &'s Side<'a>) -> Vec<&'s Line<'a>> {
    side.code().filter(|line| is_gained_or_lost(line)).collect()
}

fn is_gained_or_lost(line: &Line) -> bool {
    line.is_changed() && line.moved != Some(Move::WithinTheFile)
}

fn parts(source: &Source, file: &MixedFile, project: &ProjectFiles) -> Option<String> {
    // A package that comes or goes brings or takes its own tests.
    let is_in_a_package = source.role == FileRole::Manifest && source.path.contains('/');
    if is_in_a_package && (source.is_added() || source.is_deleted()) {
        return None;
    }
    let removed = changed_settings(&source.old, file, project);
    let added = changed_settings(&source.new, file, project);
    let is_in_one_place = removed.iter().chain(&added).map(|line| line.edit).all_equal();
    if is_in_one_place && essence(&removed) == essence(&added) || moves_whole(&removed, &added) {
        return None;
    }
    details::changed_lines(&removed, &added)
}

/// Whether a section only moves to another file or from one, as from `setup.cfg` to `pyproject.toml`.
fn moves_whole(removed: &[&Line], added: &[&Line]) -> bool {
    let (([heading, settings @ ..], []) | ([], [heading, settings @ ..])) = (removed, added) else {
        return false;
    };
    SECTION.is_match(heading.text)
        && !settings.is_empty()
        && settings.iter().all(|line| line.moved == Some(Move::BetweenFiles))
}

/// What some settings say, without their layout and the options that cannot change a result.
fn essence(lines: &[&Line]) -> Vec<u8> {
    let mut text = HARMLESS_OPTION.erase(&lines.iter().map(|line| line.text).join(" "));
    text.retain(|byte| !b" ,[]\"'".contains(byte));
    text
}

/// The changed lines of a side that are in a part about the tests.
fn changed_settings<'s, 'a>(
    side: &'s Side<'a>,
    file: &MixedFile,
    project: &ProjectFiles,
) -> Vec<&'s Line<'a>> {
    let is_a_setting = |line: &Line| {
        file.setting.is_match(line.text)
            || file.task.capture(line.text).is_some_and(|task| project.test_command_has(task))
    };
    let mut found = Vec::new();
    let mut is_in_a_test_section = false;
    // The indentation of the line whose block this is, and whether the block is about the tests.
    let mut block: Option<(usize, bool)> = None;
    for line in side.lines.iter().filter(|line| !line.is_comment) {
        if line.is_heading() || line.indent == 0 && SECTION.is_match(line.text) {
            is_in_a_test_section = !line.is_heading() && is_a_setting(line);
        }
        if block.is_none_or(|(indent, _)| line.indent <= indent) {
            block = if HARMLESS.is_match(line.text) {
                Some((line.indent, false))
            } else {
                is_a_setting(line).then_some((line.indent, true))
            };
        }
        let is_about_the_tests = block.map_or(is_in_a_test_section, |(_, is_about)| is_about);
        let has_words = line.text.contains(char::is_alphanumeric);
        let matters = has_words && !HARMLESS.is_match(line.text);
        if is_about_the_tests && matters && is_gained_or_lost(line) {
            found.push(line);
        }
    }
    found
}
