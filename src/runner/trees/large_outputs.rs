//! Keeps the large files that the tests write, and `.gitignore` does not cover, out of cards' commits
//! and salvage. Each would add its size to the person's clone.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use parking_lot::Mutex;

use crate::client::home;
use crate::repo::GitFailure;
use crate::repo::job_tree::{JobTree, TreeLayout};
use crate::runner::link::JobLog;

/// A stored list of the large files that the tests write.
pub struct LargeOutputs {
    file: Mutex<PathBuf>,
}

impl LargeOutputs {
    pub(super) fn in_folder(state: &Path) -> LargeOutputs {
        LargeOutputs { file: Mutex::new(state.join("large-outputs.json")) }
    }

    /// Adds those that the tests have just left in a judging tree.
    pub fn add_from(&self, judging: &JobTree, log: &mut JobLog) -> Result<()> {
        let found = match judging.inside.large_untracked_files() {
            Err(error) if error.is::<GitFailure>() => {
                log.line(format!("[The tests have damaged their git folder. {error:#}]"));
                return Ok(());
            }
            found => found?,
        };
        if found.is_empty() {
            return Ok(());
        }
        let names = found.join(", ");
        log.line(format!(
            "[The tests write {names}, which later trees ignore. Add it to .gitignore.]"
        ));
        let file = self.file.lock();
        let mut paths: BTreeSet<String> = home::read_json(&file)?.unwrap_or_default();
        paths.extend(found);
        home::write_private(&file, &serde_json::to_vec(&paths)?)
    }

    /// Has a tree's git ignore those, and these files of set-up's.
    pub(super) fn ignore_in(&self, layout: &TreeLayout, made_by_set_up: &[String]) -> Result<()> {
        let mut paths: Vec<String> = home::read_json(&self.file.lock())?.unwrap_or_default();
        paths.extend_from_slice(made_by_set_up);
        layout.ignore_files(&paths)
    }
}
