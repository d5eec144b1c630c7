//! The Unix sockets that are known by their paths.

use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use super::paths::{existing, resolve};
use super::{Variables, variables};

/// The sockets, and folders of sockets, that every command may connect to.
const USUAL: &[&str] = &[
    "/run/postgresql",
    "/var/run/postgresql",
    "/run/mysqld",
    "/var/run/mysqld",
    "/var/lib/mysql/mysql.sock",
    "/run/nscd",
    "/var/run/nscd",
    "/run/systemd/resolve",
    "/run/systemd/userdb",
    "/run/avahi-daemon/socket",
    "/var/lib/sss/pipes/nss",
    "/nix/var/nix/daemon-socket",
];

/// The sockets that a database has when it was built with its own defaults.
const USUAL_IN_TMP: [&str; 2] = ["/tmp/.s.PGSQL.5432", "/tmp/mysql.sock"];

/// Those of the usual sockets that this machine has.
pub fn usual() -> Vec<PathBuf> {
    let mut sockets = existing(USUAL);
    // Anyone can put a link in `/tmp`, so one is not followed.
    let in_tmp = USUAL_IN_TMP.map(PathBuf::from).into_iter();
    sockets.extend(in_tmp.filter(|path| is_a_socket(path) && !path.is_symlink()));
    sockets
}

pub fn is_a_socket(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.file_type().is_socket())
}

/// The socket at which Docker's tools would look for it.
pub fn docker(variables: &Variables) -> Option<PathBuf> {
    match variables::text(variables, "DOCKER_HOST") {
        Some(address) => Some(address.strip_prefix("unix://")?.into()),
        None => Some("/var/run/docker.sock".into()),
    }
}

/// Says what a command can do through a socket, as words that follow "Agents can".
pub fn what_a_socket_gives(path: &Path) -> &'static str {
    let is_the_ssh_agent = std::env::var_os("SSH_AUTH_SOCK")
        .is_some_and(|agent| resolve(agent.as_ref()) == resolve(path));
    let text = path.to_string_lossy().to_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| text.contains(word));
    if has(&["docker", "podman", "containerd", "crio", "lxd", "incus", "libvirt"]) {
        "start a container that reads and writes any file, which undoes the sandbox"
    } else if is_the_ssh_agent || has(&["ssh"]) {
        "use your SSH keys, and so push, and log in wherever you can"
    } else if has(&["gpg", "gnupg"]) {
        "sign and decrypt with your GPG keys"
    } else if has(&["dbus", "systemd"]) || path.ends_with("bus") {
        "start programs outside the sandbox, and read your keyring"
    } else if has(&["tmux", "screen"]) {
        "type into your terminals, which undoes the sandbox"
    } else if has(&["x11", "wayland"]) {
        "use your display, and perhaps see and type into its windows"
    } else if has(&["pgsql", "postgres", "mysql", "maria", "redis", "mongo"]) {
        "use that database as your user"
    } else {
        "do all that the program behind it does for your user"
    }
}
