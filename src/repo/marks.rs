//! Tells whether one commit is another, amended or rebased.

use anyhow::Result;

use super::Git;

pub struct Marks {
    pub id: String,
    author: String,
    written_at: String,
    committed_at: String,
    subject: String,
}

impl Marks {
    /// Of the commits that lead to `tip` and to none of `without`, oldest first, less merges.
    pub fn of(git: &Git, tip: &str, without: &[&str]) -> Result<Vec<Marks>> {
        let log = [
            "log",
            "--no-show-signature",
            "--reverse",
            "--no-merges",
            "--format=%H%x00%ae%x00%at%x00%ct%x00%s",
        ];
        let listing = git.run(&[&log[..], &[tip, "--not"], without, &["--"]].concat())?;
        Ok(listing.lines().filter_map(Marks::read).collect())
    }

    /// A rewrite keeps the author and their time. Agents commit as the person does, so a new commit
    /// of the same second has those too, but it was committed when it was written.
    pub fn rewrites(&self, other: &Marks) -> bool {
        (&self.author, &self.written_at) == (&other.author, &other.written_at)
            && (self.committed_at != self.written_at || self.subject == other.subject)
    }

    fn read(line: &str) -> Option<Marks> {
        let mut fields = line.split('\0').map(str::to_owned);
        let mut next = || fields.next();
        Some(Marks {
            id: next()?,
            author: next()?,
            written_at: next()?,
            committed_at: next()?,
            subject: next()?,
        })
    }
}
