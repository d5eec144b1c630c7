//! The clone's settings, and what kind of clone it is.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;

use super::{Repo, git};
use crate::model::ids::CommitId;

/// One of git's settings. Its section and its key are in lower case.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Setting {
    pub name: String,
    pub value: String,
}

impl Setting {
    pub fn new(name: impl Into<String>, value: impl Into<String>) -> Setting {
        Setting { name: name.into(), value: value.into() }
    }

    /// Reads what `git config --list -z` printed.
    pub fn list(output: &str) -> Vec<Setting> {
        let read = |entry: &str| {
            let (name, value) = entry.split_once('\n').unwrap_or((entry, "true"));
            Setting::new(name, value)
        };
        git::fields(output).map(read).collect()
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

/// The text of a configuration file with these settings.
pub(super) fn file_of(settings: &[Setting]) -> String {
    let escape = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    let mut text = String::new();
    for setting in settings {
        let (section, subsection, key) = setting.parts();
        let subsection = subsection.map(|name| format!(" \"{}\"", escape(name)));
        let subsection = subsection.unwrap_or_default();
        let value = escape(&setting.value);
        writeln!(text, "[{section}{subsection}]\n\t{key} = \"{value}\"").expect("it is a string");
    }
    text
}

/// git's answer to each command that reads its settings.
pub(super) type Answers = Arc<Mutex<BTreeMap<Vec<String>, Option<String>>>>;

impl Repo {
    /// The same clone, for work so short that each of its settings need be read only once.
    pub fn remembering_settings(&self) -> Repo {
        Repo { answers: Some(Answers::default()), ..self.clone() }
    }

    /// Runs a command that only reads settings. Its exit code 1 means that there is none.
    pub(super) fn ask_about_settings(&self, arguments: &[&str]) -> Result<Option<String>> {
        // Otherwise the setting that turns hooks off would be among them.
        let ask = || self.git().with_hooks().ask(arguments);
        let Some(answers) = &self.answers else { return ask() };
        let question: Vec<_> = arguments.iter().map(ToString::to_string).collect();
        if let Some(answer) = answers.lock().get(&question) {
            return Ok(answer.clone());
        }
        let answer = ask()?;
        answers.lock().insert(question, answer.clone());
        Ok(answer)
    }

    /// Every setting that git has in the checkout. A later one outranks an earlier one.
    pub(super) fn settings(&self) -> Result<Vec<Setting>> {
        let listing = self.ask_about_settings(&["config", "--list", "-z"])?;
        Ok(Setting::list(&listing.unwrap_or_default()))
    }

    /// The value of a setting, whose section and key may be in any case.
    pub fn setting(&self, name: &str) -> Result<Option<String>> {
        let wanted = Setting::new(name, "");
        let (section, subsection, key) = wanted.parts();
        let section = section.to_lowercase();
        let key = key.to_lowercase();
        let is_wanted = |setting: &Setting| setting.parts() == (&section, subsection, &key);
        Ok(self.settings()?.into_iter().rfind(is_wanted).map(|setting| setting.value))
    }

    pub fn signs_commits(&self) -> Result<bool> {
        self.is_set("commit.gpgSign")
    }

    pub fn has_an_identity(&self) -> Result<bool> {
        for name in ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"] {
            if self.git().attempt(&["var", name])?.is_err() {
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
        super::read_if_there(&path)
    }

    /// Whether a commit keeps files in Git LFS.
    pub fn uses_lfs(&self, commit: &CommitId) -> Result<bool> {
        let rule = "^[^#]*filter=lfs";
        let files = ":(glob)**/.gitattributes";
        Ok(self
            .git()
            .ask(&["grep", "--quiet", "-E", rule, commit.as_str(), "--", files])?
            .is_some())
    }

    pub fn has_the_lfs_filter(&self) -> Result<bool> {
        Ok(self.setting("filter.lfs.process")?.or(self.setting("filter.lfs.smudge")?).is_some())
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

    /// What sets it apart from a plain clone, in words.
    pub fn kinds(&self) -> Result<Vec<&'static str>> {
        let uses_lfs = match self.commit_of("HEAD")? {
            Some(head) => self.uses_lfs(&head)?,
            None => false,
        };
        let kinds = [
            ("bare", self.is_bare()),
            ("shallow", self.is_shallow()),
            ("partial", self.is_partial()?),
            ("sparse", self.sparse_patterns()?.is_some()),
            ("with submodules", self.root.join(".gitmodules").exists()),
            ("with LFS", uses_lfs),
        ];
        Ok(kinds.into_iter().filter(|(_, is_so)| *is_so).map(|(kind, _)| kind).collect())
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
            Setting::new("user.name", " A \"B\" \\ # C\nD "),
            Setting::new("url.https://a.example/\"b\".git.insteadof", ""),
        ];
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, file_of(&settings)).unwrap();
        let list = ["config", "--list", "-z", "--file", file.path().to_str().unwrap()];
        assert_eq!(Setting::list(&git::Git::at("/".as_ref()).run(&list).unwrap()), settings);
    }
}
