//! Joining a board, checking it, updating it and keeping its data.

mod backups;
mod disk;
mod doctor;
mod formats;
mod joining;
mod migration;
mod stored_sentences;
mod updates;
mod upgraded_boards;

use std::path::PathBuf;

use relay::model::api::views::BuildInfo;

use crate::support::sandbox::{RELAY, TestSandbox};

impl TestSandbox {
    /// This binary as if built from another commit, installed as `bin/relay`.
    fn another_build(&self) -> PathBuf {
        let sha = BuildInfo::of_this_build().sha;
        self.sh(&format!(
            "LC_ALL=C sed 's/{sha}/x{}/g' '{RELAY}' > ../bin/relay; chmod +x ../bin/relay",
            &sha[1..]
        ));
        self.path("bin/relay")
    }

    fn has_this_build(&self, name: &str) -> bool {
        std::fs::read(self.path(name)).unwrap() == std::fs::read(RELAY).unwrap()
    }
}
