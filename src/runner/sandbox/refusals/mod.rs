//! Tells a person what to allow when a command has failed for want of it.

mod remedies;
mod reported_errors;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};
use serde::{Deserialize, Serialize};

use self::remedies::{AllowList, explain_socket, remedy};
use self::reported_errors::ReportedError;
use super::layout::SandboxLayout;
use super::paths::{is_within, resolve};
use super::sockets::{self, is_a_socket};
use super::system_paths::is_a_device;
use super::temporary::SYSTEM_FOLDER;
use super::{Policy, Variables, os_text, variables};

/// For each settings file or variable, by a part of its name: words in the output of its tools.
const TOOLS: [(&[&str], &[&str]); 9] = [
    (&["npm", "yarn", "bunfig"], &["npm ", "pnpm", "yarn", "bun "]),
    (&["pip", "uv", "netrc"], &["pip", "pypi", "/simple", "user for "]),
    (&["cargo"], &["cargo", "crate", "failed to get `"]),
    (&["go/env", "goproxy", "netrc"], &["go: "]),
    (&[".m2"], &["maven", "artifact"]),
    (&["gradle"], &["gradle", "could not get"]),
    (&["bundle", "gemrc"], &["bundle", "gem "]),
    (&["conda", "mamba"], &["conda", "mamba"]),
    (&["_proxy"], &["407"]),
];

/// What commands would have outside the sandbox, and do not have inside.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct WithheldAccess {
    /// The variables whose URLs have lost their credentials.
    pub variables: Vec<String>,
    /// The settings files whose credentials are left out.
    #[serde(with = "os_text::list")]
    files: Vec<PathBuf>,
    ssh_agent: Option<String>,
    docker: Option<String>,
    #[serde(with = "os_text::one")]
    home: PathBuf,
    real_home: Option<String>,
    /// What no flag can allow.
    #[serde(with = "os_text::list")]
    hidden: Vec<PathBuf>,
}

impl WithheldAccess {
    pub fn new(
        layout: &SandboxLayout,
        home: &Path,
        policy: &Policy,
        variables: &Variables,
        mut files: Vec<PathBuf>,
    ) -> WithheldAccess {
        let if_refused = |socket: PathBuf| {
            let is_refused = is_a_socket(&socket) && !policy.may_connect(&resolve(&socket));
            if is_refused { Some(socket.display().to_string()) } else { None }
        };
        files.retain(|file| !policy.may_read(&resolve(file)));
        WithheldAccess {
            variables: Vec::new(),
            files,
            ssh_agent: variables::path(variables, "SSH_AUTH_SOCK").and_then(if_refused),
            docker: sockets::docker(variables).and_then(if_refused),
            home: home.to_owned(),
            real_home: layout.real_home.as_ref().map(|home| home.display().to_string()),
            hidden: layout.never_allowed(),
        }
    }

    /// Says what to allow, if the output of a failed command shows that the sandbox is why.
    pub fn explain(&self, policy: &Policy, directory: &Path, output: &str) -> Option<String> {
        reported_errors::find(output).into_iter().find_map(|error| match error {
            ReportedError::Denied { path, is_a_write } => {
                self.explain_denial(policy, &directory.join(path), is_a_write)
            }
            ReportedError::Missing { path } => self.explain_absence(policy, &directory.join(path)),
            ReportedError::Unauthorized => self.explain_credential(output),
            ReportedError::Ssh => {
                let agent = self.ssh_agent.as_ref()?;
                Some(explain_socket("your SSH agent", agent.as_ref(), "$SSH_AUTH_SOCK"))
            }
            ReportedError::Docker => {
                let socket = self.docker.as_ref()?;
                Some(explain_socket("Docker", socket.as_ref(), socket))
            }
            ReportedError::JavaAttach => explain_java_attach(policy),
        })
    }

    fn explain_denial(&self, policy: &Policy, path: &Path, is_a_write: bool) -> Option<String> {
        let path = resolve(path);
        let is_the_kernels = ["/proc", "/sys"].iter().any(|folder| path.starts_with(folder));
        if policy.may_write(&path) || is_a_device(&path) || is_the_kernels {
            return None;
        }
        if is_within(&path, &self.hidden) {
            return None;
        }
        if is_a_socket(&path) {
            if policy.may_connect(&path) {
                return None;
            }
            let name = self.display_name(&path);
            return Some(explain_socket(&name, &path, &name));
        }
        if is_a_write || !path.exists() {
            return self.explain_write(&path);
        }
        // A file that is not a program is refused in the same words when it is run.
        if policy.may_read(&path) {
            return None;
        }
        self.explain_read(&path)
    }

    fn explain_read(&self, path: &Path) -> Option<String> {
        // What is refused outside the sandbox too is not the sandbox's doing.
        if access(path, Access::READ_OK).is_err() {
            return None;
        }
        let name = self.display_name(path);
        let remedy = remedy(AllowList::Read, &name);
        let elsewhere = "set \"worktree_dir\" in .relay/runner.json to a folder outside your home";
        if self.real_home.as_ref().is_some_and(|home| path == Path::new(home)) {
            return Some(format!(
                "The sandbox did not let it list your home, as Yarn does when it finds a \
                 package.json there. Remove that file, or {elsewhere}."
            ));
        }
        if self.files.iter().any(|file| resolve(file) == path) {
            return Some(format!(
                "The sandbox did not let it read {name}, which holds a credential. If it needs \
                 none, {elsewhere}, where it will not find that file. {remedy}"
            ));
        }
        Some(format!("The sandbox did not let it read {name}. {remedy}"))
    }

    fn explain_write(&self, path: &Path) -> Option<String> {
        let nearest = path.ancestors().find(|place| place.exists())?;
        if access(nearest, Access::WRITE_OK).is_err() {
            return None;
        }
        let mut allowed = nearest;
        if self.hidden.iter().any(|hidden| hidden.starts_with(nearest)) || nearest == "/" {
            // Allowing that folder would not let anything new be made in it.
            allowed = path.ancestors().find(|place| place.parent() == Some(nearest))?;
        }
        let mut words = format!("The sandbox did not let it write {}.", self.display_name(path));
        if nearest == SYSTEM_FOLDER {
            words += " Inside, temporary files belong in $TMPDIR.";
        }
        if !allowed.exists() {
            words += &format!(" Create {} first.", self.display_name(allowed));
        }
        Some(format!("{words} {}", remedy(AllowList::Write, &self.display_name(allowed))))
    }

    /// Explains a file that is missing from `$HOME` or a private `/tmp`, and is in the real one.
    fn explain_absence(&self, policy: &Policy, path: &Path) -> Option<String> {
        if policy.behind_mounts(path).exists() {
            return None;
        }
        let real = match path.strip_prefix(&self.home) {
            Ok(name) => Path::new(self.real_home.as_ref()?).join(name),
            Err(_) => path.to_owned(),
        };
        if !real.exists() || is_within(&resolve(&real), &self.hidden) {
            return None;
        }
        let name = self.display_name(&real);
        if is_a_socket(&real) {
            return Some(explain_socket(&name, &real, &name));
        }
        let remedy = remedy(AllowList::Read, &name);
        Some(format!("It looked for {name}, which is not there inside the sandbox. {remedy}"))
    }

    fn explain_credential(&self, output: &str) -> Option<String> {
        let output = output.to_lowercase();
        let is_used = |source: &str| {
            let source = source.to_lowercase();
            TOOLS.iter().any(|(names, words)| {
                names.iter().any(|name| source.contains(name))
                    && words.iter().any(|word| output.contains(word))
            })
        };
        if let Some(name) = self.variables.iter().find(|name| is_used(name)) {
            return Some(format!(
                "It was refused a download, and the sandbox withholds the credential in ${name}. \
                 To give that to agents, add \"pass_env\": [\"{name}\"] to .relay/runner.json."
            ));
        }
        let name =
            self.files.iter().map(|file| self.display_name(file)).find(|name| is_used(name))?;
        Some(format!(
            "A registry refused it, and the sandbox withholds the credential in {name}. {}",
            remedy(AllowList::Read, &name)
        ))
    }

    /// A path as a person would write it.
    fn display_name(&self, path: &Path) -> String {
        match self.real_home.as_ref().and_then(|home| path.strip_prefix(home).ok()) {
            Some(name) => Path::new("~").join(name).display().to_string(),
            None => path.display().to_string(),
        }
    }
}

fn explain_java_attach(policy: &Policy) -> Option<String> {
    if policy.may_write(&resolve(SYSTEM_FOLDER.as_ref())) {
        return None;
    }
    Some(format!(
        "The sandbox did not let Java make a socket in {SYSTEM_FOLDER}, which Mockito and the like \
         need unless they are loaded with -javaagent. {}",
        remedy(AllowList::Write, SYSTEM_FOLDER)
    ))
}
