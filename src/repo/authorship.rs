//! Tells whether one commit is another, amended or rebased.

use anyhow::{Context, Result};
use itertools::Itertools;

use super::Repo;
use crate::model::ids::CommitId;

/// Who wrote a commit and when, which an amend or a rebase does not change.
pub(super) struct Authorship {
    pub commit: CommitId,
    author: String,
    written_at: String,
    committed_at: String,
    subject: String,
}

impl Authorship {
    /// Lists the commits that lead to `tip` and to none of the revisions in `without`, oldest first.
    /// It leaves out merges.
    pub fn list(repo: &Repo, tip: &CommitId, without: &[&str]) -> Result<Vec<Authorship>> {
        let format = "--format=%H%x00%ae%x00%at%x00%ct%x00%s";
        let mut options = vec!["--reverse", "--no-merges", format, tip.as_str(), "--not"];
        options.extend(without);
        repo.git().log(&options)?.lines().map(Authorship::parse).collect()
    }

    /// Whether this commit is a later form of the other. Agents commit as the person does, so a new
    /// commit of the same second has the same author and time, but it was committed when it was
    /// written.
    pub fn rewrites(&self, other: &Authorship) -> bool {
        self.author == other.author
            && self.written_at == other.written_at
            && (self.committed_at != self.written_at || self.subject == other.subject)
    }

    /// Whether this commit is the other, or that one made again with the same subject.
    pub fn is_a_copy_of(&self, other: &Authorship) -> bool {
        self.author == other.author
            && self.written_at == other.written_at
            && self.subject == other.subject
    }

    fn parse(line: &str) -> Result<Authorship> {
        let (commit, author, written_at, committed_at, subject) = line
            .splitn(5, '\0')
            .map(str::to_owned)
            .collect_tuple()
            .context("git listed a commit that cannot be read")?;
        Ok(Authorship { commit: commit.parse()?, author, written_at, committed_at, subject })
    }
}
