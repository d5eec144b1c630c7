//! A job's log. It goes to a file first and to the board from there, so that neither a flood of
//! output nor a board that is down costs memory or lines.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use crossbeam_channel::{Receiver, RecvTimeoutError};
use serde::{Deserialize, Serialize};

use super::masking::Masker;
use crate::client::{self, Client, Lease};
use crate::model::limits::{self, KIB, MIB};
use crate::model::protocol::LogBatch;
use crate::model::text;

const END_KEPT_BYTES: usize = 4 * MIB;
const MARKER_ROOM_BYTES: usize = KIB;
const BATCH_BYTES: u64 = 512 * KIB as u64;
const BATCH_INTERVAL: Duration = Duration::from_millis(200);

pub struct JobLog {
    file: File,
    pub masker: Masker,
    /// What the file may still take before only the end is kept.
    room: usize,
    end: String,
    bytes_cut: usize,
}

/// The file, and how much of it the board has.
#[derive(Serialize, Deserialize)]
pub struct Shipment {
    pub path: PathBuf,
    /// Where the file begins in the attempt's log, which an earlier claim may have begun.
    pub offset: u64,
    pub sent: u64,
}

impl JobLog {
    pub fn create(shipment: &Shipment, masker: Masker) -> Result<JobLog> {
        let room = (limits::LOG_BYTES - END_KEPT_BYTES - MARKER_ROOM_BYTES)
            .saturating_sub(shipment.offset as usize);
        Ok(JobLog {
            file: File::create(&shipment.path)?,
            masker,
            room,
            end: String::new(),
            bytes_cut: 0,
        })
    }

    /// Returns the text as it was written: plain and masked. A log that cannot be written is no
    /// reason to stop the work.
    pub fn write(&mut self, output: &str) -> String {
        let plain = anstream::adapter::strip_str(output)
            .to_string()
            .replace("\r\n", "\n")
            .replace('\r', "\n");
        let masked = self.masker.mask(&plain);
        let start = if self.end.is_empty() { text::head(&masked, self.room) } else { "" };
        self.file.write_all(start.as_bytes()).ok();
        self.room -= start.len();
        self.end += &masked[start.len()..];
        if self.end.len() > 2 * END_KEPT_BYTES {
            self.trim_the_end();
        }
        masked
    }

    pub fn line(&mut self, line: impl std::fmt::Display) {
        self.write(&format!("{line}\n"));
    }

    pub fn close(mut self) {
        self.trim_the_end();
        if self.bytes_cut > 0 {
            write!(self.file, "\n[{} bytes of output are left out here]\n", self.bytes_cut).ok();
        }
        self.file.write_all(self.end.as_bytes()).ok();
    }

    fn trim_the_end(&mut self) {
        let excess = self.end.len() - text::tail(&self.end, END_KEPT_BYTES).len();
        self.end.drain(..excess);
        self.bytes_cut += excess;
    }
}

impl Shipment {
    /// Sends what is new every so often, until `finished` is closed.
    pub fn follow(&mut self, client: &Client, lease: &Lease, finished: &Receiver<()>) {
        while finished.recv_timeout(BATCH_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            if self.send(client, lease).is_err_and(|error| !error.may_pass()) {
                return;
            }
        }
    }

    pub fn send(&mut self, client: &Client, lease: &Lease) -> client::Result<()> {
        while let Some(text) = self.next_batch() {
            let batch = LogBatch {
                lease_token: lease.token.clone(),
                offset: self.offset + self.sent,
                text,
            };
            client.append_log(lease, &batch)?;
            self.sent += batch.text.len() as u64;
        }
        Ok(())
    }

    fn next_batch(&self) -> Option<String> {
        let (mut file, mut bytes) = (File::open(&self.path).ok()?, Vec::new());
        file.seek(SeekFrom::Start(self.sent)).ok()?;
        file.take(BATCH_BYTES).read_to_end(&mut bytes).ok()?;
        Some(bytes.utf8_chunks().next()?.valid().to_owned()).filter(|text| !text.is_empty())
    }
}
