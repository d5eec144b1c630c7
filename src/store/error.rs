//! What can go wrong with the data directory.

use std::io;
use std::sync::Arc;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A fault in storage. It can be cloned, since one failed commit is the answer to a whole group.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("The board's disk is full. Free some space, and try again.")]
    DiskFull,
    #[error("Another Relay daemon is using it. Stop that one, or pass another --data.")]
    InUse,
    #[error(
        "An older Relay daemon is using it. Restart that one with this release, and try again."
    )]
    OlderDaemon,
    #[error("It holds no board. Pass the daemon's own --data directory.")]
    NoBoard,
    #[error("It holds other files and no board. Pass a new or empty directory as --data.")]
    NotADataDirectory,
    #[error("A newer Relay wrote it. Upgrade this one to open it.")]
    NewerFormat,
    #[error(
        "It is on a network file system ({0}), where the database could be corrupted. Pass a local \
         directory as --data."
    )]
    OnANetwork(String),
    #[error("It is not empty, and a restore overwrites nothing. Pass a new directory as --data.")]
    NotEmpty,
    #[error(
        "That is not a whole backup: it is cut short, damaged, or some other file. Try another."
    )]
    NotABackup,
    #[error("{0}")]
    Other(Arc<dyn std::error::Error + Send + Sync>),
}

impl Error {
    pub(super) fn other(message: &str) -> Self {
        Error::Other(Arc::new(io::Error::other(message)))
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(rusqlite::ErrorCode::DiskFull) => Error::DiskFull,
            _ => Error::Other(Arc::new(error)),
        }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Error::DiskFull,
            _ => Error::Other(Arc::new(error)),
        }
    }
}

impl From<r2d2::Error> for Error {
    fn from(error: r2d2::Error) -> Self {
        Error::Other(Arc::new(error))
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Error::Other(Arc::new(error))
    }
}
