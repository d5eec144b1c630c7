//! Python. Whichever tool installs it, a project gets a `.venv` in its folder, and is tested in that.

mod install;
mod needs;

use anyhow::Result;
use serde_json::Value;

use super::folder::{Folder, file_name, is_member, is_within, strings};
use super::shell::{self, quote};
use super::{Part, is_of_the_product};

/// Activating it also puts the project's own programs on `PATH`, for tests that run them.
const ACTIVATE: &str = ". .venv/bin/activate";

/// A folder and its `pyproject.toml`, which is empty if it has none.
struct Project<'a> {
    folder: Folder<'a>,
    manifest: Value,
}

pub fn is_manifest(name: &str) -> bool {
    ["pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "manage.py"].contains(&name)
        || (name.contains("requirements") && name.ends_with(".txt") && !name.contains('/'))
}

pub fn detect(folder: &Folder) -> Result<Part> {
    let project = Project::read(folder)?;
    let members = project.members()?;
    let mut tests = Vec::from_iter(project.test_command()?);
    for (path, member) in &members {
        tests.extend(member.test_command()?.map(|command| shell::in_folder(path, &command)));
    }
    let install = install::plan(&project, &members)?;
    if tests.is_empty() && !install.has_dependencies {
        return Ok(Part::default());
    }
    let verify = shell::all_of(tests).and_then(|tests| {
        shell::all_of([ACTIVATE.to_owned()].into_iter().chain(install.rebuild).chain([tests]))
    });
    Ok(Part {
        setup: shell::all_of(install.steps),
        verify,
        members: members.into_iter().map(|(path, _)| path.to_owned()).collect(),
        ..Part::default()
    })
}

/// For a repository of plain scripts and their tests.
pub fn detect_without_a_manifest(folder: &Folder) -> Result<Part> {
    if folder.files().any(is_a_test) { detect(folder) } else { Ok(Part::default()) }
}

impl<'a> Project<'a> {
    fn read(folder: &Folder<'a>) -> Result<Project<'a>> {
        Ok(Project { folder: folder.clone(), manifest: folder.toml("pyproject.toml")? })
    }

    fn tool(&self, name: &str) -> &Value {
        &self.manifest["tool"][name]
    }

    /// The members of its uv workspace.
    fn members(&self) -> Result<Vec<(&'a str, Project<'a>)>> {
        let workspace = &self.tool("uv")["workspace"];
        let mut members = Vec::new();
        for path in self.folder.folders_with("pyproject.toml") {
            if is_member(&strings(&workspace["members"]), path)
                && !is_member(&strings(&workspace["exclude"]), path)
            {
                members.push((path, Project::read(&self.folder.child(path))?));
            }
        }
        Ok(members)
    }

    /// The folders below it that are projects of their own, and are tested as such.
    fn projects_below(&self) -> Vec<&'a str> {
        let manifests = self.folder.files().filter(|path| is_manifest(file_name(path)));
        let mut folders: Vec<_> =
            manifests.filter_map(|path| Some(path.rsplit_once('/')?.0)).collect();
        folders.retain(|folder| is_of_the_product(folder));
        folders.sort_unstable();
        folders.dedup();
        folders
    }

    /// Whether any of the files that name its dependencies and settings has this text.
    fn mentions(&self, words: &str) -> Result<bool> {
        let lists = needs::requirement_lists(&self.folder);
        for name in
            ["pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini"].into_iter().chain(lists)
        {
            if self.folder.text(name)?.contains(words) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn test_command(&self) -> Result<Option<String>> {
        let others = self.projects_below();
        let mut modules: Vec<_> =
            self.folder.files().filter(|path| path.ends_with(".py")).collect();
        let mut tested_apart = others.clone();
        tested_apart
            .retain(|other| modules.iter().any(|path| is_within(path, other) && is_a_test(path)));
        modules.retain(|path| !others.iter().any(|other| is_within(path, other)));
        let has_usual_names = modules.iter().any(|path| is_a_test(path));

        let python = if self.folder.ignores("__pycache__")? || self.folder.ignores("a.pyc")? {
            "python"
        } else {
            "python -B"
        };
        if self.folder.has("manage.py") && !self.mentions("pytest-django")? {
            let has_tests =
                has_usual_names || modules.iter().any(|path| file_name(path) == "tests.py");
            return Ok(has_tests.then(|| format!("{python} manage.py test")));
        }
        let mut command = format!("{python} -m pytest");
        for other in tested_apart {
            command += &format!(" --ignore {}", quote(other));
        }
        if has_usual_names || self.mentions("python_files")? {
            return Ok(Some(command));
        }
        // pytest finds files with other names only if it is given them.
        for file in ["tests.py", "test.py"] {
            if modules.contains(&file) {
                return Ok(Some(format!("{command} {file}")));
            }
        }
        for folder in ["tests", "test"] {
            let is_in_it = |path: &&str| {
                path.rsplit_once('/').is_some_and(|(parent, name)| {
                    parent == folder && name.contains("test") && name != "conftest.py"
                })
            };
            if modules.iter().any(is_in_it) {
                return Ok(Some(format!("{command} {folder}/*.py")));
            }
        }
        Ok(None)
    }
}

/// Whether pytest would find a file by its name.
fn is_a_test(path: &str) -> bool {
    let name = file_name(path);
    (name.starts_with("test_") && name.ends_with(".py")) || name.ends_with("_test.py")
}
