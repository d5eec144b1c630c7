//! A clone as a runner finds it: all that can be settled before the board is asked.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};

use crate::client::home;
use crate::model::harness::Harness;
use crate::model::text;
use crate::repo::{BaseBranch, Repo};
use crate::runner::commands::{BaseEnvironment, CommandExecutor, canaries};
use crate::runner::config::{self, RunnerConfig};
use crate::runner::harnesses::{CliInventory, Harnesses};
use crate::runner::sandbox::{HomeKind, Sandbox, SandboxConfig, SandboxFolders, ServedFolders};
use crate::runner::supervisor::Supervisor;

/// The file that marks a clone whose usual cache is another's, since their folders have one name.
const HAS_A_NAMESAKE: &str = "has-a-namesake";

/// A clone, its settings, and where its runner keeps things.
pub struct RunnerSetup {
    pub repo: Repo,
    pub base: BaseBranch,
    pub config: RunnerConfig,
    /// The clone's own folder of state.
    pub folder: PathBuf,
    /// Holds that folder, the homes and, unless the settings say otherwise, the trees.
    data_home: PathBuf,
    /// Folders of Relay's keys and data, besides `data_home`.
    hidden: Vec<PathBuf>,
    /// The folders of the clones that are served with this one.
    served: ServedFolders,
    /// The lock that makes this process the clone's only runner.
    lock: Option<File>,
}

impl RunnerSetup {
    /// Reads the clone's settings, with the usual folders.
    pub fn read(repo: Repo) -> Result<RunnerSetup> {
        let mut setup = RunnerSetup::read_in(repo, home::data()?)?;
        setup.hide(home::config()?);
        Ok(setup)
    }

    /// Reads the clone's settings, with Relay's data in another folder.
    pub fn read_in(repo: Repo, data_home: PathBuf) -> Result<RunnerSetup> {
        repo.check_usable()?;
        let config = RunnerConfig::read(&repo.root)?;
        let base = config.base(&repo)?;
        let folder = folder_of(&data_home, &repo.id()?);
        home::create_private_folder(&folder)?;
        let mut setup = RunnerSetup {
            repo,
            base,
            config,
            folder,
            data_home,
            hidden: Vec::new(),
            served: ServedFolders::default(),
            lock: None,
        };
        if setup.folder.join(HAS_A_NAMESAKE).exists() {
            setup.config.use_a_cache_of_its_own(&setup.repo)?;
        }
        Ok(setup)
    }

    /// The folder of state of a clone that has had a runner.
    pub fn existing_folder(repo: &Repo) -> Result<Option<PathBuf>> {
        let data_home = home::data()?;
        Ok(repo.existing_id().map(|clone_id| folder_of(&data_home, &clone_id)))
    }

    /// The folder of state of the clone with this id.
    pub fn folder_of_clone(clone_id: &str) -> Result<PathBuf> {
        Ok(folder_of(&home::data()?, clone_id))
    }

    /// The ids of the clones in which this user has had a runner on this machine.
    pub fn clones_of_this_user() -> Result<Vec<String>> {
        let folder = folder_of(&home::data()?, "");
        let mut ids = Vec::new();
        if folder.exists() {
            for entry in folder.read_dir()? {
                ids.push(entry?.file_name().to_string_lossy().into_owned());
            }
        }
        Ok(ids)
    }

    /// Takes the sole right to be this clone's runner.
    pub fn lock(mut self) -> Result<RunnerSetup> {
        let lock = File::create(self.folder.join("runner.lock"))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                let mut clone = "this clone".to_owned();
                if !std::env::current_dir().is_ok_and(|here| here.starts_with(&self.repo.root)) {
                    clone = self.repo.root.display().to_string();
                }
                bail!("Relay is already running in {clone}. Use that one, or stop it first.")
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

    /// Keeps jobs from another clone, which need not be one that can be served.
    pub fn hide_clone(&self, other: &Repo) {
        self.served.add(&other.root, std::slice::from_ref(&other.common_dir));
    }

    /// Makes this one more clone of the runner that has `others`, the first of which is its own.
    /// The jobs of each are then kept from the rest.
    pub fn serve_beside(&mut self, others: &[Arc<RunnerSetup>]) -> Result<()> {
        let Some(first) = others.first() else { return Ok(()) };
        self.served = first.served.clone();
        self.hidden.extend_from_slice(&first.hidden);
        for other in others {
            if other.config.cache_dir(&other.repo)? == self.config.cache_dir(&self.repo)? {
                home::write_private(&self.folder.join(HAS_A_NAMESAKE), b"")?;
                self.config.use_a_cache_of_its_own(&self.repo)?;
            }
        }
        Ok(())
    }

    pub fn runner_name(&self) -> String {
        match &self.config.name {
            Some(name) if !name.trim().is_empty() => name.clone(),
            _ => format!("{}@{}", self.repo.name(), host()),
        }
    }

    /// The folder that holds the private folders of the agent CLIs.
    pub fn clis_folder(&self) -> PathBuf {
        self.folder.join("clis")
    }

    /// The folder that holds a folder of trees for each clone and board.
    pub fn trees_parent(&self) -> PathBuf {
        self.config.trees_parent(&self.repo, &self.data_home)
    }

    /// Tries the sandbox, and makes all that starting commands needs.
    ///
    /// It first stops whatever was started from the same `state`. So only the runner itself may pass
    /// the clone's own folder.
    pub fn executor(&self, state: &Path) -> Result<CommandExecutor> {
        let supervisor = Supervisor::new(std::env::current_exe()?, state)?;
        // This cannot wait for the board, which may be giving their jobs to another runner.
        supervisor.stop_leftovers()?;
        let mut hidden = self.hidden.clone();
        hidden.extend([self.data_home.clone(), self.trees_parent()]);
        let homes = self.data_home.join("homes").join(self.repo.id()?);
        let folders = sandbox_folders(&self.repo, &self.config, hidden, homes, &supervisor)?;
        let executor = make_executor(&self.config, folders, &self.served, state, supervisor)?;
        executor.sandbox.make_the_cache(HomeKind::Judging);
        Ok(executor)
    }
}

/// Tries the sandbox that a runner with these settings would have, and leaves nothing behind.
pub fn try_the_sandbox(repo: &Repo, config: &RunnerConfig) -> Result<Sandbox> {
    let scratch = tempfile::tempdir()?;
    Ok(trial_executor(repo, config, scratch.path())?.sandbox)
}

/// Checks the CLIs' sign-ins as a runner with these settings would, and leaves nothing behind.
pub fn check_sign_ins(
    repo: &Repo,
    config: &RunnerConfig,
    harnesses: &[Harness],
) -> Result<CliInventory> {
    let scratch = tempfile::tempdir()?;
    let executor = trial_executor(repo, config, scratch.path())?;
    let on_this_machine = Harnesses::new(repo.root.clone(), scratch.path().join("clis"));
    Ok(on_this_machine.check_sign_ins(harnesses, &executor))
}

/// Makes the executor that a runner with these settings would have, with all its files in `scratch`.
fn trial_executor(repo: &Repo, config: &RunnerConfig, scratch: &Path) -> Result<CommandExecutor> {
    let supervisor = Supervisor::new(std::env::current_exe()?, scratch)?;
    let hidden = vec![home::config()?, home::data()?];
    let folders = sandbox_folders(repo, config, hidden, scratch.join("homes"), &supervisor)?;
    make_executor(config, folders, &ServedFolders::default(), scratch, supervisor)
}

fn sandbox_folders(
    repo: &Repo,
    config: &RunnerConfig,
    mut hidden: Vec<PathBuf>,
    homes: PathBuf,
    supervisor: &Supervisor,
) -> Result<SandboxFolders> {
    hidden.push(repo.common_dir.clone());
    Ok(SandboxFolders {
        checkout: repo.root.clone(),
        hidden,
        homes,
        cache: config.cache_dir(repo)?,
        executable: supervisor.executable().to_owned(),
    })
}

fn make_executor(
    config: &RunnerConfig,
    folders: SandboxFolders,
    served: &ServedFolders,
    state: &Path,
    supervisor: Supervisor,
) -> Result<CommandExecutor> {
    let executable = supervisor.executable().to_owned();
    let checkout = folders.checkout.clone();
    let sandbox = open_sandbox(config, folders, served, state, &supervisor)?;
    let bin = state.join("bin");
    let environment = BaseEnvironment::new(&checkout, &bin, &executable, &config.pass_env)?;
    Ok(CommandExecutor { supervisor, sandbox, environment, executable, wrap: config.wrap()? })
}

fn open_sandbox(
    config: &RunnerConfig,
    folders: SandboxFolders,
    served: &ServedFolders,
    state: &Path,
    supervisor: &Supervisor,
) -> Result<Sandbox> {
    let digest_of_state = text::digest(state.as_os_str().as_encoded_bytes());
    let sandbox_config = SandboxConfig {
        confine: config.confine,
        allow: config.allow.clone(),
        pass_env: config.pass_env.clone(),
        folders,
        served: served.clone(),
        id: text::short_sha(&digest_of_state).to_owned(),
    };
    let mut sandbox = canaries::open_sandbox(sandbox_config, supervisor)?;
    if sandbox.is_on() && config.wrap()?.iter().any(|word| Path::new(word).ends_with("bwrap")) {
        sandbox.set_problem(format!(
            "Its \"wrap\" runs bwrap, which cannot work inside Relay's own sandbox, and is no longer \
             needed. Delete \"wrap\" from {}, and start the runner again.",
            config::PATH
        ));
    }
    Ok(sandbox)
}

/// A clone's own folder of state.
pub fn folder_of(data_home: &Path, clone_id: &str) -> PathBuf {
    data_home.join("runners").join(clone_id)
}

/// This machine's short name.
pub fn host() -> String {
    let name = rustix::system::uname().nodename().to_string_lossy().into_owned();
    name.split('.').next().unwrap_or_default().to_owned()
}
