//! The branch that cards start from and land on.

use std::fmt;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::remote::default_branch_in;
use super::{DirectLauncher, Remote, RemoteOutage, Repo, WorkingTree, quick_command};
use crate::model::ids::{BranchName, CommitId};

const USUAL_TRUNKS: [&str; 3] = ["main", "master", "trunk"];

/// The branch that cards start from and land on: a branch of a remote, or a local one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BaseBranch {
    pub remote: Option<String>,
    pub branch: BranchName,
    /// Nobody named it, so it changes with the remote's default branch.
    #[serde(default)]
    is_detected: bool,
}

impl BaseBranch {
    /// The remote's default branch as the clone last heard of it, or with no remote, the local trunk.
    pub fn detect(repo: &Repo) -> Result<BaseBranch> {
        let remotes = repo.remotes()?;
        let remote = remotes.iter().find(|name| *name == "origin").or(remotes.first());
        if let Some(name) = remote
            && let Some(branch) =
                Remote::new(repo, name, Arc::new(DirectLauncher)).default_branch()?
        {
            return Ok(BaseBranch { remote: Some(name.clone()), branch, is_detected: true });
        }
        let current =
            repo.git().optional_output(&["symbolic-ref", "--quiet", "--short", "HEAD"])?;
        for branch in likely_trunks(current.as_deref()) {
            let base =
                BaseBranch { remote: remote.cloned(), branch: branch.parse()?, is_detected: true };
            if repo.commit_of(&base.full_ref())?.is_some() {
                return Ok(base);
            }
        }
        let how = "set \"base\" in .relay/runner.json";
        match remote {
            Some(remote) => bail!(
                "The remote {remote} is empty or out of reach, so there is no branch to land on. Run \
                 `git push -u {remote} HEAD`, or to land locally, {how} to a local branch."
            ),
            None => bail!("Relay cannot tell which branch is the trunk. Check it out, or {how}."),
        }
    }

    /// Reads `origin/main` or `main`.
    pub fn named(repo: &Repo, name: &str) -> Result<BaseBranch> {
        for remote in repo.remotes()? {
            if let Some(branch) = name.strip_prefix(&format!("{remote}/")) {
                return Ok(BaseBranch {
                    remote: Some(remote),
                    branch: branch.parse()?,
                    is_detected: false,
                });
            }
        }
        if let Ok(branch) = name.parse()
            && repo.tip(&branch)?.is_some()
        {
            return Ok(BaseBranch { remote: None, branch, is_detected: false });
        }
        bail!(
            "The base {name:?} is neither a branch nor REMOTE/BRANCH. Correct \"base\" in \
             .relay/runner.json."
        )
    }

    /// The remote whose default branch this base follows, if it follows one.
    pub fn followed_remote(&self, repo: &Repo) -> Result<Option<&str>> {
        match &self.remote {
            Some(remote) if self.is_detected && !is_a_checkout(&repo.remote_url(remote)?) => {
                Ok(Some(remote))
            }
            _ => Ok(None),
        }
    }

    /// The branch that the remote now calls its default, if this base was detected and is another.
    /// A remote that does not answer at once names none.
    pub fn successor(&self, repo: &Repo) -> Result<Option<BaseBranch>> {
        let Some(remote) = self.followed_remote(repo)? else { return Ok(None) };
        let list = repo.git().invocation(&["ls-remote", "--symref", "--", remote, "HEAD"]);
        let listing = match quick_command::run(&mut DirectLauncher::command(list)) {
            Ok((_, listing)) => listing,
            Err(error) if error.kind() == ErrorKind::TimedOut => {
                return Err(RemoteOutage::new(remote, "it did not answer").into());
            }
            Err(error) => return Err(error.into()),
        };
        match default_branch_in(&listing)? {
            Some(branch) if branch != self.branch => {
                Ok(Some(BaseBranch { branch, ..self.clone() }))
            }
            _ => Ok(None),
        }
    }

    /// Fetches it, and notes it as the remote's default, as `git remote set-head` does. It is then
    /// detected even while the remote is out of reach.
    pub fn make_the_default(&self, repo: &Repo) -> Result<()> {
        let remote = self.remote.as_ref().context("a default branch is a remote's")?;
        Remote::new(repo, remote, Arc::new(DirectLauncher))
            .fetch(&self.branch)?
            .with_context(|| format!("{remote} has no branch {}", self.branch))?;
        let head = format!("refs/remotes/{remote}/HEAD");
        repo.git().run(&["symbolic-ref", &head, &self.full_ref()])
    }

    /// The clone's ref for it, such as `refs/remotes/origin/main`.
    pub fn full_ref(&self) -> String {
        match &self.remote {
            Some(remote) => format!("refs/remotes/{remote}/{}", self.branch),
            None => self.branch.full_ref(),
        }
    }

    /// Its commit, as of the last fetch.
    pub fn commit(&self, repo: &Repo) -> Result<CommitId> {
        repo.commit_of(&self.full_ref())?
            .with_context(|| format!("The base {self} does not exist in this clone."))
    }

    /// The same remote's copy of another branch.
    pub fn sibling(&self, branch: &BranchName) -> BaseBranch {
        BaseBranch { remote: self.remote.clone(), branch: branch.clone(), is_detected: false }
    }

    /// How many commits the local trunk has that the remote's lacks. Cards will not see them.
    pub fn unpushed(&self, repo: &Repo) -> Result<usize> {
        match (repo.commit_of(&self.full_ref())?, repo.tip(&self.branch)?) {
            (Some(pushed), Some(local)) => repo.count_between(&pushed, &local),
            _ => Ok(0),
        }
    }
}

impl WorkingTree {
    /// Where HEAD leaves the base.
    pub fn fork_point(&self, base: &BaseBranch) -> Result<CommitId> {
        let fork = self.git.optional_commit(&["merge-base", "HEAD", &base.full_ref()])?;
        fork.context("The card's branch shares no history with the base.")
    }
}

/// Whether a remote is someone's working folder, whose HEAD is only the branch that they are on.
fn is_a_checkout(url: &str) -> bool {
    let path = Path::new(url.trim_start_matches("file://"));
    path.is_absolute() && (path.ends_with(".git") || path.join(".git").exists())
}

/// The names to try, the likeliest first. `current` is the branch that is checked out.
fn likely_trunks(current: Option<&str>) -> Vec<&str> {
    let mut names = USUAL_TRUNKS.to_vec();
    match current {
        Some(current) if USUAL_TRUNKS.contains(&current) => names.insert(0, current),
        Some(current) => names.push(current),
        None => {}
    }
    names
}

impl fmt::Display for BaseBranch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.remote {
            Some(remote) => write!(f, "{remote}/{}", self.branch),
            None => self.branch.fmt(f),
        }
    }
}
