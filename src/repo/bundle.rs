//! Carries commits between clones in a file, so that nothing has to be pushed.

use std::path::Path;

use anyhow::Result;

use super::Repo;
use crate::model::ids::{CommitId, random_hex};

impl Repo {
    /// Writes all that lies after `fork`, up to `tip`, and returns the file's size.
    pub fn write_bundle(&self, fork: &CommitId, tip: &CommitId, file: &Path) -> Result<u64> {
        // A bundle is made from a ref, and the card's branch could move while this is written.
        let reference = format!("refs/relay/bundling/{}", random_hex(8));
        self.set_ref(&reference, tip)?;
        let range = format!("{fork}..{reference}");
        let written =
            self.git().run(&["bundle", "create", "--quiet", &file.to_string_lossy(), &range]);
        self.delete_ref(&reference)?;
        written?;
        Ok(file.metadata()?.len())
    }

    /// Adds the bundle's commits, and no ref.
    pub fn read_bundle(&self, file: &Path) -> Result<()> {
        self.git().run(&["bundle", "unbundle", &file.to_string_lossy()])
    }
}
