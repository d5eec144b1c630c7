//! Looks into a thread that waits for the guard: at its memory, its descriptors and its paths.
//!
//! Each function returns `None`, or an error, for what cannot be inspected or does not exist.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use procfs::process::Process;
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};

use super::calls::FileArgument;

/// A thread, and the arguments of the call that it waits in.
pub struct CallingThread {
    pub thread: u32,
    /// Its folder in `/proc`.
    folder: PathBuf,
    pub arguments: [u64; 6],
}

impl CallingThread {
    pub fn new(thread: u32, arguments: [u64; 6]) -> CallingThread {
        CallingThread { thread, folder: format!("/proc/{thread}").into(), arguments }
    }

    /// An argument that is a C `int`.
    pub fn int(&self, position: usize) -> i32 {
        self.arguments[position] as i32
    }

    /// Reads the memory that an argument points to, as far as it is mapped.
    pub fn bytes(&self, position: usize, bytes_max: usize) -> Option<Vec<u8>> {
        let unstored = File::open(self.folder.join("mem")).ok()?;
        let mut bytes = vec![0; bytes_max];
        let count = unstored.read_at(&mut bytes, self.arguments[position]).ok()?;
        bytes.truncate(count);
        Some(bytes)
    }

    /// Reads the IPv4 or IPv6 socket address that an argument points to.
    pub fn internet_address(&self, position: usize) -> Option<SocketAddr> {
        let bytes = self.bytes(position, size_of::<libc::sockaddr_in6>())?;
        let (family, rest) = bytes.split_first_chunk()?;
        let (port, rest) = rest.split_first_chunk()?;
        let ip = match i32::from(u16::from_ne_bytes(*family)) {
            libc::AF_INET => IpAddr::from(*rest.first_chunk::<4>()?),
            // Four bytes of flow information come before the address.
            libc::AF_INET6 => IpAddr::from(*rest.get(4..)?.first_chunk::<16>()?),
            _ => return None,
        };
        Some(SocketAddr::new(ip, u16::from_be_bytes(*port)))
    }

    /// Gives the guard its own descriptor for the file or socket that an argument names.
    pub fn copy_descriptor(&self, position: usize) -> io::Result<OwnedFd> {
        let status = Process::new(self.thread.cast_signed()).and_then(|thread| thread.status());
        let process = Pid::from_raw(status.map_err(io::Error::other)?.tgid);
        let process = pidfd_open(process.ok_or(io::ErrorKind::NotFound)?, PidfdFlags::empty())?;
        Ok(pidfd_getfd(process, self.int(position), PidfdGetfdFlags::empty())?)
    }

    /// The canonical path of the file that the call is about.
    pub fn file(&self, subject: FileArgument) -> Option<PathBuf> {
        match subject {
            FileArgument::Path => self.resolve(libc::AT_FDCWD, &self.path(0)?, true),
            FileArgument::Link => self.resolve(libc::AT_FDCWD, &self.path(0)?, false),
            FileArgument::Descriptor => self.open_file(self.int(0)),
            FileArgument::At { .. } if self.arguments[1] == 0 => self.open_file(self.int(0)),
            FileArgument::At { flags } => {
                let path = self.path(1)?;
                if path.as_os_str().is_empty() {
                    return self.open_file(self.int(0));
                }
                let flags = match flags {
                    Some(position) => self.int(position),
                    None => 0,
                };
                self.resolve(self.int(0), &path, flags & libc::AT_SYMLINK_NOFOLLOW == 0)
            }
        }
    }

    /// The canonical form of a path, as the caller would find it from one of its descriptors.
    pub fn resolve(&self, from: i32, path: &Path, follows_last_link: bool) -> Option<PathBuf> {
        let mut flags = OFlags::PATH | OFlags::CLOEXEC;
        if !follows_last_link {
            flags |= OFlags::NOFOLLOW;
        }
        let file =
            rustix::fs::open(self.path_through_proc(from, path), flags, Mode::empty()).ok()?;
        path_behind(format!("/proc/self/fd/{}", file.as_raw_fd()).as_ref())
    }

    /// The process that one of its descriptors stands for.
    pub fn process_behind(&self, descriptor: i32) -> Option<i32> {
        let file = self.folder.join(format!("fdinfo/{descriptor}"));
        let info = std::fs::read_to_string(file).ok()?;
        info.lines().find_map(|line| line.strip_prefix("Pid:")?.trim().parse().ok())
    }

    /// Whether it shares a namespace of this kind with the guard.
    pub fn shares_namespace(&self, kind: &str) -> Option<bool> {
        let theirs = self.folder.join("ns").join(kind).read_link().ok()?;
        let ours = Path::new("/proc/self/ns").join(kind).read_link().ok()?;
        Some(theirs == ours)
    }

    /// A path by which the guard reaches what the caller names.
    fn path_through_proc(&self, from: i32, path: &Path) -> PathBuf {
        // Followed as they are, these would lead to the guard's own descriptors.
        const OWN: [(&str, &str); 6] = [
            ("/proc/self", ""),
            ("/proc/thread-self", ""),
            ("/dev/fd", "fd"),
            ("/dev/stdin", "fd/0"),
            ("/dev/stdout", "fd/1"),
            ("/dev/stderr", "fd/2"),
        ];
        for (alias, place) in OWN {
            if let Ok(rest) = path.strip_prefix(alias) {
                return self.folder.join(place).components().chain(rest.components()).collect();
            }
        }
        match path.strip_prefix("/") {
            Ok(rest) => self.folder.join("root").join(rest),
            Err(_) => self.descriptor(from).join(path),
        }
    }

    fn path(&self, position: usize) -> Option<PathBuf> {
        let mut bytes = self.bytes(position, libc::PATH_MAX as usize)?;
        let end = bytes.iter().position(|byte| *byte == 0)?;
        bytes.truncate(end);
        Some(OsString::from_vec(bytes).into())
    }

    fn open_file(&self, descriptor: i32) -> Option<PathBuf> {
        path_behind(&self.descriptor(descriptor))
    }

    fn descriptor(&self, descriptor: i32) -> PathBuf {
        if descriptor == libc::AT_FDCWD {
            return self.folder.join("cwd");
        }
        self.folder.join(format!("fd/{descriptor}"))
    }
}

/// The path that a descriptor's link in `/proc` shows. A pipe or a file in memory has none.
fn path_behind(link: &Path) -> Option<PathBuf> {
    let path = link.read_link().ok()?;
    let is_in_memory = path.as_os_str().as_encoded_bytes().starts_with(b"/memfd:");
    (path.is_absolute() && !is_in_memory).then_some(path)
}
