//! Gives a command what its CLI needs. Jobs and sign-in checks both come through here, so a check
//! sees what a job would.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};

use super::credentials::CliCredentials;
use super::home::{CliAccess, CliHomes};
use crate::model::flow::command_template::CommandTemplate;
use crate::model::harness::Harness;
use crate::model::time::HumanDuration;
use crate::runner::commands::{CommandExecutor, Confinement};
use crate::runner::sandbox::{ExtraAccess, HomeKind, find_program};
use crate::runner::supervisor::CommandEnding;

const CHECK_TIME_MAX: Duration = Duration::from_secs(15);

/// One harness's CLI, as this runner starts it.
pub struct AgentCli<'a> {
    pub harness: &'a Harness,
    pub executor: &'a CommandExecutor,
    pub(super) homes: &'a CliHomes,
}

impl AgentCli<'_> {
    /// Gives a command its credentials, and in the sandbox its sign-in and its folders. Keep the
    /// result until the command has ended.
    pub fn confine(&self, confinement: &mut Confinement) -> Result<Option<CliAccess>> {
        self.confine_with(&self.credentials(), confinement)
    }

    /// What its jobs sign in with. A key that the shell holds for some project must not take the
    /// place of a subscription, unless the runner's `pass_env` names it.
    pub(super) fn credentials(&self) -> CliCredentials {
        let AgentCli { harness, executor, homes } = self;
        let mut credentials = CliCredentials::gather(&homes.person, harness);
        let is_a_fallback = |name: &String| {
            harness.fallback_credentials.contains(name)
                && !executor.environment.inside.contains_key(OsStr::new(name))
        };
        credentials.withheld =
            credentials.variables.extract_if(.., |name| is_a_fallback(name)).collect();
        if !credentials.withheld.is_empty() && !self.has_a_subscription(&credentials) {
            credentials.variables.append(&mut credentials.withheld);
        }
        credentials
    }

    /// Runs a sign-in check. Returns what it printed, or `None` if it says that the CLI is signed out.
    pub(super) fn check(
        &self,
        check: &CommandTemplate,
        credentials: &CliCredentials,
    ) -> Result<Option<String>> {
        let commands = self.executor.commands_without_a_job()?;
        let mut confinement = commands.confine(HomeKind::Agents, ExtraAccess::default())?;
        let _home = self.confine_with(credentials, &mut confinement)?;
        let words = check.expand(|_| None).map_err(|reason| anyhow!(reason))?;
        let mut argv: Vec<OsString> = words.into_iter().map(Into::into).collect();
        argv[0] = allow_program(check.program(), &mut confinement)?.into();
        let launch = confinement.launch(argv, "/".as_ref(), CHECK_TIME_MAX);
        let captured = commands.capture(launch)?;
        match captured.ending {
            CommandEnding::Exited(0) => Ok(Some(captured.output + &captured.errors)),
            CommandEnding::Exited(_) => Ok(None),
            CommandEnding::TimedOut | CommandEnding::FellSilent => {
                bail!("it gave no answer in {}", HumanDuration(CHECK_TIME_MAX))
            }
        }
    }

    fn has_a_subscription(&self, credentials: &CliCredentials) -> bool {
        let harness = self.harness;
        if let Some(account) = &credentials.account {
            return account.is_a_subscription;
        }
        if let Some(name) = credentials.first_of(harness) {
            return harness.subscription_credentials.contains(name);
        }
        let (Some(check), Some(words)) = (&harness.signed_in_check, &harness.subscription_words)
        else {
            return false;
        };
        match self.check(check, credentials) {
            Ok(output) => output.is_some_and(|output| output.contains(words)),
            Err(error) => {
                log::warn!("Could not check whether {} has a subscription: {error:#}", harness.key);
                false
            }
        }
    }

    fn confine_with(
        &self,
        credentials: &CliCredentials,
        confinement: &mut Confinement,
    ) -> Result<Option<CliAccess>> {
        let AgentCli { harness, executor, homes } = self;
        let variables = &mut confinement.job_sandbox.variables;
        for name in credentials.variables.iter().map(OsString::from) {
            let value = homes.person.variables[&name].clone();
            variables.insert(name, value);
        }
        variables.retain(|name, _| !harness.unset.iter().any(|unset| name == unset.as_str()));
        if !executor.sandbox.is_on() {
            return Ok(None);
        }
        let home = homes.prepare(harness, credentials, &executor.sandbox.home(HomeKind::Agents))?;
        variables.extend(home.variables.iter().cloned());
        confinement.access.read.extend(home.read.iter().cloned());
        confinement.access.write.extend(home.write.iter().cloned());
        Ok(Some(home))
    }
}

/// Finds a program as the runner would, and lets the sandbox run it. A job's own `PATH` leaves out
/// the checkout, where a CLI may be installed.
pub fn allow_program(program: &str, confinement: &mut Confinement) -> Result<PathBuf> {
    let path = find_program(program).with_context(|| could_not_start(program))?;
    confinement.access.read.push(installation_of(&path)?);
    Ok(path)
}

/// The message for a program that cannot be found.
pub fn could_not_start(program: &str) -> String {
    format!("Could not start {program:?}: it is missing, or not executable.")
}

/// A program's own file, or the whole of the `node_modules` that it was installed in.
fn installation_of(program: &Path) -> Result<PathBuf> {
    let file = program.canonicalize()?;
    let packages = file.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
    Ok(packages.unwrap_or(&file).to_owned())
}
