//! Starts commands under a supervisor: inside the sandbox, or outside it with the person's
//! credentials. git's commands go through here too.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::environment::Environment;
use super::masking::Masker;
use super::sandbox::{Access, Enclosure, Home, Policy, Sandbox, Variables};
use super::supervisor::{Control, Ending, Launch, Listener, Output, Stream, Supervisor};
use crate::model::flow::command_template::fill;
use crate::model::input::limits::KIB;
use crate::model::text;
use crate::model::time::Wait;
use crate::repo::job_tree::TreeLayout;
use crate::repo::{CommandExit, Invocation, Launcher, TransferWatchdog, remove_folder};

/// A first fetch or checkout of a large repository may take this long.
const GIT_TIME_MAX: Duration = Duration::from_secs(2 * 60 * 60);
/// A chore may run git many times.
const CHORE_TIME_MAX: Duration = Duration::from_secs(24 * 60 * 60);
const OUTPUT_KEPT_BYTES: usize = 256 * KIB;

/// All that starting a command needs, whichever job it is for.
pub struct Executor {
    pub supervisor: Supervisor,
    pub sandbox: Sandbox,
    pub environment: Environment,
    /// This binary, as it was found at the start.
    pub executable: PathBuf,
    /// The words that the runner's owner puts in front of agents, gates and set-up.
    pub wrap: Vec<String>,
}

/// The commands of one job or chore. They share a lease and a temporary folder.
pub struct Commands<'a> {
    pub executor: &'a Executor,
    pub control: Arc<Control>,
    temporary: TempDir,
    agents: OnceLock<Enclosure>,
    verdicts: OnceLock<Enclosure>,
}

/// How a command is put in the sandbox. Another process of the same job may be given a copy.
#[derive(Clone, Serialize, Deserialize)]
pub struct Confinement {
    pub supervisor: Supervisor,
    pub enclosure: Enclosure,
    pub access: Access,
}

/// Runs git's commands under a supervisor.
struct Supervised {
    supervisor: Supervisor,
    control: Arc<Control>,
    variables: Variables,
    /// With none, they run outside.
    confinement: Option<Confinement>,
    /// The last policy, with which of the confinement's paths existed when it was made.
    last_policy: Mutex<Option<(Vec<bool>, Option<Policy>)>>,
}

impl Executor {
    pub fn commands(&self, control: Arc<Control>) -> Result<Commands<'_>> {
        Ok(Commands {
            executor: self,
            control,
            temporary: self.sandbox.temporary_folder()?,
            agents: OnceLock::new(),
            verdicts: OnceLock::new(),
        })
    }

    /// A command in a tree, inside the sandbox, with `wrap` in front of it.
    pub fn wrapped(
        &self,
        confinement: &Confinement,
        layout: &TreeLayout,
        argv: Vec<OsString>,
        limit: Duration,
    ) -> Launch {
        let variables = &confinement.enclosure.variables;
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
        confinement.launch(words, &layout.tree, limit)
    }

    /// Commands for work that belongs to no job, and so has no lease to keep.
    pub fn commands_for_a_chore(&self) -> Result<Commands<'_>> {
        self.commands(Arc::new(Control::lasting(CHORE_TIME_MAX)))
    }
}

impl Commands<'_> {
    /// Their temporary folder, as it is named outside the sandbox.
    pub fn temporary_folder(&self) -> &Path {
        self.temporary.path()
    }

    /// Deletes all but one file from that folder, so that what earlier commands left sways no
    /// verdict. None of them may still run.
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
    pub fn confine(&self, home: Home, mut access: Access) -> Result<Confinement> {
        let Executor { supervisor, sandbox, environment, .. } = self.executor;
        let cell = match home {
            Home::Agents => &self.agents,
            Home::Verdicts => &self.verdicts,
        };
        let enclosure = match cell.get() {
            Some(enclosure) => enclosure,
            None => {
                let made =
                    sandbox.enclose(home, self.temporary.path(), environment.inside.clone())?;
                cell.get_or_init(|| made)
            }
        };
        access.read.push(environment.bin.clone());
        Ok(Confinement { supervisor: supervisor.clone(), enclosure: enclosure.clone(), access })
    }

    /// Runs git's commands outside the sandbox, with the person's credentials.
    pub fn outside(&self) -> Arc<dyn Launcher> {
        Arc::new(Supervised {
            supervisor: self.executor.supervisor.clone(),
            control: Arc::clone(&self.control),
            variables: self.executor.environment.runner.clone(),
            confinement: None,
            last_policy: Mutex::default(),
        })
    }

    /// Runs a short command. Returns how it ended, and the ends of its output and of its errors.
    pub fn run_briefly(&self, launch: Launch) -> Result<(Ending, String, String)> {
        let mut output = Tail::default();
        let (ending, errors) =
            self.executor.supervisor.capture(launch, &self.control, &mut output)?;
        Ok((ending, String::from_utf8_lossy(&output.0).into_owned(), errors))
    }
}

impl Confinement {
    pub fn with_variables(mut self, variables: Variables) -> Confinement {
        self.enclosure.variables.extend(variables);
        self
    }

    pub fn launch(&self, argv: Vec<OsString>, directory: &Path, time_limit: Duration) -> Launch {
        let mut variables = self.enclosure.variables.clone();
        variables.insert("PWD".into(), directory.into());
        Launch {
            argv,
            variables,
            directory: directory.to_owned(),
            input: None,
            policy: self.policy(),
            time_limit,
        }
    }

    /// Runs git's commands inside.
    pub fn launcher(&self, control: &Arc<Control>) -> Arc<dyn Launcher> {
        Arc::new(Supervised {
            supervisor: self.supervisor.clone(),
            control: Arc::clone(control),
            variables: self.enclosure.variables.clone(),
            confinement: Some(self.clone()),
            last_policy: Mutex::default(),
        })
    }

    /// What to allow, if a command's output shows that it failed for want of something refused.
    pub fn explain(&self, directory: &Path, output: &str) -> Option<String> {
        self.enclosure.explain(&self.access, directory, output)
    }

    fn policy(&self) -> Option<Policy> {
        self.enclosure.policy(&self.access)
    }
}

impl Supervised {
    /// A tree gains its folders late, and a policy has only those that exist.
    fn policy(&self) -> Option<Policy> {
        let confinement = self.confinement.as_ref()?;
        let Access { read, write } = &confinement.access;
        let existing: Vec<_> = read.iter().chain(write).map(|path| path.exists()).collect();
        let mut last = self.last_policy.lock();
        last.take_if(|(earlier, _)| *earlier != existing);
        let (_, policy) = last.get_or_insert_with(|| (existing, confinement.policy()));
        policy.clone()
    }

    fn launch(&self, invocation: Invocation) -> Result<Launch> {
        let mut variables = self.variables.clone();
        variables.extend(invocation.variables);
        // A job's own PATH has folders that jobs can write.
        let mut argv = invocation.argv;
        argv[0] = which::which(&argv[0])
            .context("Could not run `git`. Install it, or put it on PATH")?
            .into();
        Ok(Launch {
            argv,
            variables,
            directory: invocation.directory,
            input: invocation.input,
            policy: self.policy(),
            time_limit: GIT_TIME_MAX,
        })
    }
}

impl Launcher for Supervised {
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
        let two_streams = Output { reads_events: true, masker: Masker::new(&[] as &[&str]) };
        let mut watched = Watched { watchdog, output: String::new(), errors: String::new() };
        let ending = self.supervisor.run(launch, &self.control, two_streams, &mut watched)?;
        if ending == Ending::FellSilent {
            return Ok(None);
        }
        output.write_all(watched.output.as_bytes())?;
        exit_of(ending, watched.errors).map(Some)
    }

    fn check(&self) -> Result<()> {
        Ok(self.control.check()?)
    }
}

fn exit_of(ending: Ending, errors: String) -> Result<CommandExit> {
    let Ending::Exited(code) = ending else {
        bail!("git was stopped after {}. {}", Wait(GIT_TIME_MAX), text::tail(&errors, KIB).trim());
    };
    Ok(CommandExit { code, errors })
}

/// The output of a git command that talks to a remote.
struct Watched<'a> {
    watchdog: &'a TransferWatchdog,
    output: String,
    errors: String,
}

impl Listener for Watched<'_> {
    fn on_output(&mut self, stream: Stream, text: &str) {
        self.watchdog.note_progress();
        match stream {
            Stream::Event => self.output += text,
            Stream::Text => {
                self.errors += text;
                self.errors = text::tail(&self.errors, OUTPUT_KEPT_BYTES).to_owned();
            }
        }
    }

    fn silence_max(&self) -> Option<Duration> {
        self.watchdog.has_stalled().then_some(Duration::ZERO)
    }
}

/// A writer that keeps only the end of what it is given.
#[derive(Default)]
struct Tail(Vec<u8>);

impl Write for Tail {
    fn write(&mut self, piece: &[u8]) -> std::io::Result<usize> {
        self.0.extend(piece);
        self.0.drain(..self.0.len().saturating_sub(OUTPUT_KEPT_BYTES));
        Ok(piece.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
