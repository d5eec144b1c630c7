//! One of the clone's remotes. These operations use the person's credentials.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use itertools::Itertools;

use super::config::ConfigEntry;
use super::launcher::{DirectLauncher, Launcher};
use super::url::without_credentials;
use super::{
    Git, GitFailure, RemoteOutage, Repo, TransferWatchdog, WorkingTree, git, quick_command,
};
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
        Ok(git::lines(&self.git().output(&["remote"])?))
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
        // git need be asked only if a rule may rewrite the address, or if there is not just one.
        let settings = self.settings()?;
        let has_a_rule = settings.iter().any(|setting| setting.parts().0 == "url");
        let is_its_address =
            |setting: &&ConfigEntry| setting.parts() == ("remote", Some(remote), "url");
        let addresses: Vec<_> = settings.iter().filter(is_its_address).collect();
        if !has_a_rule
            && let [only] = addresses[..]
            && !only.value.is_empty()
        {
            return Ok(only.value.clone());
        }
        Ok(self.query_settings(&["remote", "get-url", "--", remote])?.unwrap_or_default())
    }

    /// The setting that lets git find a remote with a relative path from a worktree too.
    pub(super) fn relative_url_rule(&self, remote: &str) -> Result<Option<ConfigEntry>> {
        let url = self.url_as_written(remote)?;
        let Some(folder) = self.folder_named_by(&url) else { return Ok(None) };
        Ok(Some(ConfigEntry::new(format!("url.{folder}.insteadOf"), url)))
    }

    /// The folder that an address names, if it is a relative path to one that exists.
    fn folder_named_by(&self, url: &str) -> Option<String> {
        if url.starts_with('/') || url.contains(':') {
            return None;
        }
        let folder = self.root.join(url).canonicalize().ok()?;
        Some(folder.to_string_lossy().into_owned())
    }
}

impl Remote {
    pub fn new(repo: &Repo, name: &str, launcher: Arc<dyn Launcher>) -> Remote {
        Remote { repo: repo.clone(), name: name.to_owned(), git: repo.git().through(launcher) }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Brings the clone's copy of a branch up to date. `None` means that the remote has no such branch.
    pub fn fetch(&self, branch: &BranchName) -> Result<Option<CommitId>> {
        let copy = format!("refs/remotes/{}/{branch}", self.name);
        let refspec = format!("+refs/heads/{branch}:{copy}");
        let mut fetch = FETCH.to_vec();
        fetch.extend(["--refmap=", "--", &self.name, &refspec]);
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
        let mut list = vec!["ls-remote", "--heads", "--", &self.name];
        list.extend(patterns);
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
        let head = format!("{prefix}HEAD");
        if let Some(known) = self.git.optional_output(&["symbolic-ref", "--quiet", &head])? {
            let Some(branch) = known.strip_prefix(&prefix) else { return Ok(None) };
            return Ok(Some(branch.parse()?));
        }
        let list = ["ls-remote", "--symref", "--", &self.name, "HEAD"];
        match self.git.transfer(&self.name, SILENCE_AT_THE_START_MAX, &list, &[]) {
            Ok(listing) => default_branch_in(&listing),
            Err(error) if error.is::<RemoteOutage>() || error.is::<GitFailure>() => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Fetches the files of a commit that a partial clone has so far done without.
    pub fn fetch_missing_files(&self, commit: &CommitId) -> Result<()> {
        let filter = self.sparse_filter()?;
        let list = [
            "rev-list",
            "--objects",
            "--no-walk",
            "--missing=print",
            &filter,
            commit.as_str(),
            "--",
        ];
        let mut fetch = FETCH.to_vec();
        fetch.extend(["--filter=blob:none", "--stdin", "--", &self.name]);
        let git = self.git.with_setting("fetch.negotiationAlgorithm=noop");
        // A clone that lacks folders too learns of their files only once it has them.
        let mut asked_for = String::new();
        loop {
            let objects = self.repo.git().output(&list)?;
            let missing = objects.lines().filter_map(|line| line.strip_prefix('?')).join("\n");
            if missing.is_empty() {
                return Ok(());
            }
            if missing == asked_for {
                bail!("{} does not send the files of {commit} that this clone lacks.", self.name);
            }
            self.transfer(&git, &fetch, missing.as_bytes())?;
            asked_for = missing;
        }
    }

    /// The option that has `git rev-list` leave out the files that a sparse checkout does.
    fn sparse_filter(&self) -> Result<String> {
        let Some(patterns) = self.repo.sparse_patterns()? else {
            return Ok("--no-filter".to_owned());
        };
        let id = self.repo.git().output_with_input(&["hash-object", "-w", "--stdin"], &patterns)?;
        Ok(format!("--filter=sparse:oid={id}"))
    }

    pub fn fetch_lfs_files(&self, commit: &CommitId) -> Result<()> {
        self.transfer(&self.git, &["lfs", "fetch", &self.name, commit.as_str()], &[])?;
        Ok(())
    }

    /// Uploads the LFS files of a push, which is given as git describes it to a `pre-push` hook.
    pub fn push_lfs_files(&self, url: &str, updates: &[u8]) -> Result<()> {
        let Err(error) = self.transfer(&self.git, &["lfs", "pre-push", &self.name, url], updates)
        else {
            return Ok(());
        };
        if let Some(outage) = error.downcast_ref() {
            TransferWatchdog::report_from_a_hook(outage)?;
        }
        Err(error)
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
        let expected = expected.map_or("", CommitId::as_str);
        let lease = format!("--force-with-lease=refs/heads/{branch}:{expected}");
        self.push_with(from, &[&lease], commit, branch)
    }

    /// Checks that a branch can be fetched with no prompt, without changing the clone.
    pub fn try_to_fetch(&self, branch: &BranchName) -> Result<()> {
        let reference = branch.full_ref();
        let list = self.git.invocation(&["ls-remote", "--exit-code", "--", &self.name, &reference]);
        let (status, message) = quick_command::run(&mut DirectLauncher::command(list))?;
        if status.success() {
            return Ok(());
        }
        if message.is_empty() {
            bail!("{} has no branch {branch}", self.name);
        }
        bail!(message)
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
        let (status, _) = quick_command::run(&mut DirectLauncher::command(push))?;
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
        let not_as_a_mirror = format!("remote.{}.mirror=false", self.name);
        let mut git = from.git.with_hooks().with_setting(not_as_a_mirror);
        if let Some(rule) = self.repo.relative_url_rule(&self.name)? {
            git = git.with_setting(format!("{}={}", rule.name, rule.value));
        }
        let refspec = format!("{commit}:refs/heads/{branch}");
        let mut push =
            vec!["push", "--quiet", "--progress", "--no-follow-tags", "--recurse-submodules=no"];
        push.extend(options);
        push.extend(["--", &self.name, &refspec]);
        self.transfer(&git, &push, &[])?;
        Ok(())
    }

    fn transfer(&self, git: &Git, arguments: &[&str], input: &[u8]) -> Result<String> {
        git.transfer(&self.name, self.repo.silence_max()?, arguments, input)
    }
}

/// The branch that `git ls-remote --symref` gave for HEAD, if it gave one.
pub(super) fn default_branch_in(listing: &str) -> Result<Option<BranchName>> {
    for line in listing.lines() {
        if let Some(rest) = line.strip_prefix("ref: refs/heads/")
            && let Some(branch) = rest.strip_suffix("\tHEAD")
        {
            return Ok(Some(branch.parse()?));
        }
    }
    Ok(None)
}
