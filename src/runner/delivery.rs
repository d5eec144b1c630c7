//! Runs a job and gets its result to the board. The result waits on disk until the board answers,
//! so finished work outlasts an outage and a restart of the runner.

use std::fs::File;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::attempt::{self, Finished};
use super::control::{Control, Stop};
use super::job_log::{JobLog, Shipment};
use super::{PAUSE_WHILE_THE_BOARD_IS_DOWN, Runner};
use crate::client::{self, Lease, home};
use crate::model::protocol::{Assignment, ReportReply};
use crate::model::refusal::Code;
use crate::model::text;

pub const OUTBOX: &str = "outbox";

#[derive(Serialize, Deserialize)]
struct Parcel {
    lease: Lease,
    card_ref: String,
    label: String,
    log: Shipment,
    finished: Finished,
}

impl Runner {
    /// Says whether the job is settled, and so will not be offered again.
    pub(super) fn work(&self, job: &Assignment, control: &Control) -> Result<bool> {
        let label = control.label.clone();
        let run = job.run_id.map(|id| format!("run {id}, ")).unwrap_or_default();
        log::info!("{label}: started ({run}{})", job.isolation);
        let path = self.outbox()?.join(text::digest(&job.id.0)).with_extension("log");
        let lease = Lease { job: job.id.clone(), kind: job.kind, token: job.lease_token.clone() };
        let bundle = path.with_extension("bundle");
        std::fs::remove_file(&bundle).ok();
        let mut shipment = Shipment { path, offset: job.log_offset, sent: 0 };
        let mut log = JobLog::create(&shipment, self.masker(&[&job.job_token, &job.lease_token]))?;
        let ended = std::thread::scope(|scope| {
            let (_running, finished) = crossbeam_channel::bounded(0);
            let (shipment, lease) = (&mut shipment, &lease);
            scope.spawn(move || shipment.follow(&self.client, lease, &finished));
            attempt::run(self, job, control, &mut log, &bundle)
                .inspect_err(|stop| log.line(format!("[Stopped: {stop}.]")))
        });
        log.close();
        match ended {
            Ok(finished) => {
                let parcel = Parcel {
                    lease,
                    card_ref: job.card_ref.clone(),
                    label,
                    log: shipment,
                    finished,
                };
                // With no room to save it, the result can still be sent from memory.
                if let Err(error) =
                    home::write_private(&parcel.path(), &serde_json::to_vec(&parcel)?)
                {
                    log::warn!("{error:#}");
                }
                self.deliver(parcel, Some(control))
            }
            Err(stop) => {
                log::info!("{label}: stopped, because {stop}");
                shipment.send(&self.client, &lease).ok();
                std::fs::remove_file(&shipment.path).ok();
                Ok(false)
            }
        }
    }

    /// Comes before the first claim, which would tell the board that these jobs were lost.
    pub(super) fn deliver_saved_results(&self) -> Result<()> {
        let files: Vec<_> =
            self.outbox()?.read_dir()?.flatten().map(|entry| entry.path()).collect();
        for path in files
            .iter()
            .filter(|path| path.extension().is_some_and(|extension| extension == "json"))
        {
            if let Some(parcel) = home::read_json(path)? {
                self.deliver(parcel, None)?;
            }
        }
        files.iter().for_each(|leftover| drop(std::fs::remove_file(leftover)));
        Ok(())
    }

    fn deliver(&self, mut parcel: Parcel, control: Option<&Control>) -> Result<bool> {
        let answer = loop {
            match self.send(&mut parcel) {
                Err(error) if error.is(Code::Unauthorized) => return Err(error.into()),
                Err(error) if error.may_pass() => {
                    if control
                        .is_some_and(|control| control.stop_was_asked() == Some(Stop::Shutdown))
                    {
                        log::warn!(
                            "{}: its result is saved, and will be sent at the next start",
                            parcel.label
                        );
                        return Ok(true);
                    }
                    std::thread::sleep(PAUSE_WHILE_THE_BOARD_IS_DOWN / 4);
                }
                answer => break answer,
            }
        };
        for file in [parcel.path(), parcel.bundle(), parcel.log.path] {
            std::fs::remove_file(file).ok();
        }
        let is_not_yet = parcel.finished.report.not_yet;
        match &answer {
            Ok(reply) if is_not_yet && reply.outcome.is_none() => {
                log::info!("{}: not yet", parcel.label)
            }
            Ok(reply) => {
                let outcome = reply
                    .outcome
                    .map_or(parcel.finished.report.outcome, |outcome| outcome.to_string());
                let landed =
                    parcel.finished.report.landed_sha.map(|sha| {
                        format!("; landed on {} as {}", self.base, text::short_sha(&sha))
                    });
                log::info!("{}: {outcome}{}", parcel.label, landed.unwrap_or_default());
                if let Some(release) = &reply.release {
                    self.release(release, Some(&parcel.lease.job));
                }
            }
            Err(refusal) => {
                log::warn!("{}: the board did not take its result. {refusal}", parcel.label);
                if let Some(checkpoint) = &parcel.finished.checkpoint {
                    let kept =
                        self.repo.keep_commit(&parcel.card_ref, &checkpoint.change.git_sha)?;
                    self.announce(&parcel.card_ref, &kept);
                }
            }
        }
        Ok(answer.is_ok() && !is_not_yet)
    }

    /// The log and the checkpoint go first, so that whoever sees the outcome can read them. If
    /// the board refuses either for good, the outcome still goes.
    fn send(&self, parcel: &mut Parcel) -> client::Result<ReportReply> {
        let bundle = File::open(parcel.bundle());
        let Parcel { lease, log, finished, .. } = parcel;
        unless_refused(log.send(&self.client, lease))?;
        if let Some(checkpoint) = &mut finished.checkpoint {
            if let (Ok(bundle), None) = (bundle, &checkpoint.bundle) {
                checkpoint.bundle = unless_refused(self.client.upload_bundle(lease, bundle))?;
            }
            checkpoint.is_portable &= checkpoint.bundle.is_some()
                || checkpoint.change.git_sha == checkpoint.change.base_sha;
            unless_refused(self.client.upload_checkpoint(&lease.job, checkpoint))?;
        }
        self.client.report(lease, &finished.report)
    }

    fn outbox(&self) -> Result<PathBuf> {
        let folder = self.state.join(OUTBOX);
        home::create_private_folder(&folder).map(|()| folder)
    }
}

impl Parcel {
    fn path(&self) -> PathBuf {
        self.log.path.with_extension("json")
    }

    fn bundle(&self) -> PathBuf {
        self.log.path.with_extension("bundle")
    }
}

/// A proxy that finds a body too large may answer in its own words.
fn unless_refused<T>(sent: client::Result<T>) -> client::Result<Option<T>> {
    match sent {
        Err(client::Error::NotABoard { status: 413, .. }) => Ok(None),
        Err(error) if !error.may_pass() => Ok(None),
        sent => sent.map(Some),
    }
}
