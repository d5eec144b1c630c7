//! Puts one command in the sandbox.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::runner::sandbox::{ExtraAccess, JobSandbox, Policy, Variables};
use crate::runner::supervisor::{LaunchSpec, Supervisor};

/// How a command is put in the sandbox. Another process of the same job may be given a copy.
#[derive(Clone, Serialize, Deserialize)]
pub struct Confinement {
    pub supervisor: Supervisor,
    /// It keeps its name in JSON, as that process may be a newer binary.
    #[serde(rename = "enclosure")]
    pub job_sandbox: JobSandbox,
    pub access: ExtraAccess,
}

impl Confinement {
    pub fn with_variables(mut self, variables: Variables) -> Confinement {
        self.job_sandbox.variables.extend(variables);
        self
    }

    /// Describes a command that is to run inside.
    pub fn launch(
        &self,
        argv: Vec<OsString>,
        directory: &Path,
        time_limit: Duration,
    ) -> LaunchSpec {
        let mut variables = self.job_sandbox.variables.clone();
        variables.insert("PWD".into(), directory.into());
        LaunchSpec {
            argv,
            variables,
            directory: directory.to_owned(),
            input: None,
            policy: self.policy(),
            time_limit,
        }
    }

    /// What to allow, if a command's output shows that it failed for want of something refused.
    pub fn explain(&self, directory: &Path, output: &str) -> Option<String> {
        self.job_sandbox.explain(&self.access, directory, output)
    }

    /// What the command may reach. There is no policy if the sandbox is off.
    pub(super) fn policy(&self) -> Option<Policy> {
        self.job_sandbox.policy(&self.access)
    }
}
