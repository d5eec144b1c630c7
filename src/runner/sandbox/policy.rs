//! What one command may reach, as plain data. A back end enforces it.

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::os_text;
use super::paths::is_within;

/// All that one command may reach. Each path is canonical, and stands for all that is below it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Policy {
    #[serde(with = "os_text::list")]
    pub(super) read: Vec<PathBuf>,
    /// What it may read and change, and where it may connect to any socket.
    #[serde(with = "os_text::list")]
    pub(super) write: Vec<PathBuf>,
    #[serde(with = "os_text::list")]
    pub(super) sockets: Vec<PathBuf>,
    /// Folders in which it may list names, though not read every file.
    #[serde(with = "os_text::list")]
    pub(super) list: Vec<PathBuf>,
    /// What it sees in place of other paths. It gets a mount namespace if there are any.
    pub(super) mounts: Vec<Mount>,
    /// Whether its supervisor checks the calls that the kernel's own rules leave open.
    pub(super) has_guard: bool,
    /// Set for a command that people's browsers visit. It may listen only behind a `Forwarder`.
    pub(super) serving: Option<Serving>,
}

/// Where browsers reach a command.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Serving {
    pub port: u16,
    /// This machine's addresses at which it is served, besides loopback.
    pub public_addresses: Vec<IpAddr>,
}

/// A file or folder that is shown in place of another.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mount {
    #[serde(with = "os_text::one")]
    pub source: PathBuf,
    #[serde(with = "os_text::one")]
    pub target: PathBuf,
}

/// What one command needs besides the defaults.
///
/// It wins over what is hidden. Paths that do not exist are skipped.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ExtraAccess {
    #[serde(with = "os_text::list")]
    pub read: Vec<PathBuf>,
    #[serde(with = "os_text::list")]
    pub write: Vec<PathBuf>,
}

impl Policy {
    /// Makes it the policy of a command that people's browsers visit.
    pub fn serve(&mut self, serving: Serving) {
        self.serving = Some(serving);
    }

    /// Whether the command may change what it sees at this canonical path.
    pub fn may_write(&self, path: &Path) -> bool {
        is_within(&self.behind_mounts(path), &self.write)
    }

    /// Whether the command may read what it sees at this canonical path.
    pub fn may_read(&self, path: &Path) -> bool {
        self.may_write(path) || is_within(&self.behind_mounts(path), &self.read)
    }

    /// Whether the command may connect to the socket that it sees at this canonical path.
    pub fn may_connect(&self, path: &Path) -> bool {
        self.may_write(path) || is_within(path, &self.sockets)
    }

    /// The path, outside the sandbox, of what the command sees at this one.
    pub(super) fn behind_mounts(&self, path: &Path) -> PathBuf {
        for mount in &self.mounts {
            if let Ok(rest) = path.strip_prefix(&mount.target) {
                return mount.source.components().chain(rest.components()).collect();
            }
        }
        path.to_owned()
    }
}
