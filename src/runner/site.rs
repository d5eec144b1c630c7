//! This clone's right to be a runner, and all that can be settled before the board is asked.

use std::ffi::OsString;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::Config;
use super::process::confinement;
use crate::client::home;
use crate::repo::{Base, Repo};

pub struct Site {
    pub repo: Repo,
    pub base: Base,
    pub config: Config,
    pub folder: PathBuf,
    /// Why agents will not be confined, though they should be.
    pub cannot_confine: Option<String>,
    /// The person has been told which agent CLIs are here.
    pub has_named_its_agents: bool,
    /// It is a runner by itself that goes on running, so it can start again as a new binary.
    pub may_update: bool,
    pub(super) data_home: PathBuf,
    hidden: Vec<PathBuf>,
    _lock: File,
}

impl Site {
    pub fn take(repo: Repo) -> Result<Site> {
        let mut site = Site::take_in(repo, home::data()?)?;
        site.hide(&home::config()?).map(|()| site)
    }

    /// `data_home` is where the runner keeps its state and, unless told otherwise, its trees.
    pub fn take_in(repo: Repo, data_home: PathBuf) -> Result<Site> {
        repo.check_usable()?;
        let config = Config::read(&repo.root)?;
        let base = config.base(&repo)?;
        let folder = folder_of(&data_home, &repo.id()?);
        home::create_private_folder(&folder)?;
        let lock = File::create(folder.join("runner.lock"))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!(
                    "Relay is already running in this clone, or in a copy of its folder. Use that one, or stop it first."
                )
            }
            locked => locked?,
        }
        let mut site = Site {
            repo,
            base,
            config,
            folder,
            cannot_confine: None,
            has_named_its_agents: false,
            may_update: false,
            data_home,
            hidden: Vec::new(),
            _lock: lock,
        };
        for name in ["runners", "boards", "board"] {
            site.hide(&site.data_home.join(name))?;
        }
        if site.config.confine {
            site.cannot_confine = confinement::obstacle(&site.hidden)?;
        }
        Ok(site)
    }

    /// The folder is made now, so that what is put there during a job is hidden too.
    pub fn hide(&mut self, folder: &Path) -> Result<()> {
        home::create_private_folder(folder)?;
        let folder = folder.canonicalize()?;
        if !self.hidden.iter().any(|hidden| folder.starts_with(hidden)) {
            self.hidden.push(folder);
        }
        Ok(())
    }

    pub fn runner_name(&self) -> String {
        let chosen = self.config.name.clone().filter(|name| !name.trim().is_empty());
        chosen.unwrap_or_else(|| format!("{}@{}", self.repo.name(), host()))
    }

    pub(super) fn confinement(&self, executable: &Path, trees: &Path) -> Result<Vec<OsString>> {
        if !self.config.confine || self.cannot_confine.is_some() {
            return Ok(Vec::new());
        }
        for needed in [executable, trees, &self.repo.common_dir] {
            if let Some(folder) = self.hidden.iter().find(|folder| needed.starts_with(folder)) {
                bail!(
                    "{} is hidden from agents, but holds {}, which they need. Give Relay's data a folder of its own.",
                    folder.display(),
                    needed.display()
                );
            }
        }
        Ok(confinement::prefix(executable, &self.hidden))
    }
}

pub(super) fn folder_of(data_home: &Path, clone_id: &str) -> PathBuf {
    data_home.join("runners").join(clone_id)
}

pub fn host() -> String {
    let name = rustix::system::uname().nodename().to_string_lossy().into_owned();
    name.split('.').next().unwrap_or_default().to_owned()
}
