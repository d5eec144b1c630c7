//! How much of its plan each CLI has used, kept in a file so that a pause outlives a restart.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;

use crate::client::home::{read_json, write_private};
use crate::model::harness::usage::Usage;

/// The usage of each CLI on this runner, and the file that it is saved in.
pub struct UsageRecord {
    file: PathBuf,
    /// By the harness's key.
    pub by_harness: BTreeMap<String, Usage>,
}

impl UsageRecord {
    /// Reads the file. One that cannot be read pauses nothing, and is written anew.
    pub fn open(file: PathBuf) -> UsageRecord {
        let saved = read_json(&file).unwrap_or_else(|error| {
            log::warn!("The agents' usage is forgotten: {error:#}");
            None
        });
        UsageRecord { file, by_harness: saved.unwrap_or_default() }
    }

    /// Changes one harness's usage, and returns it as it then is.
    pub fn update(&mut self, key: &str, change: impl FnOnce(&mut Usage)) -> Usage {
        let usage = self.by_harness.entry(key.to_owned()).or_default();
        let before = usage.clone();
        change(usage);
        let after = usage.clone();
        if after != before
            && let Err(error) = self.save()
        {
            log::warn!("The usage of {key} will not outlive a restart: {error:#}");
        }
        after
    }

    fn save(&self) -> Result<()> {
        write_private(&self.file, &serde_json::to_vec(&self.by_harness)?)
    }
}
