//! The folders that jobs have as `$TMPDIR`.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustix::fs::{Access, access};
use tempfile::TempDir;

use super::paths::{entries, resolve};

pub const SYSTEM_FOLDER: &str = "/tmp";

pub fn create(id: &str) -> Result<TempDir> {
    let parent = parent();
    tempfile::Builder::new()
        .prefix(&prefix(id))
        .permissions(Permissions::from_mode(0o700))
        .tempdir_in(&parent)
        .with_context(|| format!("Could not create a folder in {}", parent.display()))
}

pub fn remove_all(id: &str) {
    let prefix = prefix(id);
    let user = rustix::process::geteuid().as_raw();
    for entry in entries(&parent()) {
        let is_ours = entry.file_name().to_string_lossy().starts_with(&prefix)
            && entry.metadata().is_ok_and(|about| about.is_dir() && about.uid() == user);
        if is_ours && let Err(error) = remove(&entry.path()) {
            log::warn!("Could not remove {}: {error}.", entry.path().display());
        }
    }
}

/// Removes a folder, also if a tool such as Go has made the folders in it read-only.
fn remove(folder: &Path) -> io::Result<()> {
    match std::fs::remove_dir_all(folder) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            make_writable(folder)?;
            std::fs::remove_dir_all(folder)
        }
        removed => removed,
    }
}

fn make_writable(folder: &Path) -> io::Result<()> {
    std::fs::set_permissions(folder, Permissions::from_mode(0o700))?;
    for entry in entries(folder) {
        if entry.file_type()?.is_dir() {
            make_writable(&entry.path())?;
        }
    }
    Ok(())
}

fn prefix(id: &str) -> String {
    format!("relay-{id}-")
}

/// The person's own `$TMPDIR` may be too long for a socket's path, so it comes second.
fn parent() -> PathBuf {
    if access(SYSTEM_FOLDER, Access::WRITE_OK).is_ok() {
        return resolve(SYSTEM_FOLDER.as_ref());
    }
    resolve(&std::env::temp_dir())
}
