//! Gives this process mounts of its own, where the system allows that.

use anyhow::{Context, Result};
use rustix::mount::{MountPropagationFlags, mount_bind, mount_change};
use rustix::process::{getegid, geteuid};
use rustix::thread::{UnshareFlags, unshare_unsafe};

use crate::runner::sandbox::policy::Mount;

/// Enters a new mount namespace, and makes these mounts in it.
pub fn enter(mounts: &[Mount]) -> Result<()> {
    // In a user namespace root would lose its hold on other users' files, so it goes without.
    if !geteuid().is_root() {
        enter_user_namespace().context("the system refuses a user namespace")?;
    }
    // SAFETY: only `UnshareFlags::FILES` can make descriptors invalid.
    unsafe { unshare_unsafe(UnshareFlags::NEWNS) }
        .context("the system refuses a mount namespace")?;
    mount_change("/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)
        .context("could not keep mounts from the rest of the system")?;
    for Mount { source, target } in mounts {
        mount_bind(source, target)
            .with_context(|| format!("could not mount over {}", target.display()))?;
    }
    Ok(())
}

fn enter_user_namespace() -> std::io::Result<()> {
    let user = geteuid().as_raw();
    let group = getegid().as_raw();
    // SAFETY: only `UnshareFlags::FILES` can make descriptors invalid.
    unsafe { unshare_unsafe(UnshareFlags::NEWUSER) }?;
    std::fs::write("/proc/self/setgroups", "deny")?;
    std::fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    std::fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
}
