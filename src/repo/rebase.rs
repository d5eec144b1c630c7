//! Puts a card's branch on top of the base, whatever the shape of its history.
//!
//! What counts is the merge of the two. A rebase is tried first, since it keeps history straight,
//! but it replays one commit at a time and leaves out merges. So it may conflict where the merge
//! does not, or end with other files.

use anyhow::Result;

use super::{GitFailure, WorkingTree};
use crate::model::ids::{BranchName, CommitId};

/// The person's own way of rebasing does not apply here.
const REBASE: [&str; 6] = [
    "rebase",
    "--merge",
    "--no-update-refs",
    "--no-autostash",
    "--no-autosquash",
    "--no-fork-point",
];

/// How a rebase went. One that stops has been undone.
pub enum RebaseOutcome {
    Done,
    Conflicts(Vec<String>),
    Failed(GitFailure),
}

/// What merging two commits gives.
#[derive(PartialEq)]
pub enum MergeOutcome {
    /// The id of the merged files.
    Clean(String),
    Conflicts(Vec<String>),
}

impl WorkingTree {
    /// Rebases the branch that it is on, with the repository's hooks.
    pub fn rebase(&self, branch: &BranchName, onto: &CommitId) -> Result<RebaseOutcome> {
        self.rebase_from(branch, None, onto)
    }

    /// Rebases the branch that it is on. With `start`, that commit and those before it are left behind.
    pub fn rebase_from(
        &self,
        branch: &BranchName,
        start: Option<&CommitId>,
        onto: &CommitId,
    ) -> Result<RebaseOutcome> {
        let head = self.head()?;
        let merge = self.merge(onto, start, &head)?;
        let failure = self.run_git_rebase(branch, start, onto)?;
        let has_finished = failure.is_none();
        if let Some(failure) = failure
            && failure.message.contains("pre-rebase hook")
        {
            return Ok(RebaseOutcome::Failed(failure));
        }
        let merged_files = match merge {
            MergeOutcome::Clean(files) => files,
            MergeOutcome::Conflicts(_) if has_finished => return Ok(RebaseOutcome::Done),
            MergeOutcome::Conflicts(paths) => return Ok(RebaseOutcome::Conflicts(paths)),
        };
        if has_finished && self.files_at_head()? == merged_files {
            return Ok(RebaseOutcome::Done);
        }
        let commit = match start {
            // A merge would bring back the commits that are to be left behind.
            Some(start) => {
                self.git.commit_tree(&merged_files, &[onto], &self.messages(start, &head)?)?
            }
            // The base comes first, as it would if the branch were merged into it.
            None => self.git.commit_tree(
                &merged_files,
                &[onto, &head],
                &format!("Merge branch '{branch}'"),
            )?,
        };
        self.check_out(Some(branch), &commit)?;
        Ok(RebaseOutcome::Done)
    }

    /// Merges `commit` into `base`, and changes no file or ref. With `start`, only what `commit`
    /// changes after that one is merged. It follows this tree's attributes, as a rebase here does.
    pub fn merge(
        &self,
        base: &CommitId,
        start: Option<&CommitId>,
        commit: &CommitId,
    ) -> Result<MergeOutcome> {
        // `--merge-base` needs a newer git, so the base's files are put on top of `start` instead.
        let base = match start {
            Some(start) => {
                &self.git.commit_tree(&format!("{base}^{{tree}}"), &[start], "The base")?
            }
            None => base,
        };
        let merged = self.git.merge_tree(base, commit)?;
        if merged.is_clean {
            Ok(MergeOutcome::Clean(merged.tree))
        } else {
            Ok(MergeOutcome::Conflicts(merged.conflicts))
        }
    }

    /// Undoes any rebase that is under way, and goes back to the branch.
    pub fn abandon_a_rebase(&self, branch: &BranchName) -> Result<()> {
        // git cannot abort one that was stopped before it had written down where it began.
        if self.is_rebasing()? && self.git.try_output(&["rebase", "--abort"])?.is_err() {
            self.git.run(&["rebase", "--quit"])?;
            self.force_onto(branch)?;
        }
        Ok(())
    }

    /// Runs git's own rebase. If that stops, this undoes it and returns why it stopped.
    fn run_git_rebase(
        &self,
        branch: &BranchName,
        start: Option<&CommitId>,
        onto: &CommitId,
    ) -> Result<Option<GitFailure>> {
        let git = self
            .git
            .with_hooks()
            .with_setting("rerere.enabled=false")
            .with_setting("rebase.rebaseMerges=false");
        let mut rebase = REBASE.to_vec();
        rebase.extend(["--onto", onto.as_str(), start.unwrap_or(onto).as_str()]);
        let unedited = self.status()?.unedited;
        let rebased = self.while_assuming_unchanged(&unedited, || git.try_output(&rebase))?;
        self.abandon_a_rebase(branch)?;
        Ok(rebased.err())
    }

    fn files_at_head(&self) -> Result<String> {
        self.git.output(&["rev-parse", "HEAD^{tree}"])
    }

    /// The messages of the commits after `start`, oldest first.
    fn messages(&self, start: &CommitId, head: &CommitId) -> Result<String> {
        self.git.log(&["--reverse", "--no-merges", "--format=%B", &format!("{start}..{head}")])
    }
}
