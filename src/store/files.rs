//! Bulk that stays out of the database: logs, and blobs named by their hash.
//! Each is on disk before its call returns, and so before any row names it.

use std::collections::HashSet;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{BufWriter, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde::Serialize;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use super::Result;
use super::file_names::{BLOBS, LOGS, SCRATCH};
use crate::model::input::limits::KIB;
use crate::model::time::Time;

const WRITE_BYTES: usize = 64 * KIB;

/// The folders of blobs and logs in a data directory.
#[derive(Clone)]
pub struct FileStore {
    blobs: PathBuf,
    logs: PathBuf,
    scratch: PathBuf,
}

/// A blob that is being written.
pub struct DraftBlob {
    file: BufWriter<NamedTempFile>,
    hash: Sha256,
    size: u64,
}

/// A blob that is whole, and is deleted when dropped unless it has been kept.
pub struct FinishedBlob {
    file: NamedTempFile,
    pub name: String,
    pub size: u64,
}

impl FileStore {
    pub(super) fn open(directory: &Path) -> Result<FileStore> {
        let blobs = directory.join(BLOBS);
        let logs = directory.join(LOGS);
        let scratch = directory.join(SCRATCH);
        for folder in [&blobs, &logs, &scratch] {
            fs::create_dir_all(folder)?;
        }
        File::open(directory)?.sync_all()?;
        Ok(FileStore { blobs, logs, scratch })
    }

    /// The folder for temporary files that may be too large for memory.
    pub fn scratch(&self) -> &Path {
        &self.scratch
    }

    /// Stores all that a source gives, and returns the blob's name.
    pub fn put_blob(&self, mut source: impl Read) -> Result<String> {
        let mut draft = self.draft_blob()?;
        std::io::copy(&mut source, &mut draft)?;
        self.keep_blob(draft.finish()?)
    }

    /// Stores a value as a blob of JSON, and returns the blob's name.
    pub fn put_json(&self, value: &impl Serialize) -> Result<String> {
        let mut draft = self.draft_blob()?;
        // As an I/O error again, so that a full disk is known for what it is.
        serde_json::to_writer(&mut draft, value).map_err(std::io::Error::from)?;
        self.keep_blob(draft.finish()?)
    }

    /// Begins a blob, which leaves nothing behind unless it is finished and kept.
    pub fn draft_blob(&self) -> Result<DraftBlob> {
        let file = NamedTempFile::new_in(&self.scratch)?;
        Ok(DraftBlob {
            file: BufWriter::with_capacity(WRITE_BYTES, file),
            hash: Sha256::new(),
            size: 0,
        })
    }

    /// Puts a blob among the stored ones, and returns its name.
    pub fn keep_blob(&self, blob: FinishedBlob) -> Result<String> {
        blob.file.persist(self.blobs.join(&blob.name)).map_err(|failure| failure.error)?;
        File::open(&self.blobs)?.sync_all()?;
        Ok(blob.name)
    }

    /// Removes a blob at once, even during a backup. One that is already gone is no error.
    pub fn remove_blob(&self, name: &str) -> Result<()> {
        if_present(fs::remove_file(self.blobs.join(name)))?;
        Ok(File::open(&self.blobs)?.sync_all()?)
    }

    /// While the result lives, no blob or log expires, in this process or another.
    pub(super) fn keep_all(&self) -> Result<File> {
        let folder = File::open(&self.blobs)?;
        folder.lock_shared()?;
        Ok(folder)
    }

    /// Takes the right to remove files, which lasts while the result lives. It is `None` during a backup.
    pub fn right_to_remove(&self) -> Result<Option<File>> {
        let folder = File::open(&self.blobs)?;
        Ok(folder.try_lock().is_ok().then_some(folder))
    }

    /// Removes the old blobs that are not in use. A newer one is spared,
    /// since the row that will name it may be on its way.
    pub fn remove_blobs(&self, written_before: Time, in_use: &HashSet<String>) -> Result<()> {
        for (name, path) in older_files(&self.blobs, written_before)? {
            if !in_use.contains(&name) {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }

    pub fn remove_logs(
        &self,
        written_before: Time,
        is_needed: impl Fn(&str) -> Result<bool>,
    ) -> Result<()> {
        for (name, path) in older_files(&self.logs, written_before)? {
            if !is_needed(name.trim_end_matches(".log"))? {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }

    pub fn blob(&self, name: &str) -> Result<File> {
        Ok(File::open(self.blobs.join(name))?)
    }

    /// Opens a blob, or gives `None` if it has been removed.
    pub fn find_blob(&self, name: &str) -> Result<Option<File>> {
        if_present(File::open(self.blobs.join(name)))
    }

    /// The size of a blob, or `None` if there is none of that name.
    pub fn blob_size(&self, name: &str) -> Result<Option<u64>> {
        Ok(if_present(self.blobs.join(name).metadata())?.map(|about| about.len()))
    }

    /// The size of a log, which is named by its attempt's id or its job's. One not yet begun is empty.
    pub fn log_size(&self, id: &impl Display) -> Result<u64> {
        let about = if_present(self.log_path(id).metadata())?;
        Ok(about.map_or(0, |about| about.len()))
    }

    /// Writes text into a log. Doing so twice at the same offset changes nothing.
    pub fn write_log(&self, id: &impl Display, offset: u64, text: &str) -> Result<()> {
        let log =
            File::options().create(true).write(true).truncate(false).open(self.log_path(id))?;
        log.write_all_at(text.as_bytes(), offset)?;
        log.sync_data()?;
        if offset == 0 {
            File::open(&self.logs)?.sync_all()?;
        }
        Ok(())
    }

    pub fn read_log(&self, id: &impl Display, offset: u64, bytes_max: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if let Some(mut log) = self.open_log(id)? {
            log.seek(SeekFrom::Start(offset))?;
            log.take(bytes_max as u64).read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    }

    fn open_log(&self, id: &impl Display) -> Result<Option<File>> {
        if_present(File::open(self.log_path(id)))
    }

    fn log_path(&self, id: &impl Display) -> PathBuf {
        self.logs.join(format!("{id}.log"))
    }
}

impl DraftBlob {
    /// Puts all that was written on disk.
    pub fn finish(self) -> Result<FinishedBlob> {
        let file = self.file.into_inner().map_err(|failure| failure.into_error())?;
        file.as_file().sync_all()?;
        Ok(FinishedBlob { file, name: hex::encode(self.hash.finalize()), size: self.size })
    }
}

impl Write for DraftBlob {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let written = self.file.write(bytes)?;
        self.hash.update(&bytes[..written]);
        self.size += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.file.flush()
    }
}

/// Gives `None` for a file that does not exist.
pub(super) fn if_present<T>(result: std::io::Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => Ok(Some(result?)),
    }
}

fn older_files(folder: &Path, than: Time) -> Result<Vec<(String, PathBuf)>> {
    let than = std::time::UNIX_EPOCH + than.since(Time(0));
    let mut older = Vec::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        if entry.metadata()?.modified()? < than {
            older.push((entry.file_name().to_string_lossy().into_owned(), entry.path()));
        }
    }
    Ok(older)
}
