//! One folder of the commit that is being looked at, and the manifests in it.

use anyhow::{Context, Result, anyhow};
use serde_json::Value;
use yaml_rust2::{Yaml, YamlLoader};

use crate::repo::CommitFiles;

/// One folder of a commit's files.
#[derive(Clone)]
pub struct CommitFolder<'a> {
    files: &'a CommitFiles,
    /// Empty for the top. Any other ends in a slash.
    prefix: String,
}

impl<'a> CommitFolder<'a> {
    pub fn top(files: &'a CommitFiles) -> CommitFolder<'a> {
        CommitFolder { files, prefix: String::new() }
    }

    /// The folder at a path from this one. An empty path leads to this one.
    pub fn child(&self, path: &str) -> CommitFolder<'a> {
        if path.is_empty() {
            return self.clone();
        }
        CommitFolder { files: self.files, prefix: format!("{}{path}/", self.prefix) }
    }

    /// The folder that this one is in. The top has none.
    pub fn parent(&self) -> Option<CommitFolder<'a>> {
        let top = CommitFolder::top(self.files);
        match parent_of(self.path()) {
            Some(path) => Some(top.child(path)),
            None if self.prefix.is_empty() => None,
            None => Some(top),
        }
    }

    /// Its path from the top, which for the top is empty.
    pub fn path(&self) -> &str {
        self.prefix.trim_end_matches('/')
    }

    /// The folders above this one, the nearest first.
    pub fn ancestors(&self) -> impl Iterator<Item = CommitFolder<'a>> + use<'a> {
        std::iter::successors(self.parent(), CommitFolder::parent)
    }

    /// The path from this folder to another, which is empty if they are the same.
    pub fn path_to(&self, other: &CommitFolder) -> String {
        let from: Vec<_> = self.prefix.split_terminator('/').collect();
        let to: Vec<_> = other.prefix.split_terminator('/').collect();
        let shared = from.iter().zip(&to).take_while(|(one, other)| one == other).count();
        let mut names = vec![".."; from.len() - shared];
        names.extend(&to[shared..]);
        names.join("/")
    }

    /// The files at any depth, by their paths from here.
    pub fn files(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.files.after(&self.prefix)
    }

    /// The folders below this one that hold a file of this name, by their paths from here.
    pub fn folders_with(&self, name: &str) -> Vec<&'a str> {
        let ending = format!("/{name}");
        self.files().filter_map(|path| path.strip_suffix(&ending)).collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.files.has(&self.path_of(name))
    }

    pub fn has_folder(&self, name: &str) -> bool {
        self.child(name).files().next().is_some()
    }

    /// The command that runs a script in this folder.
    pub fn script(&self, name: &str) -> String {
        if self.files.is_executable(&self.path_of(name)) {
            format!("./{name}")
        } else {
            format!("sh {name}")
        }
    }

    /// A file's text, with plain line ends. That of a missing file is empty.
    pub fn text(&self, name: &str) -> Result<String> {
        if !self.has(name) {
            return Ok(String::new());
        }
        let bytes = self.files.read(&self.path_of(name)).with_context(|| self.unreadable(name))?;
        let (text, _, _) = encoding_rs::UTF_8.decode(&bytes);
        Ok(text.replace("\r\n", "\n"))
    }

    pub fn json(&self, name: &str) -> Result<Value> {
        serde_json::from_str(&self.text(name)?).with_context(|| self.unreadable(name))
    }

    /// A missing file is an empty table.
    pub fn toml(&self, name: &str) -> Result<Value> {
        let text = self.text(name)?;
        toml::from_str(&text).map_err(|error| {
            let start = error.span().map_or(0, |span| span.start);
            let line = text.bytes().take(start).filter(|byte| *byte == b'\n').count() + 1;
            anyhow!("{}: {} at line {line}", self.unreadable(name), error.message())
        })
    }

    /// The strings of a list at the top of a YAML file.
    pub fn yaml_list(&self, name: &str, key: &str) -> Result<Vec<String>> {
        let documents =
            YamlLoader::load_from_str(&self.text(name)?).with_context(|| self.unreadable(name))?;
        let Some(items) = documents.first().and_then(|document| document[key].as_vec()) else {
            return Ok(Vec::new());
        };
        Ok(items.iter().filter_map(Yaml::as_str).map(str::to_owned).collect())
    }

    /// Whether a rule in this folder's `.gitignore`, or the top's, ignores a path from here.
    pub fn ignores(&self, path: &str) -> Result<bool> {
        let own_file = self.text(".gitignore")?;
        let top_file = CommitFolder::top(self.files).text(".gitignore")?;
        let own_rules = own_file.lines().map(|rule| rule.trim_start_matches('/'));
        let ignores_it = |rule: &str| {
            let pattern = rule.trim_end().trim_start_matches("**/").trim_end_matches('/');
            matches(pattern, path)
        };
        Ok(own_rules.chain(top_file.lines()).any(ignores_it))
    }

    /// The command that has a folder ignore all that is in it, unless the project ignores it.
    pub fn keep_out_of_git(&self, folder: &str) -> Result<Option<String>> {
        if self.ignores(folder)? {
            return Ok(None);
        }
        Ok(Some(format!("echo '*' > {folder}/.gitignore")))
    }

    fn path_of(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    fn unreadable(&self, name: &str) -> String {
        format!("{} cannot be read", self.path_of(name))
    }
}

/// The strings of a list in a manifest.
pub fn strings(list: &Value) -> Vec<String> {
    let Some(items) = list.as_array() else { return Vec::new() };
    items.iter().filter_map(Value::as_str).map(str::to_owned).collect()
}

/// Whether a workspace's patterns take in a folder. One that begins with `!` leaves folders out.
pub fn is_member(patterns: &[String], folder: &str) -> bool {
    let names_it = |pattern: &str| {
        let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
        matches(pattern, folder)
            || pattern.strip_suffix("/**").is_some_and(|parent| matches(parent, folder))
    };
    let is_left_out = patterns.iter().filter_map(|pattern| pattern.strip_prefix('!')).any(names_it);
    !is_left_out && patterns.iter().any(|pattern| names_it(pattern))
}

/// Whether a path is this folder, or is below it. Every path is below the top.
pub fn is_within(path: &str, folder: &str) -> bool {
    std::path::Path::new(path).starts_with(folder)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The folder that a path is in, unless that is the top.
pub fn parent_of(path: &str) -> Option<&str> {
    let (parent, _) = path.rsplit_once('/')?;
    Some(parent)
}

fn matches(pattern: &str, path: &str) -> bool {
    let options =
        glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
    glob::Pattern::new(pattern).is_ok_and(|pattern| pattern.matches_with(path, options))
}
