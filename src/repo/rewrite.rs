//! Makes commits again with the same files, to sign them or to change their messages.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::launcher::{DirectLauncher, Launcher};
use super::{Git, Repo, git, quick_command};
use crate::model::ids::CommitId;

const FORMAT: &str = "--format=%H%x01%T%x01%P%x01%an%x01%ae%x01%ad%x01%cn%x01%ce%x01%cd%x01%B";
const IDENTITY: [&str; 6] = [
    "GIT_AUTHOR_NAME",
    "GIT_AUTHOR_EMAIL",
    "GIT_AUTHOR_DATE",
    "GIT_COMMITTER_NAME",
    "GIT_COMMITTER_EMAIL",
    "GIT_COMMITTER_DATE",
];

/// How many of [`IDENTITY`] are the author's.
const AUTHOR_FIELDS: usize = 3;

/// A commit, as `git log` prints it with [`FORMAT`].
#[derive(Clone)]
pub(super) struct ListedCommit<'a> {
    pub id: &'a str,
    pub tree: &'a str,
    pub parents: Vec<&'a str>,
    /// The values of [`IDENTITY`].
    pub identity: Vec<&'a str>,
    pub message: &'a str,
}

impl Repo {
    /// Edits commits' messages, and signs the commits if the person signs. Returns the new tip, which is
    /// the old one if no commit needed either.
    ///
    /// The commits are those that lead to `tip`, and to none of `without`.
    pub fn edit_and_sign(
        &self,
        tip: &CommitId,
        without: &[&CommitId],
        edit: impl Fn(&str) -> String,
        launcher: Arc<dyn Launcher>,
    ) -> Result<CommitId> {
        let listing = self.list_for_rewriting(tip, without)?;
        let signs = !listing.is_empty() && self.signs_commits()?;
        let git = self.git().through(launcher).writing_utf8();
        let mut new_ids = BTreeMap::new();
        for commit in ListedCommit::parse_all(&listing)? {
            let message = edit(commit.message);
            let has_a_new_parent = commit.parents.iter().any(|id| new_ids.contains_key(id));
            let needs_a_signature = signs && !self.is_signed(commit.id)?;
            if has_a_new_parent || needs_a_signature || message != commit.message {
                let new_id = commit.recreate(&git, &new_ids, &message, signs)?;
                new_ids.insert(commit.id, new_id);
            }
        }
        match new_ids.remove(tip.as_str()) {
            Some(new_tip) => Ok(new_tip.parse()?),
            None => Ok(tip.clone()),
        }
    }

    /// Lists the commits that lead to `tip` and to none of `without`, for [`ListedCommit::parse_all`].
    pub(super) fn list_for_rewriting(
        &self,
        tip: &CommitId,
        without: &[&CommitId],
    ) -> Result<String> {
        let mut options =
            vec!["-z", "--reverse", "--topo-order", "--date=raw", FORMAT, tip.as_str(), "--not"];
        options.extend(without.iter().map(|commit| commit.as_str()));
        self.git().log(&options)
    }

    /// Signs a trial commit, if commits are signed here, and says whether they are. The clone is not changed.
    pub fn try_to_sign(&self) -> Result<bool> {
        if !self.signs_commits()? {
            return Ok(false);
        }
        let objects = tempfile::tempdir()?;
        let empty_tree = self.git().output(&["hash-object", "-t", "tree", "--stdin"])?;
        let git = self.git().with_variable("GIT_OBJECT_DIRECTORY", objects.path());
        let trial = git.invocation(&["commit-tree", "-S", "-m", "A trial", &empty_tree]);
        let (status, message) = quick_command::run(&mut DirectLauncher::command(trial))?;
        ensure!(status.success(), "{message}");
        Ok(true)
    }

    fn is_signed(&self, commit: &str) -> Result<bool> {
        let raw = self.git().output(&["cat-file", "commit", commit])?;
        let mut headers = raw.lines().take_while(|line| !line.is_empty());
        Ok(headers.any(|header| header.starts_with("gpgsig")))
    }
}

impl<'a> ListedCommit<'a> {
    /// The commits of a listing, each after its parents.
    pub fn parse_all(listing: &'a str) -> Result<Vec<ListedCommit<'a>>> {
        let commits: Option<_> = git::fields(listing).map(ListedCommit::parse).collect();
        commits.context("git listed a commit that cannot be read")
    }

    fn parse(entry: &'a str) -> Option<ListedCommit<'a>> {
        let mut fields = entry.splitn(IDENTITY.len() + 4, '\x01');
        Some(ListedCommit {
            id: fields.next()?,
            tree: fields.next()?,
            parents: fields.next()?.split_whitespace().collect(),
            identity: fields.by_ref().take(IDENTITY.len()).collect(),
            message: fields.next()?,
        })
    }

    pub fn recreate(
        &self,
        git: &Git,
        new_ids: &BTreeMap<&str, String>,
        message: &str,
        signs: bool,
    ) -> Result<String> {
        let mut git = git.clone();
        // A forge checks a signature against the committer, so that must be the person.
        let kept = if signs { AUTHOR_FIELDS } else { IDENTITY.len() };
        for (name, value) in IDENTITY.iter().zip(&self.identity).take(kept) {
            git = git.with_variable(name, value);
        }
        let mut arguments = vec!["commit-tree", if signs { "-S" } else { "--no-gpg-sign" }];
        for parent in &self.parents {
            let parent = match new_ids.get(parent) {
                Some(new_id) => new_id,
                None => *parent,
            };
            arguments.extend(["-p", parent]);
        }
        arguments.push(self.tree);
        git.output_with_input(&arguments, message.as_bytes())
    }
}
