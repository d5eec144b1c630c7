//! Git, with one function for each operation: the person's clone, its remotes, and the trees that
//! jobs work in.
//!
//! "There is no such thing" is a value here, and any other failure is an error. The person's own
//! checkout, index, stash and current branch change only where a function says so.

mod authorship;
mod base;
pub mod brief;
mod bundle;
mod change;
mod checkout;
mod commit_files;
mod config;
mod git;
mod head;
mod history;
mod job_folder;
pub mod job_tree;
mod launcher;
mod outage;
mod rebase;
mod refs;
mod remote;
mod rewrite;
mod salvage;
mod status;
mod submodules;
mod take_in;
mod tracked_paths;
mod transfer;
mod tree;
mod untracked;
mod watchdog;
mod worktrees;

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use git2::{ErrorCode, Repository, RepositoryOpenFlags};

pub use self::base::BaseBranch;
pub use self::commit_files::CommitFiles;
pub use self::git::{Git, GitFailure};
pub use self::head::ReflogEntry;
pub use self::job_folder::JobFolder;
pub use self::launcher::{CommandExit, DirectLauncher, Invocation, Launcher};
pub use self::outage::RemoteOutage;
pub use self::rebase::{MergeOutcome, RebaseOutcome};
pub use self::remote::{Remote, without_credentials};
pub use self::salvage::Salvage;
pub use self::submodules::{Submodule, SubmoduleMirrors};
pub use self::take_in::TakeInPlan;
pub use self::tracked_paths::{ChangedPath, TrackedPaths};
pub use self::tree::WorkingTree;
pub use self::untracked::{UntrackedFiles, UntrackedSnapshot, bytes_in};
pub use self::watchdog::TransferWatchdog;
pub use self::worktrees::remove_folder;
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
    /// What git has said of its settings, if this is to remember that.
    #[serde(skip)]
    answers: Option<config::Answers>,
}

impl Repo {
    pub fn discover(from: &Path) -> Result<Repo> {
        let from = &from.canonicalize().unwrap_or_else(|_| from.to_owned());
        let place = from.display();
        // `Repository::discover` would lose the checkout of a separate git folder.
        let found = Repository::open_ext(from, RepositoryOpenFlags::CROSS_FS, [] as [&Path; 0]);
        let repository = found.map_err(|error| match error.code() {
            ErrorCode::Owner => anyhow!(
                "The repository at {place} belongs to another user. If you trust it, run \
                 `git config --global --add safe.directory {place}`."
            ),
            ErrorCode::NotFound => {
                anyhow!("{place} is not in a git repository. Go to one, or run `git init`.")
            }
            _ => anyhow!("The repository at {place} cannot be opened: {}.", error.message()),
        })?;
        let root = repository.workdir().unwrap_or(repository.path()).canonicalize()?;
        Ok(Repo { root, common_dir: repository.commondir().canonicalize()?, answers: None })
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
        let version = self.git().run(&["version"])?;
        let mut numbers = version.split([' ', '.']).filter_map(|word| word.parse().ok());
        if numbers.next().zip(numbers.next()).is_some_and(|found| found < GIT_VERSION_MIN) {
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
            self.git().run(&["for-each-ref", "--count=1", "refs/heads", "refs/remotes"])?;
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
            if let Err(refusal) = file.persist_noclobber(&path)
                && refusal.error.kind() != ErrorKind::AlreadyExists
            {
                return Err(refusal.error.into());
            }
        }
        self.existing_id().with_context(|| format!("{} is damaged. Remove it.", path.display()))
    }

    /// Makes this a clone that Relay has never seen.
    pub fn forget_id(&self) -> Result<()> {
        let path = self.common_dir.join(ID_FILE);
        std::fs::remove_file(&path).with_context(|| format!("Could not remove {}", path.display()))
    }

    pub fn existing_id(&self) -> Option<String> {
        let id = std::fs::read_to_string(self.common_dir.join(ID_FILE)).ok()?.trim().to_owned();
        (!id.is_empty() && id.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(id)
    }

    pub fn name(&self) -> String {
        self.root
            .file_name()
            .map_or("repository".into(), |name| name.to_string_lossy().into_owned())
    }

    /// The folders that hold the clone's objects and LFS files, with those that it borrows from.
    pub fn object_folders(&self) -> Result<Vec<PathBuf>> {
        let mut folders = vec![self.common_dir.join("objects"), self.lfs_folder()?];
        if self.common_dir.join("objects/info/alternates").exists() {
            let counts = self.git().run(&["count-objects", "--verbose"])?;
            let borrowed = counts.lines().filter_map(|line| line.strip_prefix("alternate: "));
            folders.extend(borrowed.map(PathBuf::from));
        }
        Ok(folders)
    }

    fn git(&self) -> Git {
        let git = Git::at(&self.root);
        // With `safe.bareRepository=explicit`, git does not look for a bare one by itself.
        if self.is_bare() { git.with_variable("GIT_DIR", &self.root) } else { git }
    }

    fn open(&self) -> Result<Repository> {
        Repository::open(&self.common_dir)
            .with_context(|| format!("Could not open {}", self.root.display()))
    }
}

/// Reads a file that may not be there.
pub fn read_if_there(path: &Path) -> Result<Option<Vec<u8>>> {
    match std::fs::read(path) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).with_context(|| format!("Could not read {}", path.display())),
    }
}
