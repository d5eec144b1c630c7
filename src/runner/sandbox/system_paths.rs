//! The parts of the system that every command may reach, and those in them that it may not.

use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

use super::paths::{entries, existing};

const READABLE: &[&str] = &[
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/usr",
    "/etc",
    "/opt",
    "/proc",
    "/sys",
    "/nix",
    "/gnu",
    "/snap",
    "/home/linuxbrew/.linuxbrew",
    "/run/current-system",
    "/run/opengl-driver",
    "/run/systemd/resolve",
    "/run/systemd/userdb",
    "/run/resolvconf",
    "/var/cache/fontconfig",
    "/var/cache/nscd",
    "/var/lib/ca-certificates",
    "/var/lib/command-not-found",
    "/var/lib/dpkg",
    "/var/lib/apt/lists",
    "/var/lib/rpm",
    "/var/lib/gems",
    "/var/lib/ghc",
    "/var/lib/texmf",
    "/var/lib/sss/mc",
    "/var/lib/dbus/machine-id",
    // These are often links into `/run`, or elsewhere.
    "/etc/resolv.conf",
    "/etc/hosts",
    "/etc/localtime",
];

/// Folders whose names may be listed, though some of what they hold is refused.
pub const LISTABLE: [&str; 2] = ["/etc", "/dev"];

pub const WRITABLE: [&str; 1] = ["/dev/shm"];

/// The devices that may be read and written.
pub const DEVICES: [&str; 8] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/tty",
    "/dev/ptmx",
    "/dev/pts",
];

const SECRETS: &[&str] = &[
    "/etc/shadow",
    "/etc/shadow-",
    "/etc/gshadow",
    "/etc/gshadow-",
    "/etc/security/opasswd",
    "/etc/krb5.keytab",
    "/etc/ssl/private",
    "/etc/pki/tls/private",
    "/etc/letsencrypt",
    "/etc/wireguard",
    "/etc/NetworkManager/system-connections",
    "/etc/apt/auth.conf",
    "/etc/apt/auth.conf.d",
    "/etc/nix/netrc",
    "/etc/mysql/debian.cnf",
    "/etc/docker/key.json",
    "/etc/kubernetes",
    "/etc/rancher",
    "/etc/credstore",
    "/etc/credstore.encrypted",
    "/etc/secrets",
    "/run/secrets",
    "/run/credentials",
];

/// Where the shipped deployments keep their keys and the board.
const RELAYS_OWN: [&str; 2] = ["/etc/relay", "/etc/relay-ssh"];

pub fn readable() -> Vec<PathBuf> {
    existing(READABLE)
}

/// The system's secrets that this user could otherwise read.
///
/// The others need no rule, which for most users leaves `/etc` whole. A file that is replaced in a
/// folder that was split is refused to the commands that are then running.
pub fn secrets() -> Vec<PathBuf> {
    let host_keys = entries("/etc/ssh".as_ref())
        .map(|entry| entry.path())
        .filter(|path| path.to_string_lossy().ends_with("_key"));
    within_reach(existing(SECRETS).into_iter().chain(host_keys))
}

/// The folders of the shipped deployments' keys that this user could otherwise read.
pub fn relays_own() -> Vec<PathBuf> {
    within_reach(existing(RELAYS_OWN))
}

pub fn is_a_device(path: &Path) -> bool {
    DEVICES.iter().any(|device| path.starts_with(device))
}

/// Those of the paths that this user may read or enter.
fn within_reach(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let is_within_reach = |path: &PathBuf| {
        access(path, Access::READ_OK).is_ok() || access(path, Access::EXEC_OK).is_ok()
    };
    paths.into_iter().filter(is_within_reach).collect()
}
