//! The variables and the policy that one job's commands share.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::home::HomeKind;
use super::home_files::HomeFiles;
use super::layout::SandboxLayout;
use super::paths::{existing, leads_through, outermost, resolve, without};
use super::policy::{ExtraAccess, Mount, Policy};
use super::refusals::WithheldAccess;
use super::rules::SandboxRules;
use super::settings::ToolSettings;
use super::temporary::SYSTEM_FOLDER;
use super::{Variables, os_text, toolchains, variables};

/// The sandbox as one job has it with one of the homes: its variables, and what it may reach.
#[derive(Clone, Serialize, Deserialize)]
pub struct JobSandbox {
    #[serde(with = "os_text::map")]
    pub variables: Variables,
    #[serde(with = "os_text::one")]
    temporary_folder: PathBuf,
    /// The policy of a command that needs nothing more. There is none if the sandbox is off.
    policy: Option<Policy>,
    withheld: WithheldAccess,
}

impl JobSandbox {
    /// Makes the one for a runner whose sandbox is off.
    pub(super) fn unconfined(cache: &Path, temporary: &Path, mut variables: Variables) -> Self {
        variables::set(&mut variables, "RELAY_CACHE_DIR", cache);
        JobSandbox {
            variables,
            temporary_folder: temporary.to_owned(),
            policy: None,
            withheld: WithheldAccess::default(),
        }
    }

    /// Fills a home, and works out the variables and the policy of commands that run with it.
    pub(super) fn new(
        rules: &SandboxRules,
        home: HomeKind,
        temporary: &Path,
        mut variables: Variables,
    ) -> Result<JobSandbox> {
        let SandboxRules { layout, allowed, features, pass_env } = rules;
        let home_folder = layout.home(home);
        let mut policy = rules.base_policy();

        let mut settings = ToolSettings::new(layout, allowed, features.has_namespace);
        let mut tools = fill_home(rules, &home_folder, &mut settings, &mut variables)?;
        tools.append(&mut settings.readable);
        tools.extend(variables::files_to_read(&variables));
        let tools = rules.usable_tools(tools, &variables);
        for tool in &tools {
            settings.clean_toolchain(tool, &mut variables)?;
        }

        allow_tools(&mut policy, tools, &settings.refused);
        policy.read.extend(settings.mounts.iter().map(|mount| mount.source.clone()));
        allow_home(&mut policy, layout, home);
        allow_known_hosts(&mut policy, layout, &variables);
        policy.read = outermost(policy.read);

        let mut withheld =
            WithheldAccess::new(layout, &home_folder, &policy, &variables, settings.withheld);
        withheld.variables = variables::strip_credentials(&mut variables, pass_env);
        variables::remove_refused(&mut variables, &policy);

        policy.mounts = settings.mounts;
        let temporary_folder = allow_temporary_folder(&mut policy, rules, temporary);
        variables::set(&mut variables, "RELAY_CACHE_DIR", layout.cache(home));
        variables::set_folders(&mut variables, &home_folder, &temporary_folder);
        variables::keep_build_servers_apart(&mut variables, &temporary_folder);
        variables::add_home_to_path(&mut variables, layout, &home_folder)?;
        Ok(JobSandbox { variables, temporary_folder, policy: Some(policy), withheld })
    }

    /// The policy for one command. There is none if the sandbox is off.
    ///
    /// Where `/tmp` is private, a path below the real one stays out of sight. It is private only if
    /// none of the runner's own folders is there.
    pub fn policy(&self, access: &ExtraAccess) -> Option<Policy> {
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
    pub fn explain(&self, access: &ExtraAccess, directory: &Path, output: &str) -> Option<String> {
        self.withheld.explain(&self.policy(access)?, directory, output)
    }
}

/// Puts the person's settings, toolchains and allowed paths in a home. Returns the paths of the
/// toolchains.
fn fill_home(
    rules: &SandboxRules,
    home: &Path,
    settings: &mut ToolSettings,
    variables: &mut Variables,
) -> Result<Vec<PathBuf>> {
    let mut files = HomeFiles::new(home);
    settings.copy(variables, &mut files);
    settings.allow_files_above_trees(variables)?;
    let toolchains = toolchains::add(&rules.layout, variables, &mut files);
    // These come last, so that each takes the place of a copy.
    for path in rules.allowed.all().filter(|path| path.canonical.exists()) {
        if let Some(name) = rules.layout.name_in_home(&path.given) {
            files.link(name, &path.canonical);
        }
    }
    files.install()?;
    Ok(toolchains)
}

/// Lets a policy write a home and its cache.
fn allow_home(policy: &mut Policy, layout: &SandboxLayout, home: HomeKind) {
    policy.write.extend([layout.home(home), layout.cache(home)]);
    if home == HomeKind::Agents {
        // What set-up installed in a tree, such as a `.venv`, may link into these.
        policy.read.extend([layout.home(HomeKind::Judging), layout.cache(HomeKind::Judging)]);
    }
}

/// Lets a policy write the job's temporary folder, and mounts that over `/tmp` where it can.
/// Returns the path at which commands see it.
fn allow_temporary_folder(policy: &mut Policy, rules: &SandboxRules, folder: &Path) -> PathBuf {
    let folder = resolve(folder);
    let has_private_tmp =
        rules.features.has_namespace && !needs_the_real_tmp(policy, &rules.layout);
    policy.write.push(folder.clone());
    if !has_private_tmp {
        return folder;
    }
    policy.mounts.push(Mount { source: folder, target: resolve(SYSTEM_FOLDER.as_ref()) });
    SYSTEM_FOLDER.into()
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

/// Lets a policy that allows the SSH agent read the known hosts, which ssh seeks in the real home.
fn allow_known_hosts(policy: &mut Policy, layout: &SandboxLayout, variables: &Variables) {
    let Some(agent) = variables::path(variables, "SSH_AUTH_SOCK") else { return };
    if policy.may_connect(&resolve(&agent)) {
        policy.read.extend(existing(layout.in_real_home(".ssh/known_hosts", variables)));
    }
}

/// Whether anything that commands use is below `/tmp`, where a private one would cover it.
fn needs_the_real_tmp(policy: &Policy, layout: &SandboxLayout) -> bool {
    let tmp = resolve(SYSTEM_FOLDER.as_ref());
    let in_policy = policy.read.iter().chain(&policy.write).chain(&policy.sockets);
    // A command's own access is to paths in these.
    let in_layout = layout.hidden.iter().chain(&layout.real_home).chain([&layout.checkout]);
    in_policy.chain(in_layout).any(|path| path.starts_with(&tmp) || tmp.starts_with(path))
}
