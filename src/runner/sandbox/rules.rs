//! What every command in one sandbox may reach, whichever job it is for.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::allow::{AllowedPath, AllowedPaths};
use super::layout::SandboxLayout;
use super::paths::{existing, is_within, leads_through, outermost, without};
use super::policy::Policy;
use super::{Variables, programs, sockets, system_paths, variables};

/// What the policies of all of a runner's jobs are made from.
#[derive(Clone)]
pub struct SandboxRules {
    pub layout: SandboxLayout,
    pub allowed: AllowedPaths,
    pub features: KernelFeatures,
    /// The variables whose URLs keep their credentials.
    pub pass_env: Vec<String>,
}

/// The parts of the sandbox that a system may refuse, and whether it grants each.
#[derive(Clone, Copy, Default)]
pub struct KernelFeatures {
    pub has_namespace: bool,
    pub has_guard: bool,
}

impl SandboxRules {
    /// What every command may reach: the system, Relay itself, and what the owner has allowed.
    pub fn base_policy(&self) -> Policy {
        let mut read = self.without_private(&outermost(system_paths::readable()));
        read.push(self.layout.executable.clone());
        read.extend(self.without_hidden(&self.allowed.read));

        let mut write = self.without_private(&existing(system_paths::WRITABLE));
        write.extend(self.without_hidden(&self.allowed.write));

        let mut sockets = sockets::usual();
        sockets.extend(self.without_hidden(&self.allowed.sockets));

        let mut list = existing(system_paths::LISTABLE);
        for clone in self.layout.other_clones.iter().chain([&self.layout.checkout]) {
            list.retain(|folder| !clone.starts_with(folder));
        }

        let has_guard = self.features.has_guard;
        Policy { read, write, sockets, list, mounts: Vec::new(), has_guard, serving: None }
    }

    /// These tools and what the programs on `PATH` need, less what is private in them.
    pub fn usable_tools(&self, mut tools: Vec<PathBuf>, variables: &Variables) -> Vec<PathBuf> {
        let real_home = self.layout.real_home.as_deref();
        let search_path = self.safe_to_read(&variables::paths(variables, "PATH"));
        for folder in search_path.iter().unique() {
            tools.extend(programs::needs_of(folder, real_home));
        }
        let public = self.without_private(&self.safe_to_read(&tools));
        public.into_iter().sorted().dedup().collect()
    }

    /// The canonical forms of those paths that exist, and that no job can have chosen.
    fn safe_to_read(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        // Where a job can write, it could put a link to what it wants to read.
        let writable = self.allowed.writable();
        let is_safe = |path: &Path| {
            !self.layout.is_off_limits(path)
                && !is_within(path, &writable)
                && !leads_through(path, &writable)
        };
        // Each is checked twice: as it was given, and with its links followed.
        let mut canonical = existing(paths.iter().filter(|path| is_safe(path)));
        canonical.retain(|path| is_safe(path));
        canonical
    }

    fn without_private(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        paths.iter().flat_map(|path| self.layout.public_parts(path)).collect()
    }

    fn without_hidden(&self, paths: &[AllowedPath]) -> Vec<PathBuf> {
        let hidden = [&self.layout.hidden[..], &self.layout.other_clones].concat();
        paths.iter().flat_map(|path| without(&path.canonical, &hidden)).collect()
    }
}
