//! What a Python project's tests need besides the project, wherever it has written that down.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::Value;

use super::Project;
use crate::ops::detect::folder::{Folder, strings};

const FOR_TESTS: [&str; 3] = ["test", "tests", "testing"];
/// These often hold linters and documentation tools too, so they are the second choice.
const FOR_DEVELOPMENT: [&str; 4] = ["dev", "develop", "development", "local"];
const FOR_RUNNING: [&str; 4] = ["", "base", "common", "main"];

#[derive(Default)]
pub struct Needs {
    pub extras: BTreeSet<String>,
    /// Dependency groups.
    pub groups: BTreeSet<String>,
    /// Files of requirements.
    pub lists: BTreeSet<String>,
    pub packages: BTreeSet<String>,
}

impl Needs {
    /// For a tool with a lock file, which can install only extras and groups.
    pub fn declared(project: &Project) -> Result<Needs> {
        let mut needs = Needs::named(project, &FOR_TESTS)?;
        if needs.extras.is_empty() && needs.groups.is_empty() {
            needs = Needs::named(project, &FOR_DEVELOPMENT)?;
        }
        Ok(needs)
    }

    /// For pip, which can install anything.
    pub fn all(project: &Project) -> Result<Needs> {
        let mut needs = Needs::named(project, &FOR_TESTS)?;
        needs.add_from_tox(project)?;
        needs.add_from_hatch(project)?;
        if needs.is_empty() {
            needs = Needs::named(project, &FOR_DEVELOPMENT)?;
        }
        needs.lists.extend(lists_named(&project.folder, &FOR_RUNNING));
        Ok(needs)
    }

    pub fn is_empty(&self) -> bool {
        [&self.extras, &self.groups, &self.lists, &self.packages].iter().all(|set| set.is_empty())
    }

    /// The extras, groups and lists that have one of these names.
    fn named(project: &Project, names: &[&str]) -> Result<Needs> {
        let mut needs = Needs { lists: lists_named(&project.folder, names), ..Needs::default() };
        for name in names {
            if has_extra(project, name)? {
                needs.extras.insert((*name).to_owned());
            }
            if project.manifest["dependency-groups"].get(name).is_some() {
                needs.groups.insert((*name).to_owned());
            }
        }
        Ok(needs)
    }

    fn add_from_tox(&mut self, project: &Project) -> Result<()> {
        let own_file = project.folder.toml("tox.toml")?;
        let tox = project.tool("tox");
        let mut ini = project.folder.text("tox.ini")?;
        ini += tox["legacy_tox_ini"].as_str().unwrap_or_default();
        let setting = |key: &str| {
            let mut values = ini_lines(&ini, "testenv", key);
            values.extend(strings(&tox["env_run_base"][key]));
            values.extend(strings(&own_file["env_run_base"][key]));
            // The rest hold for some of tox's environments only, or use its own variables.
            values.retain(|value| !value.contains(": "));
            values.iter_mut().for_each(|value| *value = value.replace("{toxinidir}/", ""));
            values.retain(|value| !value.contains('{'));
            values
        };
        let names = |key: &str| -> Vec<String> {
            setting(key)
                .iter()
                .flat_map(|line| line.split(','))
                .map(|name| name.trim().to_owned())
                .collect()
        };
        self.extras.extend(names("extras"));
        self.groups.extend(names("dependency_groups"));
        for dependency in setting("deps") {
            match dependency.strip_prefix("-r").map(str::trim) {
                Some(list) if project.folder.has(list) => drop(self.lists.insert(list.to_owned())),
                _ => self.add_package(dependency),
            }
        }
        Ok(())
    }

    fn add_from_hatch(&mut self, project: &Project) -> Result<()> {
        let own_file = project.folder.toml("hatch.toml")?;
        for environments in [&own_file["envs"], &project.tool("hatch")["envs"]] {
            let names = ["hatch-test", "test", "tests", "default"];
            let Some(environment) = names.iter().find_map(|name| environments.get(name)) else {
                continue;
            };
            self.extras.extend(strings(&environment["features"]));
            self.groups.extend(strings(&environment["dependency-groups"]));
            for key in ["dependencies", "extra-dependencies"] {
                strings(&environment[key])
                    .into_iter()
                    .for_each(|package| self.add_package(package));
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

/// The files of requirements in a folder and the usual folders below it.
pub fn requirement_lists<'a>(folder: &Folder<'a>) -> impl Iterator<Item = &'a str> {
    folder.files().filter(|path| purpose_of(path).is_some())
}

fn lists_named(folder: &Folder, names: &[&str]) -> BTreeSet<String> {
    let is_named = |path: &&str| purpose_of(path).is_some_and(|purpose| names.contains(&purpose));
    folder.files().filter(is_named).map(str::to_owned).collect()
}

/// The `dev` of `requirements-dev.txt`, `dev_requirements.txt` or `requirements/dev.txt`.
fn purpose_of(path: &str) -> Option<&str> {
    let name = path.strip_suffix(".txt")?;
    let purpose = name.strip_prefix("requirements").or(name.strip_suffix("requirements"))?;
    Some(purpose.trim_matches(['-', '_', '.', '/']))
}

fn has_extra(project: &Project, name: &str) -> Result<bool> {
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
