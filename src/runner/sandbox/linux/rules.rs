//! Turns a policy into Landlock's rules.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use landlock::{
    ABI, Access, AccessFs, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetStatus, Scope,
};
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use crate::runner::sandbox::Policy;
use crate::runner::sandbox::system_paths::DEVICES;

/// The newest version whose rights are asked for. An older kernel enforces those that it has.
const NEWEST: ABI = ABI::V9;
const FIRST_WITH_SIGNALS: i64 = 6;
const FIRST_WITH_SOCKETS: i64 = 9;

/// Fails if this kernel's Landlock is missing or too old.
pub fn check() -> Result<()> {
    match version() {
        ..=0 => bail!("this system has no Landlock, or does not let Relay use it"),
        // It refuses every move of a file to another folder, which git and compilers need.
        1 => bail!("this kernel has only the first version of Landlock"),
        _ => Ok(()),
    }
}

/// Whether the kernel itself refuses sockets. If not, that is left to the guard.
pub fn kernel_refuses_sockets() -> bool {
    version() >= FIRST_WITH_SOCKETS
}

/// Whether the kernel itself refuses signals. If not, that is left to the guard.
pub fn kernel_refuses_signals() -> bool {
    version() >= FIRST_WITH_SIGNALS
}

/// Makes the rules for a policy. They restrict nothing until [`enforce`] is called.
pub fn build(policy: &Policy) -> Result<RulesetCreated> {
    check()?;
    let read = AccessFs::from_read(NEWEST);
    let write = AccessFs::from_all(NEWEST) & !(AccessFs::MakeChar | AccessFs::MakeBlock);
    let device = read | AccessFs::WriteFile | AccessFs::Truncate | AccessFs::IoctlDev;
    let mut ruleset = Ruleset::default()
        .handle_access(AccessFs::from_all(NEWEST))?
        .scope(Scope::from_all(NEWEST))?
        .create()?;
    for (paths, rights) in [
        (&policy.read, read),
        (&policy.write, write),
        (&policy.sockets, AccessFs::ResolveUnix.into()),
        (&policy.list, AccessFs::ReadDir.into()),
    ] {
        for path in paths {
            allow(&mut ruleset, path, rights)?;
        }
    }
    for path in DEVICES {
        allow(&mut ruleset, path.as_ref(), device)?;
    }
    Ok(ruleset)
}

/// Restricts this thread, and all that it starts.
pub fn enforce(ruleset: RulesetCreated) -> Result<()> {
    let status = ruleset.restrict_self()?;
    ensure!(status.ruleset != RulesetStatus::NotEnforced, "Landlock enforces none of the rules");
    Ok(())
}

fn allow(ruleset: &mut RulesetCreated, path: &Path, rights: BitFlags<AccessFs>) -> Result<()> {
    // The path was canonical. If a link has taken its place since, the rule is for the link alone.
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let file = match rustix::fs::open(path, flags, Mode::empty()) {
        Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS) => return Ok(()),
        opened => opened.with_context(|| format!("could not open {}", path.display()))?,
    };
    ruleset
        .add_rule(PathBeneath::new(file, rights))
        .with_context(|| format!("could not allow {}", path.display()))?;
    Ok(())
}

/// The kernel's version of Landlock, or a negative number.
fn version() -> i64 {
    const ASK_FOR_THE_VERSION: u32 = 1;
    let no_rules = std::ptr::null::<libc::c_void>();
    // SAFETY: with this flag the call reads no memory.
    unsafe {
        libc::syscall(libc::SYS_landlock_create_ruleset, no_rules, 0usize, ASK_FOR_THE_VERSION)
    }
}
