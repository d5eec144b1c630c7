//! The clone's settings, and what kind of clone it is.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::clone::SettingsCache;
use super::files::read_if_there;
use super::{Repo, git};
use crate::model::ids::CommitId;

/// One of git's settings. Its section and its key are in lower case.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct ConfigEntry {
    pub name: String,
    pub value: String,
}

impl ConfigEntry {
    pub fn new(name: impl Into<String>, value: impl Into<String>) -> ConfigEntry {
        ConfigEntry { name: name.into(), value: value.into() }
    }

    /// Reads what `git config --list -z` printed.
    pub fn list(output: &str) -> Vec<ConfigEntry> {
        let mut entries = Vec::new();
        for field in git::fields(output) {
            let (name, value) = field.split_once('\n').unwrap_or((field, "true"));
            entries.push(ConfigEntry::new(name, value));
        }
        entries
    }

    /// Its section, its subsection if it has one, and its key.
    pub fn parts(&self) -> (&str, Option<&str>, &str) {
        let (section, rest) = self.name.split_once('.').unwrap_or((&self.name, ""));
        match rest.rsplit_once('.') {
            Some((subsection, key)) => (section, Some(subsection), key),
            None => (section, None, rest),
        }
    }
}

/// The value of a setting, as its last entry gives it.
pub(super) fn last_value<'a>(settings: &'a [ConfigEntry], name: &str) -> Option<&'a str> {
    settings.iter().rfind(|setting| setting.name == name).map(|setting| setting.value.as_str())
}

/// The text of a configuration file with these settings.
pub(super) fn config_file_text(settings: &[ConfigEntry]) -> String {
    let escape = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    let mut text = String::new();
    for setting in settings {
        let (section, subsection, key) = setting.parts();
        let heading = match subsection {
            Some(subsection) => format!("[{section} \"{}\"]", escape(subsection)),
            None => format!("[{section}]"),
        };
        text += &format!("{heading}\n\t{key} = \"{}\"\n", escape(&setting.value));
    }
    text
}

/// A way in which a clone differs from a plain one.
#[derive(Clone, Copy, PartialEq)]
pub enum CloneKind {
    Bare,
    Shallow,
    Partial,
    Sparse,
    Submodules,
    Lfs,
}

impl CloneKind {
    /// Words that follow "The clone is".
    pub fn label(self) -> &'static str {
        match self {
            CloneKind::Bare => "bare",
            CloneKind::Shallow => "shallow",
            CloneKind::Partial => "partial",
            CloneKind::Sparse => "sparse",
            CloneKind::Submodules => "with submodules",
            CloneKind::Lfs => "with LFS",
        }
    }
}

impl Repo {
    /// The same clone, for work so short that each of its settings need be read only once.
    pub fn remembering_settings(&self) -> Repo {
        Repo { settings_cache: Some(SettingsCache::default()), ..self.clone() }
    }

    /// Runs a command that only reads settings. Its exit code 1 means that there is none.
    pub(super) fn query_settings(&self, arguments: &[&str]) -> Result<Option<String>> {
        // Otherwise the setting that turns hooks off would be among them.
        let query = || self.git().with_hooks().optional_output(arguments);
        let Some(cache) = &self.settings_cache else { return query() };
        let key: Vec<_> = arguments.iter().map(ToString::to_string).collect();
        if let Some(output) = cache.lock().get(&key) {
            return Ok(output.clone());
        }
        let output = query()?;
        cache.lock().insert(key, output.clone());
        Ok(output)
    }

    /// Every setting that git has in the checkout. A later one outranks an earlier one.
    pub(super) fn settings(&self) -> Result<Vec<ConfigEntry>> {
        let listing = self.query_settings(&["config", "--list", "-z"])?;
        Ok(ConfigEntry::list(&listing.unwrap_or_default()))
    }

    /// The value of a setting, whose section and key may be in any case.
    pub fn setting(&self, name: &str) -> Result<Option<String>> {
        let wanted = ConfigEntry::new(name, "");
        let (section, subsection, key) = wanted.parts();
        let section = section.to_lowercase();
        let key = key.to_lowercase();
        let is_wanted = |setting: &ConfigEntry| setting.parts() == (&section, subsection, &key);
        Ok(self.settings()?.into_iter().rfind(is_wanted).map(|setting| setting.value))
    }

    pub fn signs_commits(&self) -> Result<bool> {
        self.is_set("commit.gpgSign")
    }

    pub fn has_an_identity(&self) -> Result<bool> {
        for name in ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"] {
            if self.git().try_output(&["var", name])?.is_err() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn is_bare(&self) -> bool {
        self.root == self.common_dir
    }

    pub fn is_shallow(&self) -> bool {
        self.common_dir.join("shallow").exists()
    }

    pub fn is_partial(&self) -> Result<bool> {
        for setting in self.settings()? {
            if matches!(setting.parts(), ("remote", Some(_), "promisor"))
                && self.is_set(&setting.name)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The patterns of a sparse checkout, if the person's is one.
    pub fn sparse_patterns(&self) -> Result<Option<Vec<u8>>> {
        let path = self.checkout_git_dir()?.join("info/sparse-checkout");
        if !path.exists() || !self.is_set("core.sparseCheckout")? {
            return Ok(None);
        }
        read_if_there(&path)
    }

    /// Whether a commit keeps files in Git LFS.
    pub fn uses_lfs(&self, commit: &CommitId) -> Result<bool> {
        let rule = "^[^#]*filter=lfs";
        let files = ":(glob)**/.gitattributes";
        Ok(self
            .git()
            .optional_output(&["grep", "--quiet", "-E", rule, commit.as_str(), "--", files])?
            .is_some())
    }

    pub fn has_the_lfs_filter(&self) -> Result<bool> {
        Ok(self.setting("filter.lfs.process")?.is_some()
            || self.setting("filter.lfs.smudge")?.is_some())
    }

    pub fn has_lfs_files(&self) -> Result<bool> {
        let folder = self.lfs_folder()?;
        Ok(folder.exists() && folder.read_dir()?.next().is_some())
    }

    pub(super) fn lfs_folder(&self) -> Result<PathBuf> {
        let storage = self.setting("lfs.storage")?.unwrap_or_else(|| "lfs".to_owned());
        Ok(self.common_dir.join(storage).join("objects"))
    }

    /// The git folder of the person's checkout, which may itself be a linked worktree.
    pub(super) fn checkout_git_dir(&self) -> Result<PathBuf> {
        Ok(git2::Repository::open(&self.root)?.path().to_owned())
    }

    /// What sets it apart from a plain clone.
    pub fn kinds(&self) -> Result<Vec<CloneKind>> {
        let uses_lfs = match self.commit_of("HEAD")? {
            Some(head) => self.uses_lfs(&head)?,
            None => false,
        };
        let all = [
            (CloneKind::Bare, self.is_bare()),
            (CloneKind::Shallow, self.is_shallow()),
            (CloneKind::Partial, self.is_partial()?),
            (CloneKind::Sparse, self.sparse_patterns()?.is_some()),
            (CloneKind::Submodules, self.root.join(".gitmodules").exists()),
            (CloneKind::Lfs, uses_lfs),
        ];
        Ok(all.into_iter().filter(|(_, has_it)| *has_it).map(|(each, _)| each).collect())
    }

    fn is_set(&self, name: &str) -> Result<bool> {
        let Some(value) = self.setting(name)? else { return Ok(false) };
        git2::Config::parse_bool(&value)
            .with_context(|| format!("git's setting {name} is {value:?}. Make it true or false"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn git_reads_back_what_is_written() {
        let settings = [
            ConfigEntry::new("user.name", " A \"B\" \\ # C\nD "),
            ConfigEntry::new("url.https://a.example/\"b\".git.insteadof", ""),
        ];
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, config_file_text(&settings)).unwrap();
        let list = ["config", "--list", "-z", "--file", file.path().to_str().unwrap()];
        assert_eq!(ConfigEntry::list(&git::Git::at("/".as_ref()).output(&list).unwrap()), settings);
    }
}
