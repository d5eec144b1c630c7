//! Gathers the person's files that a CLI's jobs may read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::model::harness::Harness;
use crate::runner::sandbox::outermost;

/// How many entries of the person's settings are searched for links, for one command.
const ENTRIES_MAX: usize = 20_000;
/// Folders that are large, and whose links stay inside them.
const NOT_SEARCHED: [&str; 2] = ["node_modules", ".git"];

/// The person's files that a CLI's jobs may read, with their links resolved.
pub struct ReadGrants {
    paths: BTreeSet<PathBuf>,
    /// Folders that are never granted whole, whatever a link or a command names.
    protected: Vec<PathBuf>,
    entries_searched: usize,
}

impl ReadGrants {
    pub fn new(protected: &[&Path]) -> ReadGrants {
        let resolve = |path: &&Path| path.canonicalize().unwrap_or_else(|_| path.to_path_buf());
        let protected = protected.iter().map(resolve).collect();
        ReadGrants { paths: BTreeSet::new(), protected, entries_searched: 0 }
    }

    /// Grants a file or a folder. Returns where it really is, unless it is missing or protected.
    pub fn add(&mut self, path: &Path) -> Option<PathBuf> {
        let path = path.canonicalize().ok()?;
        let is_a_top_folder = match path.parent() {
            Some(parent) => parent == Path::new("/") && path.is_dir(),
            None => true,
        };
        let is_too_wide =
            is_a_top_folder || self.protected.iter().any(|folder| folder.starts_with(&path));
        let is_ordinary = (path.is_file() || path.is_dir()) && !path.starts_with("/proc");
        if is_too_wide || !is_ordinary {
            return None;
        }
        self.paths.insert(path.clone());
        Some(path)
    }

    /// Grants a path, and what the links in it lead to, as dotfile managers make them. Returns
    /// whether the path itself is granted.
    pub fn add_with_link_targets(&mut self, path: &Path) -> bool {
        let Some(top) = self.add(path) else { return false };
        let mut searched = BTreeSet::new();
        let mut pending = vec![top];
        while let Some(folder) = pending.pop() {
            // A file has no entries, and the CLI could not list a folder that Relay cannot.
            let Ok(entries) = folder.read_dir() else { continue };
            if !searched.insert(folder) {
                continue;
            }
            for entry in entries.flatten() {
                self.entries_searched += 1;
                if self.entries_searched > ENTRIES_MAX {
                    return true;
                }
                let Ok(kind) = entry.file_type() else { continue };
                if kind.is_symlink() {
                    pending.extend(self.add(&entry.path()));
                } else if kind.is_dir()
                    && !NOT_SEARCHED.iter().any(|name| entry.file_name() == *name)
                {
                    pending.push(entry.path());
                }
            }
        }
        true
    }

    /// Grants what the harness's commands name by an absolute path. A script's folder is left out,
    /// since it may hold anything.
    pub fn add_paths_in_commands(&mut self, harness: &Harness) {
        let commands = harness.commands().chain(&harness.signed_in_check);
        let mut words: Vec<&str> = commands.flat_map(|command| command.words()).collect();
        if let Some(rule) = &harness.usage {
            words.extend(rule.command.as_deref());
        }
        for word in words {
            let value = match word.split_once('=') {
                Some((_option, value)) => value,
                None => word,
            };
            let shell_words = word.split(|c: char| c.is_whitespace() || "=;'\"<()".contains(c));
            for path in shell_words.chain([word, value]).filter(|path| path.starts_with('/')) {
                self.add(Path::new(path));
            }
        }
    }

    /// The granted paths, less those that lie in another.
    pub fn into_paths(self) -> Vec<PathBuf> {
        outermost(self.paths.into_iter().collect())
    }
}
