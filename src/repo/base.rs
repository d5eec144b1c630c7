//! The branch that cards start from and land on.

use std::fmt;

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;

use super::{Git, Repo};
use crate::model::card::check_branch_name;

const USUAL_TRUNKS: [&str; 3] = ["main", "master", "trunk"];

#[derive(Clone, Debug, PartialEq)]
pub struct Base {
    pub remote: Option<String>,
    pub branch: String,
}

impl Base {
    /// The remote's default branch, or with no remote, the local trunk.
    pub fn detect(repo: &Repo) -> Result<Base> {
        let remotes = remotes(repo)?;
        let remote = remotes.iter().find(|name| *name == "origin").or(remotes.first());
        let current = repo.git().run(&["symbolic-ref", "--short", "HEAD"]).ok();
        let current_if_usual = current.as_deref().filter(|name| USUAL_TRUNKS.contains(name));
        let stated = remote.and_then(|remote| default_branch(repo, remote));
        if let Some(branch) = stated {
            return Ok(Base { remote: remote.cloned(), branch });
        }
        for branch in current_if_usual.into_iter().chain(USUAL_TRUNKS).chain(current.as_deref()) {
            let base = Base { remote: remote.cloned(), branch: branch.to_owned() };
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
    pub fn named(repo: &Repo, name: &str) -> Result<Base> {
        let on_a_remote = remotes(repo)?.into_iter().find_map(|remote| {
            let branch = name.strip_prefix(&remote)?.strip_prefix('/')?.to_owned();
            Some(Base { remote: Some(remote), branch })
        });
        let base = on_a_remote.unwrap_or_else(|| Base { remote: None, branch: name.to_owned() });
        if base.remote.is_some() {
            check_branch_name(&base.branch)?;
        } else if repo.tip(name)?.is_none() {
            bail!(
                "The base {name:?} is neither a branch nor REMOTE/BRANCH. Correct \"base\" in .relay/runner.json."
            );
        }
        Ok(base)
    }

    pub fn full_ref(&self) -> String {
        match &self.remote {
            Some(remote) => format!("refs/remotes/{remote}/{}", self.branch),
            None => format!("refs/heads/{}", self.branch),
        }
    }

    /// Returns the base's commit, fresh from the remote if there is one.
    pub fn fetch(&self, repo: &Repo) -> Result<String> {
        // Cards that start together would otherwise race for the same ref's lock.
        static TURN: Mutex<()> = Mutex::new(());
        if let Some(remote) = &self.remote {
            let _turn = TURN.lock();
            let refspec = format!("+refs/heads/{}:{}", self.branch, self.full_ref());
            let fetch = [
                "fetch",
                "--quiet",
                "--no-tags",
                "--no-write-fetch-head",
                "--no-recurse-submodules",
                "--",
            ];
            repo.reaching(remote, repo.git())?.run(&[&fetch[..], &[remote, &refspec]].concat()).with_context(|| {
                format!("Could not fetch {self}. Check that `git fetch {remote}` works here without a prompt")
            })?;
        }
        self.commit(repo)
    }

    pub fn commit(&self, repo: &Repo) -> Result<String> {
        repo.commit_of(&self.full_ref())?
            .with_context(|| format!("The base {self} does not exist in this clone."))
    }

    /// The same remote's copy of another branch.
    pub fn sibling(&self, branch: &str) -> Base {
        Base { remote: self.remote.clone(), branch: branch.to_owned() }
    }

    /// The remote's branches whose names begin with this one.
    pub fn branches_like(&self, repo: &Repo, name: &str) -> Result<Vec<String>> {
        let Some(remote) = &self.remote else { return Ok(Vec::new()) };
        // If the remote is out of reach, the fetch that follows says so.
        let listing = repo
            .reaching(remote, repo.git())?
            .run(&["ls-remote", "--heads", "--", remote, &format!("{name}*")])
            .unwrap_or_default();
        Ok(listing
            .lines()
            .filter_map(|line| Some(line.split_once("refs/heads/")?.1.to_owned()))
            .collect())
    }

    /// How many commits the local trunk has that the remote's lacks. Cards will not see them.
    pub fn unpushed(&self, repo: &Repo) -> usize {
        let range = format!("{}..refs/heads/{}", self.full_ref(), self.branch);
        repo.git()
            .run(&["rev-list", "--count", &range])
            .ok()
            .and_then(|count| count.parse().ok())
            .unwrap_or(0)
    }
}

impl fmt::Display for Base {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.remote {
            Some(remote) => write!(f, "{remote}/{}", self.branch),
            None => f.write_str(&self.branch),
        }
    }
}

impl Repo {
    /// A remote that is a relative path is relative to the main checkout, not to a worktree.
    pub(super) fn reaching(&self, remote: &str, git: Git) -> Result<Git> {
        let url = git.run(&["remote", "get-url", "--", remote])?;
        let repository = self.open()?;
        let place = repository.workdir().unwrap_or(repository.path()).join(&url);
        let is_relative = !url.starts_with('/') && !url.contains(':') && place.exists();
        Ok(if is_relative {
            git.configured(format!("url.{}.insteadOf={url}", place.display()))
        } else {
            git
        })
    }
}

fn remotes(repo: &Repo) -> Result<Vec<String>> {
    Ok(repo.git().run(&["remote"])?.lines().map(str::to_owned).collect())
}

fn default_branch(repo: &Repo, remote: &str) -> Option<String> {
    let prefix = format!("refs/remotes/{remote}/");
    if let Ok(known) = repo.git().run(&["symbolic-ref", &format!("{prefix}HEAD")]) {
        return known.strip_prefix(&prefix).map(str::to_owned);
    }
    let listing = repo.git().run(&["ls-remote", "--symref", "--", remote, "HEAD"]).ok()?;
    listing.strip_prefix("ref: refs/heads/")?.split_once('\t').map(|(branch, _)| branch.to_owned())
}
