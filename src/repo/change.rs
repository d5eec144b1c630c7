//! The diff that a person reviews.

use anyhow::{Context, Result};

use super::Repo;
use super::git::{self, Bounded};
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
    /// All that `commit` changes after `fork`.
    pub fn change(&self, fork: &str, commit: &str) -> Result<Change> {
        self.difference(fork, commit, &[])
    }

    /// What `commit` adds to the reviewed one, had that been on the same base. Where the two
    /// conflict, it shows how the conflict was resolved.
    pub fn change_since(&self, reviewed: &str, fork: &str, commit: &str) -> Result<Change> {
        let merge =
            ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", fork, reviewed];
        let mut output = Vec::new();
        // It prints a tree whether or not they conflict, and nothing if it fails.
        let exit = self.git().stream(&merge, None, &mut output)?;
        let output = String::from_utf8_lossy(&output);
        let mut fields = git::fields(&output);
        let merged =
            fields.next().with_context(|| format!("git could not merge them: {}", exit.errors))?;
        let mut change = self.difference(merged, commit, &[])?;
        // A conflict that leaves no markers, over a deletion or a binary file, shows against the
        // side that lost.
        for path in fields {
            for side in [reviewed, fork] {
                if !change.truncated && change.files.iter().all(|file| file.path != path) {
                    let lost = self.difference(side, commit, &[&format!(":(literal){path}")])?;
                    change.files.extend(lost.files);
                    change.diff += &lost.diff;
                    change.truncated = change.diff.len() > limits::DIFF_BYTES;
                }
            }
        }
        Ok(Change { base_sha: reviewed.to_owned(), ..change })
    }

    fn difference(&self, older: &str, commit: &str, paths: &[&str]) -> Result<Change> {
        let git = self.git();
        let count = ["--no-renames", "--numstat", "-z", older, commit, "--"];
        let counts = git.run(&[&DIFF[..], &count, paths].concat())?;
        let mut patch = Bounded::new(limits::DIFF_BYTES + 1);
        git.pipe(
            &[&DIFF[..], &["--patch", older, commit, "--"], paths].concat(),
            None,
            &mut patch,
        )?;
        Ok(Change {
            git_sha: commit.to_owned(),
            base_sha: older.to_owned(),
            files: git::fields(&counts).filter_map(changed_file).collect(),
            truncated: patch.bytes.len() > limits::DIFF_BYTES,
            diff: String::from_utf8_lossy(&patch.bytes).into_owned(),
        })
    }
}

/// Reads a line of `--numstat`, which has a dash for each count of a binary file.
fn changed_file(line: &str) -> Option<ChangedFile> {
    let mut parts = line.splitn(3, '\t');
    let additions = parts.next()?.parse().ok();
    let deletions = parts.next()?.parse().ok();
    Some(ChangedFile { path: parts.next()?.to_owned(), additions, deletions })
}
