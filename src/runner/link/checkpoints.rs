//! Packs a card's commits for the board, and fetches them from it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::client::Client;
use crate::model::api::endpoints;
use crate::model::api::queries::CommitQuery;
use crate::model::ids::CommitId;
use crate::model::input::limits;
use crate::model::protocol::{Assignment, CheckpointUpload, CommitDiff, NodeAssignment};
use crate::runner::publisher::Publisher;

/// Makes the checkpoint for all that `tip` changes after `fork`.
///
/// It leaves a file at `bundle` if there are commits to send, and one at [`patch_path`] for each diff
/// that is not exact, if they are small enough.
pub fn make_checkpoint(
    publisher: &Publisher,
    job: &Assignment,
    node: &NodeAssignment,
    fork: &CommitId,
    tip: &CommitId,
    bundle: &Path,
) -> Result<CheckpointUpload> {
    let Publisher { repo, base, .. } = publisher;
    let change = repo.change(fork, tip, &patch_path(bundle, None))?;
    // If the base has been forced away from `fork`, another clone cannot fetch that commit.
    let shared = repo.merge_base(&base.commit(repo)?, fork)?;
    let start = shared.as_ref().unwrap_or(fork);
    let bundle_bytes = if start == tip { 0 } else { repo.write_bundle(start, tip, bundle)? };
    let is_too_large = bundle_bytes > limits::BUNDLE_BYTES as u64;
    if is_too_large {
        std::fs::remove_file(bundle)?;
    }
    let since = |reviewed: &CommitId| -> Option<CommitDiff> {
        let patch = patch_path(bundle, Some(reviewed.as_str()));
        match repo.change_since(reviewed, fork, tip, &patch) {
            Ok(change) => Some(change),
            Err(error) => {
                log::info!("{}: the whole change will count as new. {error:#}", job.card_ref);
                None
            }
        }
    };
    Ok(CheckpointUpload {
        lease_token: job.lease_token.clone(),
        since_review: node.commits.reviewed_sha.as_ref().and_then(since),
        since_earlier_reviews: node.commits.earlier_reviews.iter().filter_map(since).collect(),
        bundle: None,
        is_portable: base.remote.is_some()
            && shared.is_some()
            && !is_too_large
            && !repo.points_outside_git(fork, tip)?,
        change,
    })
}

/// Where a checkpoint's patch waits: that of the whole change, or of the part since a commit.
pub(super) fn patch_path(bundle: &Path, since: Option<&str>) -> PathBuf {
    bundle.with_extension(format!("{}.patch", since.unwrap_or("whole")))
}

/// Makes sure that the clone has one of a card's commits.
pub fn obtain_commit(
    client: &Client,
    publisher: &Publisher,
    card_ref: &str,
    commit: &CommitId,
) -> Result<()> {
    let Publisher { repo, base, .. } = publisher;
    if repo.has_commit(commit)? {
        return Ok(());
    }
    publisher.fetch_base()?;
    if repo.has_commit(commit)? {
        return Ok(());
    }
    let query = CommitQuery { git_sha: Some(commit.to_string()) };
    let base_sha = client.call(endpoints::GET_CHECKPOINT.at(card_ref).query(&query))?.base_sha;
    let mut bundle = tempfile::NamedTempFile::new_in(&repo.common_dir)?;
    let mut read = || {
        client.download_into(endpoints::GET_BUNDLE.at(card_ref).query(&query), &mut bundle)?;
        repo.read_bundle(bundle.path())
    };
    match read() {
        Err(error) if repo.commit_of(base_sha.as_str())?.is_none() => {
            Err(error).with_context(|| {
                format!("They start from {base_sha}, which {base} does not have in this clone")
            })
        }
        read => read,
    }
}
