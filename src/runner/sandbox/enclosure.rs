//! The variables and the policy that one job's commands share.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::allow::{Allowed, AllowedPath};
use super::furnishings::Furnishings;
use super::layout::Layout;
use super::paths::{existing, is_within, leads_through, outermost, resolve, without};
use super::policy::Mount;
use super::refusals::Withheld;
use super::settings::Settings;
use super::temporary::SYSTEM_FOLDER;
use super::{
    Access, Features, Home, Policy, Sandbox, Variables, os_text, programs, sockets, system_paths,
    toolchains, variables,
};

/// A furnished home and a temporary folder, and all else that commands which use them may reach.
#[derive(Clone, Serialize, Deserialize)]
pub struct Enclosure {
    #[serde(with = "os_text::map")]
    pub variables: Variables,
    #[serde(with = "os_text::one")]
    temporary_folder: PathBuf,
    /// The policy of a command that needs nothing more. There is none if the sandbox is off.
    policy: Option<Policy>,
    withheld: Withheld,
}

impl Enclosure {
    pub(super) fn unconfined(cache: &Path, temporary: &Path, mut variables: Variables) -> Self {
        variables::set(&mut variables, "RELAY_CACHE_DIR", cache);
        Enclosure {
            variables,
            temporary_folder: temporary.to_owned(),
            policy: None,
            withheld: Withheld::default(),
        }
    }

    pub(super) fn new(
        sandbox: &Sandbox,
        home: Home,
        temporary: &Path,
        mut variables: Variables,
    ) -> Result<Enclosure> {
        let Sandbox { layout, allowed, features, .. } = sandbox;
        let home_folder = layout.home(home);
        let temporary = resolve(temporary);
        let mut policy = base_policy(layout, allowed, *features);

        let mut furnishings = Furnishings::new(&home_folder);
        let mut settings = Settings::new(layout, allowed, features.has_namespace);
        settings.copy(&mut variables, &mut furnishings);
        settings.let_in_from_below(&variables)?;
        let mut tools = toolchains::add(layout, &mut variables, &mut furnishings);
        // These come last, so that each takes the place of a copy.
        for path in allowed.all().filter(|path| path.canonical.exists()) {
            if let Some(name) = layout.name_in_home(&path.given) {
                furnishings.link(name, &path.canonical);
            }
        }
        furnishings.install()?;

        tools.append(&mut settings.readable);
        tools.extend(variables::read_places(&variables));
        let tools = usable_tools(sandbox, tools, &variables);
        for tool in &tools {
            settings.clean_toolchain(tool, &mut variables)?;
        }
        allow_tools(&mut policy, tools, &settings.refused);
        policy.read.extend(settings.mounts.iter().map(|mount| mount.source.clone()));
        policy.write.extend([home_folder.clone(), layout.cache(home)]);
        if home == Home::Agents {
            // What set-up installed in a tree, such as a `.venv`, may link into these.
            policy.read.extend([layout.home(Home::Verdicts), layout.cache(Home::Verdicts)]);
        }
        allow_known_hosts(&mut policy, layout, &variables);
        policy.read = outermost(policy.read);

        let mut withheld =
            Withheld::new(layout, &home_folder, &policy, &variables, settings.withheld);
        withheld.variables =
            variables::strip_credentials(&mut variables, &sandbox.passed_variables);
        variables::remove_refused(&mut variables, &policy);

        let has_private_tmp = features.has_namespace && !needs_the_real_tmp(&policy, layout);
        policy.write.push(temporary.clone());
        policy.mounts = settings.mounts;
        let mut temporary_folder = temporary;
        if has_private_tmp {
            let source = std::mem::replace(&mut temporary_folder, SYSTEM_FOLDER.into());
            policy.mounts.push(Mount { source, target: resolve(&temporary_folder) });
        }
        variables::set(&mut variables, "RELAY_CACHE_DIR", layout.cache(home));
        variables::set_folders(&mut variables, &home_folder, &temporary_folder);
        variables::keep_build_servers_apart(&mut variables, &temporary_folder);
        variables::add_home_to_path(&mut variables, layout, &home_folder)?;
        Ok(Enclosure { variables, temporary_folder, policy: Some(policy), withheld })
    }

    /// The policy for one command. There is none if the sandbox is off.
    ///
    /// Where `/tmp` is private, a path below the real one stays out of sight. It is private only if
    /// none of the [`Setup`](super::Setup)'s folders is there.
    pub fn policy(&self, access: &Access) -> Option<Policy> {
        let mut policy = self.policy.clone()?;
        let mut writable = policy.write.clone();
        writable.extend(existing(&access.write));
        let is_safe = |path: &&PathBuf| !leads_through(path, &writable);
        policy.read.extend(existing(access.read.iter().filter(is_safe)));
        policy.write.extend(existing(access.write.iter().filter(is_safe)));
        Some(policy)
    }

    /// The temporary folder, by the path at which commands see it.
    pub fn temporary_folder(&self) -> PathBuf {
        self.temporary_folder.clone()
    }

    /// Says what to allow, if this output of a failed command shows that the sandbox is why.
    pub fn explain(&self, access: &Access, directory: &Path, output: &str) -> Option<String> {
        self.withheld.explain(&self.policy(access)?, directory, output)
    }
}

/// What every command may reach: the system, Relay itself, and what the owner has allowed.
pub(super) fn base_policy(layout: &Layout, allowed: &Allowed, features: Features) -> Policy {
    let parts = |paths: &[AllowedPath]| -> Vec<PathBuf> {
        paths.iter().flat_map(|path| without(&path.canonical, &layout.hidden)).collect()
    };
    let system = outermost(system_paths::readable());
    let mut read: Vec<_> = system.iter().flat_map(|path| layout.public_parts(path)).collect();
    read.push(layout.executable.clone());
    read.extend(parts(&allowed.read));
    let shared = existing(system_paths::WRITABLE);
    let mut write: Vec<_> = shared.iter().flat_map(|path| layout.public_parts(path)).collect();
    write.extend(parts(&allowed.write));
    let mut sockets = sockets::usual();
    sockets.extend(parts(&allowed.sockets));
    let mut list = existing(system_paths::LISTABLE);
    list.retain(|folder| !layout.checkout.starts_with(folder));
    Policy { read, write, sockets, list, mounts: Vec::new(), has_guard: features.has_guard }
}

/// These paths and what the programs on `PATH` need, less what is private in them.
fn usable_tools(sandbox: &Sandbox, mut tools: Vec<PathBuf>, all: &Variables) -> Vec<PathBuf> {
    let layout = &sandbox.layout;
    // Where a job can write, it could put a link to what it wants to read.
    let writable = sandbox.allowed.writable();
    let is_usable = |path: &Path| {
        !layout.is_off_limits(path)
            && !is_within(path, &writable)
            && !leads_through(path, &writable)
    };

    let search_path = variables::paths(all, "PATH");
    let mut folders = existing(search_path.iter().filter(|folder| is_usable(folder)));
    folders.sort();
    folders.dedup();
    for folder in folders.iter().filter(|folder| is_usable(folder)) {
        tools.extend(programs::needs_of(folder, layout.real_home.as_deref()));
    }
    let mut usable = Vec::new();
    for path in existing(tools.iter().filter(|path| is_usable(path))) {
        if is_usable(&path) {
            usable.extend(layout.public_parts(&path));
        }
    }
    usable.sort();
    usable.dedup();
    usable
}

/// Lets a policy read these tools, and takes what is refused out of all that it may read.
fn allow_tools(policy: &mut Policy, tools: Vec<PathBuf>, refused: &[PathBuf]) {
    for tool in tools {
        if tool.is_dir() && refused.iter().any(|path| path.starts_with(&tool)) {
            policy.list.push(tool.clone());
        }
        policy.read.push(tool);
    }
    policy.read = policy.read.iter().flat_map(|path| without(path, refused)).collect();
}

/// With the SSH agent allowed, ssh also needs the known hosts, which it seeks in the real home.
fn allow_known_hosts(policy: &mut Policy, layout: &Layout, all: &Variables) {
    let agent = variables::path(all, "SSH_AUTH_SOCK");
    if agent.is_some_and(|agent| policy.may_connect(&resolve(&agent))) {
        policy.read.extend(existing(layout.in_real_home(".ssh/known_hosts", all)));
    }
}

/// Whether anything that commands use is below `/tmp`, where a private one would cover it.
fn needs_the_real_tmp(policy: &Policy, layout: &Layout) -> bool {
    let tmp = resolve(SYSTEM_FOLDER.as_ref());
    let in_policy = policy.read.iter().chain(&policy.write).chain(&policy.sockets);
    // A command's own access is to paths in these.
    let in_layout = layout.hidden.iter().chain(&layout.real_home).chain([&layout.checkout]);
    in_policy.chain(in_layout).any(|path| path.starts_with(&tmp) || tmp.starts_with(path))
}
