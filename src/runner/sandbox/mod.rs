//! Decides what a command may reach, and keeps the homes that commands run with.
//!
//! The decision is a [`Policy`], which is plain data, and a back end for each system enforces it.
//! This part starts no process by itself, and knows nothing of jobs, trees or git.

mod allow;
mod credentials;
mod forwarder;
mod home;
mod home_files;
mod job_sandbox;
mod layout;
#[cfg(target_os = "linux")]
pub(super) mod linux;
pub(super) mod os_text;
mod other_clones;
mod paths;
mod policy;
mod programs;
mod refusals;
mod rules;
mod settings;
mod sockets;
mod system_paths;
mod temporary;
mod toolchains;
#[cfg(not(target_os = "linux"))]
pub(super) mod unsupported;
mod variables;

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use tempfile::TempDir;

pub use self::allow::AllowConfig;
use self::allow::AllowedPaths;
pub use self::backend::opened_during;
pub use self::forwarder::{Forwarder, LOOPBACK};
pub use self::home::HomeKind;
pub use self::job_sandbox::JobSandbox;
pub use self::layout::SandboxFolders;
use self::layout::SandboxLayout;
#[cfg(target_os = "linux")]
pub(super) use self::linux as backend;
pub use self::other_clones::ServedFolders;
pub(super) use self::paths::outermost;
use self::policy::Mount;
pub use self::policy::{ExtraAccess, Policy, Serving};
pub use self::programs::{find_program, is_a_relative_path};
pub(super) use self::rules::KernelFeatures;
use self::rules::SandboxRules;
pub use self::sockets::what_a_socket_gives;
pub use self::toolchains::python_user_sites;
#[cfg(not(target_os = "linux"))]
pub(super) use self::unsupported as backend;
pub use self::variables::Variables;
use crate::client::home::create_private_folder;
use crate::model::protocol::{SandboxState, SandboxStatus};

/// The sandbox of one clone on this machine.
pub struct Sandbox {
    state: SandboxState,
    rules: SandboxRules,
    served: ServedFolders,
    id: String,
}

/// What a sandbox is made from.
pub struct SandboxConfig {
    pub confine: bool,
    pub allow: AllowConfig,
    /// The variables whose URLs keep their credentials.
    pub pass_env: Vec<String>,
    pub folders: SandboxFolders,
    pub served: ServedFolders,
    /// A short name for this runner, with which its temporary folders begin.
    pub id: String,
}

impl Sandbox {
    /// Makes a sandbox that is off, or else counts as broken until it has been tried.
    pub(super) fn untried(config: SandboxConfig) -> Result<Sandbox> {
        let layout = SandboxLayout::new(&config.folders)?;
        config.served.add(&layout.checkout, &layout.hidden);
        let mut allowed = AllowedPaths::default();
        let mut status = SandboxStatus::Off;
        if config.confine {
            allowed = config.allow.resolve(&layout);
            status = SandboxStatus::Broken;
        }
        let state =
            SandboxState { status, problem: None, gaps: Vec::new(), allowed: allowed.describe() };
        let features = KernelFeatures::default();
        let rules = SandboxRules { layout, allowed, features, pass_env: config.pass_env };
        Ok(Sandbox { state, rules, served: config.served, id: config.id })
    }

    /// Makes a folder that no policy allows, in which to try the sandbox.
    pub(super) fn trial_folder(&self) -> Result<TempDir> {
        Ok(tempfile::Builder::new().prefix("trial-").tempdir_in(&self.rules.layout.homes)?)
    }

    /// The policy for a trial of these features, which may write one folder.
    pub(super) fn trial_policy(&self, features: KernelFeatures, writable: &Path) -> Policy {
        let mut policy = self.rules.base_policy();
        policy.has_guard = features.has_guard;
        policy.write.push(writable.to_owned());
        if features.has_namespace {
            // This mount changes nothing, but shows whether one can be made.
            policy.mounts.push(Mount { source: writable.to_owned(), target: writable.to_owned() });
        }
        policy
    }

    /// Records a trial that has passed with these features, and what it left open.
    pub(super) fn turn_on(&mut self, features: KernelFeatures, gaps: Vec<String>) {
        self.rules.features = features;
        self.state.status = SandboxStatus::On;
        self.state.gaps = gaps;
    }

    /// Marks the sandbox as broken, so that nothing which belongs inside is started.
    pub(super) fn set_problem(&mut self, problem: String) {
        self.state.status = SandboxStatus::Broken;
        self.state.problem = Some(problem);
    }

    pub fn state(&self) -> &SandboxState {
        &self.state
    }

    pub fn is_on(&self) -> bool {
        self.state.status == SandboxStatus::On
    }

    /// The sockets that its owner has allowed.
    pub fn allowed_sockets(&self) -> Vec<PathBuf> {
        self.rules.allowed.sockets.iter().map(|socket| socket.given.clone()).collect()
    }

    /// Every path that its owner has allowed.
    pub fn allowed_paths(&self) -> Vec<PathBuf> {
        self.rules.allowed.all().map(|path| path.given.clone()).collect()
    }

    /// The folder that is `$HOME` inside.
    pub fn home(&self, home: HomeKind) -> PathBuf {
        self.rules.layout.home(home)
    }

    /// An id of a home and its cache, which changes if either is deleted and made again.
    ///
    /// It makes them if they are missing, so that the id is the same after their first use.
    pub fn id_of(&self, home: HomeKind) -> Result<String> {
        if self.is_on() {
            create_private_folder(&self.home(home))?;
        }
        self.make_the_cache(home);
        let mut id = String::new();
        for folder in [self.home(home), self.cache(home)] {
            if folder.exists() {
                let metadata = folder.metadata()?;
                id += &format!("{} {:?} ", metadata.ino(), metadata.created().ok());
            }
        }
        Ok(id)
    }

    /// The folder that is `$RELAY_CACHE_DIR`.
    pub fn cache(&self, home: HomeKind) -> PathBuf {
        self.rules.layout.cache(home)
    }

    /// Makes one job's `$TMPDIR`, whose path is short enough to hold a socket.
    pub fn temporary_folder(&self) -> Result<TempDir> {
        temporary::create(&self.id)
    }

    /// Removes the temporary folders of an earlier runner. None of its jobs may still run.
    pub fn remove_old_temporary_folders(&self) {
        temporary::remove_all(&self.id);
    }

    /// Fills a home, and works out what commands that run with it may reach.
    pub fn for_job(
        &self,
        home: HomeKind,
        temporary: &Path,
        variables: Variables,
    ) -> Result<JobSandbox> {
        self.make_the_cache(home);
        match self.state.status {
            SandboxStatus::On => {
                let (rules, _) = self.rules_without_other_clones();
                JobSandbox::new(&rules, home, temporary, variables)
            }
            SandboxStatus::Off => {
                Ok(JobSandbox::unconfined(&self.cache(home), temporary, variables))
            }
            SandboxStatus::Broken => bail!("{} {}", self.state.describe(), SandboxState::REMEDY),
        }
    }

    /// The paths that its owner has allowed in vain, since they lie in the runner's other clones.
    pub fn allowed_in_other_clones(&self) -> Vec<PathBuf> {
        let (_, refused) = self.rules_without_other_clones();
        refused
    }

    /// A folder of another of the runner's clones that lies in this canonical path, if there is one.
    pub fn other_clone_in(&self, path: &Path) -> Option<PathBuf> {
        let others = self.served.apart_from(&self.rules.layout.checkout);
        others.into_iter().find(|other| other.starts_with(path))
    }

    /// The rules with the clones that the runner has now, and the allowed paths that are left out.
    fn rules_without_other_clones(&self) -> (SandboxRules, Vec<PathBuf>) {
        let mut rules = self.rules.clone();
        rules.layout.hide_other_clones(self.served.apart_from(&rules.layout.checkout));
        let refused = rules.allowed.remove_other_clones(&rules.layout);
        (rules, refused)
    }

    /// Makes a home's cache. Only the commands that use it need it, so a failure stops nothing.
    pub(super) fn make_the_cache(&self, home: HomeKind) {
        if let Err(error) = create_private_folder(&self.cache(home)) {
            log::warn!("{error:#}.");
        }
    }
}
