//! Keeps the jobs' copy of a sign-in file in step with the person's own.
//!
//! A refresh token works only once, so whoever refreshes must pass the new one on, or the other is
//! signed out. A link would not do, because some CLIs replace the file by a rename.

use std::fs::{File, TryLockError};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use backon::{BlockingRetryable, ExponentialBuilder};
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::refresh;
use crate::client::home;
use crate::model::input::limits::MIB;
use crate::model::text;
use crate::repo::{JobFolder, read_if_there};

const SYNC_INTERVAL: Duration = Duration::from_millis(100);
const WAIT_FOR_A_LOCK: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(2))
    .with_max_delay(Duration::from_millis(8))
    .with_jitter()
    .without_max_times()
    .with_total_delay(Some(Duration::from_secs(30)));
const SIGN_IN_BYTES_MAX: usize = MIB;

/// One sign-in file, and its copy in a CLI's private folder.
#[derive(Serialize, Deserialize)]
pub struct SignInCopy {
    real: PathBuf,
    private_folder: PathBuf,
    name: PathBuf,
    /// The file that holds what both held when they were last the same.
    agreed: PathBuf,
}

/// What to do with a file that a CLI seems to be writing.
#[derive(Clone, Copy, PartialEq)]
enum IfHalfWritten {
    Wait,
    TreatAsFinished,
}

/// The content of a sign-in file, of its copy, and of what they last agreed on.
/// `None` is for one that is missing.
struct SignInContents {
    real: Option<Vec<u8>>,
    copy: Option<Vec<u8>>,
    agreed: Option<Vec<u8>>,
}

impl SignInCopy {
    pub fn new(real_folder: &Path, private: &JobFolder, name: &Path, records: &Path) -> SignInCopy {
        let digest = text::digest(private.path().join(name).as_os_str().as_encoded_bytes());
        SignInCopy {
            real: real_folder.join(name),
            private_folder: private.path().to_owned(),
            name: name.to_owned(),
            agreed: records.join(digest).with_extension("agreed"),
        }
    }

    /// Notes where the files are, for the next runner if this one is killed.
    fn save_record(&self) -> Result<()> {
        let path = self.agreed.with_extension("json");
        if !path.exists() {
            draft_for(&path, &serde_json::to_vec(self)?)?.persist(path)?;
        }
        Ok(())
    }

    fn sync(&self, half_written: IfHalfWritten) -> Result<()> {
        self.merge_files(half_written).with_context(|| {
            format!("Could not keep the jobs' copy of {} in step with it", self.real.display())
        })
    }

    fn merge_files(&self, half_written: IfHalfWritten) -> Result<()> {
        let private = JobFolder::open(&self.private_folder)?;
        if self.read(&private)?.are_in_step() {
            return Ok(());
        }
        // Every runner of this person has a copy of its own, so the lock is on what they share.
        let _lock = match self.real.parent() {
            Some(folder) if folder.exists() => Some(lock_folder(folder)?),
            _ => None,
        };
        let SignInContents { real, copy, agreed } = self.read(&private)?;
        let Some(real) = real else {
            private.remove(&self.name)?;
            return remove_if_present(&self.agreed);
        };

        let mut merged = real.clone();
        let mut seen_by_both = None;
        if let (Some(agreed), Some(copy)) = (&agreed, &copy) {
            let is_being_written =
                refresh::is_half_written(&real, agreed) || refresh::is_half_written(copy, agreed);
            if is_being_written && half_written == IfHalfWritten::Wait {
                return Ok(());
            }
            merged = refresh::merge(agreed, &real, copy);
            seen_by_both = Some(refresh::merge(agreed, agreed, copy));
        }
        if merged != real && !self.replace_real(&real, &merged)? {
            return Ok(());
        }
        if copy.as_ref().is_some_and(|copy| refresh::is_same(copy, &merged)) {
            return self.save_agreed(&merged);
        }
        if self.read_copy(&private)? == copy {
            private.write(&self.name, &merged)?;
            return self.save_agreed(&merged);
        }
        // The CLI has written its copy again. In the next round, the refresh that has just gone
        // back must not pass for the person's own, which would win over that newer one.
        match seen_by_both {
            Some(content) => self.save_agreed(&content),
            None => Ok(()),
        }
    }

    fn save_agreed(&self, content: &[u8]) -> Result<()> {
        draft_for(&self.agreed, content)?.persist(&self.agreed)?;
        Ok(())
    }

    /// Replaces the person's file, unless their CLI, which takes no lock of Relay's, just has.
    fn replace_real(&self, expected: &[u8], content: &[u8]) -> Result<bool> {
        let target = self.real.canonicalize()?;
        let draft = draft_for(&target, content)?;
        draft.as_file().sync_all()?;
        if read_if_there(&target)?.as_deref() != Some(expected) {
            return Ok(false);
        }
        match draft.persist(&target) {
            Ok(_) => {}
            // A file that is mounted into a container can only be written in place.
            Err(failure) if failure.error.kind() == ErrorKind::ResourceBusy => {
                std::fs::write(&target, content)?;
            }
            Err(failure) => return Err(failure.into()),
        }
        Ok(true)
    }

    fn read(&self, private: &JobFolder) -> Result<SignInContents> {
        Ok(SignInContents {
            real: read_if_there(&self.real)?,
            copy: self.read_copy(private)?,
            agreed: read_if_there(&self.agreed)?,
        })
    }

    /// Reads the copy. A link, pipe or folder in its place counts as no copy.
    fn read_copy(&self, private: &JobFolder) -> Result<Option<Vec<u8>>> {
        if !private.metadata(&self.name)?.is_some_and(|metadata| metadata.is_file()) {
            return Ok(None);
        }
        private.read(&self.name, SIGN_IN_BYTES_MAX)
    }
}

impl SignInContents {
    fn are_in_step(&self) -> bool {
        match (&self.real, &self.copy, &self.agreed) {
            (None, None, None) => true,
            (Some(real), Some(copy), Some(agreed)) => {
                real == agreed && refresh::is_same(copy, agreed)
            }
            _ => false,
        }
    }
}

/// A thread that syncs sign-ins while a command runs, and once more when this is dropped.
pub struct SignInSyncer {
    stop: Option<Sender<()>>,
    thread: Option<JoinHandle<()>>,
}

impl SignInSyncer {
    /// Syncs each sign-in once before it returns.
    pub fn start(sign_ins: Vec<SignInCopy>) -> Result<SignInSyncer> {
        for sign_in in &sign_ins {
            sign_in.save_record()?;
            sign_in.sync(IfHalfWritten::TreatAsFinished)?;
        }
        let (stop, stopped) = crossbeam_channel::bounded(0);
        let thread = std::thread::spawn(move || keep_syncing(&sign_ins, &stopped));
        Ok(SignInSyncer { stop: Some(stop), thread: Some(thread) })
    }
}

impl Drop for SignInSyncer {
    fn drop(&mut self) {
        drop(self.stop.take());
        if let Some(thread) = self.thread.take()
            && thread.join().is_err()
        {
            log::warn!("The thread that keeps a sign-in in step has failed.");
        }
    }
}

/// Syncs the sign-ins every so often, and a last time when `stopped` is closed.
fn keep_syncing(sign_ins: &[SignInCopy], stopped: &Receiver<()>) {
    let mut has_warned = false;
    loop {
        let is_last = stopped.recv_timeout(SYNC_INTERVAL) != Err(RecvTimeoutError::Timeout);
        for sign_in in sign_ins {
            if let Err(error) = sign_in.sync(IfHalfWritten::Wait)
                && (is_last || !has_warned)
            {
                log::warn!("{error:#}");
                has_warned = true;
            }
        }
        if is_last {
            return;
        }
    }
}

/// Syncs every sign-in that has a record in this folder.
pub fn sync_all(records: &Path) {
    if let Err(error) = try_to_sync_all(records) {
        log::warn!("Could not read {}: {error:#}", records.display());
    }
}

fn try_to_sync_all(records: &Path) -> Result<()> {
    if !records.exists() {
        return Ok(());
    }
    for entry in records.read_dir()? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "json")
            && let Err(error) = sync_from_its_record(&path)
        {
            log::warn!("{error:#}");
        }
    }
    Ok(())
}

fn sync_from_its_record(path: &Path) -> Result<()> {
    match home::read_json::<SignInCopy>(path)? {
        Some(sign_in) => sign_in.sync(IfHalfWritten::Wait),
        None => Ok(()),
    }
}

/// Locks a folder against other threads and runners, until the result is dropped.
pub fn lock_folder(folder: &Path) -> Result<File> {
    let file =
        File::open(folder).with_context(|| format!("Could not open {}", folder.display()))?;
    let try_to_lock = || file.try_lock();
    let is_held = |error: &TryLockError| matches!(error, TryLockError::WouldBlock);
    match try_to_lock.retry(WAIT_FOR_A_LOCK).when(is_held).call() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => bail!("Another process keeps {} locked", folder.display()),
        // Some network file systems lock no folders. A rare race is better than no job.
        Err(TryLockError::Error(error)) => {
            log::debug!("Could not lock {}: {error}", folder.display());
        }
    }
    Ok(file)
}

fn remove_if_present(path: &Path) -> Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}

/// Writes a file that only its owner can read, beside the one that it is to replace.
fn draft_for(path: &Path, content: &[u8]) -> Result<NamedTempFile> {
    let mut draft = NamedTempFile::new_in(path.parent().context("a file has a folder")?)?;
    draft.write_all(content)?;
    Ok(draft)
}
