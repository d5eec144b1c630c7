//! Where the person who started the runner has their CLIs' folders.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use crate::model::harness::sandbox::CliFolder;

/// The home folder and variables of the person who started the runner.
pub struct PersonEnvironment {
    pub home: PathBuf,
    pub variables: BTreeMap<OsString, OsString>,
}

impl PersonEnvironment {
    pub fn of_this_process() -> PersonEnvironment {
        let home = std::env::home_dir().unwrap_or_else(|| "/".into());
        PersonEnvironment { home, variables: std::env::vars_os().collect() }
    }

    /// Whether a variable is set, and not empty.
    pub fn has(&self, variable: &str) -> bool {
        self.variables.get(&OsString::from(variable)).is_some_and(|value| !value.is_empty())
    }

    /// The absolute path that a variable holds, if it holds one.
    pub fn path_in(&self, variable: &str) -> Option<PathBuf> {
        let path = PathBuf::from(self.variables.get(&OsString::from(variable))?);
        path.is_absolute().then_some(path)
    }

    /// Where the person's own CLI has this folder.
    pub fn folder(&self, folder: &CliFolder) -> PathBuf {
        self.moved_folder(folder).unwrap_or_else(|| self.home.join(folder.path.below_home()))
    }

    /// Where a variable has moved this folder, if one has.
    pub fn moved_folder(&self, folder: &CliFolder) -> Option<PathBuf> {
        let moved_to = folder.moved_to.as_ref()?;
        let mut path = self.path_in(&moved_to.variable)?;
        path.extend(&moved_to.rest);
        Some(path)
    }
}
