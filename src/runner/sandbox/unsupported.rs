//! The back end of a system that has none.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use anyhow::{Result, anyhow, bail};

use super::Policy;

pub fn check() -> Result<()> {
    bail!("Relay has a sandbox only for Linux")
}

pub fn spawn(_command: Command, _policy: &Policy) -> Result<Child> {
    bail!("Relay has a sandbox only for Linux")
}

pub fn kernel_refuses_sockets() -> bool {
    false
}

pub fn kernel_refuses_signals() -> bool {
    false
}

pub fn opened_during<T>(
    _top: &Path,
    _folders: &[&PathBuf],
    work: impl FnOnce() -> T,
) -> (T, Result<BTreeSet<PathBuf>>) {
    (work(), Err(anyhow!("Relay can watch for that only on Linux.")))
}
