//! Runs the `git` program, so that the person's own configuration, keys and filters apply.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};

/// Besides locks, git stumbles on a worktree that is being added or removed at that moment.
const SIGNS_OF_A_RACE: [&str; 4] =
    [".lock': File exists", "cannot lock ref", "bad object worktrees/", "/commondir"];
const TRIES_ON_A_LOCK: u32 = 8;
const FIRST_PAUSE: Duration = Duration::from_millis(40);

#[derive(Clone, Debug)]
pub struct Git {
    directory: PathBuf,
    runs_hooks: bool,
    settings: Vec<String>,
}

impl Git {
    /// These would point git at some other repository than the one that it is run in.
    pub const REDIRECTING_VARIABLES: [&str; 5] =
        ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"];

    /// Nobody is there to answer, so anything that would ask must fail instead.
    pub const NO_PROMPTS: [(&str, &str); 4] = [
        ("GIT_TERMINAL_PROMPT", "0"),
        ("GIT_EDITOR", "true"),
        ("SSH_ASKPASS", "false"),
        ("SSH_ASKPASS_REQUIRE", "force"),
    ];

    pub fn at(directory: &Path) -> Git {
        Git { directory: directory.to_owned(), runs_hooks: false, settings: Vec::new() }
    }

    /// Hooks are for what is done in the person's name, not for Relay's housekeeping.
    pub fn with_hooks(self) -> Git {
        Git { runs_hooks: true, ..self }
    }

    /// Adds a `name=value` of configuration.
    pub fn configured(mut self, setting: impl Into<String>) -> Git {
        self.settings.push(setting.into());
        self
    }

    /// Returns what git printed, less the last newline. The error holds git's own words.
    pub fn run(&self, arguments: &[impl AsRef<OsStr>]) -> Result<String> {
        let mut tries = 0;
        loop {
            let output = self
                .command(arguments)
                .output()
                .context("Could not run `git`. Install it, or put it on PATH")?;
            let [stdout, stderr] =
                [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
            if output.status.success() {
                return Ok(stdout.strip_suffix('\n').unwrap_or(&stdout).to_owned());
            }
            tries += 1;
            let met_a_lock = SIGNS_OF_A_RACE.iter().any(|sign| stderr.contains(sign));
            if !met_a_lock || tries == TRIES_ON_A_LOCK {
                let verb = arguments.first().map(|verb| verb.as_ref().to_string_lossy());
                bail!(
                    "`git {}` failed: {}",
                    verb.unwrap_or_default(),
                    format!("{stderr}\n{stdout}").trim()
                );
            }
            std::thread::sleep(FIRST_PAUSE * 2u32.pow(tries - 1));
        }
    }

    pub fn succeeds(&self, arguments: &[&str]) -> bool {
        self.run(arguments).is_ok()
    }

    pub fn is_ancestor(&self, older: &str, newer: &str) -> bool {
        older == newer || self.succeeds(&["merge-base", "--is-ancestor", older, newer])
    }

    pub(super) fn head_uses_lfs(&self) -> bool {
        let (rule, files) = ("^[^#]*filter=lfs", ":(glob)**/.gitattributes");
        self.succeeds(&["grep", "--quiet", "-E", rule, "HEAD", "--", files])
    }

    pub(super) fn command(&self, arguments: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new("git");
        if !self.runs_hooks {
            command.args(["-c", "core.hooksPath=/dev/null"]);
        }
        // Maintenance would detach and outlive the job, and refs and objects must survive a power cut.
        command.args([
            "-c",
            "maintenance.auto=false",
            "-c",
            "gc.auto=0",
            "-c",
            "core.fsync=committed",
        ]);
        command.args(["-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=120"]);
        command.args(self.settings.iter().flat_map(|setting| ["-c", setting]));
        command
            .args(arguments)
            .current_dir(&self.directory)
            .envs(Self::NO_PROMPTS)
            .env("LANGUAGE", "en");
        for variable in Self::REDIRECTING_VARIABLES {
            command.env_remove(variable);
        }
        // In a group of its own, so that the Ctrl-C which drains a runner does not cut it short.
        command.stdin(Stdio::null()).process_group(0);
        command
    }
}

/// The fields of output that was asked for with `-z`.
pub fn fields(output: &str) -> impl Iterator<Item = &str> {
    output.split('\0').filter(|field| !field.is_empty())
}
