//! Tells whether one commit is another, amended or rebased.

use anyhow::Result;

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
    /// Of the commits that lead to `tip` and to none of `without`, oldest first, less merges.
    pub fn of(repo: &Repo, tip: &CommitId, without: &[&str]) -> Result<Vec<Authorship>> {
        let format = "--format=%H%x00%ae%x00%at%x00%ct%x00%s";
        let listing = repo.log(
            &[&["--reverse", "--no-merges", format, tip.as_str(), "--not"], without].concat(),
        )?;
        Ok(listing.lines().filter_map(Authorship::read).collect())
    }

    /// Whether this commit is a later form of the other. Agents commit as the person does, so a new
    /// commit of the same second has the same author and time, but it was committed when it was
    /// written.
    pub fn rewrites(&self, other: &Authorship) -> bool {
        self.author == other.author
            && self.written_at == other.written_at
            && (self.committed_at != self.written_at || self.subject == other.subject)
    }

    fn read(line: &str) -> Option<Authorship> {
        let mut fields = line.split('\0').map(str::to_owned);
        Some(Authorship {
            commit: fields.next()?.parse().ok()?,
            author: fields.next()?,
            written_at: fields.next()?,
            committed_at: fields.next()?,
            subject: fields.next()?,
        })
    }
}
