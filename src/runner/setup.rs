//! A clone as a runner finds it: all that can be settled before the board is asked.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::canaries;
use super::commands::Executor;
use super::config::{self, Config};
use super::environment::Environment;
use super::sandbox::{self, Home, Sandbox};
use super::supervisor::Supervisor;
use crate::client::home;
use crate::model::text;
use crate::repo::{BaseBranch, Repo};

/// A clone, its settings, and where its runner keeps things.
pub struct Setup {
    pub repo: Repo,
    pub base: BaseBranch,
    pub config: Config,
    /// The clone's own folder of state.
    pub folder: PathBuf,
    /// Holds that folder, the homes and, unless the settings say otherwise, the trees.
    data_home: PathBuf,
    /// Folders of Relay's keys and data, besides `data_home`.
    hidden: Vec<PathBuf>,
    /// It has the sole right to be this clone's runner.
    lock: Option<File>,
}

impl Setup {
    /// Reads the clone's settings, with the usual folders.
    pub fn read(repo: Repo) -> Result<Setup> {
        let mut setup = Setup::read_in(repo, home::data()?)?;
        setup.hide(home::config()?);
        Ok(setup)
    }

    pub fn read_in(repo: Repo, data_home: PathBuf) -> Result<Setup> {
        repo.check_usable()?;
        let config = Config::read(&repo.root)?;
        let base = config.base(&repo)?;
        let folder = folder_of(&data_home, &repo.id()?);
        home::create_private_folder(&folder)?;
        Ok(Setup { repo, base, config, folder, data_home, hidden: Vec::new(), lock: None })
    }

    /// The folder of state of a clone that has had a runner.
    pub fn existing_folder(repo: &Repo) -> Result<Option<PathBuf>> {
        let data_home = home::data()?;
        Ok(repo.existing_id().map(|clone_id| folder_of(&data_home, &clone_id)))
    }

    /// Takes the sole right to be this clone's runner.
    pub fn lock(mut self) -> Result<Setup> {
        let lock = File::create(self.folder.join("runner.lock"))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!("Relay is already running in this clone. Use that one, or stop it first.")
            }
            locked => locked?,
        }
        self.lock = Some(lock);
        Ok(self)
    }

    /// Keeps jobs from a folder, whatever else they are allowed.
    pub fn hide(&mut self, folder: PathBuf) {
        self.hidden.push(folder);
    }

    pub fn runner_name(&self) -> String {
        match &self.config.name {
            Some(name) if !name.trim().is_empty() => name.clone(),
            _ => format!("{}@{}", self.repo.name(), host()),
        }
    }

    /// The folder that holds a folder of trees for each clone and board.
    pub fn trees_parent(&self) -> PathBuf {
        trees_parent(&self.repo, &self.config, &self.data_home)
    }

    /// Tries the sandbox, and makes all that starting commands needs. It first stops whatever was
    /// begun from the same `state`, so only the runner's own may be the clone's folder.
    pub fn executor(&self, state: &Path) -> Result<Executor> {
        let Setup { repo, config, .. } = self;
        let executable = std::env::current_exe()?;
        let supervisor = Supervisor::new(executable.clone(), state)?;
        // This cannot wait for the board, which may be giving their jobs to another runner.
        supervisor.stop_leftovers()?;
        let mut hidden = self.hidden.clone();
        hidden.extend([self.data_home.clone(), self.trees_parent()]);
        let homes = self.data_home.join("homes").join(repo.id()?);
        let sandbox = open_sandbox(repo, config, hidden, homes, state, &supervisor)?;
        // Only the commands that use the cache need it.
        if let Err(error) = home::create_private_folder(&sandbox.cache(Home::Verdicts)) {
            log::warn!("{error:#}.");
        }
        let environment =
            Environment::new(&repo.root, &state.join("bin"), &executable, &config.pass_env)?;
        Ok(Executor { supervisor, sandbox, environment, executable, wrap: config.wrap()? })
    }
}

/// Tries the sandbox that a runner with these settings would have, and leaves nothing behind.
pub fn try_the_sandbox(repo: &Repo, config: &Config) -> Result<Sandbox> {
    let scratch = tempfile::tempdir()?;
    Ok(trial_executor(repo, config, scratch.path())?.sandbox)
}

/// Makes the executor that a runner with these settings would have, with all its files in `scratch`.
pub(super) fn trial_executor(repo: &Repo, config: &Config, scratch: &Path) -> Result<Executor> {
    let executable = std::env::current_exe()?;
    let supervisor = Supervisor::new(executable.clone(), scratch)?;
    let hidden = vec![home::config()?, home::data()?];
    let sandbox = open_sandbox(repo, config, hidden, scratch.join("homes"), scratch, &supervisor)?;
    let environment =
        Environment::new(&repo.root, &scratch.join("bin"), &executable, &config.pass_env)?;
    Ok(Executor { supervisor, sandbox, environment, executable, wrap: config.wrap()? })
}

fn open_sandbox(
    repo: &Repo,
    config: &Config,
    mut hidden: Vec<PathBuf>,
    homes: PathBuf,
    state: &Path,
    supervisor: &Supervisor,
) -> Result<Sandbox> {
    hidden.push(repo.common_dir.clone());
    let setup = sandbox::Setup {
        confine: config.confine,
        allow: config.allow.clone(),
        checkout: repo.root.clone(),
        hidden,
        homes,
        cache: config.cache_dir(repo)?,
        executable: std::env::current_exe()?,
        id: text::short_sha(&text::digest(state.as_os_str().as_encoded_bytes())).to_owned(),
    };
    let mut sandbox = canaries::open_sandbox(setup, supervisor)?;
    sandbox.pass_variables(&config.pass_env);
    if sandbox.is_on() && config.wrap()?.iter().any(|word| Path::new(word).ends_with("bwrap")) {
        sandbox.set_problem(format!(
            "Its \"wrap\" runs bwrap, which cannot work inside Relay's own sandbox, and is no longer \
             needed. Delete \"wrap\" from {}, and start the runner again.",
            config::PATH
        ));
    }
    Ok(sandbox)
}

pub(super) fn folder_of(data_home: &Path, clone_id: &str) -> PathBuf {
    data_home.join("runners").join(clone_id)
}

pub(super) fn trees_parent(repo: &Repo, config: &Config, data_home: &Path) -> PathBuf {
    match &config.worktree_dir {
        Some(path) => config::place(path, &repo.root),
        None => data_home.join("worktrees"),
    }
}

/// This machine's short name.
pub(super) fn host() -> String {
    let name = rustix::system::uname().nodename().to_string_lossy().into_owned();
    name.split('.').next().unwrap_or_default().to_owned()
}
