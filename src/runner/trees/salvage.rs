//! Deletes a card's salvage some time after the card has landed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;

use crate::client::home;
use crate::model::time::Time;
use crate::repo::Repo;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// A stored list of salvage refs, each with the time that its card landed.
pub struct ExpiringSalvage {
    file: Mutex<PathBuf>,
}

impl ExpiringSalvage {
    pub(super) fn in_folder(state: &Path) -> ExpiringSalvage {
        ExpiringSalvage { file: Mutex::new(state.join("expiring.json")) }
    }

    pub(super) fn add(&self, references: Vec<String>) -> Result<()> {
        let now = Time::from(jiff::Timestamp::now());
        self.edit(|expiring| {
            expiring.extend(references.into_iter().map(|reference| (reference, now)));
            Ok(())
        })
    }

    /// Deletes the refs whose cards landed more than this many days ago.
    pub fn expire(&self, repo: &Repo, days: u32) -> Result<()> {
        let now = Time::from(jiff::Timestamp::now());
        self.edit(|expiring| {
            let expired = expiring.extract_if(.., |_, landed| now.since(*landed) >= DAY * days);
            for (reference, _) in expired {
                repo.delete_ref(&reference)?;
            }
            Ok(())
        })
    }

    fn edit(&self, edit: impl FnOnce(&mut BTreeMap<String, Time>) -> Result<()>) -> Result<()> {
        let file = self.file.lock();
        let mut expiring = home::read_json(&file)?.unwrap_or_default();
        edit(&mut expiring)?;
        home::write_private(&file, &serde_json::to_vec(&expiring)?)
    }
}
