//! Results on their way to the board. Each waits on disk until the board answers, so finished work
//! outlasts an outage and a restart of the runner.

use std::path::{Path, PathBuf};

use anyhow::Result;
use backon::BlockingRetryable;
use serde::{Deserialize, Serialize};

use super::backoff;
use super::checkpoints::contents_path;
use super::job_log::{LogUpload, remove};
use super::uploads::{ResultUploader, patch_paths};
use crate::client::{self, Client, Lease, home};
use crate::model::ids::{BranchName, CardRef, CommitId, JobId};
use crate::model::protocol::{CheckpointUpload, JobReport, ReportReply};
use crate::model::refusal::RefusalCode;
use crate::model::run::Outcome;
use crate::model::text;

/// The folder of the results that wait for the board, and of the logs of jobs under way.
pub struct Outbox {
    folder: PathBuf,
}

/// A job's result.
#[derive(Default, Serialize, Deserialize)]
pub struct JobResult {
    pub report: JobReport,
    pub checkpoint: Option<CheckpointUpload>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moves_a_branch: Option<BranchMove>,
    /// The card's base, for the runner's log.
    #[serde(default)]
    pub base: Option<String>,
}

/// A card's branch that is to follow a restack, once the board has taken that.
#[derive(Serialize, Deserialize)]
pub struct BranchMove {
    pub branch: BranchName,
    /// It moves only if it is at one of these commits.
    pub from: Vec<CommitId>,
}

/// A result that the board has not answered yet, as it is stored.
#[derive(Serialize, Deserialize)]
pub struct PendingReport {
    pub lease: Lease,
    pub card_ref: CardRef,
    pub label: String,
    pub log: LogUpload,
    pub finished: JobResult,
}

/// What became of a result.
pub enum DeliveryResult {
    Taken(ReportReply),
    Refused(client::Error),
    /// The board is down and the runner is stopping, so it stays for the next start.
    Postponed,
}

impl Outbox {
    pub fn in_folder(state: &Path) -> Outbox {
        Outbox { folder: state.join("outbox") }
    }

    /// Where a job's log goes. Whatever an earlier claim of that job left is removed.
    pub fn start_log(&self, job: &JobId, offset: u64) -> Result<LogUpload> {
        home::create_private_folder(&self.folder)?;
        let path = self.folder.join(text::digest(&job.0)).with_extension("log");
        let log = LogUpload { path, offset, sent: 0 };
        remove(&log.bundle_path());
        remove(&contents_path(&log.bundle_path()));
        Ok(log)
    }

    /// The results that an earlier runner left.
    pub fn saved(&self) -> Result<Vec<PendingReport>> {
        let mut saved = Vec::new();
        for path in self.results()? {
            saved.extend(home::read_json(&path)?);
        }
        Ok(saved)
    }

    /// How many results are waiting.
    pub fn count(&self) -> Result<usize> {
        Ok(self.results()?.len())
    }

    /// Removes the logs of jobs that never finished. No job may be under way.
    pub fn clear(&self) -> Result<()> {
        for path in self.files()? {
            remove(&path);
        }
        Ok(())
    }

    fn results(&self) -> Result<Vec<PathBuf>> {
        let mut files = self.files()?;
        files.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
        Ok(files)
    }

    fn files(&self) -> Result<Vec<PathBuf>> {
        if !self.folder.exists() {
            return Ok(Vec::new());
        }
        self.folder.read_dir()?.map(|entry| Ok(entry?.path())).collect()
    }
}

impl PendingReport {
    /// Puts it on disk. With no room for that, it can still be sent from memory.
    pub fn save(&self) -> Result<()> {
        if let Err(error) = home::write_private(&self.path(), &serde_json::to_vec(self)?) {
            log::warn!("{error:#}");
        }
        Ok(())
    }

    /// Sends it until the board answers, or until the runner `is_stopping`.
    pub fn deliver(
        &mut self,
        client: &Client,
        is_stopping: impl Fn() -> bool,
    ) -> Result<DeliveryResult> {
        let is_an_outage =
            |error: &client::Error| error.is_transient() && !error.is(RefusalCode::Unauthorized);
        let send = || self.send(client);
        let sent = send
            .retry(backoff::WHILE_A_LEASE_RUNS)
            .when(|error| is_an_outage(error) && !is_stopping())
            .call();
        let delivery = match sent {
            Ok(reply) => DeliveryResult::Taken(reply),
            Err(error) if error.is(RefusalCode::Unauthorized) => return Err(error.into()),
            Err(error) if error.is_transient() => return Ok(DeliveryResult::Postponed),
            Err(error) => DeliveryResult::Refused(error),
        };
        self.remove_files();
        Ok(delivery)
    }

    fn remove_files(&self) {
        for file in [&self.path(), &self.log.bundle_path(), &self.log.path] {
            remove(file);
        }
        if let Some(checkpoint) = &self.finished.checkpoint {
            remove(&contents_path(&self.log.bundle_path()));
            for file in patch_paths(checkpoint, &self.log.bundle_path()) {
                remove(&file);
            }
        }
    }

    /// Sends it once. The log and the checkpoint go first, so that whoever sees the outcome can read
    /// them.
    fn send(&mut self, client: &Client) -> client::Result<ReportReply> {
        let PendingReport { lease, label, log, finished, .. } = self;
        let uploads = ResultUploader { client, lease, label };
        if uploads.part("log", || log.send(client, lease))?.is_err() {
            log::debug!("{label}: its result is sent without the end of its log.");
        }
        let mut refusal = None;
        if let Some(checkpoint) = &mut finished.checkpoint {
            refusal = uploads.checkpoint(checkpoint, &log.bundle_path())?;
        }
        match refusal {
            Some(reason) => client.report(lease, &without_a_checkpoint(&finished.report, &reason)),
            None => client.report(lease, &finished.report),
        }
    }

    fn path(&self) -> PathBuf {
        self.log.path.with_extension("json")
    }
}

/// The report for a commit that the board cannot show. A success becomes `blocked`, since it would
/// lead to a review of nothing. One that has pushed stands.
fn without_a_checkpoint(report: &JobReport, reason: &str) -> JobReport {
    let has_pushed = report.landed_sha.is_some() || report.remote_sha.is_some();
    if has_pushed || report.outcome != Outcome::Succeeded.as_str() {
        return report.clone();
    }
    let detail = format!(
        "The board did not take the diff of the card's commits, so nobody could review them. \
         {reason} Then retry. The step itself succeeded, and its commits are kept.\n\n{}",
        report.detail.as_deref().unwrap_or_default()
    );
    JobReport {
        outcome: Outcome::Blocked.to_string(),
        detail: Some(detail),
        prose_bytes: None,
        ..report.clone()
    }
}
