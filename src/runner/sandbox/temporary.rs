//! The folders that jobs have as `$TMPDIR`.

use std::fs::Permissions;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;

use anyhow::{Context, Result};
use rustix::fs::{Access, access};
use tempfile::TempDir;

use super::paths::{entries, resolve};
use crate::repo::remove_folder;

pub const SYSTEM_FOLDER: &str = "/tmp";

/// Makes a temporary folder for the runner with this id.
pub fn create(id: &str) -> Result<TempDir> {
    let parent = parent();
    tempfile::Builder::new()
        .prefix(&prefix(id))
        .permissions(Permissions::from_mode(0o700))
        .tempdir_in(&parent)
        .with_context(|| format!("Could not create a folder in {}", parent.display()))
}

/// Removes every temporary folder of the runner with this id.
pub fn remove_all(id: &str) {
    let prefix = prefix(id);
    let user = rustix::process::geteuid().as_raw();
    for entry in entries(&parent()) {
        let is_ours = entry.file_name().to_string_lossy().starts_with(&prefix)
            && entry.metadata().is_ok_and(|metadata| metadata.is_dir() && metadata.uid() == user);
        if is_ours && let Err(error) = remove_folder(&entry.path()) {
            log::warn!("{error:#}.");
        }
    }
}

fn prefix(id: &str) -> String {
    format!("relay-{id}-")
}

/// Where they are made: in `/tmp` if possible, as the person's `$TMPDIR` may be too long for the
/// path of a socket.
fn parent() -> PathBuf {
    if access(SYSTEM_FOLDER, Access::WRITE_OK).is_ok() {
        return resolve(SYSTEM_FOLDER.as_ref());
    }
    resolve(&std::env::temp_dir())
}
