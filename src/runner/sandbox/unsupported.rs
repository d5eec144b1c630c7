//! The back end of a system that has none.

use std::process::{Child, Command};

use anyhow::{Result, bail};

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
