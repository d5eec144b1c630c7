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

pub fn left_to_the_guard() -> Vec<&'static str> {
    Vec::new()
}
