//! Makes commits again with the same files, to sign them or to change their messages.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::launcher::{DirectLauncher, Launcher};
use super::{Git, Repo, brief};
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

struct Commit<'a> {
    id: &'a str,
    tree: &'a str,
    parents: Vec<&'a str>,
    /// The values of [`IDENTITY`].
    identity: Vec<&'a str>,
    message: &'a str,
}

impl Repo {
    /// Passes the message of each commit that leads to `tip`, and to none of `without`, through
    /// `edit`, and signs it if the person signs. Returns the new tip, which is the old one if no
    /// commit needed either.
    pub fn edit_and_sign(
        &self,
        tip: &CommitId,
        without: &[&CommitId],
        edit: impl Fn(&str) -> String,
        launcher: Arc<dyn Launcher>,
    ) -> Result<CommitId> {
        let mut options =
            vec!["-z", "--reverse", "--topo-order", "--date=raw", FORMAT, tip.as_str(), "--not"];
        options.extend(without.iter().map(|commit| commit.as_str()));
        let listing = self.log(&options)?;
        let signs = !listing.is_empty() && self.signs_commits()?;
        let git = self.git().through(launcher).writing_utf8();
        let mut new_ids = BTreeMap::new();
        for entry in super::git::fields(&listing) {
            let commit = Commit::read(entry).context("git listed a commit that cannot be read")?;
            let message = edit(commit.message);
            let has_a_new_parent = commit.parents.iter().any(|id| new_ids.contains_key(id));
            let needs_a_signature = signs && !self.is_signed(commit.id)?;
            if has_a_new_parent || needs_a_signature || message != commit.message {
                let new_id = commit.make_again(&git, &new_ids, &message, signs)?;
                new_ids.insert(commit.id, new_id);
            }
        }
        match new_ids.remove(tip.as_str()) {
            Some(new_tip) => Ok(new_tip.parse()?),
            None => Ok(tip.clone()),
        }
    }

    /// Says whether commits are signed here. The trial commit goes to a folder of its own.
    pub fn try_to_sign(&self) -> Result<bool> {
        if !self.signs_commits()? {
            return Ok(false);
        }
        let objects = tempfile::tempdir()?;
        let empty_tree = self.git().run(&["hash-object", "-t", "tree", "--stdin"])?;
        let trial = self.git().with_variable("GIT_OBJECT_DIRECTORY", objects.path()).invocation(&[
            "commit-tree",
            "-S",
            "-m",
            "A trial",
            &empty_tree,
        ]);
        let (status, said) = brief::run(&mut DirectLauncher::command(trial))?;
        ensure!(status.success(), "{said}");
        Ok(true)
    }

    fn is_signed(&self, commit: &str) -> Result<bool> {
        let raw = self.git().run(&["cat-file", "commit", commit])?;
        let mut headers = raw.lines().take_while(|line| !line.is_empty());
        Ok(headers.any(|header| header.starts_with("gpgsig")))
    }
}

impl<'a> Commit<'a> {
    fn read(entry: &'a str) -> Option<Commit<'a>> {
        let mut fields = entry.splitn(IDENTITY.len() + 4, '\x01');
        Some(Commit {
            id: fields.next()?,
            tree: fields.next()?,
            parents: fields.next()?.split_whitespace().collect(),
            identity: fields.by_ref().take(IDENTITY.len()).collect(),
            message: fields.next()?,
        })
    }

    fn make_again(
        &self,
        git: &Git,
        new_ids: &BTreeMap<&str, String>,
        message: &str,
        signs: bool,
    ) -> Result<String> {
        let mut git = git.clone();
        // A forge checks a signature against the committer, so that must be the person.
        let kept = if signs { 3 } else { IDENTITY.len() };
        for (name, value) in IDENTITY.iter().zip(&self.identity).take(kept) {
            git = git.with_variable(name, value);
        }
        let mut arguments = vec!["commit-tree", if signs { "-S" } else { "--no-gpg-sign" }];
        for parent in &self.parents {
            arguments.extend(["-p", new_ids.get(parent).map_or(*parent, String::as_str)]);
        }
        arguments.push(self.tree);
        git.run_with_input(&arguments, message.as_bytes())
    }
}
