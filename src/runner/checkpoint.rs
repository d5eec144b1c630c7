//! Packs a card's commits for the board, and fetches them from it.

use std::path::Path;

use anyhow::{Context, Result};

use super::Runner;
use crate::client::{Client, segment};
use crate::model::limits;
use crate::model::protocol::{Assignment, CheckpointUpload};
use crate::model::views::CheckpointView;
use crate::repo::{Base, Repo};

impl Runner {
    /// Leaves a file at `bundle` if there are commits to send, and they are small enough.
    pub(super) fn pack(
        &self,
        job: &Assignment,
        tip: &str,
        bundle: &Path,
    ) -> Result<CheckpointUpload> {
        let repo = &self.repo;
        let change = repo.change(&self.base, tip)?;
        let fork = &change.base_sha;
        let is_too_large =
            fork != tip && repo.write_bundle(fork, tip, bundle)? > limits::BUNDLE_BYTES as u64;
        if is_too_large {
            std::fs::remove_file(bundle)?;
        }
        let reviewed = job.commits.reviewed_sha.as_deref();
        Ok(CheckpointUpload {
            lease_token: job.lease_token.clone(),
            // Without it, the board shows the whole change.
            since_review: reviewed.and_then(|reviewed| repo.change_since(reviewed, fork, tip).ok()),
            bundle: None,
            is_portable: self.base.remote.is_some()
                && !is_too_large
                && !repo.points_outside_git(fork, tip)?,
            change,
        })
    }
}

/// Makes sure that this clone has one of a card's commits.
pub fn obtain(
    client: &Client,
    repo: &Repo,
    base: &Base,
    card_ref: &str,
    commit: &str,
) -> Result<()> {
    let has = |commit: &str| repo.commit_of(commit).map(|found| found.is_some());
    if has(commit)? {
        return Ok(());
    }
    base.fetch(repo)?;
    if has(commit)? {
        return Ok(());
    }
    let path = |part: &str| {
        format!("/cards/{}/checkpoint{part}?git_sha={}", segment(card_ref), segment(commit))
    };
    let CheckpointView { base_sha, .. } = client.get(&path(""))?;
    repo.commit_of(&base_sha)?.with_context(|| {
        format!("They start from {base_sha}, which {base} does not have in this clone.")
    })?;
    let mut bundle = tempfile::NamedTempFile::new_in(&repo.common_dir)?;
    client.download_into(&path("/bundle"), &mut bundle)?;
    repo.read_bundle(bundle.path())
}
