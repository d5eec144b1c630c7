//! Where the files and git folders of a job's tree are, and how they are made and removed.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::model::ids::{BranchName, CommitId};
use crate::repo::{Git, JobFolder, Repo, WorkingTree, remove_folder, worktrees};

/// The tree's name in its private repository, and its git folder there.
pub(super) const PRIVATE_NAME: &str = "tree";
pub(super) const PRIVATE_GIT_DIR: &str = "worktrees/tree";

/// The paths of one tree: its files, its two git folders, and what the runner keeps beside them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TreeLayout {
    pub repo: Repo,
    /// The name of the tree's folder.
    pub key: String,
    /// The ref of the card that has it, or else its key. This names the tree's salvage.
    pub owner: String,
    /// Its name among the clone's worktrees.
    pub name: String,
    pub tree: PathBuf,
    /// The folder of everything else. Jobs can reach only the parts that are named below.
    pub private: PathBuf,
    /// The path from the top to the board's repository, if that is a folder of a monorepo.
    #[serde(default)]
    pub repository_folder: String,
}

impl TreeLayout {
    /// Where the repository's commands start.
    ///
    /// A link in that place is refused, since it could start a shell node outside the tree.
    pub fn start_folder(&self) -> Result<PathBuf> {
        let name = &self.repository_folder;
        if name.is_empty() {
            return Ok(self.tree.clone());
        }
        let folder = self.tree.join(name);
        ensure!(
            folder.starts_with(&self.tree) && folder.is_dir() && folder.canonicalize()? == folder,
            "The repository's commands run in {name}, and this commit has no such folder. Put it \
             back, or if it has moved, add its new place with `relay repo add`."
        );
        Ok(folder)
    }

    /// The private repository, which jobs can write.
    pub fn git_common_dir(&self) -> PathBuf {
        self.private.join("git")
    }

    /// The tree's own folder in that repository.
    pub fn git_dir(&self) -> PathBuf {
        self.git_common_dir().join(PRIVATE_GIT_DIR)
    }

    /// The person's git settings, which jobs can read.
    pub fn settings(&self) -> PathBuf {
        self.private.join("settings")
    }

    /// The folder that has a folder for each card, and in that one for each node.
    pub fn node_files(&self) -> PathBuf {
        self.private.join("nodes")
    }

    /// The folder of what a person's own git needs in this tree.
    pub fn editor_folder(&self) -> PathBuf {
        self.private.join("editor")
    }

    /// The setting of the clone's that names the settings for that git.
    pub(super) fn editor_include(&self) -> String {
        format!("includeIf.gitdir:**/worktrees/{}.path", self.name)
    }

    /// The branch that the tree is on, as the clone knows it.
    pub fn branch(&self) -> Result<Option<BranchName>> {
        if !self.registered().exists() {
            return Ok(None);
        }
        self.outside().branch()
    }

    /// The commit that the tree is at, as the clone knows it.
    pub fn head(&self) -> Result<CommitId> {
        self.outside().head()
    }

    /// The tree as shell nodes see it.
    pub fn outside(&self) -> WorkingTree {
        WorkingTree {
            path: self.tree.clone(),
            git: self.git_of(&self.registered()),
            common_dir: self.repo.common_dir.clone(),
            git_dir: Path::new("worktrees").join(&self.name),
        }
    }

    /// Registers the tree with new git folders. Any files that it has stay.
    pub fn create(&self) -> Result<()> {
        self.remove_git_folders()?;
        std::fs::create_dir_all(&self.tree)?;
        self.register()
    }

    /// Deletes all of the tree but its files, which then belong to no repository. Salvage comes first.
    pub fn remove_git_folders(&self) -> Result<()> {
        if self.tree.exists() {
            std::fs::set_permissions(&self.tree, PermissionsExt::from_mode(0o755))?;
            JobFolder::open(&self.tree)?.remove(".git")?;
        }
        if self.editor_folder().exists() {
            let unset = ["config", "--local", "--unset", &self.editor_include()];
            // A setting that stays names a file that is gone, and git passes over that.
            if let Err(failure) = self.repo.git().try_output(&unset)? {
                log::debug!("{}: {failure}", self.owner);
            }
        }
        remove_folder(&self.private)?;
        for reference in self.repo.refs_under(&self.pins())?.keys() {
            self.repo.delete_ref(reference)?;
        }
        self.repo.prune_worktree(&self.name)
    }

    /// Has the tree's `.git` name the registered folder, where a person's git finds nothing that a
    /// job wrote. It needs no git command, so it works after a job has been stopped too.
    pub fn point_at_the_clone(&self) -> Result<()> {
        self.point_at(&self.registered())
    }

    /// Has the tree's `.git` name the private folder, for a command in the sandbox.
    pub fn point_at_the_private_folder(&self) -> Result<()> {
        self.point_at(&self.git_dir())
    }

    pub(super) fn point_at(&self, git_dir: &Path) -> Result<()> {
        let pointer = format!("gitdir: {}\n", git_dir.display());
        JobFolder::open(&self.tree)?.write_if_changed(".git", pointer)
    }

    /// Makes the tree a worktree of the clone.
    pub(super) fn register(&self) -> Result<()> {
        std::fs::create_dir_all(&self.private)?;
        worktrees::add(&self.repo.common_dir, &self.name, &self.tree, &self.scratch())
    }

    /// The tree's git folder in the clone.
    pub(super) fn registered(&self) -> PathBuf {
        self.repo.common_dir.join("worktrees").join(&self.name)
    }

    /// The clone's refs that keep what the private repository borrows from the person's `git gc`.
    pub(super) fn pins(&self) -> String {
        format!("refs/relay/trees/{}", self.name)
    }

    pub(super) fn scratch(&self) -> PathBuf {
        self.private.join("scratch")
    }

    /// git for this tree, whatever its `.git` may say.
    pub(super) fn git_of(&self, git_dir: &Path) -> Git {
        Git::at(&self.tree)
            .with_variable("GIT_DIR", git_dir)
            .with_variable("GIT_WORK_TREE", &self.tree)
    }
}
