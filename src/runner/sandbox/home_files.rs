//! The links and files that Relay puts in a home.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};

use crate::client::home::{create_private_folder, read_json, write_private};
use crate::model::text;
use crate::repo::JobFolder;

/// The links and files that a home is to hold, each by its path from the home.
pub struct HomeFiles {
    home: PathBuf,
    items: BTreeMap<PathBuf, HomeEntry>,
}

/// A link with its target, or a file with its content.
enum HomeEntry {
    Link(PathBuf),
    File(Vec<u8>),
}

/// What was last put in a home: each name, with a digest of its file or nothing for a link.
type InstalledEntries = BTreeMap<String, Option<String>>;

impl HomeFiles {
    pub fn new(home: &Path) -> HomeFiles {
        HomeFiles { home: home.to_owned(), items: BTreeMap::new() }
    }

    pub fn folder(&self) -> &Path {
        &self.home
    }

    /// Adds a link. It takes the place of all that was to be at or below its name.
    pub fn link(&mut self, name: &Path, target: &Path) {
        if let Some(name) = plain_name(name) {
            self.items.insert(name, HomeEntry::Link(target.to_owned()));
        }
    }

    pub fn write(&mut self, name: &Path, content: impl Into<Vec<u8>>) {
        if let Some(name) = plain_name(name) {
            self.items.insert(name, HomeEntry::File(content.into()));
        }
    }

    /// Adds a copy of a file, if there is one.
    pub fn copy(&mut self, name: &Path, source: &Path) {
        if let Some(content) = read_if_there(source) {
            self.write(name, content);
        }
    }

    /// Brings a home up to date, and removes what was put there before and is no longer wanted.
    ///
    /// A job's own change to a file lasts until the person's file changes.
    pub fn install(&self) -> Result<()> {
        let home = &self.home;
        create_private_folder(home)?;
        let lock = File::create(home.with_extension("lock"))?;
        lock.lock()?;
        let folder = JobFolder::open(home)?;
        let record_file = home.with_extension("json");
        let before: InstalledEntries = read_json(&record_file)?.unwrap_or_default();
        let wanted = self.outermost();
        let now: InstalledEntries =
            wanted.iter().map(|(name, item)| (key(name), item.digest())).collect();

        for name in before.keys().filter(|name| !now.contains_key(*name)) {
            // A folder is what a job has put there since.
            if folder.metadata(name)?.is_some_and(|metadata| !metadata.is_dir()) {
                folder.remove(name)?;
            }
        }
        for (name, item) in wanted {
            match item {
                HomeEntry::Link(target) => folder.link(name, target)?,
                HomeEntry::File(content) => {
                    let is_there =
                        folder.metadata(name)?.is_some_and(|metadata| metadata.is_file());
                    if !is_there || before.get(&key(name)) != now.get(&key(name)) {
                        folder.write(name, content)?;
                    }
                }
            }
        }
        if now != before {
            let record = serde_json::to_vec(&now).context("a record is plain text")?;
            write_private(&record_file, &record)?;
        }
        Ok(())
    }

    /// The items, less those below a link.
    fn outermost(&self) -> Vec<(&PathBuf, &HomeEntry)> {
        let mut items: Vec<_> = self.items.iter().collect();
        items.dedup_by(|later, earlier| later.0.starts_with(earlier.0));
        items
    }
}

impl HomeEntry {
    fn digest(&self) -> Option<String> {
        match self {
            HomeEntry::Link(_) => None,
            HomeEntry::File(content) => Some(text::digest(content)),
        }
    }
}

/// Reads one of the person's files. Most are not there, and no job should fail for one.
pub fn read_if_there(path: &Path) -> Option<Vec<u8>> {
    if !path.is_file() {
        return None;
    }
    match std::fs::read(path) {
        Ok(content) => Some(content),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => {
            log::warn!("Could not read {}, so jobs do without it: {error}.", path.display());
            None
        }
    }
}

fn key(name: &Path) -> String {
    name.to_string_lossy().into_owned()
}

/// The name without its `.` parts. There is none if it is absolute or has `..`.
fn plain_name(name: &Path) -> Option<PathBuf> {
    let mut plain = PathBuf::new();
    for part in name.components() {
        match part {
            Component::CurDir => {}
            Component::Normal(part) => plain.push(part),
            _ => return None,
        }
    }
    Some(plain)
}
