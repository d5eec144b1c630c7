//! What the processes of one machine remember of a host between calls: its replies, so that a
//! request can be conditional, and a pause that it has asked for.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::error::{Error, RateLimit, Result};
use super::reply::{PAUSE_MAX, Reply};
use crate::client::home;
use crate::model::text;
use crate::model::time::Time;

/// A file that was written this long ago is deleted. That costs one request if it was still in use.
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 3600);
const SOON_AFTER_A_PAUSE: Duration = Duration::from_secs(120);
const PAUSE_FILE: &str = "pause.json";

/// A private folder for one host.
pub(super) struct Cache {
    folder: PathBuf,
}

/// A time in which no request may be sent. GitHub may ban an account that goes on.
#[derive(Serialize, Deserialize)]
struct Pause {
    limit: RateLimit,
    from: Time,
    until: Time,
}

impl Cache {
    /// The odd name keeps it apart from the caches of clones, which are named after their folders.
    pub fn new(parent: &Path, host: &str) -> Cache {
        Cache { folder: parent.join("_forge/replies").join(host) }
    }

    pub fn reply_to(&self, path: &str) -> Option<Reply> {
        self.read(&text::digest(path))
    }

    pub fn keep(&self, reply: &Reply) -> Result<()> {
        self.write(&text::digest(&reply.path), reply)?;
        self.delete_old_files().map_err(Error::local)
    }

    /// Begins a pause, and returns its length. That doubles for as long as a secondary limit comes
    /// straight back, as GitHub's docs ask.
    pub fn pause(&self, limit: RateLimit, asked_for: Duration) -> Result<Duration> {
        let now = Time::from(Timestamp::now());
        let mut length = asked_for;
        if let Some(last) = self.read::<Pause>(PAUSE_FILE)
            && (limit, last.limit) == (RateLimit::Secondary, RateLimit::Secondary)
            && (last.until..last.until + SOON_AFTER_A_PAUSE).contains(&now)
        {
            length = length.max(2 * last.until.since(last.from)).min(PAUSE_MAX);
        }
        self.write(PAUSE_FILE, &Pause { limit, from: now, until: now + length })?;
        Ok(length)
    }

    /// Fails as GitHub would while a pause lasts.
    pub fn refuse_during_a_pause(&self) -> Result<()> {
        let now = Time::from(Timestamp::now());
        match self.read::<Pause>(PAUSE_FILE) {
            // One that begins in the future is from before the clock was set back.
            Some(Pause { limit, from, until }) if (from..until).contains(&now) => {
                Err(Error::RateLimited { limit, retry_after: until.since(now) })
            }
            _ => Ok(()),
        }
    }

    /// A damaged file counts as none, and the next reply replaces it.
    fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        home::read_json(&self.folder.join(name)).unwrap_or_else(|error| {
            log::debug!("{error:#}");
            None
        })
    }

    fn write(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let bytes = serde_json::to_vec(value).map_err(Error::local)?;
        home::write_private(&self.folder.join(name), &bytes).map_err(Error::local)
    }

    fn delete_old_files(&self) -> std::io::Result<()> {
        for entry in std::fs::read_dir(&self.folder)? {
            match delete_if_old(&entry?.path()) {
                // Another process was quicker.
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                result => result?,
            }
        }
        Ok(())
    }
}

fn delete_if_old(file: &Path) -> std::io::Result<()> {
    let age = file.metadata()?.modified()?.elapsed().unwrap_or_default();
    if age > KEPT_FOR { std::fs::remove_file(file) } else { Ok(()) }
}
