//! Copies a database that may be in use.

use std::fs::{self, File};
use std::path::Path;

use rusqlite::Connection;

use super::Result;

/// Makes a copy that is on disk whole or not at all.
pub fn write(connection: &Connection, to: &Path) -> Result<()> {
    let folder = to.parent().expect("a copy is in a folder");
    fs::create_dir_all(folder)?;
    // One name for all, so that a copy which is cut short is cleared away by the next.
    let partial = tempfile::TempPath::try_from_path(folder.join("partial"))?;
    File::create(&partial)?;
    fill(connection, &partial)?;
    File::open(&partial)?.sync_all()?;
    partial.persist(to).map_err(|failure| failure.error)?;
    Ok(File::open(folder)?.sync_all()?)
}

/// Writes a copy into an empty file, without waiting for the disk.
pub fn fill(connection: &Connection, empty_file: &Path) -> Result<()> {
    connection.execute("VACUUM INTO ?1", [empty_file.to_string_lossy()])?;
    Ok(())
}
