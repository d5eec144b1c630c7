//! One of Relay's worktrees: where it stands, and what is loose in it.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use git2::Repository;

use super::git::{self, Git};

/// Folders that tools fill and nobody commits. Any folder with a `CACHEDIR.TAG` is another.
const CACHES: [&str; 3] = ["node_modules", "__pycache__", ".venv"];
const LOCK_AGE_MAX: std::time::Duration = std::time::Duration::from_secs(5);
/// Git keeps one of these in a tree's git folder while a rebase goes on.
pub(super) const REBASE_FOLDERS: [&str; 2] = ["rebase-merge", "rebase-apply"];

#[derive(Clone, Debug)]
pub struct Tree {
    pub path: PathBuf,
    /// The tree's own folder inside the clone's `.git`.
    pub git_dir: PathBuf,
}

impl Tree {
    /// Fails for a folder that has lost its `.git`, where git would walk up to another repository.
    pub fn open(path: &Path) -> Result<Tree> {
        let repository = Repository::open(path)
            .with_context(|| format!("{} is no longer a worktree", path.display()))?;
        Ok(Tree { path: path.to_owned(), git_dir: repository.path().canonicalize()? })
    }

    pub fn git(&self) -> Git {
        Git::at(&self.path)
    }

    pub fn head(&self) -> Result<String> {
        Ok(Repository::open(&self.path)?.head()?.peel_to_commit()?.id().to_string())
    }

    /// Each commit that HEAD has been moved to, oldest first.
    pub fn moves(&self) -> Result<Vec<String>> {
        let repository = Repository::open(&self.path)?;
        let log = repository.reflog("HEAD")?;
        let commits = log.iter().rev().map(|entry| entry.id_new());
        Ok(commits.filter(|commit| !commit.is_zero()).map(|commit| commit.to_string()).collect())
    }

    /// `None` when it is detached.
    pub fn branch(&self) -> Result<Option<String>> {
        let repository = Repository::open(&self.path)?;
        let name =
            repository.head().map(|head| String::from_utf8_lossy(head.name_bytes()).into_owned());
        Ok(name.unwrap_or_default().strip_prefix("refs/heads/").map(str::to_owned))
    }

    /// After `git checkout --orphan` there is no commit to work from. The files stay as they are.
    pub fn detach_if_unborn(&self, commit: &str) -> Result<()> {
        if self.head().is_err() {
            self.git().run(&["update-ref", "--no-deref", "HEAD", commit])?;
        }
        Ok(())
    }

    pub fn is_rebasing(&self) -> bool {
        REBASE_FOLDERS.iter().any(|folder| self.git_dir.join(folder).exists())
    }

    /// Where HEAD left the given ref.
    pub fn fork_point(&self, base: &str) -> Result<String> {
        self.git()
            .run(&["merge-base", "HEAD", base])
            .context("The card's branch shares no history with the base")
    }

    /// Changed and untracked paths that are not ignored. An untracked folder ends in `/`.
    pub fn loose(&self) -> Result<Vec<String>> {
        let status = [
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=normal",
            "--ignore-submodules=none",
        ];
        let listing = self.git().run(&status)?;
        let mut loose = Vec::new();
        for path in git::fields(&listing).filter_map(|entry| entry.get(3..)) {
            let folder = self.path.join(path);
            let has_a_caches_name = CACHES.iter().any(|name| folder.ends_with(name));
            if path.ends_with('/') && (has_a_caches_name || folder.join("CACHEDIR.TAG").exists()) {
                self.add_ignore_rules(path, "*")?;
            } else {
                loose.push(path.to_owned());
            }
        }
        Ok(loose)
    }

    /// Has an untracked folder ignore the files that it holds now, but none that is added later.
    pub fn ignore_what_is_in(&self, folder: &str) -> Result<()> {
        let listing = Git::at(&self.path.join(folder)).run(&[
            "ls-files",
            "-z",
            "--others",
            "--exclude-standard",
        ])?;
        let files: Vec<_> = git::fields(&listing).chain([".gitignore"]).collect();
        if self.path.join(folder).join(".git").exists() {
            return self.add_ignore_rules(folder, "*");
        }
        let literally = |c: char| {
            if "\\*?[ ".contains(c) { format!("\\{c}") } else { c.to_string().replace('\n', "?") }
        };
        let rules: Vec<_> = files
            .iter()
            .map(|file| format!("/{}", file.chars().map(literally).collect::<String>()))
            .collect();
        self.add_ignore_rules(folder, &rules.join("\n"))
    }

    /// In the untracked folder itself, which needs no change to any tracked file.
    fn add_ignore_rules(&self, folder: &str, rules: &str) -> Result<()> {
        let mut file = std::fs::File::options()
            .create(true)
            .append(true)
            .open(self.path.join(folder).join(".gitignore"))?;
        Ok(writeln!(file, "\n{rules}")?)
    }

    pub fn restore_if_tracked(&self, path: &str) -> Result<()> {
        let path = format!(":(literal){path}");
        if !self.git().run(&["ls-files", "--", &path])?.is_empty() {
            self.git().run(&["restore", "--source=HEAD", "--staged", "--worktree", "--", &path])?;
        }
        Ok(())
    }

    pub fn ignores(&self, path: &str) -> bool {
        self.git().succeeds(&["check-ignore", "--quiet", "--", path])
    }

    /// Only once the job's processes are gone: until then, one of them may hold the lock.
    pub fn remove_stale_locks(&self) {
        let own = self.git_dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let locks =
            own.filter(|path| path.extension().is_some_and(|extension| extension == "lock"));
        // A person's git may hold the branch's lock, but only for a moment.
        let is_old = |lock: &PathBuf| {
            lock.metadata()
                .and_then(|about| about.modified())
                .is_ok_and(|at| at.elapsed().is_ok_and(|age| age > LOCK_AGE_MAX))
        };
        let of_the_branch = self
            .branch()
            .ok()
            .flatten()
            .map(|branch| self.git_dir.join(format!("../../refs/heads/{branch}.lock")));
        for lock in locks.chain(of_the_branch.filter(is_old)) {
            std::fs::remove_file(lock).ok();
        }
    }

    /// Moves a clean tree to `commit`: on `branch`, which is set to it, or else detached.
    pub fn check_out(&self, branch: Option<&str>, commit: &str) -> Result<()> {
        match branch {
            Some(branch) => self.git().run(&[
                "checkout",
                "--quiet",
                "--no-track",
                "-B",
                branch,
                commit,
                "--",
            ])?,
            None => self.git().run(&["checkout", "--quiet", "--detach", commit, "--"])?,
        };
        self.fill_submodules()
    }

    pub fn fill_submodules(&self) -> Result<()> {
        if self.path.join(".gitmodules").exists() {
            self.git().run(&["submodule", "update", "--quiet", "--init", "--recursive"])?;
        }
        Ok(())
    }

    /// Leaves a conflict in place, for the caller to look at and abort.
    pub fn rebase(&self, onto: &str) -> Result<()> {
        self.git().with_hooks().run(&[
            "rebase",
            "--no-update-refs",
            "--no-autostash",
            "--no-autosquash",
            onto,
        ])?;
        self.fill_submodules()
    }

    pub fn abandon_a_rebase(&self, branch: &str) -> Result<()> {
        // git cannot abort one that was stopped before it had written down where it began.
        if self.is_rebasing() && !self.git().succeeds(&["rebase", "--abort"]) {
            self.git().run(&["rebase", "--quit"])?;
            self.git().run(&["checkout", "--quiet", "--force", branch, "--"])?;
        }
        Ok(())
    }

    pub fn holds(&self, commits: &[String]) -> bool {
        commits.iter().all(|commit| self.git().is_ancestor(commit, "HEAD"))
    }

    /// Without its filter, git would fill the tree with pointers and say nothing.
    pub(super) fn refuse_lfs_pointers(&self) -> Result<()> {
        let git = self.git();
        ensure!(
            !git.head_uses_lfs()
                || git.succeeds(&["config", "--get-regexp", "^filter.lfs.(process|smudge)$"]),
            "This repository uses Git LFS, which is not set up on this runner. Install it, and run `git lfs install`."
        );
        Ok(())
    }
}
