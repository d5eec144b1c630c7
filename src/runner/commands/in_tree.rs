//! Runs commands in one tree, with their output in a log.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use regex::Regex;

use super::confinement::Confinement;
use super::executor::JobCommands;
use crate::model::evidence::test_output::{GoLogFilter, TestOutputReader, TestReport};
use crate::model::input::limits::KIB;
use crate::model::repository::CommandsPlace;
use crate::model::text;
use crate::model::time::HumanDuration;
use crate::repo::job_tree::TreeLayout;
use crate::runner::link::JobLog;
use crate::runner::sandbox::{ExtraAccess, HomeKind, Variables};
use crate::runner::supervisor::{
    CommandEnding, LaunchSpec, OutputKind, OutputListener, OutputOptions,
};

const OUTPUT_IN_A_DETAIL_BYTES: usize = 16 * KIB;

static BUSY_PORT: LazyLock<Regex> = LazyLock::new(|| {
    let words = concat!(
        r"(?i-u)EADDRINUSE|AddrInUse|address (is )?already in use|address in use",
        r"|(port|localhost:)[ :]*[0-9]+ (is|was) (already )?(in use|used)|port is already allocated",
    );
    Regex::new(words).expect("a valid pattern")
});

/// Runs commands in one tree, with the paths that they may reach and the variables that they get.
#[derive(Clone)]
pub struct TreeCommands<'a> {
    pub commands: &'a JobCommands<'a>,
    pub layout: TreeLayout,
    pub access: ExtraAccess,
    pub variables: Variables,
    pub python: PythonFolders,
    pub commands_place: CommandsPlace,
    /// The name of a variable, and of a socket in the temporary folder that it is to lead to.
    pub socket: Option<(&'static str, &'static str)>,
}

/// The folders of a tree's own that Python is to use inside the sandbox.
#[derive(Clone)]
pub struct PythonFolders {
    pub first_on_the_path: Option<PathBuf>,
    /// Where `pip install --user` puts packages.
    pub user_base: Option<PathBuf>,
}

/// How a command went.
pub struct CommandResult {
    pub ending: CommandEnding,
    /// The end of what it printed.
    pub output: String,
    /// What to allow, if it failed for want of something that the sandbox refuses.
    pub refusal: Option<String>,
    /// The first line in which it said that a port was in use.
    pub busy_port: Option<String>,
    /// Another job was seen to hold a port that this command is known to need.
    pub has_lost_a_port: bool,
    /// What its output says of the tests that it ran, if it ran any.
    pub tests: TestReport,
    /// Where a person would change the repository's commands.
    pub commands_place: CommandsPlace,
    time_limit: Duration,
}

impl TreeCommands<'_> {
    /// The same, for commands that must neither watch for changes nor ask questions.
    pub fn with_ci_set(mut self) -> Self {
        self.variables.insert("CI".into(), "true".into());
        self
    }

    /// Puts a command in the sandbox.
    pub fn confine(&self, home: HomeKind) -> Result<Confinement> {
        let confinement = self.commands.confine(home, self.access.clone())?;
        let mut variables = self.variables.clone();
        let inherited = &confinement.job_sandbox.variables;
        if let Some(folder) = &self.python.first_on_the_path {
            let list = search_path_with(folder.clone(), inherited, "PYTHONPATH")?;
            variables.insert("PYTHONPATH".into(), list);
        }
        if let Some(folder) = &self.python.user_base {
            let list = search_path_with(folder.join("bin"), inherited, "PATH")?;
            variables.insert("PATH".into(), list);
            variables.insert("PYTHONUSERBASE".into(), folder.into());
        }
        if let Some((variable, name)) = self.socket {
            let socket = confinement.job_sandbox.temporary_folder().join(name);
            variables.insert(variable.into(), socket.into());
        }
        Ok(confinement.with_variables(variables))
    }

    /// Describes a command that starts in the repository's folder, with the runner's `wrap`.
    pub fn launch(
        &self,
        confinement: &Confinement,
        argv: Vec<OsString>,
        limit: Duration,
    ) -> Result<LaunchSpec> {
        let directory = self.layout.start_folder()?;
        Ok(self.commands.executor.wrapped(confinement, &self.layout, &directory, argv, limit))
    }

    /// Runs a command inside the sandbox, with the runner's `wrap` in front of it.
    pub fn run_inside(
        &self,
        home: HomeKind,
        argv: Vec<OsString>,
        limit: Duration,
        log: &mut JobLog,
    ) -> Result<CommandResult> {
        let confinement = self.confine(home)?;
        let launch = self.launch(&confinement, argv, limit)?;
        let directory = launch.directory.clone();
        let mut ran = self.run(launch, log)?;
        if !ran.succeeded() {
            ran.refusal = confinement.explain(&directory, &ran.output);
        }
        Ok(ran)
    }

    /// Runs a shell line inside the sandbox, and says so in the log.
    pub fn run_line(
        &self,
        home: HomeKind,
        line: &str,
        limit: Duration,
        log: &mut JobLog,
    ) -> Result<CommandResult> {
        log.line(format!("$ {line}"));
        let argv = vec!["/bin/sh".into(), "-c".into(), line.into()];
        let ran = self.run_inside(home, argv, limit, log)?;
        ran.log_a_failure(log);
        Ok(ran)
    }

    /// Runs a command as it is described, with its output in the log.
    pub fn run(&self, launch: LaunchSpec, log: &mut JobLog) -> Result<CommandResult> {
        let time_limit = launch.time_limit;
        let output = OutputOptions { reads_events: false, masker: log.masker.clone() };
        let mut logged = LoggingListener {
            log,
            end: String::new(),
            busy_port: None,
            tests: TestOutputReader::default(),
            go_log: GoLogFilter::default(),
        };
        let supervisor = &self.commands.executor.supervisor;
        let ending = supervisor.run(launch, &self.commands.control, output, &mut logged)?;
        logged.end += &logged.go_log.finish();
        let output = text::tail(&logged.end, OUTPUT_IN_A_DETAIL_BYTES).trim_end().to_owned();
        Ok(CommandResult {
            ending,
            output,
            refusal: None,
            busy_port: logged.busy_port,
            has_lost_a_port: false,
            tests: logged.tests.finish(),
            commands_place: self.commands_place.clone(),
            time_limit,
        })
    }
}

impl CommandResult {
    pub fn succeeded(&self) -> bool {
        self.ending == CommandEnding::Exited(0)
    }

    /// How it ended, such as `exited with code 1`.
    pub fn describe_end(&self) -> String {
        match self.ending {
            CommandEnding::Exited(code) => format!("exited with code {code}"),
            CommandEnding::TimedOut | CommandEnding::FellSilent => {
                format!("was stopped at its time limit of {}", HumanDuration(self.time_limit))
            }
        }
    }

    /// Describes a failure of this shell line, with the tests that failed and the end of its output.
    pub fn describe_failure(&self, line: &str) -> String {
        let mut heading = format!("`{line}` {}.", self.describe_end());
        if !self.tests.failed_tests.is_empty() {
            heading += &format!(" Failed: {}.", text::some_of(&self.tests.failed_tests));
        }
        format!("{heading}\n\n{}", self.output).trim_end().to_owned()
    }

    pub fn log_a_failure(&self, log: &mut JobLog) {
        if !self.succeeded() {
            log.line(format!("[The command {}.]", self.describe_end()));
        }
    }
}

/// The value of a variable such as `PATH`, with a folder put in front.
fn search_path_with(first: PathBuf, variables: &Variables, name: &str) -> Result<OsString> {
    let mut folders = vec![first];
    if let Some(list) = variables.get(OsStr::new(name))
        && !list.is_empty()
    {
        folders.extend(std::env::split_paths(list));
    }
    Ok(std::env::join_paths(folders)?)
}

/// Writes output to the log, and keeps its end.
struct LoggingListener<'a> {
    log: &'a mut JobLog,
    end: String,
    busy_port: Option<String>,
    tests: TestOutputReader,
    go_log: GoLogFilter,
}

impl OutputListener for LoggingListener<'_> {
    fn on_output(&mut self, _: OutputKind, output: &str) {
        let written = self.log.write(output);
        if self.busy_port.is_none() && BUSY_PORT.is_match(&written) {
            self.busy_port =
                written.lines().find(|line| BUSY_PORT.is_match(line)).map(str::to_owned);
        }
        self.tests.read(&written);
        self.end += &self.go_log.filter(&written);
        if self.end.len() > 2 * OUTPUT_IN_A_DETAIL_BYTES {
            self.end = text::tail(&self.end, OUTPUT_IN_A_DETAIL_BYTES).to_owned();
        }
    }
}
