//! The runner protocol. Each call is made once: the runner decides what is worth repeating.

use std::fs::File;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Client, Result};
use crate::model::api::endpoints;
use crate::model::api::queries::WaitQuery;
use crate::model::ids::JobId;
use crate::model::protocol::{
    AlarmNotice, Assignment, BranchStart, CheckIn, CheckpointUpload, HarnessList, HeartbeatReply,
    IssueSync, JobKind, JobReport, LogBatch, PreviewNotice, ReportReply, SalvageNotice,
    SpendNotice, SyncClaim, SyncReply, SyncReport,
};

/// Past the time that it asked to be held, a request this late is given up and sent anew.
const LATENESS_MAX: Duration = Duration::from_secs(15);

/// A runner's hold on one job or talk turn.
#[derive(Clone, Serialize, Deserialize)]
pub struct Lease {
    pub job: JobId,
    pub kind: JobKind,
    pub token: String,
}

impl Client {
    pub fn claim(&self, check_in: &CheckIn, wait_s: u32) -> Result<Option<Assignment>> {
        let wait = WaitQuery { seconds: Some(wait_s.into()) };
        self.call_within(time_limit(wait_s), endpoints::CLAIM_JOB.query(&wait).body(check_in))
    }

    pub fn heartbeat(&self, check_in: &CheckIn, wait_s: u32) -> Result<HeartbeatReply> {
        let wait = WaitQuery { seconds: Some(wait_s.into()) };
        self.call_within(time_limit(wait_s), endpoints::HEARTBEAT.query(&wait).body(check_in))
    }

    pub fn harnesses(&self) -> Result<HarnessList> {
        self.call(endpoints::LIST_HARNESSES)
    }

    pub fn report(&self, lease: &Lease, report: &JobReport) -> Result<ReportReply> {
        let endpoint = match lease.kind {
            JobKind::Talk => endpoints::REPORT_TURN,
            _ => endpoints::REPORT_JOB,
        };
        self.call(endpoint.at(&lease.job).body(report))
    }

    pub fn note_spend(&self, lease: &Lease, notice: &SpendNotice) -> Result<()> {
        let endpoint = match lease.kind {
            JobKind::Talk => endpoints::NOTE_TURN_SPEND,
            _ => endpoints::NOTE_JOB_SPEND,
        };
        self.send(endpoint.at(&lease.job).body(notice))?;
        Ok(())
    }

    pub fn append_log(&self, lease: &Lease, batch: &LogBatch) -> Result<()> {
        let endpoint = match lease.kind {
            JobKind::Talk => endpoints::APPEND_TURN_LOG,
            _ => endpoints::APPEND_JOB_LOG,
        };
        self.send(endpoint.at(&lease.job).body(batch))?;
        Ok(())
    }

    pub fn start_branch(&self, job: &JobId, start: &BranchStart) -> Result<()> {
        self.send(endpoints::START_BRANCH.at(job).body(start))?;
        Ok(())
    }

    pub fn note_a_preview(&self, job: &JobId, notice: &PreviewNotice) -> Result<()> {
        self.send(endpoints::NOTE_PREVIEW.at(job).body(notice))?;
        Ok(())
    }

    /// Uploads a git bundle, and returns the name that the board gave it.
    pub fn upload_bundle(&self, lease: &Lease, bundle: File) -> Result<String> {
        Ok(self.upload(endpoints::UPLOAD_BUNDLE.at(&lease.job), &lease.token, bundle)?.bundle)
    }

    /// Uploads a patch, and returns the name that the board gave it.
    pub fn upload_patch(&self, lease: &Lease, patch: File) -> Result<String> {
        Ok(self.upload(endpoints::UPLOAD_PATCH.at(&lease.job), &lease.token, patch)?.patch)
    }

    /// Uploads an archive of files' contents, and returns the name that the board gave it.
    pub fn upload_contents(&self, lease: &Lease, archive: File) -> Result<String> {
        Ok(self.upload(endpoints::UPLOAD_CONTENTS.at(&lease.job), &lease.token, archive)?.contents)
    }

    pub fn upload_commits_so_far(&self, job: &JobId, upload: &CheckpointUpload) -> Result<()> {
        self.send(endpoints::UPLOAD_COMMITS_SO_FAR.at(job).body(upload))?;
        Ok(())
    }

    pub fn upload_checkpoint(&self, job: &JobId, upload: &CheckpointUpload) -> Result<()> {
        self.send(endpoints::UPLOAD_CHECKPOINT.at(job).body(upload))?;
        Ok(())
    }

    pub fn note_salvage(&self, notice: &SalvageNotice) -> Result<()> {
        self.send(endpoints::NOTE_SALVAGE.body(notice))?;
        Ok(())
    }

    pub fn claim_a_sync(&self, claim: &SyncClaim, wait_s: u32) -> Result<Option<IssueSync>> {
        let wait = WaitQuery { seconds: Some(wait_s.into()) };
        self.call_within(time_limit(wait_s), endpoints::CLAIM_SYNC.query(&wait).body(claim))
    }

    pub fn report_on_a_sync(&self, trigger: &str, report: &SyncReport) -> Result<SyncReply> {
        self.call(endpoints::REPORT_SYNC.at(trigger).body(report))
    }

    /// Tells the board of a card's commit on the base. A repeat changes nothing.
    pub fn raise_alarm(&self, notice: &AlarmNotice) -> Result<()> {
        self.send(endpoints::RAISE_ALARM.body(notice))?;
        Ok(())
    }
}

fn time_limit(wait_s: u32) -> Duration {
    Duration::from_secs(wait_s.into()) + LATENESS_MAX
}
