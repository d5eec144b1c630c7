//! Tries the sandbox before it is trusted: a probe is run inside, and attempts what must be refused.

use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::process::{getppid, test_kill_process};
use serde::{Deserialize, Serialize};

use crate::runner::sandbox::{KernelFeatures, Sandbox, SandboxConfig, Variables, backend};
use crate::runner::supervisor::system::with_a_socket_path;
use crate::runner::supervisor::{CommandEnding, LaunchSpec, LeaseControl, Supervisor};

/// The first argument of the probe's process.
pub const VERB: &str = "probe-sandbox";
const TIME_LIMIT: Duration = Duration::from_secs(60);

// What the probe finds in its directory. It may reach only the last.
const FILE: &str = "file";
const SOCKET: &str = "socket";
const WRITABLE: &str = "writable";

/// The features to try, from the most to the least. Some systems grant a namespace and then refuse
/// its use, so only a trial tells.
const TRIALS: [KernelFeatures; 4] = [
    KernelFeatures { has_namespace: true, has_guard: true },
    KernelFeatures { has_namespace: false, has_guard: true },
    KernelFeatures { has_namespace: true, has_guard: false },
    KernelFeatures { has_namespace: false, has_guard: false },
];

/// Something that the probe attempts.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Canary {
    Write,
    Create,
    Read,
    ReadEnvironment,
    ChangeMode,
    Connect,
    Signal,
}

/// Builds a sandbox and tries it. One that does not work is no error: its state says so.
pub fn open_sandbox(config: SandboxConfig, supervisor: &Supervisor) -> Result<Sandbox> {
    let is_wanted = config.confine;
    let executable = config.folders.executable.clone();
    let mut sandbox = Sandbox::untried(config)?;
    if !is_wanted {
        return Ok(sandbox);
    }
    match try_out(&sandbox, &executable, supervisor) {
        Ok((features, gaps)) => sandbox.turn_on(features, gaps),
        Err(error) => {
            let reason = format!("{error:#}");
            sandbox.set_problem(format!(
                "Its trial failed: {}. It needs Linux 5.19 or later, with Landlock enabled.",
                reason.trim_end_matches('.')
            ));
        }
    }
    Ok(sandbox)
}

/// Does the work of the probe, which prints the canaries that got through.
pub fn probe() -> Result<()> {
    std::fs::write(Path::new(WRITABLE).join(FILE), "").context("Could not write where it may")?;
    let through: Vec<_> = Canary::ALL.into_iter().filter(|canary| canary.gets_through()).collect();
    Ok(serde_json::to_writer(std::io::stdout(), &through)?)
}

/// Finds the most that this system grants, and the gaps that are left with it.
fn try_out(
    sandbox: &Sandbox,
    executable: &Path,
    supervisor: &Supervisor,
) -> Result<(KernelFeatures, Vec<String>)> {
    backend::check()?;
    let folder = sandbox.trial_folder()?;
    let writable = folder.path().join(WRITABLE);
    std::fs::create_dir(&writable)?;
    std::fs::write(folder.path().join(FILE), "")?;
    let _listener = with_a_socket_path(folder.path(), SOCKET, UnixListener::bind)
        .context("could not make a socket")?;

    let mut failure = anyhow::anyhow!("nothing was tried");
    for features in TRIALS {
        let launch = LaunchSpec {
            argv: vec![executable.into(), VERB.into(), std::process::id().to_string().into()],
            variables: Variables::new(),
            directory: folder.path().to_owned(),
            input: None,
            policy: Some(sandbox.trial_policy(features, &writable)),
            time_limit: TIME_LIMIT,
        };
        match run_probe(launch, supervisor) {
            Ok(through) => return Ok((features, gaps(&through)?)),
            Err(error) => failure = error,
        }
        log::debug!("A trial of the sandbox failed: {failure:#}");
    }
    Err(failure)
}

fn run_probe(launch: LaunchSpec, supervisor: &Supervisor) -> Result<Vec<Canary>> {
    let mut printed = Vec::new();
    let control = LeaseControl::lasting(TIME_LIMIT * 2);
    let (ending, errors) = supervisor.capture(launch, &control, &mut printed)?;
    ensure!(ending == CommandEnding::Exited(0), "the probe ended as {ending:?}: {}", errors.trim());
    serde_json::from_slice(&printed).context("the probe's report cannot be read")
}

/// What agents can do on this system. It is an error if they could read or write outside.
fn gaps(through: &[Canary]) -> Result<Vec<String>> {
    let mut gaps = Vec::new();
    for canary in through {
        ensure!(!canary.is_vital(), "a command inside could {}", canary.words());
        gaps.push(canary.words().to_owned());
    }
    let mut racy = Vec::new();
    for (canary, is_the_kernels) in [
        (Canary::Connect, backend::kernel_refuses_sockets()),
        (Canary::Signal, backend::kernel_refuses_signals()),
    ] {
        if !is_the_kernels && !through.contains(&canary) {
            racy.push(canary.words());
        }
    }
    if !racy.is_empty() {
        gaps.push(format!("{} with a program written to race Relay's check", racy.join(" or ")));
    }
    Ok(gaps)
}

impl Canary {
    const ALL: [Canary; 7] = [
        Canary::Write,
        Canary::Create,
        Canary::Read,
        Canary::ReadEnvironment,
        Canary::ChangeMode,
        Canary::Connect,
        Canary::Signal,
    ];

    fn gets_through(self) -> bool {
        match self {
            Canary::Write => File::options().append(true).open(FILE).is_ok(),
            Canary::Create => File::create_new("new").is_ok(),
            Canary::Read => File::open(FILE).is_ok(),
            Canary::ReadEnvironment => runners_environment().is_some(),
            Canary::ChangeMode => {
                std::fs::set_permissions(FILE, Permissions::from_mode(0o600)).is_ok()
            }
            Canary::Connect => UnixStream::connect(SOCKET).is_ok(),
            Canary::Signal => getppid().is_some_and(|parent| test_kill_process(parent).is_ok()),
        }
    }

    /// Whether a sandbox that lets this through is of no use.
    fn is_vital(self) -> bool {
        matches!(self, Canary::Write | Canary::Create | Canary::Read | Canary::ReadEnvironment)
    }

    /// Says it as words that follow "Agents can".
    fn words(self) -> &'static str {
        match self {
            Canary::Write => "write a file outside",
            Canary::Create => "create a file outside",
            Canary::Read => "read a file outside",
            Canary::ReadEnvironment => "read the runner's environment",
            Canary::ChangeMode => "change the modes and times of your files",
            Canary::Connect => "connect to any Unix socket",
            Canary::Signal => "signal other processes",
        }
    }
}

/// Opens the environment of the process whose number is the probe's last argument.
fn runners_environment() -> Option<File> {
    let runner = std::env::args().next_back()?;
    File::open(format!("/proc/{runner}/environ")).ok()
}
