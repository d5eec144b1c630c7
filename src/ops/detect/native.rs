//! CMake, Make and just, for a repository whose top no language's own tool tests.

use anyhow::Result;
use regex::Regex;

use super::commands::ProjectCommands;
use super::folder::{CommitFolder, file_name};
use super::names::is_of_the_product;
use super::shell;

/// In the order in which each program looks for them.
const RULE_FILES: [(&str, &str); 6] = [
    ("GNUmakefile", "make"),
    ("makefile", "make"),
    ("Makefile", "make"),
    ("justfile", "just"),
    ("Justfile", "just"),
    (".justfile", "just"),
];

/// Matches such as `option(FOO_TESTS "Build the tests" OFF)`, and captures the option's name.
const TEST_OPTION_THAT_IS_OFF: &str = concat!(
    r"(?im)^\s*option\s*\(\s*((?:\w+_)?(?:TESTS?|TESTING))",
    r#"\s+"[^"]*"\s*(?:OFF|NO|FALSE)?\s*\)"#,
);

/// Whether a file is C or C++ of the product's own.
pub fn is_source(path: &str) -> bool {
    [".c", ".cc", ".cpp", ".cxx"].iter().any(|ending| path.ends_with(ending))
        && is_of_the_product(path)
}

pub fn detect(folder: &CommitFolder) -> Result<ProjectCommands> {
    let by_a_rule = test_rule(folder)?;
    let wraps_cmake = by_a_rule.is_some() && folder.text("Makefile")?.contains("ctest");
    // CMake comes first, since it keeps what it builds in one folder.
    let by_cmake = if wraps_cmake { None } else { cmake(folder)? };
    Ok(ProjectCommands { verify: by_cmake.or(by_a_rule), ..ProjectCommands::default() })
}

/// The command that runs a Makefile's or a justfile's rule for the tests, if there is one.
fn test_rule(folder: &CommitFolder) -> Result<Option<String>> {
    for (file, program) in RULE_FILES {
        let rules = folder.text(file)?;
        for target in ["test", "tests", "check"] {
            if rules.lines().any(|line| defines(line, target, program)) {
                return Ok(Some(format!("{program} {target}")));
            }
        }
    }
    Ok(None)
}

/// Whether a line of `program`'s file begins the rule for a target.
fn defines(line: &str, target: &str, program: &str) -> bool {
    let Some((before, after)) = line.split_once(':') else { return false };
    if line.starts_with([' ', '\t', '#']) || after.trim_start_matches(':').starts_with('=') {
        return false;
    }
    let mut names = before.split_whitespace();
    if program == "just" {
        // The words after a recipe's name are its parameters.
        names.next().is_some_and(|name| name.trim_start_matches('@') == target)
    } else {
        !before.contains('=') && names.any(|name| name == target)
    }
}

fn cmake(folder: &CommitFolder) -> Result<Option<String>> {
    let top = folder.text("CMakeLists.txt")?;
    if top.is_empty() || !has_ctest(folder)? {
        return Ok(None);
    }
    let switches = Regex::new(TEST_OPTION_THAT_IS_OFF).expect("it is valid");
    let mut options = String::new();
    for found in switches.captures_iter(&top) {
        if is_the_switch_for_tests(&found[1]) {
            options += &format!(" -D{}=ON", &found[1]);
        }
    }
    let build = if folder.has_folder("build") || folder.has("build") { ".build" } else { "build" };
    let mut steps = vec![format!("cmake -S . -B {build}{options}")];
    steps.extend(folder.keep_out_of_git(build)?);
    steps.push(format!("cmake --build {build} --parallel 4"));
    steps.push(format!("ctest --test-dir {build} --output-on-failure --no-tests=error"));
    Ok(shell::all_of(steps))
}

/// Tells `FOO_BUILD_TESTS` from `DISABLE_TESTS` and `FOO_CUDA_TEST`.
fn is_the_switch_for_tests(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let words: Vec<_> = name.split('_').collect();
    match words[..] {
        [.., "DISABLE" | "NO" | "SKIP" | "WITHOUT", _] => false,
        [.., "BUILD" | "ENABLE" | "WITH" | "UNIT", _] | [_] | [_, _] => true,
        _ => false,
    }
}

fn has_ctest(folder: &CommitFolder) -> Result<bool> {
    let is_a_script = |path: &&str| file_name(path) == "CMakeLists.txt" || path.ends_with(".cmake");
    for path in folder.files().filter(is_a_script).filter(|path| path.matches('/').count() < 2) {
        let script = folder.text(path)?.to_ascii_lowercase().replace(' ', "");
        if script.contains("enable_testing(") || script.contains("include(ctest)") {
            return Ok(true);
        }
    }
    Ok(false)
}
