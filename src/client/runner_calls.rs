//! The runner protocol. Each call is made once: the runner decides what is worth repeating.

use std::fs::File;
use std::time::Duration;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use super::{Client, Result, encode};
use crate::model::ids::JobId;
use crate::model::protocol::{
    AlarmNotice, Assignment, BranchStart, CheckIn, CheckpointUpload, HarnessList, HeartbeatReply,
    JobKind, LogBatch, Report, ReportReply, SalvageNotice, SpendNotice, StoredBundle, StoredPatch,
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

impl Lease {
    fn path(&self, verb: &str) -> String {
        let jobs = if self.kind == JobKind::Talk { "talk/turns" } else { "node-jobs" };
        format!("/{jobs}/{}/{verb}", self.job)
    }
}

impl Client {
    pub fn claim(&self, request: &CheckIn, wait_s: u32) -> Result<Option<Assignment>> {
        self.held("claim", request, wait_s)
    }

    pub fn heartbeat(&self, request: &CheckIn, wait_s: u32) -> Result<HeartbeatReply> {
        self.held("heartbeat", request, wait_s)
    }

    pub fn harnesses(&self) -> Result<HarnessList> {
        self.get("/harnesses")
    }

    pub fn report(&self, lease: &Lease, report: &Report) -> Result<ReportReply> {
        self.send("POST", &lease.path("outcome"), report)
    }

    pub fn note_spend(&self, lease: &Lease, notice: &SpendNotice) -> Result<()> {
        self.send("POST", &lease.path("spend"), notice).map(|IgnoredAny| ())
    }

    pub fn start_branch(&self, job: &JobId, start: &BranchStart) -> Result<()> {
        self.tell(&format!("{job}/branch"), start)
    }

    pub fn append_log(&self, lease: &Lease, batch: &LogBatch) -> Result<()> {
        let path = lease.path(if lease.kind == JobKind::Talk { "events" } else { "logs" });
        self.send("POST", &path, batch).map(|IgnoredAny| ())
    }

    /// Returns the name that the board gave it.
    pub fn upload_bundle(&self, lease: &Lease, bundle: File) -> Result<String> {
        self.upload(lease, "bundle", bundle).map(|StoredBundle { bundle }| bundle)
    }

    /// Returns the name that the board gave it.
    pub fn upload_patch(&self, lease: &Lease, patch: File) -> Result<String> {
        self.upload(lease, "patch", patch).map(|StoredPatch { patch }| patch)
    }

    pub fn upload_checkpoint(&self, job: &JobId, upload: &CheckpointUpload) -> Result<()> {
        self.tell(&format!("{job}/checkpoint"), upload)
    }

    pub fn note_salvage(&self, notice: &SalvageNotice) -> Result<()> {
        self.tell("salvage", notice)
    }

    /// Tells the board of a card's commit on the base. A repeat changes nothing.
    pub fn raise_alarm(&self, notice: &AlarmNotice) -> Result<()> {
        self.tell("alarm", notice)
    }

    fn upload<T: DeserializeOwned>(&self, lease: &Lease, verb: &str, file: File) -> Result<T> {
        let request =
            self.request("POST", &lease.path(verb)).header("Relay-Lease-Token", &lease.token);
        let mut reply = Vec::new();
        let status = self.call(request, file, None, &mut reply)?;
        self.decode((status, reply))
    }

    fn tell(&self, path: &str, body: &impl Serialize) -> Result<()> {
        self.send("POST", &format!("/node-jobs/{path}"), body).map(|IgnoredAny| ())
    }

    fn held<T: DeserializeOwned>(&self, verb: &str, request: &CheckIn, wait_s: u32) -> Result<T> {
        let limit = Duration::from_secs(wait_s.into()) + LATENESS_MAX;
        let path = format!("/node-jobs/{verb}?wait={wait_s}");
        self.decode(self.exchange("POST", &path, &encode(request), None, Some(limit))?)
    }
}
