//! A Python project's folder and manifest.

use anyhow::Result;
use serde_json::Value;

use crate::ops::detect::folder::{CommitFolder, is_member, strings};

/// A folder and its `pyproject.toml`, which is empty if it has none.
pub struct PythonProject<'a> {
    pub folder: CommitFolder<'a>,
    pub manifest: Value,
}

pub fn is_manifest(name: &str) -> bool {
    ["pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "manage.py"].contains(&name)
        || (name.contains("requirements") && name.ends_with(".txt") && !name.contains('/'))
}

impl<'a> PythonProject<'a> {
    pub fn read(folder: &CommitFolder<'a>) -> Result<PythonProject<'a>> {
        Ok(PythonProject { folder: folder.clone(), manifest: folder.toml("pyproject.toml")? })
    }

    /// The settings of one tool, such as `uv`.
    pub fn tool(&self, name: &str) -> &Value {
        &self.manifest["tool"][name]
    }

    /// The members of its uv workspace.
    pub fn members(&self) -> Result<Vec<(&'a str, PythonProject<'a>)>> {
        let workspace = &self.tool("uv")["workspace"];
        let mut members = Vec::new();
        for path in self.folder.folders_with("pyproject.toml") {
            if is_member(&strings(&workspace["members"]), path)
                && !is_member(&strings(&workspace["exclude"]), path)
            {
                members.push((path, PythonProject::read(&self.folder.child(path))?));
            }
        }
        Ok(members)
    }
}
