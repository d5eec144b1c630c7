//! Sends what goes ahead of a report, and tells a refusal from an outage.

use std::fs::File;
use std::path::{Path, PathBuf};

use backon::BackoffBuilder;

use super::backoff;
use super::checkpoints::{contents_path, patch_path};
use crate::client::{self, Client, Error, Lease};
use crate::model::api::endpoints;
use crate::model::protocol::CheckpointUpload;

/// How often a request is sent again while the board answers others, before it counts as refused.
const RETRIES: usize = 4;

/// Sends the parts of one job's result. An error from it is an outage, to be waited out.
pub struct ResultUploader<'a> {
    pub client: &'a Client,
    pub lease: &'a Lease,
    /// The job's name in the runner's log.
    pub label: &'a str,
}

impl ResultUploader<'_> {
    /// Sends a checkpoint after its files. Returns the reason, if the board did not take it.
    pub fn checkpoint(
        &self,
        checkpoint: &mut CheckpointUpload,
        bundle: &Path,
    ) -> client::Result<Option<String>> {
        if checkpoint.bundle.is_none() {
            checkpoint.bundle = self.file("bundle", bundle, Client::upload_bundle)?;
        }
        let has_no_commits = checkpoint.change.base_sha == checkpoint.change.git_sha;
        checkpoint.is_portable &= checkpoint.bundle.is_some() || has_no_commits;
        if checkpoint.contents.is_none() {
            let archive = contents_path(bundle);
            checkpoint.contents =
                self.file("files' contents", &archive, Client::upload_contents)?;
        }
        let patches = patch_paths(checkpoint, bundle);
        for (change, path) in checkpoint.changes_mut().zip(patches) {
            if change.patch.is_none() && !change.diff_is_exact() {
                change.patch = self.file("patch", &path, Client::upload_patch)?;
            }
        }

        let send = |checkpoint: &CheckpointUpload| {
            self.part("checkpoint", || self.client.upload_checkpoint(&self.lease.job, checkpoint))
        };
        let mut sent = send(checkpoint)?;
        // A review can do without these, and the rest may be small enough.
        if sent.is_err() && checkpoint.partial_changes().next().is_some() {
            let since_earlier_reviews = Vec::new();
            sent = send(&CheckpointUpload {
                since_review: None,
                since_earlier_reviews,
                since_step_start: None,
                ..checkpoint.clone()
            })?;
        }
        Ok(sent.err())
    }

    /// Sends one part. The inner error is the reason for a refusal that will not change.
    pub fn part<T>(
        &self,
        name: &str,
        mut send: impl FnMut() -> client::Result<T>,
    ) -> client::Result<Result<T, String>> {
        let mut pauses = backoff::WHILE_A_LEASE_RUNS.with_max_times(RETRIES).build();
        let refusal = loop {
            let error = match send() {
                Ok(answer) => return Ok(Ok(answer)),
                Err(error) => error,
            };
            match error {
                Error::NotABoard { status: 413, .. } => break error,
                _ if !error.is_transient() => break error,
                Error::Refused { .. } => return Err(error),
                _ => {}
            }
            // A proxy may refuse a body in its own words, or by closing the connection.
            self.client.send(endpoints::GET_VERSION)?;
            match pauses.next() {
                Some(pause) => std::thread::sleep(pause),
                None => break error,
            }
        };
        let reason = describe(&refusal);
        log::warn!("{}: the board did not take its {name}. {reason}", self.label);
        Ok(Err(reason))
    }

    /// Sends a file, if there is one. Returns its name on the board, if the board took it.
    fn file(
        &self,
        name: &str,
        path: &Path,
        upload: fn(&Client, &Lease, File) -> client::Result<String>,
    ) -> client::Result<Option<String>> {
        if !path.exists() {
            return Ok(None);
        }
        let send = || upload(self.client, self.lease, File::open(path).map_err(Error::NotSaved)?);
        Ok(self.part(name, send)?.ok())
    }
}

/// Where the patch of each of a checkpoint's changes would be, in their order.
pub fn patch_paths(checkpoint: &CheckpointUpload, bundle: &Path) -> Vec<PathBuf> {
    let mut paths = vec![patch_path(bundle, None)];
    for change in checkpoint.partial_changes() {
        paths.push(patch_path(bundle, Some(change.base_sha.as_str())));
    }
    paths
}

/// Says why a part was not taken, and what to do about it.
fn describe(refusal: &Error) -> String {
    const ADVICE: &str = "Let it pass large requests, such as by raising its limit on a body";
    match refusal {
        Error::NotABoard { status, .. } => {
            format!("A proxy in front of the board answered {status}. {ADVICE}.")
        }
        Error::Unreachable { cause, .. } => {
            format!("A proxy in front of the board seems to drop it ({cause}). {ADVICE}.")
        }
        Error::NotSaved(cause) => format!("The runner could not read it ({cause})."),
        Error::Refused { .. } | Error::Unconfirmed { .. } => refusal.to_string(),
    }
}
