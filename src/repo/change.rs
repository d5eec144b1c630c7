//! The diff that a person reviews.

use std::io::Read;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};

use super::{Base, Repo, git};
use crate::model::limits;
use crate::model::protocol::{Change, ChangedFile};

/// Whatever a person has configured for their own diffs, a review shows the plain text.
const DIFF: [&str; 9] = [
    "diff-tree",
    "-r",
    "--find-renames",
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--src-prefix=a/",
    "--dst-prefix=b/",
    "--ignore-submodules=none",
];

impl Repo {
    /// All that `commit` changes since it left the base.
    pub fn change(&self, base: &Base, commit: &str) -> Result<Change> {
        self.difference(self.git().run(&["merge-base", &base.full_ref(), commit])?, commit)
    }

    /// What `commit` adds to the reviewed one, had that been on the same base. Where the two
    /// conflict, it shows how the conflict was resolved.
    pub fn change_since(&self, reviewed: &str, fork: &str, commit: &str) -> Result<Change> {
        let merged =
            self.git().command(&["merge-tree", "--write-tree", fork, reviewed]).output()?.stdout;
        let tree = String::from_utf8_lossy(&merged)
            .lines()
            .next()
            .context("git could not merge them")?
            .to_owned();
        Ok(Change { base_sha: reviewed.to_owned(), ..self.difference(tree, commit)? })
    }

    fn difference(&self, older: String, commit: &str) -> Result<Change> {
        let git = self.git().configured("core.quotePath=false");
        let counts =
            git.run(&[&DIFF[..], &["--no-renames", "--numstat", "-z", &older, commit]].concat())?;
        let file = |line: &str| {
            let mut parts = line.splitn(3, '\t');
            let (additions, deletions) = (parts.next()?.parse().ok(), parts.next()?.parse().ok());
            Some(ChangedFile { path: parts.next()?.to_owned(), additions, deletions })
        };

        let mut patch = git.command(&[&DIFF[..], &["--patch", &older, commit]].concat());
        let mut patch = patch.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let mut bytes = Vec::new();
        patch
            .stdout
            .take()
            .context("its output is piped")?
            .take(limits::DIFF_BYTES as u64 + 1)
            .read_to_end(&mut bytes)?;
        let truncated = bytes.len() > limits::DIFF_BYTES;
        ensure!(patch.wait()?.success() || truncated, "Could not make the diff of {commit}.");
        Ok(Change {
            git_sha: commit.to_owned(),
            base_sha: older,
            files: git::fields(&counts).filter_map(file).collect(),
            truncated,
            diff: String::from_utf8_lossy(&bytes).into_owned(),
        })
    }
}
