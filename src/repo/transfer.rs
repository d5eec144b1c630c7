//! Runs the git commands that talk to a remote.

use std::time::Duration;

use anyhow::{Result, bail};
use itertools::Itertools;

use super::git::{self, Git};
use super::launcher::CommandExit;
use super::{RemoteOutage, Repo, TransferWatchdog};
use crate::model::time::HumanDuration;

const SILENCE_SETTING: &str = "relay.remoteTimeout";
const SILENCE_MAX: Duration = Duration::from_secs(60);

impl Repo {
    /// How long a remote may send nothing and take nothing.
    pub fn silence_max(&self) -> Result<Duration> {
        let Some(value) = self.setting(SILENCE_SETTING)? else { return Ok(SILENCE_MAX) };
        match value.parse() {
            Ok(seconds @ 1..) => Ok(Duration::from_secs(seconds)),
            _ => bail!(
                "git's setting {SILENCE_SETTING} is {value:?}, which is not a number of seconds. \
                 Mend it with `git config {SILENCE_SETTING} 60`."
            ),
        }
    }
}

impl Git {
    /// Runs a command that talks to `remote`, and returns what it printed. If the remote is out of
    /// reach or falls silent, the error is an [`RemoteOutage`].
    pub(super) fn transfer(
        &self,
        remote: &str,
        silence_max: Duration,
        arguments: &[&str],
        input: &[u8],
    ) -> Result<String> {
        let output = git::retry_on_a_lock(arguments, |output| {
            let watchdog = TransferWatchdog::start(silence_max)?;
            let mut invocation = self.invocation(arguments);
            invocation.input = git::input_file(input)?;
            invocation.variables.extend(watchdog.variables());
            let Some(mut exit) = self.launcher.run_watched(invocation, &watchdog, output)? else {
                bail!(RemoteOutage::new(
                    remote,
                    &format!("it was silent for {}", HumanDuration(silence_max))
                ));
            };
            exit.errors = without_progress(&exit.errors);
            match outage_behind(&exit, remote, &watchdog)? {
                Some(outage) => Err(outage.into()),
                None => Ok(exit),
            }
        })?;
        Ok(String::from_utf8_lossy(&output).into_owned())
    }
}

/// What git said, less its progress meters.
fn without_progress(errors: &str) -> String {
    errors.split(['\r', '\n']).filter(|line| !line.is_empty() && !is_progress(line)).join("\n")
}

fn is_progress(line: &str) -> bool {
    let line = line.trim_start_matches("remote: ").trim_end();
    let meters = [" objects: ", "Resolving deltas: ", "Delta compression ", " (delta "];
    meters.iter().any(|meter| line.contains(meter)) && !line.contains("error")
}

/// The outage that made a command fail, if one did.
fn outage_behind(
    exit: &CommandExit,
    remote: &str,
    watchdog: &TransferWatchdog,
) -> Result<Option<RemoteOutage>> {
    if exit.code == 0 {
        return Ok(None);
    }
    // A hook may print anything, such as a test's "connection refused".
    if watchdog.saw_a_hook_fail() {
        return watchdog.outage_met_by_a_hook();
    }
    Ok(RemoteOutage::shown_by(remote, &exit.errors))
}
