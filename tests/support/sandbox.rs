//! A private home, a repository, and the built binary run in a sealed environment.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use super::{eventually, wait_until};

pub const RELAY: &str = env!("CARGO_BIN_EXE_relay");

/// The only programs on a test's `PATH`, so that no agent CLI of this machine is ever started.
const TOOLS: &str = "git sh cat cp ls rm mv mkdir touch grep sed tr head tail sleep env basename \
                     dirname setsid yes wc chmod ln true false uname bash sort seq";

/// A temporary folder for one test, and the variables of the commands that it runs.
///
/// The folder is `$SANDBOX`. It holds `home`, `repo`, `bin`, which is the `PATH`, and `shared`, in which
/// a test and its jobs leave files for each other as `$SHARED`.
pub struct TestSandbox {
    folder: TempDir,
    /// Where commands run.
    pub repo: PathBuf,
    pub env: BTreeMap<String, String>,
}

/// The exit code and the output of a command that has ended.
pub struct CommandOutput {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A process in the background. It is killed when dropped, and shows its output if the test fails.
pub struct Process {
    child: Child,
    output: PathBuf,
}

impl TestSandbox {
    /// Makes one whose repository has a commit.
    pub fn new() -> TestSandbox {
        TestSandbox::empty_in(&std::env::temp_dir()).with_a_commit()
    }

    /// Makes one in a given folder, with a repository that has no commit.
    pub fn empty_in(parent: &Path) -> TestSandbox {
        let folder = tempfile::Builder::new().prefix("relay-test-").tempdir_in(parent).unwrap();
        let top = folder.path().to_str().unwrap().to_owned();
        let repo = folder.path().join("repo");
        let mut sandbox = TestSandbox { folder, repo, env: BTreeMap::new() };
        for name in ["home", "repo", "bin", "shared"] {
            std::fs::create_dir(sandbox.path(name)).unwrap();
        }
        for tool in TOOLS.split_whitespace() {
            sandbox.add_tool(tool);
        }
        sandbox.set("SANDBOX", &top);
        sandbox.set("HOME", &format!("{top}/home"));
        sandbox.set("PATH", &format!("{top}/bin"));
        sandbox.set("SHARED", &format!("{top}/shared"));
        sandbox.set("GIT_CONFIG_NOSYSTEM", "1");
        sandbox.set("TZ", "UTC");
        sandbox.write("home/.gitconfig", "[user]\nname = Tester\nemail = tester@example.com\n");
        sandbox.sh("git init --quiet --initial-branch main");
        sandbox
    }

    /// Commits `shared.txt`, and a `test.sh` that passes unless a `.txt` file says BUG.
    pub fn with_a_commit(self) -> TestSandbox {
        self.write("repo/test.sh", "! grep -r --include=*.txt BUG .\n");
        self.write("repo/shared.txt", "one\n");
        self.sh("git add -A; git commit -qm First");
        self
    }

    /// Adds `remote.git` as the repository's `origin`.
    pub fn with_a_remote(self) -> TestSandbox {
        self.sh("
            git clone --quiet --bare . ../remote.git
            git remote add origin ../remote.git
            git fetch --quiet origin");
        self
    }

    /// Gives the remote a branch `release/2.2` with `version.txt`, and then its main `newer.txt`.
    pub fn with_a_release_branch(self) -> TestSandbox {
        self.sh("
            git clone --quiet ../remote.git ../releaser
            cd ../releaser
            git switch --quiet --create release/2.2
            echo 2.2 > version.txt; git add -A; git commit -qm 'Release 2.2'
            git switch --quiet main
            touch newer.txt; git add -A; git commit -qm Newer
            git push --quiet origin main release/2.2");
        self
    }

    /// The path of a file in the test's folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Writes a file in the test's folder, and returns its path.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self.path(name).to_str().unwrap().to_owned()
    }

    /// Reads a file in the test's folder, which must be there.
    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        match std::fs::read(self.path(name)) {
            Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
            Err(error) => panic!("{name} cannot be read: {error}"),
        }
    }

    /// Reads a file that a job may not have made yet.
    pub fn read_so_far(&self, name: &str) -> String {
        if self.path(name).exists() { self.read(name) } else { String::new() }
    }

    /// The files under a folder that hold some text. Links are not followed.
    #[track_caller]
    pub fn files_holding(&self, folder: &str, text: &str) -> Vec<PathBuf> {
        let mut files = Vec::new();
        list_files(&self.path(folder), &mut files);
        assert!(!files.is_empty(), "{folder} has no files to search");
        files.retain(|file| match std::fs::read(file) {
            Ok(bytes) => memchr::memmem::find(&bytes, text.as_bytes()).is_some(),
            Err(error) if error.kind() == ErrorKind::NotFound => false,
            Err(error) => panic!("{file:?} cannot be searched: {error}"),
        });
        files
    }

    /// Checks that no file under a folder holds a secret. `control` is some text that one does hold.
    #[track_caller]
    pub fn assert_not_stored(&self, folder: &str, secret: &str, control: &str) {
        assert!(!self.files_holding(folder, control).is_empty(), "the search missed {control:?}");
        assert_eq!(self.files_holding(folder, secret), Vec::<PathBuf>::new(), "{secret}");
    }

    /// Sets a variable for later commands.
    pub fn set(&mut self, name: &str, value: &str) {
        self.env.insert(name.to_owned(), value.to_owned());
    }

    /// Lets the jobs of a clone's runner write `$SHARED`, whatever else its settings say.
    pub fn allow_the_shared_folder(&self, clone: &Path) {
        let file = clone.join(".relay/runner.json");
        let mut config = super::loose_json(&std::fs::read_to_string(&file).unwrap_or("{}".into()));
        if config["allow"]["write"].is_null() {
            config["allow"]["write"] = serde_json::json!(["$SHARED"]);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, config.to_string()).unwrap();
            self.write("home/.config/git/ignore", "/.relay/runner.json\n");
        }
    }

    /// Puts the built binary on the `PATH`, unless a test has put another build there.
    pub fn install_relay(&self) {
        if !self.path("bin/relay").exists() {
            std::os::unix::fs::symlink(RELAY, self.path("bin/relay")).unwrap();
        }
    }

    /// Puts one of this machine's programs on the test's `PATH`.
    pub fn add_tool(&self, name: &str) {
        std::os::unix::fs::symlink(find(name), self.path("bin").join(name)).unwrap();
    }

    /// A command in the repository, with only the test's variables.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.repo).env_clear().envs(&self.env);
        command
    }

    /// Runs a shell script that must succeed, and returns its output.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        CommandOutput::of(self.command("/bin/sh", &["-ec", script]), "").succeeded(script)
    }

    /// Runs `relay`, however it ends.
    pub fn relay(&self, arguments: &[&str]) -> CommandOutput {
        CommandOutput::of(self.command(RELAY, arguments), "")
    }

    /// Runs `relay`, which must succeed, and returns its output.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        self.relay(arguments).succeeded(&arguments.join(" "))
    }

    /// Runs `relay` with `--json`, and returns the data.
    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[arguments, &["--json"]].concat())).unwrap()
    }

    /// Runs `relay`, which must exit 1, and returns its error.
    #[track_caller]
    pub fn fails(&self, arguments: &[&str]) -> String {
        let ran = self.relay(arguments);
        assert_eq!(ran.code, 1, "{arguments:?}: {}{}", ran.stdout, ran.stderr);
        ran.stderr.trim().to_owned()
    }

    /// Starts `relay` in the background.
    pub fn spawn(&self, arguments: &[&str]) -> Process {
        self.spawn_command(self.command(RELAY, arguments))
    }

    /// Starts any command in the background.
    pub fn spawn_command(&self, mut command: Command) -> Process {
        let output = tempfile::Builder::new().suffix(".out").tempfile_in(&self.folder).unwrap();
        let (file, output) = output.keep().unwrap();
        command.stdin(Stdio::null()).stdout(file.try_clone().unwrap()).stderr(file);
        Process { child: command.spawn().unwrap(), output }
    }

    #[track_caller]
    pub fn wait_for_file(&self, name: &str) {
        wait_until(&format!("{name} exists"), || self.path(name).exists());
    }
}

impl CommandOutput {
    /// Runs a command to its end, with this on its standard input.
    pub fn of(mut command: Command, input: &str) -> CommandOutput {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // A command need not read its input.
        child.stdin.take().unwrap().write_all(input.as_bytes()).ok();
        let output = child.wait_with_output().unwrap();
        CommandOutput {
            code: output.status.code().unwrap_or(-1),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    /// Checks that it exited 0, and returns its output.
    #[track_caller]
    pub fn succeeded(self, what: &str) -> String {
        assert_eq!(self.code, 0, "{what}: {}{}", self.stdout, self.stderr);
        self.stdout.trim_end().to_owned()
    }
}

impl Process {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// What it has printed so far, on both streams.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.output).unwrap_or_default()).into_owned()
    }

    /// Waits until it has printed these words, and returns all that it has printed.
    #[track_caller]
    pub fn wait_for(&mut self, words: &str) -> String {
        wait_until(&format!("it printed {words:?}"), || {
            // Asked first, so that its last words are read before it is taken to have had none.
            let was_running = self.is_running();
            let has_printed = self.output().contains(words);
            assert!(has_printed || was_running, "it ended without printing {words:?}");
            has_printed
        });
        self.output()
    }

    /// Waits for the first URL that it prints.
    #[track_caller]
    pub fn url(&mut self) -> String {
        let start = self.wait_for("http://").find("http://").unwrap();
        eventually("the whole URL is printed", || {
            let output = self.output();
            let (url, _) = output[start..].split_once([' ', '\n', ','])?;
            Some(url.to_owned())
        })
    }

    /// The most memory that it has held so far.
    pub fn peak_memory_mib(&self) -> u64 {
        let process = procfs::process::Process::new(self.id().cast_signed()).unwrap();
        process.status().unwrap().vmhwm.unwrap() / 1024
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    /// Asks it to stop, and waits for its exit code.
    #[track_caller]
    pub fn stop(&mut self) -> Option<i32> {
        self.signal(Signal::TERM);
        self.exit_code()
    }

    /// Waits for it to end.
    #[track_caller]
    pub fn exit_code(&mut self) -> Option<i32> {
        eventually("it has ended", || self.child.try_wait().unwrap()).code()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!(
                "--- process {} printed:\n{}",
                self.id(),
                relay::model::text::tail(&self.output(), 8000)
            );
        }
    }
}

/// A loopback address that no other test has, with port 0.
///
/// It has a host of its own, so that no other test can take the port while a daemon restarts.
pub fn loopback() -> String {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let number = NEXT.fetch_add(1, Ordering::Relaxed);
    format!("127.{}.{}.{}:0", 1 + std::process::id() % 250, number / 250, 1 + number % 250)
}

/// Collects the plain files under a folder, in which a process of the test may be at work.
fn list_files(folder: &Path, files: &mut Vec<PathBuf>) {
    let entries = match folder.read_dir() {
        Err(error) if error.kind() == ErrorKind::NotFound => return,
        entries => entries.unwrap(),
    };
    for entry in entries {
        let path = entry.unwrap().path();
        if path.is_symlink() {
            continue;
        }
        if path.is_dir() {
            list_files(&path, files);
        } else if path.is_file() {
            files.push(path);
        }
    }
}

fn find(tool: &str) -> PathBuf {
    relay::runner::sandbox::find_program(tool).unwrap_or_else(|| panic!("the tests need {tool}"))
}
