//! What a clone says of itself, so that a board can tell which of its repositories it is of.

use std::path::Path;

use anyhow::Result;

use super::{BaseBranch, Repo, git, without_credentials};
use crate::model::repository::CloneIdentity;

impl Repo {
    /// Its id, its base's remote, and the commits at which that base's history begins.
    pub fn identity(&self, base: &BaseBranch) -> Result<CloneIdentity> {
        let mut identity = self.identity_with(base.remote.as_deref())?;
        // The oldest commits of a shallow clone only seem to have no parents.
        if !self.is_shallow()
            && let Some(commit) = self.commit_of(&base.full_ref())?
        {
            let roots = self.git().output(&["rev-list", "--max-parents=0", commit.as_str()])?;
            for root in git::lines(&roots) {
                identity.root_commits.push(root.parse()?);
            }
        }
        Ok(identity)
    }

    /// Its id and its usual remote, which take no walk through a long history to find.
    pub fn identity_without_history(&self) -> Result<CloneIdentity> {
        let remotes = self.remotes()?;
        let remote = remotes.iter().find(|name| *name == "origin").or(remotes.first());
        self.identity_with(remote.map(String::as_str))
    }

    /// The path from its top to a folder of its checkout, which is empty for the top itself.
    pub fn path_to(&self, folder: &Path) -> Result<String> {
        let folder = folder.canonicalize()?;
        let below = folder.strip_prefix(&self.root).unwrap_or(Path::new(""));
        Ok(below.to_string_lossy().into_owned())
    }

    fn identity_with(&self, remote: Option<&str>) -> Result<CloneIdentity> {
        let remote = match remote {
            Some(remote) => Some(without_credentials(&self.remote_url(remote)?)),
            None => None,
        };
        Ok(CloneIdentity {
            id: self.existing_id(),
            name: self.name(),
            root_commits: Vec::new(),
            remote,
        })
    }
}
