//! What can go wrong with the data directory.

use std::sync::Arc;
use std::{fmt, io};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Cloneable, because one failed commit is the answer to every change in its group.
#[derive(Clone, Debug)]
pub enum Error {
    DiskFull,
    InUse,
    NoBoard,
    NotADataDirectory,
    NewerFormat,
    /// The file system's type.
    OnANetwork(String),
    NotEmpty,
    NotABackup,
    Other(Arc<dyn std::error::Error + Send + Sync>),
}

impl Error {
    pub(super) fn other(message: &str) -> Self {
        Error::Other(Arc::new(io::Error::other(message)))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::DiskFull => "The board's disk is full. Free some space, and try again.",
            Self::InUse => {
                "Another Relay daemon is using it. Stop that one, or pass another --data."
            }
            Self::NoBoard => "It holds no board. Pass the daemon's own --data directory.",
            Self::NotADataDirectory => {
                "It holds other files and no board. Pass a new or empty directory as --data."
            }
            Self::NewerFormat => "A newer Relay wrote it. Upgrade this one to open it.",
            Self::OnANetwork(kind) => return write!(f, "It is on a network file system ({kind}), where the database could be corrupted. Pass a local directory as --data."),
Self::NotEmpty => "It is not empty, and a restore overwrites nothing. Pass a new directory as --data.",
Self::NotABackup => "That is not a whole backup: it is cut short, damaged, or some other file. Try another.",
Self::Other(cause) => return cause.fmt(f),
        })
    }
}

impl std::error::Error for Error {}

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
