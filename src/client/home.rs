//! Relay's own folders for this user, which are outside every repository.

use std::fs::DirBuilder;
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub fn config() -> Result<PathBuf> {
    folder("XDG_CONFIG_HOME", ".config")
}

pub fn data() -> Result<PathBuf> {
    folder("XDG_DATA_HOME", ".local/share")
}

pub fn cache() -> Result<PathBuf> {
    folder("XDG_CACHE_HOME", ".cache")
}

/// Finds Relay's folder in the place that an XDG variable names, or else in its usual one.
fn folder(variable: &str, under_home: &str) -> Result<PathBuf> {
    if let Some(chosen) = std::env::var_os(variable)
        && Path::new(&chosen).is_absolute()
    {
        return Ok(Path::new(&chosen).join("relay"));
    }
    let home = std::env::home_dir()
        .with_context(|| format!("Relay has nowhere to keep its files. Set HOME or {variable}."))?;
    Ok(home.join(under_home).join("relay"))
}

pub fn create_private_folder(path: &Path) -> Result<()> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(path);
    created.with_context(|| format!("Could not create {}", path.display()))
}

/// Replaces a file whole or not at all, durably, and readable by this user alone.
pub fn write_private(path: &Path, bytes: &[u8]) -> Result<()> {
    let folder = path.parent().context("a file is in a folder")?;
    create_private_folder(folder)?;
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        std::fs::File::open(folder)?.sync_all()
    };
    write().with_context(|| format!("Could not write {}", path.display()))
}

/// Reads a JSON file that Relay wrote, if it is there.
pub fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
        read => read.with_context(|| format!("Could not read {}", path.display()))?,
    };
    serde_json::from_slice(&bytes)
        .with_context(|| format!("{} is damaged. Remove it, and try again", path.display()))
}
