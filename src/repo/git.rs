//! Runs the `git` program. Only this module's own operations give it arguments.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::fs::File;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use backon::{BlockingRetryable, ExponentialBuilder};

use super::launcher::{CommandExit, DirectLauncher, Invocation, Launcher};
use crate::model::ids::CommitId;
use crate::model::input::limits::MIB;

/// Besides locks, git stumbles on a worktree that is being added or removed at that moment.
/// `git bundle` hides that cause, and says that its commits are not connected.
const SIGNS_OF_A_LOCK: [&str; 5] = [
    ".lock': File exists",
    "cannot lock ref",
    "bad object worktrees/",
    "/commondir",
    "are not connected to the repository's history",
];
const RETRIES_ON_A_LOCK: usize = 7;
const FIRST_PAUSE: Duration = Duration::from_millis(40);
const OUTPUT_BYTES_MAX: usize = 512 * MIB;

const SETTINGS: [&str; 7] = [
    // Maintenance and a file monitor would detach, and outlive the job.
    "maintenance.auto=false",
    "gc.auto=0",
    "core.fsmonitor=false",
    // Refs and objects must survive a power cut.
    "core.fsync=committed",
    // A partial clone fetches from within other commands, which no watchdog watches.
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=120",
    "core.quotePath=false",
];

/// The `git` program, with where and how it is run.
#[derive(Clone)]
pub struct Git {
    directory: PathBuf,
    pub(super) launcher: Arc<dyn Launcher>,
    runs_hooks: bool,
    settings: Vec<String>,
    variables: Vec<(OsString, OsString)>,
}

/// The error for a git command that ran and failed, as against one that could not be run.
#[derive(Debug, thiserror::Error)]
pub struct GitFailure {
    verb: String,
    code: i32,
    /// git's own words.
    pub(super) message: String,
    /// Another git was in its way.
    met_a_lock: bool,
}

/// What `git merge-tree` made of two commits.
pub(super) struct MergedTree {
    /// The id of the merged files, with markers where they conflict.
    pub tree: String,
    pub is_clean: bool,
    pub conflicts: Vec<String>,
}

impl Git {
    /// Nobody is there to answer, so anything that would ask must fail instead.
    pub const NO_PROMPTS: [(&str, &str); 4] = [
        ("GIT_TERMINAL_PROMPT", "0"),
        ("GIT_EDITOR", "true"),
        ("SSH_ASKPASS", "false"),
        ("SSH_ASKPASS_REQUIRE", "force"),
    ];

    pub(super) fn at(directory: &Path) -> Git {
        Git {
            directory: directory.to_owned(),
            launcher: Arc::new(DirectLauncher),
            runs_hooks: false,
            settings: Vec::new(),
            variables: Vec::new(),
        }
    }

    pub(super) fn through(self, launcher: Arc<dyn Launcher>) -> Git {
        Git { launcher, ..self }
    }

    /// Lets hooks run. They are for what is done in the person's name, not for housekeeping.
    pub(super) fn with_hooks(&self) -> Git {
        Git { runs_hooks: true, ..self.clone() }
    }

    /// The same git, in a repository that lies inside this one's tree.
    pub(super) fn in_the_tree(&self, path: &Path) -> Git {
        let git =
            self.with_variable("GIT_DIR", path.join(".git")).with_variable("GIT_WORK_TREE", path);
        Git { directory: path.to_owned(), ..git }
    }

    /// Has commits say that their messages are UTF-8, as Relay's are, whatever the person writes in.
    pub(super) fn writing_utf8(&self) -> Git {
        self.with_setting("i18n.commitEncoding=UTF-8")
    }

    /// Adds a `name=value` of configuration.
    pub(super) fn with_setting(&self, setting: impl Into<String>) -> Git {
        let mut git = self.clone();
        git.settings.push(setting.into());
        git
    }

    pub(super) fn with_variable(&self, name: &str, value: impl AsRef<OsStr>) -> Git {
        let mut git = self.clone();
        git.variables.push((name.into(), value.as_ref().to_owned()));
        git
    }

    /// Runs a command for its effect.
    pub(super) fn run(&self, arguments: &[&str]) -> Result<()> {
        self.run_with_input(arguments, &[])
    }

    pub(super) fn run_with_input(&self, arguments: &[&str], input: &[u8]) -> Result<()> {
        self.output_bytes(arguments, input)?;
        Ok(())
    }

    /// Returns what git printed, less the last newline.
    pub(super) fn output(&self, arguments: &[&str]) -> Result<String> {
        self.output_with_input(arguments, &[])
    }

    pub(super) fn output_with_input(&self, arguments: &[&str], input: &[u8]) -> Result<String> {
        let output = self.output_bytes(arguments, input)?;
        let text = String::from_utf8_lossy(&output);
        Ok(text.strip_suffix('\n').unwrap_or(&text).to_owned())
    }

    /// Runs a command that may fail, for a caller that has another way to go on.
    pub(super) fn try_output(&self, arguments: &[&str]) -> Result<Result<String, GitFailure>> {
        match self.output(arguments) {
            Ok(output) => Ok(Ok(output)),
            Err(error) => Ok(Err(error.downcast()?)),
        }
    }

    /// Runs a command whose exit code 1 means "no" or "there is none".
    pub(super) fn optional_output(&self, arguments: &[&str]) -> Result<Option<String>> {
        match self.try_output(arguments)? {
            Ok(output) => Ok(Some(output)),
            Err(failure) if failure.code == 1 => Ok(None),
            Err(failure) => Err(failure.into()),
        }
    }

    /// Runs a command that prints a commit's id, or exits with 1 if there is none.
    pub(super) fn optional_commit(&self, arguments: &[&str]) -> Result<Option<CommitId>> {
        let Some(output) = self.optional_output(arguments)? else { return Ok(None) };
        Ok(Some(output.parse()?))
    }

    /// Runs a command that prints a commit's id on each line.
    pub(super) fn list_commits(&self, arguments: &[&str]) -> Result<Vec<CommitId>> {
        self.output(arguments)?.lines().map(|line| Ok(line.parse()?)).collect()
    }

    /// Runs `git log` in a form that the person's settings do not change.
    pub(super) fn log(&self, options: &[&str]) -> Result<String> {
        let mut log = vec!["log", "--no-show-signature", "--encoding=UTF-8"];
        log.extend(options);
        log.push("--");
        self.output(&log)
    }

    /// Merges two commits, and changes no file or ref.
    pub(super) fn merge_tree(&self, one: &CommitId, other: &CommitId) -> Result<MergedTree> {
        let mut merge = vec!["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"];
        merge.extend([one.as_str(), other.as_str()]);
        let mut output = Vec::new();
        let exit = self.stream(&merge, None, &mut output)?;
        let output = String::from_utf8_lossy(&output);
        let mut fields = fields(&output).map(str::to_owned);
        // It exits with 1 for a conflict and for some failures, but only after a failure is there no tree.
        let (0 | 1, Some(tree)) = (exit.code, fields.next()) else {
            bail!("git could not merge the card with the base: {}", exit.errors.trim());
        };
        Ok(MergedTree { tree, is_clean: exit.code == 0, conflicts: fields.collect() })
    }

    /// Makes a commit of these files, unsigned and on no branch.
    pub(super) fn commit_tree(
        &self,
        files: &str,
        parents: &[&CommitId],
        message: &str,
    ) -> Result<CommitId> {
        let mut arguments = vec!["commit-tree", "--no-gpg-sign", files];
        for parent in parents {
            arguments.extend(["-p", parent.as_str()]);
        }
        let message = format!("{}\n", message.replace('\0', "").trim());
        Ok(self.writing_utf8().output_with_input(&arguments, message.as_bytes())?.parse()?)
    }

    /// Returns what git printed, as it is. It tries again while another git is in the way.
    pub(super) fn output_bytes(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        retry_on_a_lock(arguments, |output| self.stream(arguments, input_file(input)?, output))
    }

    /// Runs a command whose input or output may be too large for memory.
    pub(super) fn pipe(
        &self,
        arguments: &[&str],
        input: Option<File>,
        output: &mut (dyn Write + Send),
    ) -> Result<()> {
        let exit = self.stream(arguments, input, output)?;
        if exit.code != 0 {
            return Err(GitFailure::new(arguments, exit, &[]).into());
        }
        Ok(())
    }

    /// Runs a command once, and leaves its exit code to the caller.
    pub(super) fn stream(
        &self,
        arguments: &[&str],
        input: Option<File>,
        output: &mut (dyn Write + Send),
    ) -> Result<CommandExit> {
        self.launcher.run(Invocation { input, ..self.invocation(arguments) }, output)
    }

    /// The command line and variables for git with these arguments.
    pub(super) fn invocation(&self, arguments: &[&str]) -> Invocation {
        let mut settings = SETTINGS.to_vec();
        settings.extend(self.settings.iter().map(String::as_str));
        if !self.runs_hooks {
            settings.push("core.hooksPath=/dev/null");
        }
        let mut argv = vec![OsString::from("git")];
        for setting in settings {
            argv.extend(["-c".into(), setting.into()]);
        }
        argv.extend(arguments.iter().map(OsString::from));

        let mut variables = vec![("LANGUAGE".into(), "en".into())];
        variables.extend(Git::NO_PROMPTS.map(|(name, value)| (name.into(), value.into())));
        variables.extend(self.variables.iter().cloned());
        Invocation { argv, directory: self.directory.clone(), variables, input: None }
    }
}

impl GitFailure {
    fn new(arguments: &[&str], exit: CommandExit, output: &[u8]) -> GitFailure {
        let message = format!("{}\n{}", exit.errors, String::from_utf8_lossy(output));
        GitFailure {
            verb: arguments[0].to_owned(),
            code: exit.code,
            message: message.trim().to_owned(),
            met_a_lock: SIGNS_OF_A_LOCK.iter().any(|sign| exit.errors.contains(sign)),
        }
    }
}

impl fmt::Display for GitFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.message.is_empty() {
            return write!(f, "`git {}` failed, and gave no reason.", self.verb);
        }
        write!(f, "`git {}` failed: {}", self.verb, self.message)
    }
}

/// A writer that keeps only the start of what it is given.
pub(super) struct BoundedBuffer {
    bytes: Vec<u8>,
    is_cut: bool,
    bytes_max: usize,
}

impl BoundedBuffer {
    fn new(bytes_max: usize) -> BoundedBuffer {
        BoundedBuffer { bytes: Vec::new(), is_cut: false, bytes_max }
    }
}

impl Write for BoundedBuffer {
    fn write(&mut self, piece: &[u8]) -> std::io::Result<usize> {
        let room = self.bytes_max - self.bytes.len();
        self.is_cut |= piece.len() > room;
        self.bytes.extend(&piece[..piece.len().min(room)]);
        Ok(piece.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// Runs a command again while another git is in its way, and returns what it printed.
pub(super) fn retry_on_a_lock(
    arguments: &[&str],
    run: impl Fn(&mut BoundedBuffer) -> Result<CommandExit>,
) -> Result<Vec<u8>> {
    let run_once = || {
        let mut output = BoundedBuffer::new(OUTPUT_BYTES_MAX);
        let exit = run(&mut output)?;
        ensure!(!output.is_cut, "`git {}` printed more than Relay can take.", arguments[0]);
        if exit.code != 0 {
            bail!(GitFailure::new(arguments, exit, &output.bytes));
        }
        Ok(output.bytes)
    };
    let backoff = ExponentialBuilder::new()
        .with_min_delay(FIRST_PAUSE)
        .with_max_times(RETRIES_ON_A_LOCK)
        .with_jitter();
    let met_a_lock = |error: &anyhow::Error| {
        error.downcast_ref::<GitFailure>().is_some_and(|failure| failure.met_a_lock)
    };
    run_once.retry(backoff).when(met_a_lock).call()
}

/// The fields of output that was asked for with `-z`.
pub(super) fn fields(output: &str) -> impl Iterator<Item = &str> {
    output.split('\0').filter(|field| !field.is_empty())
}

/// The same for paths, which need not be UTF-8.
pub(super) fn byte_fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|field| !field.is_empty())
}

/// Reads an object's full id for git2, whose own parser takes every id for SHA-1.
pub(super) fn object_id(digits: &str) -> Result<git2::Oid> {
    Ok(git2::Oid::from_bytes(&hex::decode(digits)?)?)
}

pub(super) fn lines(output: &str) -> Vec<String> {
    output.lines().map(str::to_owned).collect()
}

/// A temporary file with the input for a command, if there is any.
pub(super) fn input_file(bytes: &[u8]) -> Result<Option<File>> {
    if bytes.is_empty() {
        return Ok(None);
    }
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(Some(file))
}
