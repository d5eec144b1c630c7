//! A job's log. It goes to a file first and to the board from there, so that neither a flood of
//! output nor a board that is down costs memory or lines.

use std::fs::File;
use std::io::{ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use crossbeam_channel::{Receiver, RecvTimeoutError};
use serde::{Deserialize, Serialize};

use crate::client::{self, Client, Lease};
use crate::model::input::limits::{self, KIB, MIB};
use crate::model::protocol::LogBatch;
use crate::model::text;
use crate::runner::secrets::Masker;

const END_KEPT_BYTES: usize = 4 * MIB;
const MARKER_ROOM_BYTES: usize = KIB;
const BATCH_BYTES: u64 = 512 * KIB as u64;
const BATCH_INTERVAL: Duration = Duration::from_millis(200);

/// A job's log file, which masks what is written to it and keeps within the board's limit.
pub struct JobLog {
    file: File,
    pub masker: Masker,
    /// What the file may still take before only the end is kept.
    room: usize,
    bytes_written: u64,
    end: String,
    bytes_cut: usize,
    has_warned: bool,
}

/// Sends a job's log file to the board, and knows how much of it the board has.
#[derive(Serialize, Deserialize)]
pub struct LogUpload {
    pub path: PathBuf,
    /// Where the file begins in the attempt's log, which an earlier claim may have begun.
    pub offset: u64,
    pub sent: u64,
}

impl JobLog {
    pub fn create(upload: &LogUpload, masker: Masker) -> Result<JobLog> {
        let room = (limits::LOG_BYTES - END_KEPT_BYTES - MARKER_ROOM_BYTES)
            .saturating_sub(upload.offset as usize);
        Ok(JobLog::new(File::create(&upload.path)?, masker, room))
    }

    /// A log that belongs to no job, and stays on this machine.
    pub fn in_file(path: &Path, masker: Masker) -> Result<JobLog> {
        JobLog::create(&LogUpload { path: path.to_owned(), offset: 0, sent: 0 }, masker)
    }

    /// A log that a person watches as it is written.
    pub fn on_standard_error() -> Result<JobLog> {
        let standard_error = std::io::stderr().as_fd().try_clone_to_owned()?;
        Ok(JobLog::new(standard_error.into(), Masker::default(), usize::MAX))
    }

    fn new(file: File, masker: Masker, room: usize) -> JobLog {
        JobLog {
            file,
            masker,
            room,
            bytes_written: 0,
            end: String::new(),
            bytes_cut: 0,
            has_warned: false,
        }
    }

    /// Adds output, and returns it as it was written: plain and masked.
    pub fn write(&mut self, output: &str) -> String {
        let plain = anstream::adapter::strip_str(output)
            .to_string()
            .replace("\r\n", "\n")
            .replace('\r', "\n");
        let masked = self.masker.mask(&plain);
        let start = if self.end.is_empty() { text::head(&masked, self.room) } else { "" };
        self.append(start);
        self.room -= start.len();
        self.bytes_written += start.len() as u64;
        self.end += &masked[start.len()..];
        if self.end.len() > 2 * END_KEPT_BYTES {
            self.trim_the_end();
        }
        masked
    }

    pub fn line(&mut self, line: impl std::fmt::Display) {
        self.write(&format!("{line}\n"));
    }

    /// How much of it is in its file, which is all but the end of a log that is too long.
    pub fn bytes_written(&self) -> u64 {
        self.bytes_written
    }

    /// Writes the end that was held back, after a note of how much was left out.
    pub fn close(mut self) {
        self.trim_the_end();
        if self.bytes_cut > 0 {
            self.append(&format!("\n[{} bytes of output are left out here]\n", self.bytes_cut));
        }
        let end = std::mem::take(&mut self.end);
        self.append(&end);
    }

    /// Writes to the file. A log that cannot be written is no reason to stop the work.
    fn append(&mut self, text: &str) {
        if let Err(error) = self.file.write_all(text.as_bytes())
            && !self.has_warned
        {
            log::warn!("A job's log is missing some output: {error}");
            self.has_warned = true;
        }
    }

    fn trim_the_end(&mut self) {
        let excess = self.end.len() - text::tail(&self.end, END_KEPT_BYTES).len();
        self.end.drain(..excess);
        self.bytes_cut += excess;
    }
}

impl LogUpload {
    /// Sends what is new every so often, until `finished` is closed.
    pub fn follow(&mut self, client: &Client, lease: &Lease, finished: &Receiver<()>) {
        while finished.recv_timeout(BATCH_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            if self.send(client, lease).is_err_and(|error| !error.is_transient()) {
                return;
            }
        }
    }

    /// Sends all that the board does not have yet.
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

    /// Sends the rest of a stopped job's log if the board will have it, and removes the file.
    pub fn finish(mut self, client: &Client, lease: &Lease) {
        if let Err(error) = self.send(client, lease) {
            log::debug!("The end of a stopped job's log was not sent: {error}");
        }
        remove(&self.path);
    }

    /// Where the same job's bundle goes.
    pub fn bundle_path(&self) -> PathBuf {
        self.path.with_extension("bundle")
    }

    fn next_batch(&self) -> Option<String> {
        let bytes = match self.read_unsent() {
            Ok(bytes) => bytes,
            Err(error) => {
                log::debug!("Could not read {}: {error}", self.path.display());
                return None;
            }
        };
        // A character that is cut in two waits for the next batch.
        let text = bytes.utf8_chunks().next()?.valid();
        if text.is_empty() {
            return None;
        }
        Some(text.to_owned())
    }

    fn read_unsent(&self) -> std::io::Result<Vec<u8>> {
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(self.sent))?;
        let mut bytes = Vec::new();
        file.take(BATCH_BYTES).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

/// Removes a log, or one of the files beside it, if it is there. A failure is only a warning.
pub(super) fn remove(file: &Path) {
    if let Err(error) = std::fs::remove_file(file)
        && error.kind() != ErrorKind::NotFound
    {
        log::warn!("Could not remove {}: {error}", file.display());
    }
}
