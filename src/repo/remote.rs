//! One of the clone's remotes. These operations use the person's credentials.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};

use super::launcher::{DirectLauncher, Launcher};
use super::{Git, GitFailure, RemoteOutage, Repo, WorkingTree, brief, git};
use crate::model::ids::{BranchName, CommitId};

/// A person waits for this answer before the board is up.
const SILENCE_AT_THE_START_MAX: Duration = Duration::from_secs(5);
/// Whatever the person's settings, it changes no ref but the one that is named. Its progress is
/// for the watchdog.
const FETCH: [&str; 7] = [
    "fetch",
    "--progress",
    "--no-tags",
    "--no-prune",
    "--no-prune-tags",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
];

/// A remote, and how git is run to reach it.
pub struct Remote {
    repo: Repo,
    name: String,
    git: Git,
}

impl Repo {
    pub fn remotes(&self) -> Result<Vec<String>> {
        Ok(git::lines(&self.git().run(&["remote"])?))
    }

    /// Every address in the clone's settings, any of which may hold a credential.
    pub fn addresses(&self) -> Result<Vec<String>> {
        let mut addresses = Vec::new();
        for setting in self.settings()? {
            match setting.parts() {
                ("url", Some(address), _) => addresses.push(address.to_owned()),
                (_, _, "url" | "pushurl" | "proxy") => addresses.push(setting.value),
                _ => {}
            }
        }
        Ok(addresses)
    }

    /// A remote's address. A relative path is made absolute, since it is from the checkout's top.
    pub fn remote_url(&self, remote: &str) -> Result<String> {
        let url = self.url_as_written(remote)?;
        Ok(self.folder_named_by(&url).unwrap_or(url))
    }

    fn url_as_written(&self, remote: &str) -> Result<String> {
        Ok(self.ask_about_settings(&["remote", "get-url", "--", remote])?.unwrap_or_default())
    }

    /// The setting that lets git find a remote with a relative path from a worktree too.
    pub(super) fn relative_url_rule(&self, remote: &str) -> Result<Option<(String, String)>> {
        let url = self.url_as_written(remote)?;
        Ok(self.folder_named_by(&url).map(|folder| (format!("url.{folder}.insteadOf"), url)))
    }

    fn folder_named_by(&self, url: &str) -> Option<String> {
        if url.starts_with('/') || url.contains(':') {
            return None;
        }
        Some(self.root.join(url).canonicalize().ok()?.to_string_lossy().into_owned())
    }
}

impl Remote {
    pub fn new(repo: &Repo, name: &str, launcher: Arc<dyn Launcher>) -> Remote {
        Remote { repo: repo.clone(), name: name.to_owned(), git: repo.git().through(launcher) }
    }

    /// Brings the clone's copy of a branch up to date. `None` means that the remote has no such branch.
    pub fn fetch(&self, branch: &BranchName) -> Result<Option<CommitId>> {
        let copy = format!("refs/remotes/{}/{branch}", self.name);
        let refspec = format!("+refs/heads/{branch}:{copy}");
        let fetch = [&FETCH[..], &["--refmap=", "--", &self.name, &refspec]].concat();
        let is_missing =
            |failure: &GitFailure| failure.message.contains("couldn't find remote ref");
        match self.transfer(&self.git, &fetch, &[]) {
            Ok(_) => self.repo.commit_of(&copy),
            Err(error) if error.downcast_ref().is_some_and(is_missing) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// The commit of each branch that matches one of these patterns, by the branch's name.
    pub fn branches(&self, patterns: &[&str]) -> Result<BTreeMap<BranchName, CommitId>> {
        let list = [&["ls-remote", "--heads", "--", &self.name], patterns].concat();
        let listing = self.transfer(&self.git, &list, &[])?;
        let mut branches = BTreeMap::new();
        for line in listing.lines() {
            if let Some((commit, name)) = line.split_once("\trefs/heads/")
                && let Ok(name) = name.parse()
            {
                branches.insert(name, commit.parse()?);
            }
        }
        Ok(branches)
    }

    /// The branch that it calls its default. One that is empty or out of reach names none.
    pub(super) fn default_branch(&self) -> Result<Option<BranchName>> {
        let prefix = format!("refs/remotes/{}/", self.name);
        if let Some(known) = self.git.ask(&["symbolic-ref", "--quiet", &format!("{prefix}HEAD")])? {
            return Ok(known.strip_prefix(&prefix).map(str::parse).transpose()?);
        }
        let list = ["ls-remote", "--symref", "--", &self.name, "HEAD"];
        let listing = match self.git.transfer(&self.name, SILENCE_AT_THE_START_MAX, &list, &[]) {
            Err(error) if error.is::<RemoteOutage>() || error.is::<GitFailure>() => {
                return Ok(None);
            }
            listing => listing?,
        };
        let named = listing.strip_prefix("ref: refs/heads/").and_then(|rest| rest.split_once('\t'));
        Ok(named.map(|(branch, _)| branch.parse()).transpose()?)
    }

    /// Fetches the files of a commit that a partial clone has so far done without.
    pub fn fetch_missing_files(&self, commit: &CommitId) -> Result<()> {
        let git = self.repo.git();
        let filter = match self.repo.sparse_patterns()? {
            Some(patterns) => {
                let id = git.run_with_input(&["hash-object", "-w", "--stdin"], &patterns)?;
                format!("--filter=sparse:oid={id}")
            }
            None => "--no-filter".to_owned(),
        };
        let list = [
            "rev-list",
            "--objects",
            "--no-walk",
            "--missing=print",
            &filter,
            commit.as_str(),
            "--",
        ];
        let fetch = [&FETCH[..], &["--filter=blob:none", "--stdin", "--", &self.name]].concat();
        // A clone that lacks folders too learns of their files only once it has them.
        let mut asked_for = String::new();
        loop {
            let objects = git.run(&list)?;
            let missing: Vec<_> =
                objects.lines().filter_map(|line| line.strip_prefix('?')).collect();
            let missing = missing.join("\n");
            if missing.is_empty() {
                return Ok(());
            }
            if missing == asked_for {
                bail!("{} does not send the files of {commit} that this clone lacks.", self.name);
            }
            let git = self.git.with_setting("fetch.negotiationAlgorithm=noop");
            self.transfer(&git, &fetch, missing.as_bytes())?;
            asked_for = missing;
        }
    }

    pub fn fetch_lfs_files(&self, commit: &CommitId) -> Result<()> {
        self.transfer(&self.git, &["lfs", "fetch", &self.name, commit.as_str()], &[]).map(drop)
    }

    /// Uploads the LFS files of a push, which is given as git describes it to a `pre-push` hook.
    pub fn push_lfs_files(&self, url: &str, updates: &[u8]) -> Result<()> {
        self.transfer(&self.git, &["lfs", "pre-push", &self.name, url], updates).map(drop)
    }

    /// Pushes a commit as a fast-forward. It is done from a tree, where the hooks expect to be run.
    pub fn push(&self, from: &WorkingTree, commit: &CommitId, branch: &BranchName) -> Result<()> {
        self.push_with(from, &[], commit, branch)
    }

    /// Pushes a commit over exactly the one that the branch is expected at, or as a new branch.
    pub fn push_over(
        &self,
        from: &WorkingTree,
        commit: &CommitId,
        branch: &BranchName,
        expected: Option<&CommitId>,
    ) -> Result<()> {
        let lease = format!(
            "--force-with-lease=refs/heads/{branch}:{}",
            expected.map_or("", CommitId::as_str)
        );
        self.push_with(from, &[&lease], commit, branch)
    }

    /// Checks that a branch can be fetched with no prompt, without changing the clone.
    pub fn try_to_fetch(&self, branch: &BranchName) -> Result<()> {
        let reference = branch.full_ref();
        let listing =
            self.git.invocation(&["ls-remote", "--exit-code", "--", &self.name, &reference]);
        let (status, said) = brief::run(&mut DirectLauncher::command(listing))?;
        match (status.success(), said.is_empty()) {
            (true, _) => Ok(()),
            (false, true) => bail!("{} has no branch {branch}", self.name),
            (false, false) => bail!(said),
        }
    }

    /// Whether it would take a push from someone with no credential. Nothing is pushed. A folder or
    /// an SSH address does not count, since the sandbox keeps jobs from those.
    pub fn takes_a_push_from_anyone(&self, commit: &CommitId) -> Result<bool> {
        let url = without_credentials(&self.repo.remote_url(&self.name)?);
        if !["http://", "https://", "git://"].iter().any(|scheme| url.starts_with(scheme)) {
            return Ok(false);
        }
        // An empty repository and home, so that no helper, header or `.netrc` gives a credential.
        let scratch = tempfile::tempdir()?;
        let git = Git::at(scratch.path())
            .with_variable("HOME", scratch.path())
            .with_variable("XDG_CONFIG_HOME", scratch.path())
            .with_variable("GIT_CONFIG_GLOBAL", "/dev/null")
            .with_variable("GIT_CONFIG_NOSYSTEM", "1")
            .with_variable("GIT_CONFIG_COUNT", "0")
            .with_variable("GIT_ASKPASS", "false");
        git.run(&["init", "--quiet", "--bare", &self.repo.object_format_option()?])?;
        let refspec = format!("{commit}:refs/heads/relay-doctor");
        let push = git
            .with_variable("GIT_OBJECT_DIRECTORY", self.repo.common_dir.join("objects"))
            .invocation(&["push", "--dry-run", "--", &url, &refspec]);
        let (status, _) = brief::run(&mut DirectLauncher::command(push))?;
        Ok(status.success())
    }

    fn push_with(
        &self,
        from: &WorkingTree,
        options: &[&str],
        commit: &CommitId,
        branch: &BranchName,
    ) -> Result<()> {
        // A mirror's remote would take no push of a single branch.
        let mut git =
            from.git.with_hooks().with_setting(format!("remote.{}.mirror=false", self.name));
        if let Some((name, value)) = self.repo.relative_url_rule(&self.name)? {
            git = git.with_setting(format!("{name}={value}"));
        }
        let push = ["push", "--quiet", "--progress", "--no-follow-tags", "--recurse-submodules=no"];
        let refspec = format!("{commit}:refs/heads/{branch}");
        let push = [&push[..], options, &["--", &self.name, &refspec]].concat();
        self.transfer(&git, &push, &[]).map(drop)
    }

    fn transfer(&self, git: &Git, arguments: &[&str], input: &[u8]) -> Result<String> {
        git.transfer(&self.name, self.repo.silence_max()?, arguments, input)
    }
}

/// An address less its user and password. An SSH address keeps its user, which is no secret.
pub fn without_credentials(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let authority = rest.split('/').next().unwrap_or_default();
    match authority.rfind('@') {
        Some(at) if scheme != "ssh" || authority[..at].contains(':') => {
            format!("{scheme}://{}", &rest[at + 1..])
        }
        _ => url.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_address_loses_its_credentials_and_nothing_else() {
        for (url, expected) in [
            ("https://token@host/a@b.git", "https://host/a@b.git"),
            ("http://user:p@ss@host:80/a", "http://host:80/a"),
            ("ssh://git@host/a", "ssh://git@host/a"),
            ("git@host:a", "git@host:a"),
            ("/srv/a@b", "/srv/a@b"),
        ] {
            assert_eq!(super::without_credentials(url), expected);
        }
    }
}
