//! The person's git settings that a tree's private repository is given: those that shape a checkout
//! or a commit, and no credential.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::TreeLayout;
use crate::repo::config::{self, ConfigEntry, last_value};
use crate::repo::job_folder::open_parent;
use crate::repo::{BaseBranch, Submodule, read_if_there, without_credentials};

/// The settings that are lent to every repository that a job makes or fills, such as a submodule.
const GLOBAL_SETTINGS: [&str; 9] = [
    "user.name",
    "user.email",
    "author.",
    "committer.",
    "core.autocrlf",
    "core.eol",
    "core.safecrlf",
    "filter.lfs.",
    "init.defaultbranch",
];
/// The further settings that are lent to the tree's own repository.
const LOCAL_SETTINGS: [&str; 14] = [
    "core.whitespace",
    "core.commentchar",
    "core.commentstring",
    "core.checkroundtripencoding",
    "core.sparsecheckout",
    "commit.cleanup",
    "diff.",
    "filter.",
    "hook.",
    "i18n.",
    "lfs.fetchinclude",
    "lfs.fetchexclude",
    "merge.",
    "trailer.",
];
/// A job can neither sign nor leave a process behind.
const FIXED_SETTINGS: [(&str, &str); 4] = [
    ("commit.gpgsign", "false"),
    ("tag.gpgsign", "false"),
    ("gc.autodetach", "false"),
    ("maintenance.autodetach", "false"),
];

impl TreeLayout {
    /// The settings for `~/.gitconfig` in a job's home.
    pub fn global_settings_file(&self) -> PathBuf {
        self.settings().join("global")
    }

    pub(super) fn local_settings_file(&self) -> PathBuf {
        self.settings().join("local")
    }

    /// Writes the files of settings that the tree's git reads, from the person's own `settings`.
    pub(super) fn write_settings(
        &self,
        settings: &[ConfigEntry],
        base: &BaseBranch,
        submodules: &[Submodule],
    ) -> Result<()> {
        let mut common = starting_with(settings, &GLOBAL_SETTINGS);
        common.extend(FIXED_SETTINGS.map(|(name, value)| ConfigEntry::new(name, value)));

        let mut global = common.clone();
        global.extend(submodules.iter().flat_map(mirror_settings));
        write_if_changed(
            &self.global_settings_file(),
            config::config_file_text(&global).as_bytes(),
        )?;

        let mut local = common;
        local.extend(starting_with(settings, &LOCAL_SETTINGS));
        // These name the person's own programs for looking at changes.
        local.retain(|setting| {
            !matches!(setting.parts(), ("diff", _, "external" | "command" | "tool" | "orderfile"))
        });
        local.extend(self.remote_settings(settings, base)?);
        if let Some(folder) = last_value(settings, "core.hookspath")
            && is_in_the_tree(folder)
        {
            local.push(ConfigEntry::new("core.hookspath", folder));
        }
        self.write_ignore_rules(settings)?;
        local.push(ConfigEntry::new(
            "core.excludesfile",
            self.ignore_rules_file().to_string_lossy(),
        ));
        let attributes = self.copy_attributes(settings)?;
        local.push(ConfigEntry::new("core.attributesfile", attributes.to_string_lossy()));
        write_if_changed(&self.local_settings_file(), config::config_file_text(&local).as_bytes())
    }

    pub(super) fn ignore_rules_file(&self) -> PathBuf {
        self.settings().join("ignore")
    }

    /// Gathers the person's ignore rules, the clone's and the tree's own in one file.
    pub(super) fn write_ignore_rules(&self, settings: &[ConfigEntry]) -> Result<()> {
        let persons = self.repo.root.join(persons_file(settings, "core.excludesfile", "ignore"));
        let rules = [
            read_if_there(&persons)?.unwrap_or_default(),
            read_if_there(&self.repo.common_dir.join("info/exclude"))?.unwrap_or_default(),
            self.own_ignore_rules()?,
        ];
        write_if_changed(&self.ignore_rules_file(), &rules.join(&b'\n'))
    }

    /// The folder of the person's hooks, unless those are files of the repository.
    pub(super) fn persons_hooks_folder(&self, settings: &[ConfigEntry]) -> Option<PathBuf> {
        match last_value(settings, "core.hookspath") {
            Some(folder) if is_in_the_tree(folder) => None,
            Some(folder) => Some(self.repo.root.join(expand_home(folder))),
            None => Some(self.repo.common_dir.join("hooks")),
        }
    }

    /// The settings that name the base's remote, and refuse any push.
    fn remote_settings(
        &self,
        settings: &[ConfigEntry],
        base: &BaseBranch,
    ) -> Result<Vec<ConfigEntry>> {
        let mut lent = vec![ConfigEntry::new("url.relay::.pushinsteadof", "")];
        let Some(remote) = &base.remote else { return Ok(lent) };
        let url = without_credentials(&self.repo.remote_url(remote)?);
        let refspec = format!("+refs/heads/*:refs/remotes/{remote}/*");
        lent.push(ConfigEntry::new(format!("remote.{remote}.url"), url));
        lent.push(ConfigEntry::new(format!("remote.{remote}.fetch"), refspec));
        let promisor = format!("remote.{remote}.promisor");
        let filter = format!("remote.{remote}.partial");
        lent.extend(starting_with(settings, &[&promisor, &filter]));
        Ok(lent)
    }

    /// Copies the person's own attributes to where jobs can read them, and returns that place.
    fn copy_attributes(&self, settings: &[ConfigEntry]) -> Result<PathBuf> {
        let persons =
            self.repo.root.join(persons_file(settings, "core.attributesfile", "attributes"));
        let copy = self.settings().join("attributes");
        write_if_changed(&copy, &read_if_there(&persons)?.unwrap_or_default())?;
        Ok(copy)
    }
}

fn starting_with(settings: &[ConfigEntry], prefixes: &[&str]) -> Vec<ConfigEntry> {
    let matches =
        |setting: &&ConfigEntry| prefixes.iter().any(|start| setting.name.starts_with(start));
    settings.iter().filter(matches).cloned().collect()
}

/// The settings that have git fetch a submodule from the runner's copy.
fn mirror_settings(submodule: &Submodule) -> Vec<ConfigEntry> {
    let mirror = submodule.mirror.to_string_lossy();
    let mut settings = vec![
        ConfigEntry::new(format!("url.{mirror}.insteadof"), &submodule.url),
        ConfigEntry::new("protocol.file.allow", "always"),
    ];
    // git looks for a folder before it applies that rule.
    if submodule.url.starts_with('/') {
        settings.push(ConfigEntry::new(format!("submodule.{}.url", submodule.name), mirror));
    }
    settings
}

fn is_in_the_tree(path: &str) -> bool {
    !path.starts_with(['/', '~']) && !path.starts_with("..") && !path.starts_with(".git/")
}

/// The file that a setting names, or git's default for it.
fn persons_file(settings: &[ConfigEntry], name: &str, default: &str) -> PathBuf {
    if let Some(path) = last_value(settings, name) {
        return expand_home(path);
    }
    let config_home = match std::env::var_os("XDG_CONFIG_HOME") {
        Some(path) if !path.is_empty() => PathBuf::from(path),
        _ => expand_home("~/.config"),
    };
    config_home.join("git").join(default)
}

fn expand_home(path: &str) -> PathBuf {
    match path.strip_prefix("~/") {
        Some(rest) => std::env::home_dir().unwrap_or_default().join(rest),
        None => path.into(),
    }
}

fn write_if_changed(path: &Path, bytes: &[u8]) -> Result<()> {
    // No sync is needed, since these are compared each time that the tree is entered.
    let (folder, name) = open_parent(path)?;
    folder.write_if_changed(name, bytes)
}
