//! The file system under the data directory.

use std::path::Path;

use super::file_names::WAL;
use super::{Error, Result};

/// WAL needs shared memory and locks that these do not give.
const NETWORK_FILE_SYSTEMS: [&str; 13] = [
    "nfs",
    "nfs4",
    "cifs",
    "smb3",
    "smbfs",
    "9p",
    "afs",
    "ceph",
    "lustre",
    "fuse.sshfs",
    "fuse.glusterfs",
    "fuse.rclone",
    "fuse.s3fs",
];

/// How much room the data directory's disk has, and how much the write-ahead log takes.
pub struct DiskUse {
    pub free_bytes: u64,
    pub wal_bytes: u64,
}

pub fn use_of(directory: &Path) -> Result<DiskUse> {
    let disk = rustix::fs::statvfs(directory).map_err(std::io::Error::from)?;
    Ok(DiskUse {
        free_bytes: disk.f_bavail.saturating_mul(disk.f_frsize),
        wal_bytes: directory.join(WAL).metadata().map_or(0, |about| about.len()),
    })
}

/// Whether a directory has nothing in it. The top of a fresh file system counts as empty.
pub fn is_empty(directory: &Path) -> Result<bool> {
    for entry in directory.read_dir()? {
        if entry?.file_name() != "lost+found" {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Refuses a directory on a network file system. A system with no `/proc` is taken on trust.
pub fn refuse_a_network(directory: &Path) -> Result<()> {
    let Ok(mounts) = std::fs::read("/proc/self/mounts") else { return Ok(()) };
    let mounts = String::from_utf8_lossy(&mounts);
    match network_under(&directory.canonicalize()?, &mounts) {
        Some(kind) => Err(Error::OnANetwork(kind.to_owned())),
        None => Ok(()),
    }
}

/// The type of the file system that holds a directory, if that is a network's.
fn network_under<'a>(directory: &Path, mounts: &'a str) -> Option<&'a str> {
    let mut around_it = Vec::new();
    for line in mounts.lines() {
        let mut fields = line.split(' ').skip(1);
        let (Some(place), Some(kind)) = (fields.next(), fields.next()) else { continue };
        let place = place.replace("\\040", " ");
        if directory.starts_with(&place) {
            around_it.push((place.len(), kind));
        }
    }
    // Of two mounts at one place, the later counts.
    let (_, kind) = around_it.into_iter().max_by_key(|(depth, _)| *depth)?;
    NETWORK_FILE_SYSTEMS.contains(&kind).then_some(kind)
}

#[cfg(test)]
mod tests {
    const MOUNTS: &str = r"
/dev/vda / ext4 rw 0 0
systemd-1 /home autofs rw 0 0
filer:/h /home nfs4 rw 0 0
/dev/vdb /home/local xfs rw 0 0
//nas/s /mnt/our\040share cifs rw 0 0
";

    #[test]
    fn the_nearest_mount_decides() {
        for (directory, kind) in [
            ("/var/lib/relay", None),
            ("/homely", None),
            ("/home/a/board", Some("nfs4")),
            ("/home/local/board", None),
            ("/mnt/our share/b", Some("cifs")),
        ] {
            assert_eq!(super::network_under(directory.as_ref(), MOUNTS), kind, "{directory}");
        }
    }
}
