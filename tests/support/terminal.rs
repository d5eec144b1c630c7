//! Types commands as a person would, and compares the transcript with a snapshot.
//!
//! The snapshots are in `tests/cli/snapshots`, each named after its test.
//! `INSTA_UPDATE=always scripts/test cli::` rewrites them.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;

use relay::board::Board;
use relay::model::api::views::BuildInfo;

use super::sandbox::{CommandOutput, TestSandbox};
use super::world::reap_and_schedule;

/// A length of time, as Relay words it.
const DURATION: &str = r"\d+(?:\.\d)?[smhd](?: \d+[smh])?";

/// A shell in a test's repository, with only the test's variables and with `relay` on its `PATH`.
pub struct Terminal {
    variables: BTreeMap<String, String>,
    directory: PathBuf,
    /// A board with no timers of its own, which is scheduled after each command.
    board: Option<Arc<Board>>,
    transcript: String,
    settings: insta::Settings,
}

/// Compares a terminal's transcript with the snapshot that is named after the calling test.
macro_rules! assert_transcript {
    ($terminal:expr) => {{
        let (settings, transcript) = $terminal.finish();
        settings.bind(|| insta::assert_snapshot!(transcript));
    }};
}
pub(crate) use assert_transcript;

impl Terminal {
    pub fn new(sandbox: &TestSandbox) -> Terminal {
        sandbox.install_relay();
        let mut settings = insta::Settings::new();
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        let mut terminal = Terminal {
            variables: sandbox.env.clone(),
            directory: sandbox.repo.clone(),
            board: None,
            transcript: String::new(),
            settings,
        };
        terminal.hide_what_differs_from_run_to_run(sandbox);
        terminal
    }

    /// Has the board scheduled and reaped after each command.
    pub fn with_timers_for(mut self, board: &Arc<Board>) -> Terminal {
        self.board = Some(Arc::clone(board));
        self
    }

    /// Replaces each match in the transcript, for a value that differs only in this test.
    pub fn replace(&mut self, pattern: &str, replacement: &str) {
        self.settings.add_filter(pattern, replacement);
    }

    /// Sets a variable for the commands that follow.
    pub fn set(&mut self, name: &str, value: &str) {
        self.variables.insert(name.to_owned(), value.to_owned());
    }

    /// Runs each line in a shell of its own. A line that ends in `\` goes on in the next, and one
    /// that begins with `#` is a remark for whoever reads the snapshot.
    pub fn run(&mut self, script: &str) {
        let mut command = String::new();
        for line in script.lines().map(str::trim).filter(|line| !line.is_empty()) {
            if line.starts_with('#') {
                self.transcript += &format!("{line}\n");
            } else if line.ends_with('\\') {
                command += &format!("{line}\n    ");
            } else {
                command += line;
                self.run_command(&std::mem::take(&mut command));
            }
        }
    }

    /// Starts a command that serves for ever, and stops it once it has printed a line with
    /// `last_words`. Its log, on standard error, is left out.
    pub fn run_until(&mut self, command: &str, last_words: &str) {
        let log = self.directory.join("../server.log");
        let mut shell = self.shell(&format!("exec {command}"));
        shell.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(File::create(&log).unwrap());
        let mut server = shell.spawn().unwrap();
        let mut printed = String::new();
        let mut stdout = BufReader::new(server.stdout.take().unwrap());
        while !printed.contains(last_words) && stdout.read_line(&mut printed).unwrap() > 0 {}
        server.kill().unwrap();
        server.wait().unwrap();
        let log = std::fs::read_to_string(log).unwrap();
        assert!(printed.contains(last_words), "{command} ended early:\n{printed}{log}");
        self.transcript += &format!("$ {command}\n{printed}[still running]\n\n");
    }

    /// The filters and the transcript, for [`assert_transcript`].
    pub fn finish(self) -> (insta::Settings, String) {
        (self.settings, self.transcript)
    }

    fn run_command(&mut self, command: &str) {
        let ran = CommandOutput::of(self.shell(command), "");
        self.transcript += &format!("$ {command}\n");
        self.record("", &ran.stdout);
        self.record("[stderr] ", &ran.stderr);
        if ran.code != 0 {
            self.transcript += &format!("[exit {}]\n", ran.code);
        }
        self.transcript.push('\n');
        if let Some(board) = &self.board {
            reap_and_schedule(board);
        }
    }

    fn record(&mut self, prefix: &str, output: &str) {
        for line in output.split_inclusive('\n') {
            self.transcript += if line == "\n" { prefix.trim_end() } else { prefix };
            self.transcript += line;
        }
        if !output.is_empty() && !output.ends_with('\n') {
            self.transcript += "[no newline]\n";
        }
    }

    fn shell(&self, command: &str) -> Command {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", command]).current_dir(&self.directory);
        shell.env_clear().envs(&self.variables);
        shell
    }

    fn hide_what_differs_from_run_to_run(&mut self, sandbox: &TestSandbox) {
        let folder = sandbox.path("").canonicalize().unwrap();
        self.replace(&regex::escape(folder.to_str().unwrap()), "[folder]");
        self.replace(r"\b127\.\d+\.\d+\.\d+:[1-9]\d{4}\b", "[address]");
        self.replace(r"\b(rly_[a-z]+_)[0-9a-f]{48}\b", "$1[secret]");
        self.replace(r"(?m)^(\[stderr\]) \d\d:\d\d:\d\d ", "$1 [time] ");
        let version = regex::escape(&BuildInfo::of_this_build().version);
        self.replace(&format!(r"\b{version} \(\w+\)"), "[version] ([commit])");
        self.replace(&format!(r"\bversion {version}\b"), "version [version]");

        // The command line works these ages out from the real clock.
        self.replace(&format!("(?m)(, for ){DURATION}$"), "$1[age]");
        self.replace(&format!("(last seen ){DURATION}( ago)"), "$1[age]$2");
        self.replace(&format!("(  (?:queued|claimed)  +){DURATION}(  )? *"), "$1[age]$2");
    }
}
