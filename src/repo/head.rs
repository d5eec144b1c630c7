//! Where a tree's HEAD is, and where it has been.
//!
//! These are asked many times for each node, and a git in the sandbox is slow to start. So they are
//! read from git's own small files where those have the answer, and only then is git asked.

use std::path::Path;

use anyhow::{Context, Result};

use super::{JobFolder, Tree};
use crate::model::card::is_commit_id;
use crate::model::input::limits::{KIB, MIB};

const REF_BYTES_MAX: usize = 4 * KIB;
const LIST_BYTES_MAX: usize = 64 * MIB;
/// What the `HEAD` file says in a repository that keeps its refs in tables.
const IN_A_TABLE: &str = "ref: refs/heads/.invalid";

/// One entry of HEAD's reflog.
#[derive(Clone, PartialEq)]
pub struct Move {
    pub commit: String,
    /// Such as `commit: Add a test`.
    reason: String,
}

impl Tree {
    pub fn head(&self) -> Result<String> {
        self.head_if_born()?.context("The tree is on a branch with no commit.")
    }

    /// HEAD's commit, unless it is on a branch that has none yet.
    pub fn head_if_born(&self) -> Result<Option<String>> {
        let line = self.head_file()?.unwrap_or_default();
        match line.strip_prefix("ref: refs/heads/") {
            Some(branch) => self.tip(branch),
            None if is_commit_id(&line) => Ok(Some(line)),
            None => self.commit_of("HEAD"),
        }
    }

    /// The branch that it is on, unless it is detached.
    pub fn branch(&self) -> Result<Option<String>> {
        let line = match self.head_file()? {
            Some(line) => line,
            None => self.git.ask(&["symbolic-ref", "--quiet", "HEAD"])?.unwrap_or_default(),
        };
        Ok(line.trim_start_matches("ref: ").strip_prefix("refs/heads/").map(str::to_owned))
    }

    pub fn tip(&self, branch: &str) -> Result<Option<String>> {
        let reference = format!("refs/heads/{branch}");
        match self.read_git_file(reference.as_ref(), REF_BYTES_MAX)? {
            Some(commit) if is_commit_id(&commit) => Ok(Some(commit)),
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
    pub fn moves(&self) -> Result<Vec<Move>> {
        let mut moves = Vec::new();
        if self.head_file()?.is_some() {
            let log = self.read_git_file(&self.git_dir.join("logs/HEAD"), LIST_BYTES_MAX)?;
            for line in log.unwrap_or_default().lines() {
                let (ids, reason) = line.split_once('\t').unwrap_or((line, ""));
                moves.extend(ids.split(' ').nth(1).map(|commit| Move::new(commit, reason)));
            }
        } else if self.head_if_born()?.is_some() {
            let log =
                ["log", "--no-show-signature", "--walk-reflogs", "--format=%H %gs", "HEAD", "--"];
            for line in self.git.run(&log)?.lines().rev() {
                moves
                    .extend(line.split_once(' ').map(|(commit, reason)| Move::new(commit, reason)));
            }
        }
        moves.retain(|step| {
            is_commit_id(&step.commit) && step.commit.bytes().any(|digit| digit != b'0')
        });
        Ok(moves)
    }

    fn commit_of(&self, revision: &str) -> Result<Option<String>> {
        self.git.ask(&["rev-parse", "--quiet", "--verify", &format!("{revision}^{{commit}}")])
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

impl Move {
    fn new(commit: &str, reason: &str) -> Move {
        Move { commit: commit.to_owned(), reason: reason.to_owned() }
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
    use super::Move;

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
            assert_eq!(Move::new("", reason).made_the_commit(), expected, "{reason}");
        }
    }
}
