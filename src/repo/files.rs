//! Reads, replaces, measures and removes plain files and folders.

use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};

/// Reads a file that may not be there.
pub fn read_if_there(path: &Path) -> Result<Option<Vec<u8>>> {
    match std::fs::read(path) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).with_context(|| format!("Could not read {}", path.display())),
    }
}

/// Replaces a file that only the runner writes. A reader sees the old one or the new one.
pub(super) fn replace_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let folder = path.parent().context("a file is in a folder")?;
    let write = || -> io::Result<()> {
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        file.as_file().sync_data()?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("Could not write {}", path.display()))
}

/// The size of the files at or below a path. It follows no link, and changes nothing.
///
/// A job may be at work there, so what goes away or cannot be listed counts as nothing.
pub fn bytes_in(path: &Path) -> Result<u64> {
    let measure = || -> Result<u64> {
        let metadata = path.symlink_metadata()?;
        if !metadata.is_dir() {
            return Ok(metadata.len());
        }
        let mut bytes = 0;
        for entry in path.read_dir()? {
            bytes += bytes_in(&entry?.path())?;
        }
        Ok(bytes)
    };
    match measure() {
        Err(error) if error.downcast_ref().is_some_and(is_gone_or_closed) => Ok(0),
        measured => measured,
    }
}

/// Removes a folder with all that is in it. Some tools make their folders read-only.
pub fn remove_folder(folder: &Path) -> Result<()> {
    let removed = match std::fs::remove_dir_all(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => remove_read_only(folder),
        removed => removed,
    };
    removed.with_context(|| format!("Could not remove {}", folder.display()))
}

fn remove_read_only(folder: &Path) -> io::Result<()> {
    make_writable(folder)?;
    std::fs::remove_dir_all(folder)
}

fn make_writable(folder: &Path) -> io::Result<()> {
    std::fs::set_permissions(folder, PermissionsExt::from_mode(0o700))?;
    for entry in folder.read_dir()? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            make_writable(&entry.path())?;
        }
    }
    Ok(())
}

fn is_gone_or_closed(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied)
}
