//! The file in which a machine's processes share their schedule for one host.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::client::home;
use crate::engine::pull_request::Schedule;

/// A schedule on disk. If it is lost, waits are counted from the start again, and nothing else happens.
pub struct ScheduleFile {
    folder: PathBuf,
}

impl ScheduleFile {
    pub fn new(cache: &Path, host: &str) -> ScheduleFile {
        ScheduleFile { folder: cache.join("_forge/schedules").join(host) }
    }

    /// Reads the schedule, changes it and writes it back, while no other process can.
    pub fn edit<T>(&self, edit: impl FnOnce(&mut Schedule) -> T) -> Result<T> {
        home::create_private_folder(&self.folder)?;
        let path = self.folder.join("schedule.json");
        let _lock = lock(&self.folder.join("lock"))
            .with_context(|| format!("Could not lock {}", path.display()))?;
        let stored = home::read_json(&path).unwrap_or_else(|error| {
            log::warn!("The schedule of pull requests starts afresh. {}", error.root_cause());
            None
        });
        let mut schedule = stored.unwrap_or_default();
        let result = edit(&mut schedule);
        home::write_private(&path, &serde_json::to_vec(&schedule)?)?;
        Ok(result)
    }
}

fn lock(path: &Path) -> std::io::Result<File> {
    let file = File::create(path)?;
    file.lock()?;
    Ok(file)
}
