//! Runs git's commands under a supervisor, inside the sandbox or outside it.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;

use super::confinement::Confinement;
use crate::model::input::limits::KIB;
use crate::model::text;
use crate::model::time::HumanDuration;
use crate::repo::{CommandExit, Invocation, Launcher, TransferWatchdog};
use crate::runner::sandbox::{ExtraAccess, Policy, Variables};
use crate::runner::secrets::Masker;
use crate::runner::supervisor::{
    CommandEnding, LaunchSpec, LeaseControl, OutputKind, OutputListener, OutputOptions, Supervisor,
};

/// The time limit of one git command. A first fetch or checkout of a large repository is slow.
const GIT_TIME_MAX: Duration = Duration::from_secs(2 * 60 * 60);
const OUTPUT_KEPT_BYTES: usize = 256 * KIB;

/// Runs git's commands under a supervisor.
pub struct SupervisedLauncher {
    supervisor: Supervisor,
    control: Arc<LeaseControl>,
    variables: Variables,
    /// With none, they run outside.
    confinement: Option<Confinement>,
    last_policy: Mutex<Option<CachedPolicy>>,
}

/// A policy, with what it was made from.
struct CachedPolicy {
    /// Whether each of the confinement's paths existed.
    existing: Vec<bool>,
    policy: Option<Policy>,
}

impl SupervisedLauncher {
    /// Makes a launcher whose commands run outside the sandbox, with these variables.
    pub fn outside(
        supervisor: &Supervisor,
        variables: &Variables,
        control: &Arc<LeaseControl>,
    ) -> Arc<dyn Launcher> {
        Arc::new(SupervisedLauncher {
            supervisor: supervisor.clone(),
            control: Arc::clone(control),
            variables: variables.clone(),
            confinement: None,
            last_policy: Mutex::default(),
        })
    }

    /// Makes a launcher whose commands run inside the sandbox.
    pub fn inside(confinement: &Confinement, control: &Arc<LeaseControl>) -> Arc<dyn Launcher> {
        Arc::new(SupervisedLauncher {
            supervisor: confinement.supervisor.clone(),
            control: Arc::clone(control),
            variables: confinement.job_sandbox.variables.clone(),
            confinement: Some(confinement.clone()),
            last_policy: Mutex::default(),
        })
    }

    /// The policy for the next command. It is made again when a path has come or gone, since a tree
    /// gains its folders late and a policy has only those that exist.
    fn policy(&self) -> Option<Policy> {
        let confinement = self.confinement.as_ref()?;
        let ExtraAccess { read, write } = &confinement.access;
        let existing: Vec<_> = read.iter().chain(write).map(|path| path.exists()).collect();
        let mut last = self.last_policy.lock();
        if let Some(cached) = &*last
            && cached.existing == existing
        {
            return cached.policy.clone();
        }
        let policy = confinement.policy();
        *last = Some(CachedPolicy { existing, policy: policy.clone() });
        policy
    }

    fn launch(&self, invocation: Invocation) -> Result<LaunchSpec> {
        let mut variables = self.variables.clone();
        variables.extend(invocation.variables);
        // A job's own PATH has folders that jobs can write.
        let mut argv = invocation.argv;
        argv[0] = which::which(&argv[0])
            .context("Could not run `git`. Install it, or put it on PATH")?
            .into();
        Ok(LaunchSpec {
            argv,
            variables,
            directory: invocation.directory,
            input: invocation.input,
            policy: self.policy(),
            time_limit: GIT_TIME_MAX,
        })
    }
}

impl Launcher for SupervisedLauncher {
    fn run(&self, invocation: Invocation, output: &mut (dyn Write + Send)) -> Result<CommandExit> {
        let launch = self.launch(invocation)?;
        let (ending, errors) = self.supervisor.capture(launch, &self.control, output)?;
        exit_of(ending, errors)
    }

    fn run_watched(
        &self,
        invocation: Invocation,
        watchdog: &TransferWatchdog,
        output: &mut (dyn Write + Send),
    ) -> Result<Option<CommandExit>> {
        let launch = self.launch(invocation)?;
        let two_streams = OutputOptions { reads_events: true, masker: Masker::new(&[] as &[&str]) };
        let mut watched = TransferOutput { watchdog, output: String::new(), errors: String::new() };
        let ending = self.supervisor.run(launch, &self.control, two_streams, &mut watched)?;
        if ending == CommandEnding::FellSilent {
            return Ok(None);
        }
        output.write_all(watched.output.as_bytes())?;
        exit_of(ending, watched.errors).map(Some)
    }

    fn check(&self) -> Result<()> {
        Ok(self.control.check()?)
    }
}

fn exit_of(ending: CommandEnding, errors: String) -> Result<CommandExit> {
    let CommandEnding::Exited(code) = ending else {
        bail!(
            "git was stopped after {}. {}",
            HumanDuration(GIT_TIME_MAX),
            text::tail(&errors, KIB).trim()
        );
    };
    Ok(CommandExit { code, errors })
}

/// The output of a git command that talks to a remote.
struct TransferOutput<'a> {
    watchdog: &'a TransferWatchdog,
    output: String,
    errors: String,
}

impl OutputListener for TransferOutput<'_> {
    fn on_output(&mut self, stream: OutputKind, text: &str) {
        self.watchdog.note_progress();
        match stream {
            OutputKind::Event => self.output += text,
            OutputKind::Text => {
                self.errors += text;
                self.errors = text::tail(&self.errors, OUTPUT_KEPT_BYTES).to_owned();
            }
        }
    }

    fn silence_max(&self) -> Option<Duration> {
        if self.watchdog.has_stalled() { Some(Duration::ZERO) } else { None }
    }
}
