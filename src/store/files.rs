//! Bulk that stays out of the database: logs, and blobs named by their hash.
//! Each is on disk before its call returns, and so before any row names it.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::Result;
use crate::model::ids::ExecutionId;
use crate::model::text;

#[derive(Clone)]
pub struct Files {
    blobs: PathBuf,
    logs: PathBuf,
    scratch: PathBuf,
}

impl Files {
    pub(super) fn open(directory: &Path) -> Result<Files> {
        let [blobs, logs, scratch] = ["blobs", "logs", "tmp"].map(|name| directory.join(name));
        for folder in [&blobs, &logs, &scratch] {
            fs::create_dir_all(folder)?;
        }
        File::open(directory)?.sync_all()?;
        Ok(Files { blobs, logs, scratch })
    }

    /// For temporary files that may be too large for memory.
    pub fn scratch(&self) -> &Path {
        &self.scratch
    }

    /// Returns the blob's name.
    pub fn put_blob(&self, bytes: &[u8]) -> Result<String> {
        let name = text::digest(bytes);
        let mut file = tempfile::NamedTempFile::new_in(&self.scratch)?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(self.blobs.join(&name)).map_err(|failure| failure.error)?;
        File::open(&self.blobs)?.sync_all()?;
        Ok(name)
    }

    pub fn blob(&self, name: &str) -> Result<File> {
        Ok(File::open(self.blobs.join(name))?)
    }

    pub fn log_size(&self, id: ExecutionId) -> Result<u64> {
        Ok(self.open_log(id)?.map(|log| log.metadata()).transpose()?.map_or(0, |about| about.len()))
    }

    /// Writing the same batch at the same offset twice changes nothing.
    pub fn write_log(&self, id: ExecutionId, offset: u64, text: &str) -> Result<()> {
        let log =
            File::options().create(true).write(true).truncate(false).open(self.log_path(id))?;
        log.write_all_at(text.as_bytes(), offset)?;
        log.sync_data()?;
        if offset == 0 {
            File::open(&self.logs)?.sync_all()?;
        }
        Ok(())
    }

    pub fn read_log(&self, id: ExecutionId, offset: u64, bytes_max: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if let Some(mut log) = self.open_log(id)? {
            log.seek(SeekFrom::Start(offset))?;
            log.take(bytes_max as u64).read_to_end(&mut bytes)?;
        }
        Ok(bytes)
    }

    fn open_log(&self, id: ExecutionId) -> Result<Option<File>> {
        match File::open(self.log_path(id)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            opened => Ok(Some(opened?)),
        }
    }

    fn log_path(&self, id: ExecutionId) -> PathBuf {
        self.logs.join(format!("{id}.log"))
    }
}
