//! Questions about what has landed on a base: where a landing began, and what has been reverted.

use std::sync::LazyLock;

use anyhow::Result;
use itertools::Itertools;
use regex::Regex;

use super::authorship::Authorship;
use super::{Repo, git};
use crate::model::ids::CommitId;

/// How many reverts one look at a base finds, the newest first.
const REVERTS_MAX: &str = "--max-count=100";

/// What `git revert` writes. With `--reference`, it gives a short id.
static REVERTS_A_COMMIT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"This reverts commit ([0-9a-f]{7,64})\b").expect("a valid pattern")
});

/// A commit whose message says that it reverts another.
pub struct RevertingCommit {
    pub commit: CommitId,
    pub author: String,
    pub reverted: CommitId,
}

impl Repo {
    /// The commit that a base was at before a card's commits, the last of which is `landed`.
    ///
    /// The card's own are those after `start`, up to `head`. A forge may have made each again.
    pub fn start_of_a_landing(
        &self,
        landed: &CommitId,
        start: &CommitId,
        head: &CommitId,
    ) -> Result<Option<CommitId>> {
        let own = Authorship::list(self, head, &[start.as_str()])?;
        let mut before = self.first_parent(landed)?;
        for _ in 1..own.len() {
            let Some(commit) = &before else { break };
            let listed = Authorship::list(self, commit, &[&format!("{commit}^@")])?;
            if !listed.iter().any(|one| own.iter().any(|card| one.is_a_copy_of(card))) {
                break;
            }
            before = self.first_parent(commit)?;
        }
        Ok(before)
    }

    pub fn first_parent(&self, commit: &CommitId) -> Result<Option<CommitId>> {
        self.commit_of(&format!("{commit}^"))
    }

    pub fn is_a_merge(&self, commit: &CommitId) -> Result<bool> {
        Ok(self.commit_of(&format!("{commit}^2"))?.is_some())
    }

    pub fn message_of(&self, commit: &CommitId) -> Result<String> {
        self.git().log(&["--max-count=1", "--format=%B", commit.as_str()])
    }

    /// The reverts that `tip` holds and `seen` does not, oldest first.
    pub fn reverts_in(
        &self,
        tip: &CommitId,
        seen: Option<&CommitId>,
    ) -> Result<Vec<RevertingCommit>> {
        let mut options = vec!["-z", "--reverse", REVERTS_MAX, "--format=%H%x01%an%x01%B"];
        options.extend(["--fixed-strings", "--grep=This reverts commit ", tip.as_str()]);
        match seen {
            Some(seen) if self.has_commit(seen)? => options.extend(["--not", seen.as_str()]),
            _ => options.push("--since=30.days"),
        }
        let mut reverts = Vec::new();
        for entry in git::fields(&self.git().log(&options)?) {
            let Some((commit, author, message)) = entry.splitn(3, '\x01').collect_tuple() else {
                continue;
            };
            for found in REVERTS_A_COMMIT.captures_iter(message) {
                // An id that is ambiguous by now names no commit.
                let revision = format!("{}^{{commit}}", &found[1]);
                let find = ["rev-parse", "--quiet", "--verify", &revision];
                if let Some(reverted) = self.git().optional_commit(&find)? {
                    let author = author.to_owned();
                    reverts.push(RevertingCommit { commit: commit.parse()?, author, reverted });
                }
            }
        }
        Ok(reverts)
    }
}
