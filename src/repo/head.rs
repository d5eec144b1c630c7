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
            None => self.git.ask(&["symbolic-ref", "--quiet", "HEAD"])?.unwrap_or_default(),
        };
        Ok(branch_named_by(&line))
    }

    pub fn tip(&self, branch: &BranchName) -> Result<Option<CommitId>> {
        let reference = branch.full_ref();
        match self.read_git_file(reference.as_ref(), REF_BYTES_MAX)?.map(CommitId::try_from) {
            Some(Ok(commit)) => Ok(Some(commit)),
            _ if self.surely_lacks(&reference)? => Ok(None),
            _ => self.commit_of(&reference),
        }
    }

    /// Whether git's files show at a glance that there is no such ref.
    pub(super) fn surely_lacks(&self, reference: &str) -> Result<bool> {
        let folder = JobFolder::open(&self.common_dir)?;
        if folder.metadata(reference)?.is_some() || folder.metadata("reftable")?.is_some() {
            return Ok(false);
        }
        let packed = self.read_git_file("packed-refs".as_ref(), LIST_BYTES_MAX)?;
        Ok(!packed.unwrap_or_default().contains(reference))
    }

    /// Each commit that HEAD has been moved to, oldest first.
    pub fn moves(&self) -> Result<Vec<ReflogEntry>> {
        let mut moves = Vec::new();
        if self.head_file()?.is_some() {
            let log = self.read_git_file(&self.git_dir.join("logs/HEAD"), LIST_BYTES_MAX)?;
            for line in log.unwrap_or_default().lines() {
                let (ids, reason) = line.split_once('\t').unwrap_or((line, ""));
                moves.extend(
                    ids.split(' ').nth(1).and_then(|commit| ReflogEntry::new(commit, reason)),
                );
            }
        } else if self.head_if_born()?.is_some() {
            let log =
                ["log", "--no-show-signature", "--walk-reflogs", "--format=%H %gs", "HEAD", "--"];
            for line in self.git.run(&log)?.lines().rev() {
                moves.extend(
                    line.split_once(' ')
                        .and_then(|(commit, reason)| ReflogEntry::new(commit, reason)),
                );
            }
        }

        Ok(moves)
    }

    fn commit_of(&self, revision: &str) -> Result<Option<CommitId>> {
        self.git.ask_for_a_commit(&[
            "rev-parse",
            "--quiet",
            "--verify",
            &format!("{revision}^{{commit}}"),
        ])
    }

    /// The line in the `HEAD` file, if that is where HEAD is kept.
    fn head_file(&self) -> Result<Option<String>> {
        let line = self.read_git_file(&self.git_dir.join("HEAD"), REF_BYTES_MAX)?;
        Ok(line.filter(|line| line != IN_A_TABLE))
    }

    fn read_git_file(&self, name: &Path, bytes_max: usize) -> Result<Option<String>> {
        let folder = JobFolder::open(&self.common_dir)?;
        if !folder.metadata(name)?.is_some_and(|about| about.is_file()) {
            return Ok(None);
        }
        let bytes = folder.read(name, bytes_max)?;
        Ok(bytes.map(|bytes| String::from_utf8_lossy(bytes.trim_ascii_end()).into_owned()))
    }
}

/// The branch in a line such as `ref: refs/heads/main`. A name that no branch may have counts as none.
fn branch_named_by(line: &str) -> Option<BranchName> {
    line.trim_start_matches("ref: ").strip_prefix("refs/heads/")?.parse().ok()
}

impl ReflogEntry {
    /// There is none for an id of zeros, which git writes where there was no commit.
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
            assert_eq!(
                ReflogEntry::new(&"1".repeat(40), reason).unwrap().made_the_commit(),
                expected,
                "{reason}"
            );
        }
    }
}
