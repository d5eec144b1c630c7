//! Decides what a command may reach, and keeps the homes that commands run with.
//!
//! The decision is a [`Policy`], which is plain data, and a back end for each system enforces it.
//! This part starts no process by itself, and knows nothing of jobs, trees or git.

mod allow;
#[cfg(target_os = "linux")]
#[path = "linux/mod.rs"]
pub(super) mod backend;
#[cfg(not(target_os = "linux"))]
#[path = "unsupported.rs"]
pub(super) mod backend;
mod credentials;
mod enclosure;
mod furnishings;
mod layout;
pub(super) mod os_text;
mod paths;
mod policy;
mod programs;
mod refusals;
mod settings;
mod sockets;
mod symptoms;
mod system_paths;
mod temporary;
mod toolchains;
mod variables;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

pub use self::allow::Allow;
use self::allow::Allowed;
pub use self::backend::opened_during;
pub use self::enclosure::Enclosure;
use self::layout::Layout;
use self::policy::Mount;
pub use self::policy::{Access, Policy};
pub use self::sockets::what_a_socket_gives;
pub use self::toolchains::python_user_sites;
use crate::client::home::create_private_folder;
use crate::model::protocol::{SandboxState, SandboxStatus};

/// The variables that a command starts with.
pub type Variables = BTreeMap<OsString, OsString>;

/// The sandbox of one repository on this machine.
pub struct Sandbox {
    state: SandboxState,
    features: Features,
    layout: Layout,
    allowed: Allowed,
    /// The variables whose URLs keep their credentials.
    passed_variables: Vec<String>,
    id: String,
}

/// What a sandbox is made from.
pub struct Setup {
    pub confine: bool,
    pub allow: Allow,
    pub checkout: PathBuf,
    /// Relay's keys and data, the trees, and the clone's git folder. No `allow` exposes them.
    pub hidden: Vec<PathBuf>,
    /// The folder for this repository's two homes.
    pub homes: PathBuf,
    /// The folder for their two caches.
    pub cache: PathBuf,
    pub executable: PathBuf,
    /// A short name for this runner, with which its temporary folders begin.
    pub id: String,
}

/// Which of a repository's two homes a command runs with.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize)]
pub enum Home {
    /// For agents and their trees.
    Agents,
    /// For commands whose result decides something. No agent can write it.
    Verdicts,
}

/// The parts of the sandbox that a system may refuse.
#[derive(Clone, Copy, Default)]
pub(super) struct Features {
    pub has_namespace: bool,
    pub has_guard: bool,
}

impl Sandbox {
    /// Makes a sandbox that is off, or else counts as broken until it has been tried.
    pub(super) fn untried(setup: Setup) -> Result<Sandbox> {
        let layout = Layout::new(&setup)?;
        let mut allowed = Allowed::default();
        let mut status = SandboxStatus::Off;
        if setup.confine {
            allowed = setup.allow.resolve(&layout);
            status = SandboxStatus::Broken;
        }
        Ok(Sandbox {
            state: SandboxState {
                status,
                problem: None,
                gaps: Vec::new(),
                allowed: allowed.describe(),
            },
            features: Features::default(),
            layout,
            allowed,
            passed_variables: Vec::new(),
            id: setup.id,
        })
    }

    /// Makes a folder that no policy allows, in which to try the sandbox.
    pub(super) fn trial_folder(&self) -> Result<TempDir> {
        Ok(tempfile::Builder::new().prefix("trial-").tempdir_in(&self.layout.homes)?)
    }

    /// The policy for a trial, which may write one folder. Its mount of that changes nothing.
    pub(super) fn trial_policy(&self, features: Features, writable: &Path) -> Policy {
        let mut policy = enclosure::base_policy(&self.layout, &self.allowed, features);
        policy.write.push(writable.to_owned());
        if features.has_namespace {
            policy.mounts.push(Mount { source: writable.to_owned(), target: writable.to_owned() });
        }
        policy
    }

    pub(super) fn turn_on(&mut self, features: Features, gaps: Vec<String>) {
        self.features = features;
        self.state.status = SandboxStatus::On;
        self.state.gaps = gaps;
    }

    pub(super) fn set_problem(&mut self, problem: String) {
        self.state.status = SandboxStatus::Broken;
        self.state.problem = Some(problem);
    }

    /// Lets these variables, which are `pass_env`'s, keep the credentials in their URLs.
    pub fn pass_variables(&mut self, names: &[String]) {
        self.passed_variables = names.to_vec();
    }

    pub fn state(&self) -> &SandboxState {
        &self.state
    }

    pub fn is_on(&self) -> bool {
        self.state.status == SandboxStatus::On
    }

    /// The sockets that its owner has allowed.
    pub fn allowed_sockets(&self) -> Vec<PathBuf> {
        self.allowed.sockets.iter().map(|socket| socket.given.clone()).collect()
    }

    /// Every path that its owner has allowed.
    pub fn allowed_paths(&self) -> Vec<PathBuf> {
        self.allowed.all().map(|path| path.given.clone()).collect()
    }

    /// The folder that is `$HOME` inside.
    pub fn home(&self, home: Home) -> PathBuf {
        self.layout.home(home)
    }

    /// A word that is another once a home or its cache has been deleted. It makes them if they are
    /// missing, so that the word is the same after their first use.
    pub fn id_of(&self, home: Home) -> Result<String> {
        if self.is_on() {
            create_private_folder(&self.home(home))?;
        }
        self.make_the_cache(home);
        let mut id = String::new();
        for folder in [self.home(home), self.cache(home)] {
            if folder.exists() {
                let about = folder.metadata()?;
                id += &format!("{} {:?} ", about.ino(), about.created().ok());
            }
        }
        Ok(id)
    }

    /// The folder that is `$RELAY_CACHE_DIR`.
    pub fn cache(&self, home: Home) -> PathBuf {
        self.layout.cache(home)
    }

    /// Makes one job's `$TMPDIR`, whose path is short enough to hold a socket.
    pub fn temporary_folder(&self) -> Result<TempDir> {
        temporary::create(&self.id)
    }

    /// Removes the temporary folders of an earlier runner. None of its jobs may still run.
    pub fn remove_old_temporary_folders(&self) {
        temporary::remove_all(&self.id);
    }

    /// Furnishes a home, and works out what commands that run with it may reach.
    pub fn enclose(&self, home: Home, temporary: &Path, variables: Variables) -> Result<Enclosure> {
        self.make_the_cache(home);
        match self.state.status {
            SandboxStatus::On => Enclosure::new(self, home, temporary, variables),
            SandboxStatus::Off => {
                Ok(Enclosure::unconfined(&self.cache(home), temporary, variables))
            }
            SandboxStatus::Broken => bail!("{} {}", self.state.describe(), SandboxState::REMEDY),
        }
    }

    /// Only the commands that use the cache need it, so a failure stops nothing.
    fn make_the_cache(&self, home: Home) {
        if let Err(error) = create_private_folder(&self.cache(home)) {
            log::warn!("{error:#}.");
        }
    }
}

impl Home {
    const ALL: [Home; 2] = [Home::Agents, Home::Verdicts];

    fn folder_name(self) -> &'static str {
        match self {
            Home::Agents => "agents",
            Home::Verdicts => "verdicts",
        }
    }
}
