//! Finds the command that runs a Python project's tests.

use anyhow::Result;
use itertools::Itertools;

use super::dependencies::requirement_lists;
use super::project::{PythonProject, is_manifest};
use crate::ops::detect::folder::{CommitFolder, file_name, is_within, parent_of};
use crate::ops::detect::names::is_of_the_product;
use crate::ops::detect::shell::quote;

/// The command for the project's own tests, without those of the projects below it.
pub fn test_command(project: &PythonProject) -> Result<Option<String>> {
    let folder = &project.folder;
    let others = projects_below(folder);
    let (others_modules, modules): (Vec<_>, Vec<_>) = folder
        .files()
        .filter(|path| path.ends_with(".py"))
        .partition(|path| others.iter().any(|other| is_within(path, other)));
    let has_usual_names = modules.iter().any(|path| is_a_test(path));
    let ignores_bytecode = folder.ignores("__pycache__")? || folder.ignores("a.pyc")?;
    let python = if ignores_bytecode { "python" } else { "python -B" };

    if folder.has("manage.py") && !settings_mention(folder, "pytest-django")? {
        let has_tests = has_usual_names || modules.iter().any(|path| file_name(path) == "tests.py");
        return Ok(has_tests.then(|| format!("{python} manage.py test")));
    }
    let mut pytest = format!("{python} -m pytest");
    for other in others {
        if others_modules.iter().any(|path| is_within(path, other) && is_a_test(path)) {
            pytest += &format!(" --ignore {}", quote(other));
        }
    }
    if has_usual_names || settings_mention(folder, "python_files")? {
        return Ok(Some(pytest));
    }
    // pytest finds files with other names only if it is given them.
    Ok(tests_with_other_names(&modules).map(|files| format!("{pytest} {files}")))
}

/// Whether pytest would find a file by its name.
pub fn is_a_test(path: &str) -> bool {
    let name = file_name(path);
    (name.starts_with("test_") && name.ends_with(".py")) || name.ends_with("_test.py")
}

/// A file or a pattern for tests that pytest would not find by itself.
fn tests_with_other_names(modules: &[&str]) -> Option<String> {
    for file in ["tests.py", "test.py"] {
        if modules.contains(&file) {
            return Some(file.to_owned());
        }
    }
    for folder in ["tests", "test"] {
        let is_a_test_in_it = |path: &&str| {
            let name = file_name(path);
            parent_of(path) == Some(folder) && name.contains("test") && name != "conftest.py"
        };
        if modules.iter().any(is_a_test_in_it) {
            return Some(format!("{folder}/*.py"));
        }
    }
    None
}

/// The folders below this one that are projects of their own, and are tested as such.
fn projects_below<'a>(folder: &CommitFolder<'a>) -> Vec<&'a str> {
    let manifests = folder.files().filter(|path| is_manifest(file_name(path)));
    let folders = manifests.filter_map(parent_of).filter(|folder| is_of_the_product(folder));
    folders.sorted().dedup().collect()
}

/// Whether any of the files that name a project's dependencies and settings has this text.
fn settings_mention(folder: &CommitFolder, words: &str) -> Result<bool> {
    let mut names = vec!["pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini"];
    names.extend(requirement_lists(folder));
    for name in names {
        if folder.text(name)?.contains(words) {
            return Ok(true);
        }
    }
    Ok(false)
}
