//! Runs the git commands that talk to a remote.

use std::time::Duration;

use anyhow::{Result, bail};

use super::git::{self, Git};
use super::launcher::{CommandExit, Invocation};
use super::{RemoteOutage, Repo, TransferWatchdog};
use crate::model::time::Wait;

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
            let mut invocation =
                Invocation { input: git::file_with(input)?, ..self.invocation(arguments) };
            invocation.variables.extend(watchdog.variables());
            let Some(exit) = self.launcher.run_watched(invocation, &watchdog, output)? else {
                bail!(RemoteOutage::new(
                    remote,
                    &format!("it was silent for {}", Wait(silence_max))
                ));
            };
            let errors = without_progress(&exit.errors);
            let outage = match exit.code {
                0 => None,
                // A hook may print anything, such as a test's "connection refused".
                _ if watchdog.saw_a_hook_fail() => RemoteOutage::met_by_a_hook(remote, &errors),
                _ => RemoteOutage::shown_by(remote, &errors),
            };
            match outage {
                Some(outage) => Err(outage.into()),
                None => Ok(CommandExit { errors, ..exit }),
            }
        })?;
        Ok(String::from_utf8_lossy(&output).into_owned())
    }
}

/// What git said, less its progress meters.
fn without_progress(errors: &str) -> String {
    let is_progress = |line: &&str| {
        let line = line.trim_start_matches("remote: ").trim_end();
        let meters = [" objects: ", "Resolving deltas: ", "Delta compression ", " (delta "];
        meters.iter().any(|meter| line.contains(meter)) && !line.contains("error")
    };
    let lines = errors.split(['\r', '\n']).filter(|line| !line.is_empty() && !is_progress(line));
    lines.collect::<Vec<_>>().join("\n")
}
