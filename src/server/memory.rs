//! Keeps the system's allocator from holding memory that the daemon does not need.

/// Keeps glibc from holding memory that no request needs. Call it before any thread starts.
pub fn tune_the_allocator() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        use rustix::process::{Resource, getrlimit};

        use crate::model::input::limits::MIB;

        const LARGE_BLOCK_BYTES: u64 = MIB as u64;
        const ARENA_BYTES: u64 = 64 * MIB as u64;

        let set = |option, value: u64| {
            // SAFETY: `mallopt` takes the allocator's own lock, and only changes its settings.
            unsafe { libc::mallopt(option, value.try_into().unwrap_or(libc::c_int::MAX)) };
        };
        // By itself glibc raises these to fit the largest block that it has seen. Each worker
        // would then keep as much memory as the largest request that it ever handled.
        set(libc::M_MMAP_THRESHOLD, LARGE_BLOCK_BYTES);
        set(libc::M_TRIM_THRESHOLD, 2 * LARGE_BLOCK_BYTES);
        // Threads' arenas would otherwise reserve all of the address space under `ulimit -v`.
        if let Some(bytes) = getrlimit(Resource::As).current {
            set(libc::M_ARENA_MAX, (bytes / 4 / ARENA_BYTES).max(1));
        }
    }
}

/// Gives free memory back to the system. glibc does that by itself only at the end of a thread's
/// heap, so each worker would keep the many small blocks that a large body was parsed into.
pub fn release_what_is_free() {
    // SAFETY: `malloc_trim` takes the allocator's own locks, and touches no block that is in use.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}
