//! The person's own checkout. No hook runs here, since a card's commit could have changed it.

use std::path::Path;

use anyhow::Result;

use super::{Git, Repo, git};
use crate::model::ids::{BranchName, CommitId};

impl Repo {
    /// The ignored files, less those in ignored folders, which are mostly build output.
    pub fn ignored_files(&self) -> Result<Vec<String>> {
        if self.is_bare() {
            return Ok(Vec::new());
        }
        let list = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let listing = self.git().output(&list)?;
        Ok(git::fields(&listing).filter(|path| !path.ends_with('/')).map(str::to_owned).collect())
    }

    /// Whether the person has just made commits that no branch holds.
    pub fn has_detached_commits(&self) -> Result<bool> {
        let Some(head) = self.commit_of("HEAD")? else { return Ok(false) };
        let last_move = self.git().log(&["--walk-reflogs", "-1", "--format=%gs", "HEAD"])?;
        Ok(last_move.starts_with("commit") && !self.is_held_by_a_ref(&head)?)
    }

    /// Moves the checkout to a commit: on `branch`, which is set to it, or else detached. git
    /// refuses if the person's own changes are in the way.
    pub fn switch(&self, branch: Option<&BranchName>, commit: &CommitId) -> Result<()> {
        let mut switch = vec!["switch", "--quiet", "--no-overwrite-ignore"];
        match branch {
            Some(branch) => switch.extend(["--no-track", "-C", branch.as_str()]),
            None => switch.push("--detach"),
        }
        switch.push(commit.as_str());
        self.git().run(&switch)
    }

    /// Advances the branch that is checked out in a folder, around the person's own changes.
    pub fn fast_forward(&self, checkout: &Path, commit: &CommitId) -> Result<()> {
        let merge = [
            "merge",
            "--quiet",
            "--ff-only",
            "--no-autostash",
            "--no-overwrite-ignore",
            "--no-squash",
            "--no-verify-signatures",
            commit.as_str(),
        ];
        Git::at(checkout).run(&merge)
    }
}
