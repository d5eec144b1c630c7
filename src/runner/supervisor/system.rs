//! What the runner asks of the machine: its clock, its free space, paths for its sockets, and how
//! it looks names up.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

#[cfg(target_os = "linux")]
const CLOCK_THAT_COUNTS_SLEEP: ClockId = ClockId::Boottime;
#[cfg(not(target_os = "linux"))]
const CLOCK_THAT_COUNTS_SLEEP: ClockId = ClockId::Monotonic;

/// Reads a clock that all processes share, which never jumps and counts time asleep.
pub fn uptime() -> Duration {
    clock_gettime(CLOCK_THAT_COUNTS_SLEEP).try_into().unwrap_or_default()
}

/// The free space on the disk that holds this folder.
pub fn free_disk_mb(folder: &Path) -> Option<u64> {
    let disk = rustix::fs::statvfs(folder).ok()?;
    Some(disk.f_bavail.saturating_mul(disk.f_frsize) / 1_000_000)
}

/// The free memory of the machine, or of its container if that is less. Cached files count as
/// free. Only Linux has the files that say.
pub fn free_memory_mb() -> Option<u64> {
    let machine = number_after("/proc/meminfo", "MemAvailable:").map(|kib| kib * 1024);
    let container = free_bytes_in_container();
    let bytes = [machine, container].into_iter().flatten().min()?;
    Some(bytes / 1_000_000)
}

/// Calls `open` with a path to a socket in this folder.
///
/// The folder's own path may be too long for a socket. Only Linux has a shorter one.
pub fn with_a_socket_path<T>(
    folder: &Path,
    name: &str,
    open: impl FnOnce(PathBuf) -> io::Result<T>,
) -> io::Result<T> {
    if !cfg!(target_os = "linux") {
        return open(folder.join(name));
    }
    let opened = File::open(folder)?;
    open(format!("/proc/self/fd/{}/{name}", opened.as_raw_fd()).into())
}

/// Keeps a static glibc from loading the host's own modules to look a name up.
///
/// Those belong to another glibc. This gives up mDNS names.
pub fn keep_name_lookups_in_this_binary() {
    #[cfg(all(target_os = "linux", target_env = "gnu", target_feature = "crt-static"))]
    {
        unsafe extern "C" {
            fn __nss_configure_lookup(
                database: *const std::ffi::c_char,
                services: *const std::ffi::c_char,
            ) -> std::ffi::c_int;
        }
        for (database, services) in [(c"hosts", c"files dns"), (c"passwd", c"files")] {
            // SAFETY: both are C strings that last for ever, and no other thread has started.
            unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
        }
    }
}

fn free_bytes_in_container() -> Option<u64> {
    let limit = number_after("/sys/fs/cgroup/memory.max", "")?;
    let used = number_after("/sys/fs/cgroup/memory.stat", "anon ")?;
    Some(limit.saturating_sub(used))
}

/// The number on the line of a file that starts with this label.
fn number_after(path: &str, label: &str) -> Option<u64> {
    let text = std::fs::read_to_string(path).ok()?;
    text.lines().find_map(|line| line.strip_prefix(label)?.split_whitespace().next()?.parse().ok())
}
