//! What a runner's owner lets commands reach besides the defaults.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::layout::SandboxLayout;
use super::paths::{is_within, leads_through, resolve};

/// `"allow"` in `runner.json`.
///
/// A path may have `~`, `$NAME` and `${NAME}`, and a relative one starts at the checkout. A folder
/// that holds Relay's own files is allowed child by child, so nothing new can be made at its top.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct AllowConfig {
    pub read: Vec<String>,
    pub write: Vec<String>,
    pub sockets: Vec<String>,
}

/// The paths of an [`AllowConfig`], as they were found when the runner started.
#[derive(Clone, Default)]
pub(super) struct AllowedPaths {
    pub read: Vec<AllowedPath>,
    pub write: Vec<AllowedPath>,
    pub sockets: Vec<AllowedPath>,
}

/// One path of an [`AllowConfig`].
#[derive(Clone)]
pub(super) struct AllowedPath {
    /// As it was written, with its variables filled in.
    pub given: PathBuf,
    pub canonical: PathBuf,
}

impl AllowConfig {
    /// Finds the paths. One that cannot be allowed is left out, with a warning.
    pub(super) fn resolve(&self, layout: &SandboxLayout) -> AllowedPaths {
        let mut allowed = AllowedPaths {
            read: resolve_all(&self.read, layout),
            write: resolve_all(&self.write, layout),
            sockets: resolve_all(&self.sockets, layout),
        };
        let writable = allowed.writable();
        for paths in [&mut allowed.read, &mut allowed.write, &mut allowed.sockets] {
            paths.retain(|path| !leads_through(&path.given, &writable));
        }
        for folder in &allowed.writable() {
            warn_if_it_holds_hidden_files(folder, layout);
        }
        allowed
    }
}

impl AllowedPaths {
    pub fn all(&self) -> impl Iterator<Item = &AllowedPath> {
        self.read.iter().chain(&self.write).chain(&self.sockets)
    }

    /// Takes out those that lie in another clone, and returns them as they were written.
    pub fn remove_other_clones(&mut self, layout: &SandboxLayout) -> Vec<PathBuf> {
        let mut removed = Vec::new();
        for paths in [&mut self.read, &mut self.write, &mut self.sockets] {
            let others = paths.extract_if(.., |path| layout.is_in_another_clone(&path.canonical));
            removed.extend(others.map(|path| path.given));
        }
        removed
    }

    /// Whether a canonical path is one of these, or below one.
    pub fn covers(&self, path: &Path) -> bool {
        self.all().any(|allowed| path.starts_with(&allowed.canonical))
    }

    pub fn writable(&self) -> Vec<PathBuf> {
        self.write.iter().map(|path| path.canonical.clone()).collect()
    }

    /// Says each as words that follow "allowed to".
    pub fn describe(&self) -> Vec<String> {
        let kinds = [("read", &self.read), ("write", &self.write), ("connect to", &self.sockets)];
        let mut words = Vec::new();
        for (verb, paths) in kinds {
            words.extend(paths.iter().map(|path| format!("{verb} {}", path.given.display())));
        }
        words
    }
}

fn warn_if_it_holds_hidden_files(folder: &Path, layout: &SandboxLayout) {
    // The homes are in one of the others, or else are a trial's temporary ones.
    let is_in_the_folder =
        |hidden: &&PathBuf| **hidden != layout.homes && hidden.starts_with(folder);
    if let Some(hidden) = layout.hidden.iter().find(is_in_the_folder) {
        log::warn!(
            "{} holds {}, which stays hidden. So agents can write what else is in it, but can \
             make nothing new at its top.",
            folder.display(),
            hidden.display()
        );
    }
}

fn resolve_all(texts: &[String], layout: &SandboxLayout) -> Vec<AllowedPath> {
    let mut paths = Vec::new();
    for text in texts {
        match resolve_one(text, layout) {
            Ok(path) => paths.push(path),
            Err(error) => log::warn!("{text:?} in \"allow\" is left out: {error}."),
        }
    }
    paths
}

fn resolve_one(text: &str, layout: &SandboxLayout) -> Result<AllowedPath> {
    let expanded = expand(text, |name| std::env::var(name).ok())?;
    let given: PathBuf = layout.checkout.join(expanded).components().collect();
    let canonical = resolve(&given);
    ensure!(!is_within(&canonical, &layout.hidden), "it is among Relay's own files");
    if !canonical.exists() {
        log::warn!("{} is allowed, but does not exist yet.", given.display());
    }
    Ok(AllowedPath { given, canonical })
}

/// Fills in `~` and variables. One that is unset or empty is an error, or `$X/` would mean `/`.
fn expand(text: &str, lookup: impl Fn(&str) -> Option<String>) -> Result<PathBuf> {
    let value = |name: &str| {
        let value = lookup(name).filter(|value| !value.is_empty());
        value.with_context(|| format!("${name} is not set"))
    };
    ensure!(!text.is_empty(), "it is empty");
    let mut expanded = String::new();
    let mut rest = text;
    if Path::new(text).starts_with("~") {
        expanded = value("HOME")?;
        rest = &text[1..];
    }
    while let Some((before, after)) = rest.split_once('$') {
        let (name, after) = match after.strip_prefix('{') {
            Some(braced) => braced.split_once('}').context("a brace is never closed")?,
            None => {
                let end = after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
                after.split_at(end.unwrap_or(after.len()))
            }
        };
        ensure!(!name.is_empty(), "a $ names no variable");
        expanded += before;
        expanded += &value(name)?;
        rest = after;
    }
    Ok((expanded + rest).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_home_and_variables_are_filled_in_and_an_unset_one_is_an_error() {
        let lookup = |name: &str| match name {
            "HOME" => Some("/home/ann".to_owned()),
            "RUN_1" => Some("/run/user/1".to_owned()),
            "EMPTY" => Some(String::new()),
            _ => None,
        };
        for (text, expected) in [
            ("~", "/home/ann"),
            ("~/data", "/home/ann/data"),
            ("~bob/data", "~bob/data"),
            ("$RUN_1/bus", "/run/user/1/bus"),
            ("${HOME}s/x", "/home/anns/x"),
            ("$NONE/", "$NONE is not set"),
            ("${EMPTY}/etc", "$EMPTY is not set"),
            ("${HOME", "a brace is never closed"),
            ("a$/b", "a $ names no variable"),
            ("", "it is empty"),
        ] {
            let found = match expand(text, lookup) {
                Ok(path) => path.display().to_string(),
                Err(error) => error.to_string(),
            };
            assert_eq!(found, expected, "{text}");
        }
    }
}
