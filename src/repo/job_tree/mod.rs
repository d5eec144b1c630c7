//! A tree that jobs work in, and its two git folders.
//!
//! The **private** one is a repository of its own, which borrows the clone's objects. Jobs can write
//! it, so git runs on it only in the sandbox. The **registered** one makes the tree a worktree of the
//! clone. No job can write it, and it is what shell nodes and people use.
//!
//! The tree's `.git` names the private one from [`JobTree::enter`] to [`JobTree::leave`], and the
//! registered one at all other times. Each of those steps carries over what has changed.

mod hooks;
mod lending;
mod lent_hooks;
mod lent_settings;
mod nested;
mod objects;
mod reuse;
mod shell_git;
mod sync;

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

pub use self::hooks::HookCall;
pub use self::lending::PUSH_HELPER;
use self::nested::Nested;
pub use self::objects::RefusedObjects;
pub use self::reuse::GitSettings;
pub use self::shell_git::SandboxCommands;
use self::sync::Position;
use super::launcher::{Invocation, Launcher};
use super::worktrees::{self, remove_folder, replace_file};
use super::{Git, JobFolder, Repo, Salvage, Submodule, WorkingTree};
use crate::model::ids::{BranchName, CommitId};

/// The tree's name in its private repository, and its git folder there.
const PRIVATE_NAME: &str = "tree";
const PRIVATE_GIT_DIR: &str = "worktrees/tree";

/// Where a tree's parts are.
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
}

/// A tree, with the means to run git on its private folder.
#[derive(Clone)]
pub struct JobTree {
    pub layout: TreeLayout,
    /// The tree as jobs see it.
    pub inside: WorkingTree,
    sandbox: Arc<dyn Launcher>,
}

/// What the runner knows of a tree's two git folders.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Record {
    /// The private folder may hold work that the clone lacks.
    is_entered: bool,
    /// The card's branch. It is the only one of the clone's that the tree can move.
    branch: Option<BranchName>,
    /// Where each folder stood when they last agreed.
    registered: Option<Position>,
    private: Option<Position>,
    /// A digest of the private folder's key files, when git last worked on it and updated its base.
    usable_with: Option<String>,
    /// The clone's tags that the private folder has been given.
    tags: BTreeMap<String, String>,
    submodules: Vec<Submodule>,
    nested: Vec<Nested>,
}

impl TreeLayout {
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

    /// Holds a folder for each card, and in that one for each node.
    pub fn node_files(&self) -> PathBuf {
        self.private.join("nodes")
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

    fn point_at(&self, git_dir: &Path) -> Result<()> {
        let pointer = format!("gitdir: {}\n", git_dir.display());
        JobFolder::open(&self.tree)?.write(".git", pointer)
    }

    fn register(&self) -> Result<()> {
        std::fs::create_dir_all(&self.private)?;
        worktrees::add(&self.repo.common_dir, &self.name, &self.tree, &self.scratch())
    }

    fn registered(&self) -> PathBuf {
        self.repo.common_dir.join("worktrees").join(&self.name)
    }

    /// The clone's refs that keep what the private repository borrows from the person's `git gc`.
    fn pins(&self) -> String {
        format!("refs/relay/trees/{}", self.name)
    }

    fn scratch(&self) -> PathBuf {
        self.private.join("scratch")
    }

    /// git for this tree, whatever its `.git` may say.
    fn git_of(&self, git_dir: &Path) -> Git {
        Git::at(&self.tree)
            .with_variable("GIT_DIR", git_dir)
            .with_variable("GIT_WORK_TREE", &self.tree)
    }

    /// Changes the record, and keeps other threads and processes from the git folders meanwhile.
    /// What `change` has done is saved even if it then fails.
    fn with_record<T>(&self, change: impl FnOnce(&mut Record) -> Result<T>) -> Result<T> {
        std::fs::create_dir_all(&self.private)?;
        let lock = File::create(self.private.join("lock"))?;
        lock.lock()?;
        let saved = super::read_if_there(&self.record_file())?.unwrap_or_else(|| b"{}".to_vec());
        let mut record: Record = serde_json::from_slice(&saved)
            .with_context(|| format!("{} is damaged. Remove it", self.record_file().display()))?;
        let outcome = change(&mut record);
        if serde_json::to_vec(&record)? != saved {
            self.save(&record)?;
        }
        // A child that another thread has just forked shares the lock until it starts its program.
        lock.unlock()?;
        outcome
    }

    fn save(&self, record: &Record) -> Result<()> {
        replace_file(&self.record_file(), &serde_json::to_vec(record)?)
    }

    fn record_file(&self) -> PathBuf {
        self.private.join("record.json")
    }
}

impl JobTree {
    /// `sandbox` runs commands where they can write the tree and its private repository.
    pub fn new(layout: TreeLayout, sandbox: Arc<dyn Launcher>) -> JobTree {
        let git = layout
            .git_of(&layout.git_dir())
            .with_variable("GIT_CONFIG_GLOBAL", layout.global_settings_file())
            .through(Arc::clone(&sandbox));
        let inside = WorkingTree {
            path: layout.tree.clone(),
            git,
            common_dir: layout.git_common_dir(),
            git_dir: PRIVATE_GIT_DIR.into(),
        };
        JobTree { layout, inside, sandbox }
    }

    /// Moves a clean tree to `commit`, with its submodules: on `branch`, or else detached.
    pub fn check_out(&self, branch: Option<&BranchName>, commit: &CommitId) -> Result<()> {
        self.inside.check_out(branch, commit)?;
        self.inside.update_submodules()
    }

    /// Sets the loose files aside in the clone, and leaves the tree clean.
    pub fn salvage_loose_files(&self, owner: &str) -> Result<Option<Salvage>> {
        let import = |commit: &CommitId| self.import(&[commit.as_str()]);
        let salvage = self.inside.salvage_loose_files(&self.layout.repo, owner, import)?;
        if salvage.is_some() {
            self.inside.update_submodules()?;
        }
        Ok(salvage)
    }

    /// Keeps these ignored files of a tree that has no loose ones, and removes them.
    pub fn salvage_ignored_files(&self, owner: &str, files: &[String]) -> Result<Option<Salvage>> {
        if files.is_empty() {
            return Ok(None);
        }
        let add = ["update-index", "--add", "-z", "--stdin"];
        self.inside.git.run_with_input(&add, files.join("\0").as_bytes())?;
        self.salvage_loose_files(owner)
    }

    /// Keeps one of the tree's commits in the clone, unless some ref there already leads to it.
    pub fn salvage_commit(&self, owner: &str, commit: &CommitId) -> Result<Option<Salvage>> {
        self.import(&[commit.as_str()])?;
        self.layout.repo.salvage_commit(owner, commit)
    }

    /// Keeps those of the commits that the tree has been at which it no longer holds.
    pub fn salvage_dropped_commits(
        &self,
        owner: &str,
        visited: &[CommitId],
    ) -> Result<Vec<Salvage>> {
        let head = self.inside.head()?;
        let mut left: Vec<_> = visited.iter().filter(|commit| **commit != head).collect();
        if left.is_empty() {
            return Ok(Vec::new());
        }
        let mut list = vec!["rev-list", "--ignore-missing"];
        list.extend(left.iter().map(|commit| commit.as_str()));
        list.extend(["--not", head.as_str(), "--"]);
        let not_held = self.inside.git.run(&list)?;
        left.retain(|commit| not_held.contains(commit.as_str()));
        self.import(&[head.as_str()])?;
        let imported = self.import_what_git_accepts(&left)?;
        self.layout.repo.salvage_dropped_commits(owner, &imported, &head)
    }

    /// Keeps the private repository's stashes and branches, which would go with the tree.
    pub fn salvage_stashes_and_branches(&self, owner: &str) -> Result<Vec<Salvage>> {
        let git = &self.inside.git;
        let mut tips = Vec::new();
        if !self.inside.surely_lacks("refs/stash")? {
            tips = git.list_commits(&["stash", "list", "--no-show-signature", "--format=%H"])?;
        }
        tips.extend(git.list_commits(&["rev-list", "--no-walk", "HEAD", "--branches", "--"])?);
        let mut kept = Vec::new();
        for tip in tips {
            kept.extend(self.salvage_commit(owner, &tip)?);
        }
        Ok(kept)
    }

    /// Removes the locks of a git that was killed. No process of a job may be at work in the tree.
    pub fn remove_stale_locks(&self) -> Result<()> {
        let private = JobFolder::open(&self.layout.git_common_dir())?;
        let mut folders = vec![PathBuf::new(), PRIVATE_GIT_DIR.into(), "refs".into()];
        while let Some(folder) = folders.pop() {
            for path in private.entries(&folder)? {
                if path.extension().is_some_and(|extension| extension == "lock") {
                    private.remove(path)?;
                } else if path.starts_with("refs") && !path.starts_with("refs/tags") {
                    folders.push(path);
                }
            }
        }
        self.layout.remove_stale_locks_in_the_clone()
    }

    /// Copies a file or a folder into the tree. That is done in the sandbox, since the card may have
    /// a link on the way to that name.
    pub fn copy_in(&self, source: &Path, name: &str) -> Result<()> {
        let script = r#"mkdir -p -- "$(dirname -- "$2")" && cp -pRH -- "$1" "$2""#;
        let argv = [
            "/bin/sh".into(),
            "-c".into(),
            script.into(),
            "copy".into(),
            source.into(),
            name.into(),
        ];
        let invocation = Invocation {
            argv: argv.into(),
            directory: self.layout.tree.clone(),
            variables: Vec::new(),
            input: None,
        };
        let exit = self.sandbox.run(invocation, &mut std::io::sink())?;
        ensure!(exit.code == 0, "Could not copy {name}: {}", exit.errors.trim());
        Ok(())
    }
}
