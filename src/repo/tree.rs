//! A working tree: where it stands, what is loose in it, and how it is moved.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use git2::Repository;
use itertools::Itertools;

use super::git::{self, Git};
use super::{JobFolder, Repo};
use crate::model::ids::{BranchName, CommitId};
use crate::model::input::limits::MIB;

/// Folders that tools fill and nobody commits. Any folder with a `CACHEDIR.TAG` is another.
const CACHES: [&str; 3] = ["node_modules", "__pycache__", ".venv"];
const IGNORE_FILE_BYTES_MAX: usize = 64 * MIB;
/// Git keeps one of these in a tree's git folder while a rebase goes on.
pub(super) const REBASE_FOLDERS: [&str; 2] = ["rebase-merge", "rebase-apply"];

/// A working tree, with the git that is run in it. Jobs can write its files.
#[derive(Clone)]
pub struct WorkingTree {
    pub path: PathBuf,
    pub(super) git: Git,
    /// The repository's folder, and the way from there to this tree's own git folder.
    pub(super) common_dir: PathBuf,
    pub(super) git_dir: PathBuf,
}

impl WorkingTree {
    /// Opens the tree as a shell node finds it. It fails for a folder that has lost its `.git`, where
    /// git would walk up to another repository.
    pub fn open(path: &Path) -> Result<WorkingTree> {
        let repository = Repository::open(path)
            .with_context(|| format!("{} is no longer a worktree", path.display()))?;
        let common_dir = repository.commondir().canonicalize()?;
        let git_dir = repository.path().canonicalize()?;
        Ok(WorkingTree {
            path: path.to_owned(),
            git: Git::at(path)
                .with_variable("GIT_DIR", &git_dir)
                .with_variable("GIT_WORK_TREE", path),
            git_dir: git_dir.strip_prefix(&common_dir)?.to_owned(),
            common_dir,
        })
    }

    /// The clone that a tree from [`WorkingTree::open`] is a worktree of. Its git folder cannot tell which
    /// of its checkouts is the person's, or even where that is, so `checkout` names it if it can.
    pub fn repo(&self, checkout: Option<&Path>) -> Result<Repo> {
        Repo::discover(checkout.unwrap_or(&self.common_dir))
    }

    pub fn files(&self) -> Result<JobFolder> {
        JobFolder::open(&self.path)
    }

    /// Whether `newer` holds `older`.
    pub fn is_ancestor(&self, older: &CommitId, newer: &CommitId) -> Result<bool> {
        let check = ["merge-base", "--is-ancestor", older.as_str(), newer.as_str()];
        Ok(self.git.optional_output(&check)?.is_some())
    }

    /// Puts HEAD at a commit, on no branch. The files stay as they are.
    pub fn detach_at(&self, commit: &CommitId) -> Result<()> {
        self.git.run(&["update-ref", "--no-deref", "HEAD", commit.as_str()])
    }

    /// Puts HEAD on a branch. The files stay as they are.
    pub(super) fn attach_to(&self, branch: &BranchName) -> Result<()> {
        self.git.run(&["symbolic-ref", "HEAD", &branch.full_ref()])
    }

    pub fn is_rebasing(&self) -> Result<bool> {
        let git_folder = JobFolder::open(&self.common_dir)?;
        for folder in REBASE_FOLDERS {
            if git_folder.metadata(self.git_dir.join(folder))?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The loose files: changed and untracked paths that are not ignored. An untracked folder ends in `/`.
    pub fn loose(&self) -> Result<Vec<String>> {
        self.without_caches(&self.status()?.changed)
    }

    /// Leaves caches out of a list of changed paths, and has git ignore them from now on.
    pub(super) fn without_caches(&self, changed: &[PathBuf]) -> Result<Vec<String>> {
        let mut loose = Vec::new();
        for path in changed {
            let path = path.to_string_lossy().into_owned();
            if path.ends_with('/') && self.is_a_cache(path.as_ref())? {
                self.add_ignore_rules(&path, "*")?;
            } else {
                loose.push(path);
            }
        }
        Ok(loose)
    }

    /// Has an untracked folder ignore the files that it holds now, but none that is added later.
    pub fn ignore_what_is_in(&self, folder: &str) -> Result<()> {
        if self.files()?.metadata(Path::new(folder).join(".git"))?.is_some() {
            return self.add_ignore_rules(folder, "*");
        }
        let pathspec = format!(":(literal){folder}");
        let listing = self.git.output(&[
            "ls-files",
            "-z",
            "--others",
            "--exclude-standard",
            "--",
            &pathspec,
        ])?;
        let files = git::fields(&listing).filter_map(|path| path.strip_prefix(folder));
        let rules = files.chain([".gitignore"]).map(ignore_rule_for).join("\n");
        self.add_ignore_rules(folder, &rules)
    }

    pub fn ignores(&self, path: &str) -> Result<bool> {
        Ok(self.git.optional_output(&["check-ignore", "--quiet", "--", path])?.is_some())
    }

    pub fn restore_if_tracked(&self, path: &str) -> Result<()> {
        let path = format!(":(literal){path}");
        if !self.git.output(&["ls-files", "--", &path])?.is_empty() {
            self.git.run(&["restore", "--source=HEAD", "--staged", "--worktree", "--", &path])?;
        }
        Ok(())
    }

    /// Moves a clean tree to `commit`: on `branch`, which is set to it, or else detached.
    pub fn check_out(&self, branch: Option<&BranchName>, commit: &CommitId) -> Result<()> {
        let Err(failure) = self.git.try_output(&checkout_arguments(&[], branch, commit))? else {
            return Ok(());
        };
        // git protects a file that it calls modified, though nobody has edited it.
        let status = self.status()?;
        if status.unedited.is_empty() || !status.changed.is_empty() {
            return Err(failure.into());
        }
        self.force_check_out(branch, commit)
    }

    /// Moves the tree to `commit` in the same way, and drops any change to a tracked file.
    pub(super) fn force_check_out(
        &self,
        branch: Option<&BranchName>,
        commit: &CommitId,
    ) -> Result<()> {
        self.git.run(&checkout_arguments(&["--force"], branch, commit))
    }

    /// Goes back to a branch, and drops any change to a tracked file.
    pub fn force_onto(&self, branch: &BranchName) -> Result<()> {
        let checkout =
            ["checkout", "--quiet", "--no-recurse-submodules", "--force", branch.as_str(), "--"];
        self.git.run(&checkout)
    }

    /// Commits HEAD's files again as one commit on top of `parent`, with the repository's hooks.
    pub fn squash_onto(&self, parent: &CommitId, message: &str) -> Result<()> {
        self.git.run(&["reset", "--quiet", "--soft", parent.as_str()])?;
        let commit = ["commit", "--quiet", "--cleanup=whitespace", "--message", message];
        self.git.with_hooks().writing_utf8().run(&commit)
    }

    /// Adds trailers to the last commit, with the repository's hooks.
    pub fn add_trailers(&self, trailers: &[String]) -> Result<()> {
        let mut amend = vec!["commit", "--quiet", "--amend", "--allow-empty", "--no-edit"];
        amend.push("--cleanup=whitespace");
        for trailer in trailers {
            amend.extend(["--trailer", trailer]);
        }
        self.git.with_hooks().run(&amend)
    }

    pub fn update_submodules(&self) -> Result<()> {
        if self.has_submodules()? {
            self.git.run(&["submodule", "update", "--quiet", "--init", "--recursive"])?;
        }
        Ok(())
    }

    /// Whether any submodule has a file that its commit does not, ignored or not.
    pub fn has_extra_files_in_submodules(&self) -> Result<bool> {
        if !self.has_submodules()? {
            return Ok(false);
        }
        let each = [
            "submodule",
            "foreach",
            "--quiet",
            "--recursive",
            "git ls-files --others --modified --directory",
        ];
        Ok(!self.git.output(&each)?.is_empty())
    }

    pub(super) fn has_submodules(&self) -> Result<bool> {
        Ok(self.files()?.metadata(".gitmodules")?.is_some())
    }

    pub(super) fn conflicts(&self) -> Result<Vec<String>> {
        let listing = self.git.output(&["diff", "--name-only", "-z", "--diff-filter=U"])?;
        Ok(git::fields(&listing).map(str::to_owned).collect())
    }

    fn is_a_cache(&self, folder: &Path) -> Result<bool> {
        let has_a_caches_name = CACHES.iter().any(|name| folder.ends_with(name));
        Ok(has_a_caches_name || self.files()?.metadata(folder.join("CACHEDIR.TAG"))?.is_some())
    }

    /// Adds rules in the untracked folder itself, which needs no change to any tracked file.
    fn add_ignore_rules(&self, folder: &str, rules: &str) -> Result<()> {
        let files = self.files()?;
        let name = Path::new(folder).join(".gitignore");
        let mut text = Vec::new();
        if files.is_a_file(&name)? {
            text = files.read(&name, IGNORE_FILE_BYTES_MAX)?.unwrap_or_default();
        }
        text.extend(format!("\n{rules}\n").bytes());
        files.write(name, text)
    }
}

/// The line of a `.gitignore` that matches one path and no other.
pub(super) fn ignore_rule_for(path: &str) -> String {
    let mut rule = String::from("/");
    for character in path.chars() {
        match character {
            '\\' | '*' | '?' | '[' | ' ' => rule.extend(['\\', character]),
            '\n' => rule.push('?'),
            _ => rule.push(character),
        }
    }
    rule
}

fn checkout_arguments<'a>(
    options: &[&'a str],
    branch: Option<&'a BranchName>,
    commit: &'a CommitId,
) -> Vec<&'a str> {
    let mut arguments = vec!["checkout", "--quiet", "--no-recurse-submodules"];
    arguments.extend(options);
    match branch {
        Some(branch) => arguments.extend(["--no-track", "-B", branch.as_str()]),
        None => arguments.push("--detach"),
    }
    arguments.extend([commit.as_str(), "--"]);
    arguments
}
