//! Where a tree's HEAD is, and where it has been.
//!
//! These are asked many times for each node, and a git in the sandbox is slow to start. So they are
//! read from git's own small files where those have the answer, and only then is git asked.

use std::path::Path;

use anyhow::{Context, Result};

use super::{JobFolder, WorkingTree};
use crate::model::ids::{BranchName, CommitId};
use crate::model::input::limits::{KIB, MIB};

const REF_BYTES_MAX: usize = 4 * KIB;
const LIST_BYTES_MAX: usize = 64 * MIB;
/// What the `HEAD` file says in a repository that keeps its refs in tables.
const IN_A_TABLE: &str = "ref: refs/heads/.invalid";

/// One entry of HEAD's reflog.
#[derive(Clone, PartialEq)]
pub struct ReflogEntry {
    pub commit: CommitId,
    /// Such as `commit: Add a test`.
    reason: String,
}

impl WorkingTree {
    /// The commit that HEAD is at.
    pub fn head(&self) -> Result<CommitId> {
        self.head_if_born()?.context("The tree is on a branch with no commit.")
    }

    /// HEAD's commit, unless it is on a branch that has none yet.
    pub fn head_if_born(&self) -> Result<Option<CommitId>> {
        let line = self.head_file()?.unwrap_or_default();
        if let Some(branch) = branch_named_by(&line) {
            return self.tip(&branch);
        }
        match line.parse() {
            Ok(commit) => Ok(Some(commit)),
            Err(_) => self.commit_of("HEAD"),
        }
    }

    /// The branch that it is on, unless it is detached.
    pub fn branch(&self) -> Result<Option<BranchName>> {
        let line = match self.head_file()? {
            Some(line) => line,
            None => {
                self.git.optional_output(&["symbolic-ref", "--quiet", "HEAD"])?.unwrap_or_default()
            }
        };
        Ok(branch_named_by(&line))
    }

    /// The commit of a branch in the tree's repository, if there is such a branch.
    pub fn tip(&self, branch: &BranchName) -> Result<Option<CommitId>> {
        let reference = branch.full_ref();
        if let Some(line) = self.read_git_file(reference.as_ref(), REF_BYTES_MAX)?
            && let Ok(commit) = line.parse()
        {
            return Ok(Some(commit));
        }
        if self.is_known_to_lack(&reference)? {
            return Ok(None);
        }
        self.commit_of(&reference)
    }

    /// Whether git's files alone show that there is no such ref.
    pub(super) fn is_known_to_lack(&self, reference: &str) -> Result<bool> {
        let folder = JobFolder::open(&self.common_dir)?;
        if folder.metadata(reference)?.is_some() || folder.metadata("reftable")?.is_some() {
            return Ok(false);
        }
        let packed = self.read_git_file("packed-refs".as_ref(), LIST_BYTES_MAX)?;
        Ok(!packed.unwrap_or_default().contains(reference))
    }

    /// Each commit that HEAD has been moved to, oldest first.
    pub fn reflog(&self) -> Result<Vec<ReflogEntry>> {
        if self.head_file()?.is_some() {
            self.reflog_from_its_file()
        } else {
            self.reflog_from_git()
        }
    }

    fn reflog_from_its_file(&self) -> Result<Vec<ReflogEntry>> {
        let log = self.read_git_file(&self.git_dir.join("logs/HEAD"), LIST_BYTES_MAX)?;
        let mut entries = Vec::new();
        for line in log.unwrap_or_default().lines() {
            let (fields, reason) = line.split_once('\t').unwrap_or((line, ""));
            // The first field is the commit that HEAD was at before.
            if let Some(commit) = fields.split(' ').nth(1) {
                entries.extend(ReflogEntry::new(commit, reason));
            }
        }
        Ok(entries)
    }

    fn reflog_from_git(&self) -> Result<Vec<ReflogEntry>> {
        if self.head_if_born()?.is_none() {
            return Ok(Vec::new());
        }
        let mut entries = Vec::new();
        for line in self.git.log(&["--walk-reflogs", "--format=%H %gs", "HEAD"])?.lines().rev() {
            if let Some((commit, reason)) = line.split_once(' ') {
                entries.extend(ReflogEntry::new(commit, reason));
            }
        }
        Ok(entries)
    }

    fn commit_of(&self, revision: &str) -> Result<Option<CommitId>> {
        let commit = format!("{revision}^{{commit}}");
        self.git.optional_commit(&["rev-parse", "--quiet", "--verify", &commit])
    }

    /// The line in the `HEAD` file, if that is where HEAD is kept.
    fn head_file(&self) -> Result<Option<String>> {
        let line = self.read_git_file(&self.git_dir.join("HEAD"), REF_BYTES_MAX)?;
        Ok(line.filter(|line| line != IN_A_TABLE))
    }

    fn read_git_file(&self, name: &Path, bytes_max: usize) -> Result<Option<String>> {
        let folder = JobFolder::open(&self.common_dir)?;
        if !folder.is_a_file(name)? {
            return Ok(None);
        }
        let Some(bytes) = folder.read(name, bytes_max)? else { return Ok(None) };
        Ok(Some(String::from_utf8_lossy(bytes.trim_ascii_end()).into_owned()))
    }
}

/// The branch in a line such as `ref: refs/heads/main`. A name that no branch may have counts as none.
fn branch_named_by(line: &str) -> Option<BranchName> {
    line.trim_start_matches("ref: ").strip_prefix("refs/heads/")?.parse().ok()
}

impl ReflogEntry {
    /// Makes an entry, unless the id is no commit's. git writes zeros where there was none.
    fn new(commit: &str, reason: &str) -> Option<ReflogEntry> {
        if commit.bytes().all(|digit| digit == b'0') {
            return None;
        }
        Some(ReflogEntry { commit: commit.parse().ok()?, reason: reason.to_owned() })
    }

    /// Whether the commit was made by this move, as against being only visited.
    pub fn made_the_commit(&self) -> bool {
        let (action, rest) = self.reason.split_once(':').unwrap_or_default();
        let replays = ["(pick)", "(continue)", "(reword)", "(squash)", "(fixup)"];
        let is_a_replay = replays.iter().any(|step| action.ends_with(step));
        let is_new =
            ["commit", "revert", "cherry-pick"].iter().any(|verb| action.starts_with(verb));
        let is_a_fast_forward = rest == " fast-forward";
        ((is_a_replay || is_new) && !is_a_fast_forward) || rest.starts_with(" Merge made")
    }
}

#[cfg(test)]
mod tests {
    use super::ReflogEntry;

    #[test]
    fn only_a_move_that_makes_a_commit_counts_as_that() {
        for (reason, expected) in [
            ("commit: Add a test", true),
            ("commit (amend): Add a test", true),
            ("rebase (pick): Add a test", true),
            ("pull --rebase origin main (pick): Add a test", true),
            ("merge origin/main: Merge made by the 'ort' strategy.", true),
            ("merge origin/main: Fast-forward", false),
            ("rebase (start): checkout origin/main", false),
            ("rebase (finish): returning to refs/heads/card", false),
            ("cherry-pick: fast-forward", false),
            ("reset: moving to origin/main", false),
            ("", false),
        ] {
            let entry = ReflogEntry::new(&"1".repeat(40), reason).unwrap();
            assert_eq!(entry.made_the_commit(), expected, "{reason}");
        }
    }
}
