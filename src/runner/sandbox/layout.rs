//! Where the person's files and Relay's own are on this machine.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::home::HomeKind;
use super::paths::{is_within, resolve, without};
use super::{Variables, system_paths, variables};
use crate::client::home::create_private_folder;

/// The files and folders of a home in which tools keep keys. None comes along with a toolchain.
const SECRETS_IN_A_HOME: &[&str] = &[
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".netrc",
    ".git-credentials",
    ".password-store",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".docker/config.json",
    ".fly/config.yml",
    ".gem/credentials",
    ".local/share/gem/credentials",
    ".pulumi/credentials.json",
    ".config/gh",
    ".config/gcloud",
    ".local/share/keyrings",
];

/// The variables that move a part of the home elsewhere.
const MOVED_BY: [(&str, &str); 6] = [
    (".config/mise", "MISE_CONFIG_DIR"),
    (".config", "XDG_CONFIG_HOME"),
    (".local/share", "XDG_DATA_HOME"),
    (".cache", "XDG_CACHE_HOME"),
    (".cargo", "CARGO_HOME"),
    (".gradle", "GRADLE_USER_HOME"),
];

/// The runner's own files and folders, as its sandbox is told of them.
pub struct SandboxFolders {
    pub checkout: PathBuf,
    /// Relay's keys and data, the trees, and the clone's git folder. No `allow` exposes them.
    pub hidden: Vec<PathBuf>,
    /// The folder for this repository's two homes.
    pub homes: PathBuf,
    /// The folder for their two caches.
    pub cache: PathBuf,
    pub executable: PathBuf,
}

/// Where the person's files and Relay's own are. Each path is canonical.
#[derive(Clone)]
pub struct SandboxLayout {
    pub real_home: Option<PathBuf>,
    /// The real home as `$HOME` spells it, which may be through a link.
    spelled_home: Option<PathBuf>,
    pub checkout: PathBuf,
    pub executable: PathBuf,
    pub homes: PathBuf,
    cache: PathBuf,
    /// Relay's own files, which only a command's [`ExtraAccess`](super::Access) can reach.
    pub hidden: Vec<PathBuf>,
    /// The folders of the runner's other clones, which no `allow` exposes either.
    pub other_clones: Vec<PathBuf>,
    /// What no default gives away, though the owner may allow it.
    private: Vec<PathBuf>,
}

impl SandboxLayout {
    pub fn new(folders: &SandboxFolders) -> Result<SandboxLayout> {
        create_private_folder(&folders.homes)?;
        let spelled_home = std::env::home_dir().filter(|home| home.is_absolute());
        let mut layout = SandboxLayout {
            real_home: spelled_home.as_deref().map(resolve),
            spelled_home,
            checkout: resolve(&folders.checkout),
            executable: resolve(&folders.executable),
            homes: resolve(&folders.homes),
            cache: resolve(&folders.cache),
            hidden: folders.hidden.iter().map(|path| resolve(path)).collect(),
            other_clones: Vec::new(),
            private: system_paths::secrets(),
        };
        layout.hidden.push(layout.homes.clone());
        layout.hidden.extend(HomeKind::ALL.map(|home| layout.cache.join(home.folder_name())));
        layout.hidden.extend(system_paths::relays_own());

        let variables = std::env::vars_os().collect();
        for name in SECRETS_IN_A_HOME {
            if let Some(secret) = layout.in_real_home(name, &variables)
                && secret.exists()
            {
                layout.private.push(resolve(&secret));
            }
        }
        layout.private.extend(layout.real_home.clone());
        layout.private.extend([layout.checkout.clone(), layout.cache.clone()]);
        layout.private.extend(layout.hidden.clone());
        Ok(layout)
    }

    /// Keeps commands from these folders of other clones.
    pub fn hide_other_clones(&mut self, mut folders: Vec<PathBuf>) {
        folders.retain(|folder| !self.hidden.contains(folder));
        self.private.extend_from_slice(&folders);
        self.other_clones = folders;
    }

    /// Whether a canonical path is another clone's. Of two nested checkouts, the inner one has it.
    pub fn is_in_another_clone(&self, path: &Path) -> bool {
        let is_own =
            |other: &Path| path.starts_with(&self.checkout) && self.checkout.starts_with(other);
        self.other_clones.iter().any(|other| path.starts_with(other) && !is_own(other))
    }

    /// What no flag can allow.
    pub fn never_allowed(&self) -> Vec<PathBuf> {
        let mut folders = self.hidden.clone();
        let others = self.other_clones.iter().filter(|other| !self.checkout.starts_with(other));
        folders.extend(others.cloned());
        folders
    }

    pub fn home(&self, home: HomeKind) -> PathBuf {
        self.homes.join(home.folder_name())
    }

    pub fn cache(&self, home: HomeKind) -> PathBuf {
        self.cache.join(home.folder_name())
    }

    /// Where the person has what belongs at this path from a home.
    pub fn in_real_home(&self, name: impl AsRef<Path>, variables: &Variables) -> Option<PathBuf> {
        for (part, variable) in MOVED_BY {
            if let Ok(rest) = name.as_ref().strip_prefix(part)
                && let Some(folder) = variables::path(variables, variable)
            {
                return Some(folder.join(rest));
            }
        }
        Some(self.real_home.as_ref()?.join(name))
    }

    /// The path from the real home to something below it.
    pub fn name_in_home<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        let mut homes = self.spelled_home.iter().chain(&self.real_home);
        let name = homes.find_map(|home| path.strip_prefix(home).ok())?;
        if name.as_os_str().is_empty() {
            return None;
        }
        Some(name)
    }

    /// The parts of a canonical path that are not private.
    pub fn public_parts(&self, path: &Path) -> Vec<PathBuf> {
        without(path, &self.private)
    }

    /// Whether a canonical path is among the checkouts' files or Relay's, and so is no toolchain.
    pub fn is_off_limits(&self, path: &Path) -> bool {
        // A checkout that is the home, or holds it, has the toolchains in it too.
        let holds_the_home =
            self.real_home.as_ref().is_some_and(|home| home.starts_with(&self.checkout));
        is_within(path, &self.hidden)
            || self.is_in_another_clone(path)
            || (path.starts_with(&self.checkout) && !holds_the_home)
    }
}

/// Whether a path from a home is one of the places where tools keep keys, or is above or below one.
pub fn holds_keys(name: &Path) -> bool {
    SECRETS_IN_A_HOME.iter().any(|keys| name.starts_with(keys) || Path::new(keys).starts_with(name))
}
