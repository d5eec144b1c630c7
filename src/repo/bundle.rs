//! Carries commits between clones in a file, so that nothing has to be pushed.

use std::ffi::OsStr;
use std::path::Path;

use anyhow::Result;

use super::Repo;
use crate::model::ids::random_hex;

impl Repo {
    /// Writes all that lies after `fork`, up to `tip`, and returns the file's size.
    pub fn write_bundle(&self, fork: &str, tip: &str, file: &Path) -> Result<u64> {
        // A bundle is made from a ref, and the card's branch could move meanwhile.
        let (git, name) = (self.git(), format!("refs/relay/bundling/{}", random_hex(8)));
        git.run(&["update-ref", &name, tip])?;
        let range = format!("{fork}..{name}");
        let written = git.run(&[
            OsStr::new("bundle"),
            "create".as_ref(),
            "--quiet".as_ref(),
            file.as_ref(),
            range.as_ref(),
        ]);
        git.run(&["update-ref", "-d", &name])?;
        written?;
        Ok(file.metadata()?.len())
    }

    /// Adds the bundle's commits, and no ref.
    pub fn read_bundle(&self, file: &Path) -> Result<()> {
        self.git().run(&[OsStr::new("bundle"), "unbundle".as_ref(), file.as_ref()]).map(drop)
    }

    /// Whether these commits change an LFS file or a submodule, of which git holds only a pointer.
    pub fn points_outside_git(&self, fork: &str, tip: &str) -> Result<bool> {
        let pointer = "-G^(oid sha256:|Subproject commit )[0-9a-f]{40}";
        let log = [
            "log",
            "--no-show-signature",
            "--no-textconv",
            "--ignore-submodules=none",
            "--format=%H",
            "-1",
            pointer,
        ];
        Ok(!self.git().run(&[&log[..], &[&format!("{fork}..{tip}"), "--"]].concat())?.is_empty())
    }
}
