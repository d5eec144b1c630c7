//! The person's clone: finding it, checking that Relay can use it, and its id.
//!
//! The other files of this folder add the operations on it.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use git2::{ErrorCode, Repository, RepositoryOpenFlags};
use itertools::Itertools;
use parking_lot::Mutex;

use super::files::read_if_there;
use super::git::Git;
use crate::model::ids::random_hex;

/// `git merge-tree --write-tree` and `git rebase --no-update-refs` both came in this version.
const GIT_VERSION_MIN: (u32, u32) = (2, 38);
const ID_FILE: &str = "relay-id";

/// The person's clone.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Repo {
    /// The top of the person's checkout, or the repository itself if it is bare.
    pub root: PathBuf,
    pub common_dir: PathBuf,
    /// Set by [`Repo::remembering_settings`].
    #[serde(skip)]
    pub(super) settings_cache: Option<SettingsCache>,
}

/// What git printed for each command that reads its settings, by the command's arguments.
pub(super) type SettingsCache = Arc<Mutex<BTreeMap<Vec<String>, Option<String>>>>;

impl Repo {
    /// Finds the clone that a folder is in.
    pub fn discover(from: &Path) -> Result<Repo> {
        // If the folder is missing, opening it says so below.
        let from = from.canonicalize().unwrap_or_else(|_| from.to_owned());
        let no_ceilings: [&Path; 0] = [];
        // `Repository::discover` would lose the checkout of a separate git folder.
        let repository = Repository::open_ext(&from, RepositoryOpenFlags::CROSS_FS, no_ceilings)
            .map_err(|error| explain_failure_to_open(&from, &error))?;
        let root = repository.workdir().unwrap_or(repository.path()).canonicalize()?;
        let common_dir = repository.commondir().canonicalize()?;
        Ok(Repo { root, common_dir, settings_cache: None })
    }

    /// Makes a repository of a folder, with these settings and its files in one commit on `main`.
    pub fn create(root: &Path, settings: &[(&str, &str)], message: &str) -> Result<Repo> {
        let git = Git::at(root);
        git.run(&["init", "--quiet", "--initial-branch=main", "--template="])?;
        for (name, value) in settings {
            git.run(&["config", name, value])?;
        }
        git.run(&["add", "--all"])?;
        git.run(&["commit", "--quiet", "--message", message])?;
        Repo::discover(root)
    }

    /// The version of git. One that is too old is an error.
    pub fn git_version(&self) -> Result<String> {
        let version = self.git().output(&["version"])?;
        let mut numbers = version.split([' ', '.']).filter_map(|word| word.parse::<u32>().ok());
        if let Some((major, minor)) = numbers.next_tuple()
            && (major, minor) < GIT_VERSION_MIN
        {
            let (major, minor) = GIT_VERSION_MIN;
            bail!("Relay needs git {major}.{minor} or later, and this is {version}. Upgrade git.");
        }
        Ok(version)
    }

    /// Refuses by name what would otherwise fail in the middle of a card.
    pub fn check_usable(&self) -> Result<()> {
        for folder in [&self.root, &self.common_dir] {
            ensure!(
                folder.to_str().is_some(),
                "The path {} is not UTF-8, and Relay must write it in its settings. Rename that \
                 folder. Files inside the repository may have any name.",
                folder.display()
            );
        }
        self.git_version()?;
        let branch =
            self.git().output(&["for-each-ref", "--count=1", "refs/heads", "refs/remotes"])?;
        if branch.is_empty() {
            bail!(
                "This repository has no commit yet. Make one first: \
                 `git add -A && git commit -m \"First commit\"`."
            );
        }
        Ok(())
    }

    /// The id that names this clone wherever it is moved. It is kept inside `.git`.
    pub fn id(&self) -> Result<String> {
        let path = self.common_dir.join(ID_FILE);
        if self.existing_id().is_none() {
            let mut file = tempfile::NamedTempFile::new_in(&self.common_dir)
                .with_context(|| format!("Could not write in {}", self.common_dir.display()))?;
            writeln!(file, "{}", random_hex(8))?;
            file.as_file().sync_all()?;
            // If another process got there first, its id is the one.
            if let Err(failure) = file.persist_noclobber(&path)
                && failure.error.kind() != ErrorKind::AlreadyExists
            {
                return Err(failure.error.into());
            }
        }
        self.existing_id().with_context(|| format!("{} is damaged. Remove it.", path.display()))
    }

    /// Makes this a clone that Relay has never seen.
    pub fn forget_id(&self) -> Result<()> {
        let path = self.common_dir.join(ID_FILE);
        std::fs::remove_file(&path).with_context(|| format!("Could not remove {}", path.display()))
    }

    /// The clone's id, if it has been given one and that is whole.
    pub fn existing_id(&self) -> Option<String> {
        let bytes = match read_if_there(&self.common_dir.join(ID_FILE)) {
            Ok(bytes) => bytes?,
            Err(error) => {
                log::debug!("{error:#}");
                return None;
            }
        };
        let id = bytes.trim_ascii();
        if id.is_empty() || !id.iter().all(u8::is_ascii_hexdigit) {
            return None;
        }
        Some(String::from_utf8_lossy(id).into_owned())
    }

    /// The name of its folder.
    pub fn name(&self) -> String {
        match self.root.file_name() {
            Some(name) => name.to_string_lossy().into_owned(),
            None => "repository".to_owned(),
        }
    }

    /// The folders that hold the clone's objects and LFS files, with those that it borrows from.
    pub fn object_folders(&self) -> Result<Vec<PathBuf>> {
        let mut folders = vec![self.common_dir.join("objects"), self.lfs_folder()?];
        if self.common_dir.join("objects/info/alternates").exists() {
            let counts = self.git().output(&["count-objects", "--verbose"])?;
            let borrowed = counts.lines().filter_map(|line| line.strip_prefix("alternate: "));
            folders.extend(borrowed.map(PathBuf::from));
        }
        Ok(folders)
    }

    pub(super) fn git(&self) -> Git {
        let git = Git::at(&self.root);
        // With `safe.bareRepository=explicit`, git does not look for a bare one by itself.
        if self.is_bare() { git.with_variable("GIT_DIR", &self.root) } else { git }
    }

    pub(super) fn open(&self) -> Result<Repository> {
        Repository::open(&self.common_dir)
            .with_context(|| format!("Could not open {}", self.root.display()))
    }
}

fn explain_failure_to_open(path: &Path, error: &git2::Error) -> anyhow::Error {
    let folder = path.display();
    match error.code() {
        ErrorCode::Owner => anyhow!(
            "The repository at {folder} belongs to another user. If you trust it, run \
             `git config --global --add safe.directory {folder}`."
        ),
        ErrorCode::NotFound if !path.exists() => anyhow!("There is no folder {folder}."),
        ErrorCode::NotFound => {
            anyhow!("{folder} is not in a git repository. Go to one, or run `git init`.")
        }
        _ => anyhow!("The repository at {folder} cannot be opened: {}.", error.message()),
    }
}
