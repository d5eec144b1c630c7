//! Looks on the bases for reverts that people have made with git, and tells the board of them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use parking_lot::Mutex;

use crate::client::home;
use crate::model::api::endpoints;
use crate::model::ids::{BranchName, CommitId, RepoId};
use crate::model::protocol::RevertNotice;
use crate::runner::link::BoardLink;
use crate::runner::publisher::Publisher;

/// A stored list of the bases that cards have landed on, each with the last commit that was looked at.
pub struct RevertWatch {
    file: Mutex<PathBuf>,
}

type WatchedBases = BTreeMap<BranchName, Option<CommitId>>;

impl RevertWatch {
    pub(super) fn in_folder(state: &Path) -> RevertWatch {
        RevertWatch { file: Mutex::new(state.join("watched-bases.json")) }
    }

    /// Has a base watched from now on.
    pub fn add(&self, base: &BranchName) -> Result<()> {
        self.edit(|bases| {
            bases.entry(base.clone()).or_default();
        })
    }

    pub fn is_empty(&self) -> Result<bool> {
        Ok(self.bases()?.is_empty())
    }

    /// Looks at what is new on each base. With `fetch`, it asks the remote first, and otherwise goes by
    /// what the clone has.
    pub fn look(
        &self,
        repo_id: RepoId,
        publisher: &Publisher,
        link: &BoardLink,
        fetch: bool,
    ) -> Result<()> {
        let repo = &publisher.repo;
        for (branch, seen) in self.bases()? {
            let tip = if fetch && publisher.base.remote.is_some() {
                publisher.fetch_branch(&branch)?
            } else {
                repo.commit_of(&publisher.base.sibling(&branch).full_ref())?
            };
            let Some(tip) = tip else {
                self.edit(|bases| drop(bases.remove(&branch)))?;
                continue;
            };
            if seen.as_ref() == Some(&tip) {
                continue;
            }
            for revert in repo.reverts_in(&tip, seen.as_ref())? {
                link.client.send(endpoints::NOTE_GIT_REVERT.body(&RevertNotice {
                    repo_id,
                    base: branch.to_string(),
                    git_sha: revert.commit,
                    author: revert.author,
                    reverted_sha: revert.reverted,
                }))?;
            }
            self.edit(|bases| drop(bases.insert(branch, Some(tip))))?;
        }
        Ok(())
    }

    fn bases(&self) -> Result<WatchedBases> {
        Ok(home::read_json(&self.file.lock())?.unwrap_or_default())
    }

    fn edit(&self, edit: impl FnOnce(&mut WatchedBases)) -> Result<()> {
        let file = self.file.lock();
        let before: WatchedBases = home::read_json(&file)?.unwrap_or_default();
        let mut bases = before.clone();
        edit(&mut bases);
        if bases == before {
            return Ok(());
        }
        home::write_private(&file, &serde_json::to_vec(&bases)?)
    }
}
