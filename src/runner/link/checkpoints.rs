//! Packs a card's commits for the board, and fetches them from it.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::job_log::remove;
use crate::client::{Client, Lease};
use crate::model::api::endpoints;
use crate::model::api::queries::CommitQuery;
use crate::model::ids::CommitId;
use crate::model::input::limits;
use crate::model::protocol::{Assignment, CheckpointUpload, CommitDiff, KnownCommits};
use crate::repo::Repo;
use crate::runner::publisher::Publisher;

/// Makes the checkpoint for all that `tip` changes after `fork`.
///
/// It leaves a file at `bundle` if there are commits to send, one at [`patch_path`] for each diff that
/// is not exact, if they are small enough, and perhaps one at [`contents_path`]. `step_start` is where
/// the attempt found the branch, if its own change is wanted.
pub fn make_checkpoint(
    publisher: &Publisher,
    job: &Assignment,
    known: &KnownCommits,
    fork: &CommitId,
    step_start: Option<&CommitId>,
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
    let start_of = |earlier: &CommitId| match &publisher.parent {
        Some(parent) if Some(earlier) == step_start => Some(&parent.git_sha),
        _ => known.review_starts.get(earlier),
    };
    let since = |reviewed: &CommitId| -> Option<CommitDiff> {
        let patch = patch_path(bundle, Some(reviewed.as_str()));
        match repo.change_since(reviewed, start_of(reviewed), fork, tip, &patch) {
            Ok(change) => Some(change),
            Err(error) => {
                log::info!("{}: there is no diff from {reviewed}. {error:#}", job.card_ref);
                None
            }
        }
    };
    let mut checkpoint = CheckpointUpload {
        since_review: known.reviewed_sha.as_ref().and_then(since),
        since_earlier_reviews: known.earlier_reviews.iter().filter_map(since).collect(),
        step_start_sha: step_start.cloned(),
        is_portable: base.remote.is_some()
            && shared.is_some()
            && !is_too_large
            && !repo.points_outside_git(start, tip)?,
        ..CheckpointUpload::of(change, &job.lease_token)
    };
    if let Some(start) = step_start
        && checkpoint.changes().all(|change| change.base_sha.as_str() != start.as_str())
    {
        checkpoint.since_step_start = since(start);
    }
    pack_contents(repo, &checkpoint, bundle);
    Ok(checkpoint)
}

/// Sends the board all that `tip` changes after `fork`, to show while the agent is still at work.
pub fn send_commits_so_far(
    client: &Client,
    lease: &Lease,
    repo: &Repo,
    fork: &CommitId,
    tip: &CommitId,
) -> Result<()> {
    let folder = tempfile::tempdir_in(&repo.common_dir)?;
    let patch = folder.path().join("patch");
    let contents = folder.path().join("contents");
    let mut upload = CheckpointUpload::of(repo.change(fork, tip, &patch)?, &lease.token);
    repo.write_contents(upload.change.files.iter(), &contents)?;
    if patch.exists() {
        upload.change.patch = Some(client.upload_patch(lease, File::open(patch)?)?);
    }
    if contents.exists() {
        upload.contents = Some(client.upload_contents(lease, File::open(contents)?)?);
    }
    Ok(client.upload_commits_so_far(&lease.job, &upload)?)
}

/// Leaves the changed files' contents at [`contents_path`]. A review can do without them.
fn pack_contents(repo: &Repo, checkpoint: &CheckpointUpload, bundle: &Path) {
    let archive = contents_path(bundle);
    let files = checkpoint.changes().flat_map(|change| &change.files);
    if let Err(error) = repo.write_contents(files, &archive) {
        log::warn!("A checkpoint goes without its files' contents. {error:#}");
        remove(&archive);
    }
}

/// Where the archive of a checkpoint's changed files waits.
pub(super) fn contents_path(bundle: &Path) -> PathBuf {
    bundle.with_extension("contents")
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
    }?;
    ensure!(repo.has_commit(commit)?, "The board's copy of the card's commits lacks that one.");
    Ok(())
}
