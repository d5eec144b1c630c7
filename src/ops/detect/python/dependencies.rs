//! What a Python project's tests need besides the project, wherever it has written that down.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::Value;

use super::project::PythonProject;
use crate::ops::detect::folder::{CommitFolder, strings};

const FOR_TESTS: [&str; 3] = ["test", "tests", "testing"];
/// These often hold linters and documentation tools too, so they are the second choice.
const FOR_DEVELOPMENT: [&str; 4] = ["dev", "develop", "development", "local"];
const FOR_RUNNING: [&str; 4] = ["", "base", "common", "main"];

/// What must be installed, besides a Python project itself, for its tests to run.
#[derive(Default)]
pub struct TestDependencies {
    pub extras: BTreeSet<String>,
    /// Dependency groups.
    pub groups: BTreeSet<String>,
    /// Files of requirements.
    pub lists: BTreeSet<String>,
    pub packages: BTreeSet<String>,
}

impl TestDependencies {
    /// The extras and groups alone, for a tool with a lock file, which can install only those.
    pub fn declared(project: &PythonProject) -> Result<TestDependencies> {
        let mut dependencies = TestDependencies::named(project, &FOR_TESTS)?;
        if dependencies.extras.is_empty() && dependencies.groups.is_empty() {
            dependencies = TestDependencies::named(project, &FOR_DEVELOPMENT)?;
        }
        Ok(dependencies)
    }

    /// Those of every kind, for pip, which can install anything.
    pub fn all(project: &PythonProject) -> Result<TestDependencies> {
        let mut dependencies = TestDependencies::named(project, &FOR_TESTS)?;
        dependencies.add_from_tox(project)?;
        dependencies.add_from_hatch(project)?;
        if dependencies.is_empty() {
            dependencies = TestDependencies::named(project, &FOR_DEVELOPMENT)?;
        }
        dependencies.lists.extend(lists_named(&project.folder, &FOR_RUNNING));
        Ok(dependencies)
    }

    pub fn is_empty(&self) -> bool {
        [&self.extras, &self.groups, &self.lists, &self.packages].iter().all(|set| set.is_empty())
    }

    /// The extras, groups and lists that have one of these names.
    fn named(project: &PythonProject, names: &[&str]) -> Result<TestDependencies> {
        let mut dependencies = TestDependencies {
            lists: lists_named(&project.folder, names),
            ..TestDependencies::default()
        };
        for name in names {
            if has_extra(project, name)? {
                dependencies.extras.insert((*name).to_owned());
            }
            if project.manifest["dependency-groups"].get(name).is_some() {
                dependencies.groups.insert((*name).to_owned());
            }
        }
        Ok(dependencies)
    }

    fn add_from_tox(&mut self, project: &PythonProject) -> Result<()> {
        self.extras.extend(tox_names(project, "extras")?);
        self.groups.extend(tox_names(project, "dependency_groups")?);
        for dependency in tox_setting(project, "deps")? {
            if let Some(list) = dependency.strip_prefix("-r").map(str::trim)
                && project.folder.has(list)
            {
                self.lists.insert(list.to_owned());
            } else {
                self.add_package(dependency);
            }
        }
        Ok(())
    }

    fn add_from_hatch(&mut self, project: &PythonProject) -> Result<()> {
        let own_file = project.folder.toml("hatch.toml")?;
        for environments in [&own_file["envs"], &project.tool("hatch")["envs"]] {
            let names = ["hatch-test", "test", "tests", "default"];
            let Some(environment) = names.iter().find_map(|name| environments.get(name)) else {
                continue;
            };
            self.extras.extend(strings(&environment["features"]));
            self.groups.extend(strings(&environment["dependency-groups"]));
            for key in ["dependencies", "extra-dependencies"] {
                for package in strings(&environment[key]) {
                    self.add_package(package);
                }
            }
        }
        Ok(())
    }

    fn add_package(&mut self, requirement: String) {
        let is_a_name = requirement.starts_with(|c: char| c.is_ascii_alphanumeric());
        if is_a_name && !requirement.contains('{') {
            self.packages.insert(requirement);
        }
    }
}

/// The values of one of tox's settings that hold for all of its environments.
fn tox_setting(project: &PythonProject, key: &str) -> Result<Vec<String>> {
    let own_file = project.folder.toml("tox.toml")?;
    let tox = project.tool("tox");
    let mut ini = project.folder.text("tox.ini")?;
    ini += tox["legacy_tox_ini"].as_str().unwrap_or_default();

    let mut written = ini_lines(&ini, "testenv", key);
    written.extend(strings(&tox["env_run_base"][key]));
    written.extend(strings(&own_file["env_run_base"][key]));
    let mut values = Vec::new();
    for value in written {
        let value = value.replace("{toxinidir}/", "");
        let is_for_some_environments = value.contains(": ");
        let has_a_variable = value.contains('{');
        if !is_for_some_environments && !has_a_variable {
            values.push(value);
        }
    }
    Ok(values)
}

/// The same for a setting that may have several names on a line.
fn tox_names(project: &PythonProject, key: &str) -> Result<Vec<String>> {
    let lines = tox_setting(project, key)?;
    let names = lines.iter().flat_map(|line| line.split(','));
    Ok(names.map(|name| name.trim().to_owned()).collect())
}

/// The files of requirements in a folder and the usual folders below it.
pub fn requirement_lists<'a>(folder: &CommitFolder<'a>) -> impl Iterator<Item = &'a str> {
    folder.files().filter(|path| purpose_of(path).is_some())
}

fn lists_named(folder: &CommitFolder, names: &[&str]) -> BTreeSet<String> {
    let is_named = |path: &&str| purpose_of(path).is_some_and(|purpose| names.contains(&purpose));
    folder.files().filter(is_named).map(str::to_owned).collect()
}

/// The `dev` of `requirements-dev.txt`, `dev_requirements.txt` or `requirements/dev.txt`.
fn purpose_of(path: &str) -> Option<&str> {
    let name = path.strip_suffix(".txt")?;
    let purpose = name.strip_prefix("requirements").or(name.strip_suffix("requirements"))?;
    Some(purpose.trim_matches(['-', '_', '.', '/']))
}

fn has_extra(project: &PythonProject, name: &str) -> Result<bool> {
    let is_in = |table: &Value| table.get(name).is_some();
    if is_in(&project.manifest["project"]["optional-dependencies"])
        || is_in(&project.tool("setuptools")["dynamic"]["optional-dependencies"])
        || is_in(&project.tool("poetry")["extras"])
    {
        return Ok(true);
    }
    // A script cannot be read for certain, and pip only warns of an extra that is not there.
    let script = project.folder.text("setup.py")?.replace('\'', "\"");
    let is_in_the_script =
        script.contains("extras_require") && script.contains(&format!("\"{name}\":"));
    let settings = project.folder.text("setup.cfg")?;
    Ok(is_in_the_script || !ini_lines(&settings, "options.extras_require", name).is_empty())
}

/// The lines of a value in one of Python's INI files, where indented lines continue a value.
fn ini_lines(text: &str, section: &str, key: &str) -> Vec<String> {
    let header = format!("[{section}]");
    let body = text.lines().skip_while(|line| line.trim() != header).skip(1);
    let mut values = Vec::new();
    let mut is_in_the_value = false;
    for line in body.take_while(|line| !line.starts_with('[')) {
        let mut value = line.split('#').next().unwrap_or_default().trim();
        if value.is_empty() || value.starts_with(';') {
            continue;
        }
        if !line.starts_with([' ', '\t']) {
            let (name, rest) = value.split_once('=').unwrap_or_default();
            is_in_the_value = name.trim() == key;
            value = rest.trim();
        }
        if is_in_the_value && !value.is_empty() {
            values.push(value.to_owned());
        }
    }
    values
}
