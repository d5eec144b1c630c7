//! Puts a card's branch on top of the base, whatever the shape of its history.
//!
//! What counts is the merge of the two. A rebase is tried first, since it keeps history straight,
//! but it replays one commit at a time and leaves out merges. So it may conflict where the merge
//! does not, or end with other files.

use anyhow::{Result, bail};

use super::{GitFailure, WorkingTree, git};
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
const SETTINGS: [&str; 2] = ["rerere.enabled=false", "rebase.rebaseMerges=false"];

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

    /// The same. With `start`, that commit and those before it are left behind.
    pub fn rebase_from(
        &self,
        branch: &BranchName,
        start: Option<&CommitId>,
        onto: &CommitId,
    ) -> Result<RebaseOutcome> {
        let head = self.head()?;
        let merge = self.merge(onto, start, &head)?;
        let replayed = self.replay_onto(branch, start, onto)?;
        let files = match (merge, replayed) {
            (_, Err(failure)) if failure.message.contains("pre-rebase hook") => {
                return Ok(RebaseOutcome::Failed(failure));
            }
            (MergeOutcome::Conflicts(_), Ok(())) => return Ok(RebaseOutcome::Done),
            (MergeOutcome::Conflicts(files), Err(_)) => return Ok(RebaseOutcome::Conflicts(files)),
            (MergeOutcome::Clean(files), Ok(())) if self.files_at_head()? == files => {
                return Ok(RebaseOutcome::Done);
            }
            (MergeOutcome::Clean(files), _) => files,
        };
        let commit = match start {
            // A merge would bring back the commits that are to be left behind.
            Some(start) => self.commit_tree(&files, &[onto], &self.messages(start, &head)?)?,
            // The base comes first, as it would if the branch were merged into it.
            None => {
                self.commit_tree(&files, &[onto, &head], &format!("Merge branch '{branch}'"))?
            }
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
            Some(start) => &self.commit_tree(&format!("{base}^{{tree}}"), &[start], "The base")?,
            None => base,
        };
        let merge = [
            "merge-tree",
            "--write-tree",
            "--name-only",
            "--no-messages",
            "-z",
            base.as_str(),
            commit.as_str(),
        ];
        let mut output = Vec::new();
        let exit = self.git.stream(&merge, None, &mut output)?;
        let output = String::from_utf8_lossy(&output);
        let mut fields = git::fields(&output).map(str::to_owned);
        match (exit.code, fields.next()) {
            (0, Some(files)) => Ok(MergeOutcome::Clean(files)),
            (1, Some(_)) => Ok(MergeOutcome::Conflicts(fields.collect())),
            _ => bail!("git could not merge the card with the base: {}", exit.errors.trim()),
        }
    }

    pub fn abandon_a_rebase(&self, branch: &BranchName) -> Result<()> {
        // git cannot abort one that was stopped before it had written down where it began.
        if self.is_rebasing()? && self.git.attempt(&["rebase", "--abort"])?.is_err() {
            self.git.run(&["rebase", "--quit"])?;
            self.force_onto(branch)?;
        }
        Ok(())
    }

    /// Runs git's own rebase, and undoes it if it stops.
    fn replay_onto(
        &self,
        branch: &BranchName,
        start: Option<&CommitId>,
        onto: &CommitId,
    ) -> Result<Result<(), GitFailure>> {
        let git =
            SETTINGS.iter().fold(self.git.with_hooks(), |git, setting| git.with_setting(*setting));
        let rebase =
            [&REBASE[..], &["--onto", onto.as_str(), start.unwrap_or(onto).as_str()]].concat();
        let unedited = self.status()?.unedited;
        let replayed = self.overlooking(&unedited, || git.attempt(&rebase))?;
        self.abandon_a_rebase(branch)?;
        Ok(replayed.map(drop))
    }

    fn files_at_head(&self) -> Result<String> {
        self.git.run(&["rev-parse", "HEAD^{tree}"])
    }

    /// The messages of the commits after `start`, oldest first.
    fn messages(&self, start: &CommitId, head: &CommitId) -> Result<String> {
        let log = ["log", "--no-show-signature", "--encoding=UTF-8", "--reverse", "--no-merges"];
        self.git.run(&[&log[..], &["--format=%B", &format!("{start}..{head}"), "--"]].concat())
    }

    fn commit_tree(&self, files: &str, parents: &[&CommitId], message: &str) -> Result<CommitId> {
        let mut arguments = vec!["commit-tree", "--no-gpg-sign", files];
        for parent in parents {
            arguments.extend(["-p", parent.as_str()]);
        }
        let message = format!("{}\n", message.trim());
        Ok(self.git.writing_utf8().run_with_input(&arguments, message.as_bytes())?.parse()?)
    }
}
