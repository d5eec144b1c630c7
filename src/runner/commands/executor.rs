//! What a runner needs in order to start commands, and what the commands of one job share.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use tempfile::TempDir;

use super::confinement::Confinement;
use super::environment::BaseEnvironment;
use super::git_launcher::SupervisedLauncher;
use crate::model::flow::command_template::fill;
use crate::model::input::limits::KIB;
use crate::repo::job_tree::TreeLayout;
use crate::repo::{Launcher, remove_folder};
use crate::runner::sandbox::{ExtraAccess, HomeKind, JobSandbox, Sandbox};
use crate::runner::supervisor::{CommandEnding, LaunchSpec, LeaseControl, Supervisor};

/// The time limit of work that belongs to no job, which may run git many times.
const TIME_MAX_WITHOUT_A_JOB: Duration = Duration::from_secs(24 * 60 * 60);
const OUTPUT_KEPT_BYTES: usize = 256 * KIB;

/// All that starting a command needs, whichever job it is for.
pub struct CommandExecutor {
    pub supervisor: Supervisor,
    pub sandbox: Sandbox,
    pub environment: BaseEnvironment,
    /// This binary, as it was found at the start.
    pub executable: PathBuf,
    /// The words that the runner's owner puts in front of agents, gates and set-up.
    pub wrap: Vec<String>,
}

/// Starts the commands of one job, or of one piece of maintenance. They share a lease and a
/// temporary folder.
pub struct JobCommands<'a> {
    pub executor: &'a CommandExecutor,
    pub control: Arc<LeaseControl>,
    temporary: TempDir,
    agents: OnceLock<JobSandbox>,
    judging: OnceLock<JobSandbox>,
}

/// How a short command ended, with the end of what it printed.
pub struct CapturedOutput {
    pub ending: CommandEnding,
    pub output: String,
    pub errors: String,
}

impl CommandExecutor {
    /// Commands that run under this lease.
    pub fn commands(&self, control: Arc<LeaseControl>) -> Result<JobCommands<'_>> {
        Ok(JobCommands {
            executor: self,
            control,
            temporary: self.sandbox.temporary_folder()?,
            agents: OnceLock::new(),
            judging: OnceLock::new(),
        })
    }

    /// A command in a tree, inside the sandbox, with `wrap` in front of it.
    pub fn wrapped(
        &self,
        confinement: &Confinement,
        layout: &TreeLayout,
        directory: &Path,
        argv: Vec<OsString>,
        limit: Duration,
    ) -> LaunchSpec {
        let variables = &confinement.job_sandbox.variables;
        let value = |name: &str| {
            let path = match name {
                "worktree" => layout.tree.clone(),
                "git_dir" => layout.git_dir(),
                "git_common_dir" => layout.git_common_dir(),
                "checkout" => layout.repo.root.clone(),
                "home" => std::env::home_dir()?,
                "relay" => self.executable.clone(),
                "relay_path" => self.environment.bin.clone(),
                "cache_dir" => variables.get(&OsString::from("RELAY_CACHE_DIR"))?.into(),
                _ => return None,
            };
            Some(path.to_string_lossy().into_owned())
        };
        let mut words: Vec<OsString> =
            self.wrap.iter().map(|word| fill(word, value).into()).collect();
        words.extend(argv);
        confinement.launch(words, directory, limit)
    }

    /// Commands for work that belongs to no job, and so has no lease to keep.
    pub fn commands_without_a_job(&self) -> Result<JobCommands<'_>> {
        self.commands(Arc::new(LeaseControl::lasting(TIME_MAX_WITHOUT_A_JOB)))
    }
}

impl JobCommands<'_> {
    /// Their temporary folder, as it is named outside the sandbox.
    pub fn temporary_folder(&self) -> &Path {
        self.temporary.path()
    }

    /// Deletes all but one file from that folder, so that nothing which earlier commands left can
    /// affect a verdict. None of them may still run.
    pub fn empty_the_temporary_folder(&self, kept: &str) -> Result<()> {
        for entry in self.temporary_folder().read_dir()? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                remove_folder(&entry.path())?;
            } else if entry.file_name() != kept {
                std::fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }

    /// Puts a command in the sandbox with one of the two homes, and this much access besides.
    pub fn confine(&self, home: HomeKind, mut access: ExtraAccess) -> Result<Confinement> {
        let CommandExecutor { supervisor, sandbox, environment, .. } = self.executor;
        let cell = match home {
            HomeKind::Agents => &self.agents,
            HomeKind::Judging => &self.judging,
        };
        let job_sandbox = match cell.get() {
            Some(job_sandbox) => job_sandbox,
            None => {
                let made =
                    sandbox.for_job(home, self.temporary.path(), environment.inside.clone())?;
                cell.get_or_init(|| made)
            }
        };
        access.read.push(environment.bin.clone());
        Ok(Confinement { supervisor: supervisor.clone(), job_sandbox: job_sandbox.clone(), access })
    }

    /// Runs git's commands outside the sandbox, with the person's credentials.
    pub fn outside(&self) -> Arc<dyn Launcher> {
        let CommandExecutor { supervisor, environment, .. } = self.executor;
        SupervisedLauncher::outside(supervisor, &environment.runner, &self.control)
    }

    /// Runs a short command, whose output goes to no log.
    pub fn capture(&self, launch: LaunchSpec) -> Result<CapturedOutput> {
        let mut tail = TailWriter::default();
        let (ending, errors) =
            self.executor.supervisor.capture(launch, &self.control, &mut tail)?;
        let output = String::from_utf8_lossy(&tail.0).into_owned();
        Ok(CapturedOutput { ending, output, errors })
    }
}

/// A writer that keeps only the end of what it is given.
#[derive(Default)]
struct TailWriter(Vec<u8>);

impl Write for TailWriter {
    fn write(&mut self, piece: &[u8]) -> std::io::Result<usize> {
        self.0.extend(piece);
        self.0.drain(..self.0.len().saturating_sub(OUTPUT_KEPT_BYTES));
        Ok(piece.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
