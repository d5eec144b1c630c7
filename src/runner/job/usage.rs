//! Runs the command with which a harness reads how much of its plan its CLI has used.

use std::time::Duration;

use anyhow::Result;

use super::Parts;
use crate::model::harness::Harness;
use crate::model::harness::usage::UsageSource;
use crate::runner::sandbox::{Access, Home};

const TIME_MAX: Duration = Duration::from_secs(20);

/// Takes a reading, if the harness has such a command. One that cannot be had pauses nothing.
pub fn poll_usage(parts: &Parts, harness: &Harness) {
    if let Err(error) = try_to_poll(parts, harness) {
        log::debug!("The usage of {} could not be read: {error:#}", harness.key);
    }
}

fn try_to_poll(parts: &Parts, harness: &Harness) -> Result<()> {
    let Some(line) = harness.usage.as_ref().and_then(|rule| rule.command.as_ref()) else {
        return Ok(());
    };
    let commands = parts.executor.commands_for_a_chore()?;
    let mut confinement = commands.confine(Home::Agents, Access::default())?;
    let _home = parts.harnesses.cli(harness, &parts.executor).confine(&mut confinement)?;
    let argv = vec!["/bin/sh".into(), "-c".into(), line.into()];
    let launch = confinement.launch(argv, "/".as_ref(), TIME_MAX);
    let (_, output, _) = commands.run_briefly(launch)?;
    for event in output.lines().filter_map(|line| serde_json::from_str(line).ok()) {
        parts.harnesses.observe_usage(harness, UsageSource::Command, &event);
    }
    Ok(())
}
