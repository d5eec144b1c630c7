//! Runs the command with which a harness reads how much of its plan its CLI has used.

use std::time::Duration;

use anyhow::Result;

use super::RunnerParts;
use crate::model::harness::Harness;
use crate::model::harness::usage::UsageSource;
use crate::runner::sandbox::{ExtraAccess, HomeKind};

const TIME_MAX: Duration = Duration::from_secs(20);

/// Takes a reading, if the harness has such a command. One that cannot be had pauses nothing.
pub fn poll_usage(parts: &RunnerParts, harness: &Harness) {
    if let Err(error) = try_to_poll(parts, harness) {
        log::debug!("The usage of {} could not be read: {error:#}", harness.key);
    }
}

fn try_to_poll(parts: &RunnerParts, harness: &Harness) -> Result<()> {
    let Some(line) = harness.usage.as_ref().and_then(|rule| rule.command.as_ref()) else {
        return Ok(());
    };
    let commands = parts.executor.commands_without_a_job()?;
    let mut confinement = commands.confine(HomeKind::Agents, ExtraAccess::default())?;
    let _home = parts.harnesses.cli(harness, &parts.executor).confine(&mut confinement)?;
    let argv = vec!["/bin/sh".into(), "-c".into(), line.into()];
    let launch = confinement.launch(argv, "/".as_ref(), TIME_MAX);
    let output = commands.capture(launch)?.output;
    for event in output.lines().filter_map(|line| serde_json::from_str(line).ok()) {
        parts.harnesses.observe_usage(harness, UsageSource::Command, &event);
    }
    Ok(())
}
