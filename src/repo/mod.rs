//! Git: the person's clone, the worktrees beside it, salvage, and landing.
//!
//! The person's own checkout, index, stash and current branch are never touched, except to
//! fast-forward a trunk that is checked out in a repository with no remote.

mod base;
pub mod brief;
mod bundle;
mod change;
mod git;
pub mod landing;
mod marks;
mod salvage;
mod take_in;
mod tree;
mod trials;
mod worktrees;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use git2::{ErrorCode, Repository};

pub use self::base::Base;
pub use self::git::Git;
pub use self::salvage::Salvage;
pub use self::tree::Tree;
use crate::model::ids::random_hex;

/// `git merge-tree --write-tree` and `git rebase --no-update-refs` both came in this version.
const GIT_VERSION_MIN: (u32, u32) = (2, 38);
const ID_FILE: &str = "relay-id";

#[derive(Clone, Debug)]
pub struct Repo {
    /// The top of the person's checkout, or the repository itself if it is bare.
    pub root: PathBuf,
    pub common_dir: PathBuf,
}

impl Repo {
    pub fn discover(from: &Path) -> Result<Repo> {
        let from = &from.canonicalize().unwrap_or_else(|_| from.to_owned());
        let place = from.display();
        let repository = Repository::discover(from).map_err(|error| match error.code() {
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
        Ok(Repo { root, common_dir: repository.commondir().canonicalize()? })
    }

    /// Refuses one that is too old.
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
        self.git_version()?;
        if self.git().run(&["for-each-ref", "--count=1", "refs/heads", "refs/remotes"])?.is_empty()
        {
            bail!(
                "This repository has no commit yet. Make one first: `git add -A && git commit -m \"First commit\"`."
            );
        }
        Ok(())
    }

    /// Names this clone wherever it is moved. It is kept inside `.git`.
    pub fn id(&self) -> Result<String> {
        if self.existing_id().is_none() {
            let mut file = tempfile::NamedTempFile::new_in(&self.common_dir)
                .with_context(|| format!("Could not write in {}", self.common_dir.display()))?;
            writeln!(file, "{}", random_hex(8))?;
            file.as_file().sync_all()?;
            // If another process got there first, its id is the one.
            file.persist_noclobber(self.common_dir.join(ID_FILE)).ok();
        }
        self.existing_id().with_context(|| {
            format!("{} is damaged. Remove it.", self.common_dir.join(ID_FILE).display())
        })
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

    pub fn git(&self) -> Git {
        Git::at(&self.root)
    }

    /// The commit that a ref or an id stands for, if this clone has it.
    pub fn commit_of(&self, revision: &str) -> Result<Option<String>> {
        let repository = self.open()?;
        let commit =
            repository.revparse_single(revision).and_then(|object| object.peel_to_commit());
        Ok(commit.ok().map(|commit| commit.id().to_string()))
    }

    pub fn tip(&self, branch: &str) -> Result<Option<String>> {
        self.commit_of(&format!("refs/heads/{branch}"))
    }

    /// Where a branch has been, newest first, as far as its reflog remembers.
    pub fn past_of(&self, branch: &str) -> Vec<String> {
        let past =
            self.git().run(&["rev-list", "--walk-reflogs", &format!("refs/heads/{branch}"), "--"]);
        past.unwrap_or_default().lines().map(str::to_owned).collect()
    }

    pub fn has_an_identity(&self) -> bool {
        ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"]
            .iter()
            .all(|name| self.git().succeeds(&["var", name]))
    }

    /// Ignored files, but not folders, which are mostly build output.
    pub fn ignored_files(&self) -> Result<Vec<String>> {
        let listing = self.git().run(&[
            "ls-files",
            "-z",
            "--others",
            "--ignored",
            "--exclude-standard",
            "--directory",
        ])?;
        Ok(git::fields(&listing).filter(|path| !path.ends_with('/')).map(str::to_owned).collect())
    }

    fn open(&self) -> Result<Repository> {
        Repository::open(&self.common_dir)
            .with_context(|| format!("Could not open {}", self.root.display()))
    }
}
