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
        self.difference(&self.git().run(&["merge-base", &base.full_ref(), commit])?, commit, &[])
    }

    /// What `commit` adds to the reviewed one, had that been on the same base. Where the two
    /// conflict, it shows how the conflict was resolved.
    pub fn change_since(&self, reviewed: &str, fork: &str, commit: &str) -> Result<Change> {
        let merge =
            ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", fork, reviewed];
        let merged =
            String::from_utf8_lossy(&self.git().command(&merge).output()?.stdout).into_owned();
        let mut fields = git::fields(&merged);
        let mut change =
            self.difference(fields.next().context("git could not merge them")?, commit, &[])?;
        // A conflict that leaves no markers, over a deletion or a binary file, shows against the side that lost.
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
        let git = self.git().configured("core.quotePath=false");
        let counts = git.run(
            &[&DIFF[..], &["--no-renames", "--numstat", "-z", older, commit, "--"], paths].concat(),
        )?;
        let file = |line: &str| {
            let mut parts = line.splitn(3, '\t');
            let (additions, deletions) = (parts.next()?.parse().ok(), parts.next()?.parse().ok());
            Some(ChangedFile { path: parts.next()?.to_owned(), additions, deletions })
        };

        let mut patch =
            git.command(&[&DIFF[..], &["--patch", older, commit, "--"], paths].concat());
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
            base_sha: older.to_owned(),
            files: git::fields(&counts).filter_map(file).collect(),
            truncated,
            diff: String::from_utf8_lossy(&bytes).into_owned(),
        })
    }
}
