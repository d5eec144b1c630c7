//! What is known of a tree's files from one card to the next. No job can reach it, apart from
//! the folder in which Python installs for the tree.

use std::path::PathBuf;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::install::InstallRecord;
use crate::client::home;
use crate::model::ids::CommitId;
use crate::repo::job_tree::GitSettings;
use crate::repo::{JobFolder, TrackedPaths, UntrackedFiles, UntrackedSnapshot, read_if_there};

const CHECKOUT: &str = "checkout.json";
const INSTALLED: &str = "installed.json";
const INDEX: &str = "index";

/// The folder of what is known of one tree's files. Losing it costs only time.
pub struct TreeMetadata {
    pub folder: PathBuf,
}

/// What the tracked files were last made from.
#[derive(Serialize, Deserialize)]
pub struct LastCheckout {
    pub commit: CommitId,
    /// A digest of the clone's sparse patterns.
    pub patterns: String,
}

/// What was copied and installed in the tree before any other job had used it.
#[derive(Default, Serialize, Deserialize)]
pub struct InstalledFiles {
    /// A digest of the files that were copied from the checkout.
    pub copies: String,
    pub install: Option<InstallRecord>,
    pub files: UntrackedSnapshot,
    /// Those in [`TreeMetadata::python_user_base`].
    pub python_files: UntrackedSnapshot,
    /// The files that set-up made and `.gitignore` does not cover.
    pub unignored: Vec<String>,
    /// What set-up changed in the private repository.
    pub git_settings: GitSettings,
}

impl TreeMetadata {
    /// Where git's index from the runner's own last checkout is kept.
    pub fn index(&self) -> PathBuf {
        self.folder.join(INDEX)
    }

    /// Where pip installs when its own installation is read-only. In the home, every card would get
    /// what any other had installed.
    pub fn python_user_base(&self) -> PathBuf {
        self.folder.join("python")
    }

    pub fn snapshot_of_python_files(&self) -> Result<UntrackedSnapshot> {
        let folder = self.python_user_base();
        if !folder.exists() {
            return Ok(UntrackedSnapshot::default());
        }
        UntrackedFiles { tree: &folder, tracked: &TrackedPaths::default() }.snapshot()
    }

    /// Deletes the Python files that a snapshot lacks. Says whether all of it is still there.
    pub fn clean_python_files_back_to(&self, snapshot: &UntrackedSnapshot) -> Result<bool> {
        let folder = self.python_user_base();
        if !folder.exists() {
            return Ok(true);
        }
        UntrackedFiles { tree: &folder, tracked: &TrackedPaths::default() }.clean_back_to(snapshot)
    }

    pub fn forget_the_index(&self) -> Result<()> {
        JobFolder::open(&self.folder)?.remove(INDEX)
    }

    pub fn checkout(&self) -> Result<Option<LastCheckout>> {
        self.read(CHECKOUT)
    }

    pub fn set_checkout(&self, checkout: &LastCheckout) -> Result<()> {
        self.write(CHECKOUT, checkout)
    }

    pub fn forget_the_checkout(&self) -> Result<()> {
        JobFolder::open(&self.folder)?.remove(CHECKOUT)
    }

    pub fn installed(&self) -> Result<Option<InstalledFiles>> {
        self.read(INSTALLED)
    }

    pub fn set_installed(&self, installed: &InstalledFiles) -> Result<()> {
        self.write(INSTALLED, installed)
    }

    pub fn forget_what_is_installed(&self) -> Result<()> {
        JobFolder::open(&self.folder)?.remove(INSTALLED)
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let path = self.folder.join(name);
        let Some(bytes) = read_if_there(&path)? else { return Ok(None) };
        match serde_json::from_slice(&bytes) {
            Ok(value) => Ok(Some(value)),
            Err(error) => {
                log::warn!("{} is damaged, and will be made again: {error}.", path.display());
                Ok(None)
            }
        }
    }

    fn write(&self, name: &str, value: &impl Serialize) -> Result<()> {
        home::create_private_folder(&self.folder)?;
        JobFolder::open(&self.folder)?.write(name, serde_json::to_vec(value)?)
    }
}
