//! Tells a transfer that has stalled from one that is only long.
//!
//! git has no time limit of its own for ssh and `git://`, and may print nothing while a large file
//! arrives. So it is asked to trace what it receives into a file, whose growth shows progress.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde::Deserialize;
use tempfile::TempDir;

use super::RemoteOutage;
use super::files::read_if_there;

const TRAFFIC: &str = "traffic";
const EVENTS: &str = "events";
const OUTAGE: &str = "outage.json";
/// Names the file in which Relay's own hook tells the command that started it of an outage.
const OUTAGE_VARIABLE: &str = "RELAY_TRANSFER_OUTAGE";

/// Watches one git command that talks to a remote, for signs that it has stalled.
pub struct TransferWatchdog {
    folder: TempDir,
    traffic: File,
    silence_max: Duration,
    last_progress: Mutex<Instant>,
}

/// What has become of the hooks that the command started.
#[derive(Default)]
struct HookStates {
    /// Each by its git's session, and its number there.
    running: BTreeSet<(String, u32)>,
    one_has_failed: bool,
}

/// The start or the end of one of git's children, as a line of its trace2 events.
#[derive(Deserialize)]
struct ChildEvent {
    sid: String,
    child_id: u32,
    child_class: Option<String>,
    code: Option<i32>,
}

impl TransferWatchdog {
    pub(super) fn start(silence_max: Duration) -> Result<TransferWatchdog> {
        let folder = tempfile::Builder::new()
            .prefix("relay-transfer-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir()
            .context("Could not make a temporary folder")?;
        let traffic = File::create(folder.path().join(TRAFFIC))?;
        Ok(TransferWatchdog {
            folder,
            traffic,
            silence_max,
            last_progress: Mutex::new(Instant::now()),
        })
    }

    /// The variables that have git and git-lfs show their progress to this watchdog.
    pub(super) fn variables(&self) -> [(OsString, OsString); 5] {
        let files = [
            ("GIT_TRACE_PACKET", TRAFFIC),
            ("GIT_TRACE_PACKFILE", TRAFFIC),
            ("GIT_LFS_PROGRESS", TRAFFIC),
            ("GIT_TRACE2_EVENT", EVENTS),
            (OUTAGE_VARIABLE, OUTAGE),
        ];
        files.map(|(name, file)| (name.into(), self.folder.path().join(file).into()))
    }

    /// Notes that the command has printed something.
    pub fn note_progress(&self) {
        *self.last_progress.lock() = Instant::now();
    }

    /// Whether the command should be stopped. A launcher asks a few times a second.
    pub fn has_stalled(&self) -> bool {
        // git appends, so the file can be emptied, and never holds more than a moment's traffic.
        if self.traffic.metadata().is_ok_and(|metadata| metadata.len() > 0) {
            self.note_progress();
            if let Err(error) = self.traffic.set_len(0) {
                log::warn!("Could not empty the trace of a transfer: {error}");
            }
        }
        if self.last_progress.lock().elapsed() < self.silence_max {
            return false;
        }
        // A hook may run the tests and say nothing, which is not the remote's silence.
        if !self.hooks().running.is_empty() {
            self.note_progress();
            return false;
        }
        true
    }

    pub(super) fn saw_a_hook_fail(&self) -> bool {
        self.hooks().one_has_failed
    }

    /// The outage that Relay's own `pre-push` hook met as it uploaded LFS files, if it met one.
    pub(super) fn outage_met_by_a_hook(&self) -> Result<Option<RemoteOutage>> {
        let Some(json) = read_if_there(&self.folder.path().join(OUTAGE))? else { return Ok(None) };
        Ok(Some(serde_json::from_slice(&json)?))
    }

    /// In a hook, tells the watchdog of the command that started it of an outage.
    pub(super) fn report_from_a_hook(outage: &RemoteOutage) -> Result<()> {
        if let Some(path) = std::env::var_os(OUTAGE_VARIABLE) {
            std::fs::write(path, serde_json::to_vec(outage)?)?;
        }
        Ok(())
    }

    fn hooks(&self) -> HookStates {
        let events = match read_if_there(&self.folder.path().join(EVENTS)) {
            // There is no such file until git has started.
            Ok(events) => events.unwrap_or_default(),
            Err(error) => {
                log::warn!("A hook's silence will count as the remote's. {error:#}");
                Vec::new()
            }
        };
        let mut hooks = HookStates::default();
        for line in String::from_utf8_lossy(&events).lines() {
            let Ok(event) = serde_json::from_str::<ChildEvent>(line) else { continue };
            let child = (event.sid, event.child_id);
            if event.child_class.as_deref() == Some("hook") {
                hooks.running.insert(child);
            } else if hooks.running.remove(&child) && event.code != Some(0) {
                hooks.one_has_failed = true;
            }
        }
        hooks
    }
}
