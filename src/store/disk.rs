//! The file system under the data directory.

use std::path::Path;

use super::{Error, Result, Store, WAL};

/// WAL needs shared memory and locks that these do not give.
const NETWORKS: [&str; 13] = [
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

pub struct DiskUse {
    pub free_bytes: u64,
    pub wal_bytes: u64,
}

impl Store {
    pub fn disk_use(&self) -> Result<DiskUse> {
        let disk = rustix::fs::statvfs(&self.directory).map_err(std::io::Error::from)?;
        Ok(DiskUse {
            free_bytes: disk.f_bavail.saturating_mul(disk.f_frsize),
            wal_bytes: self.directory.join(WAL).metadata().map_or(0, |about| about.len()),
        })
    }
}

/// The top of a fresh file system counts.
pub fn is_empty(directory: &Path) -> Result<bool> {
    Ok(directory.read_dir()?.flatten().all(|entry| entry.file_name() == "lost+found"))
}

/// A system with no `/proc` is taken on trust.
pub fn refuse_a_network(directory: &Path) -> Result<()> {
    let mounts = String::from_utf8_lossy(&std::fs::read("/proc/self/mounts").unwrap_or_default())
        .into_owned();
    network_under(&directory.canonicalize()?, &mounts)
        .map_or(Ok(()), |kind| Err(Error::OnANetwork(kind.to_owned())))
}

fn network_under<'a>(directory: &Path, mounts: &'a str) -> Option<&'a str> {
    let mount = |line: &'a str| {
        line.split(' ').nth(1).map(|place| place.replace("\\040", " ")).zip(line.split(' ').nth(2))
    };
    let (_, kind) = mounts
        .lines()
        .filter_map(mount)
        .filter(|(place, _)| directory.starts_with(place))
        .max_by_key(|(place, _)| place.len())?;
    NETWORKS.contains(&kind).then_some(kind)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_nearest_mount_decides() {
        let mounts = "/dev/vda / ext4 rw 0 0\nsystemd-1 /home autofs rw 0 0\nfiler:/h /home nfs4 rw 0 0\n/dev/vdb /home/local xfs rw 0 0\n//nas/s /mnt/our\\040share cifs rw 0 0\n";
        for (directory, kind) in [
            ("/var/lib/relay", None),
            ("/homely", None),
            ("/home/a/board", Some("nfs4")),
            ("/home/local/board", None),
            ("/mnt/our share/b", Some("cifs")),
        ] {
            assert_eq!(super::network_under(directory.as_ref(), mounts), kind, "{directory}");
        }
    }
}
