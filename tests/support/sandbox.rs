//! A private home, a repository, and the built binary run in a sealed environment.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use super::eventually;

pub const RELAY: &str = env!("CARGO_BIN_EXE_relay");

pub struct Sandbox {
    folder: TempDir,
    /// Where commands run.
    pub repo: PathBuf,
    pub env: BTreeMap<String, String>,
}

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// Killed when dropped. If the test has failed, its output is shown.
pub struct Process {
    child: Child,
    output: PathBuf,
}

impl Sandbox {
    /// The repository's tests pass unless a `.txt` file says BUG.
    pub fn new() -> Sandbox {
        Sandbox::empty_in(&std::env::temp_dir()).with_a_commit()
    }

    pub fn empty_in(parent: &Path) -> Sandbox {
        let folder = tempfile::Builder::new().prefix("relay-test-").tempdir_in(parent).unwrap();
        let [home, repo, bin, shared] =
            ["home", "repo", "bin", "shared"].map(|name| folder.path().join(name));
        [&home, &repo, &bin, &shared]
            .iter()
            .for_each(|folder| std::fs::create_dir(folder).unwrap());
        std::fs::write(
            home.join(".gitconfig"),
            "[user]\nname = Tester\nemail = tester@example.com\n",
        )
        .unwrap();
        // Links to just these keep any agent CLI that this machine has out of the tests.
        let tools = "git sh cat cp ls rm mv mkdir touch grep sed tr head tail sleep env basename dirname setsid \
                     yes wc chmod ln true false uname bash sort seq";
        for tool in tools.split_whitespace() {
            std::os::unix::fs::symlink(find(tool), bin.join(tool)).unwrap();
        }
        let env = [
            ("HOME", home.as_path()),
            ("PATH", &bin),
            ("SANDBOX", folder.path()),
            // Where a test and its jobs leave files for each other, if the runner allows it.
            ("SHARED", &shared),
            ("GIT_CONFIG_NOSYSTEM", Path::new("1")),
            ("TZ", Path::new("UTC")),
        ];
        let env =
            env.map(|(name, value)| (name.to_owned(), value.to_str().unwrap().to_owned())).into();
        let sandbox = Sandbox { folder, repo, env };
        sandbox.sh("git init --quiet --initial-branch main");
        sandbox
    }

    pub fn with_a_commit(self) -> Sandbox {
        self.sh("echo '! grep -r --include=*.txt BUG .' > test.sh; echo one > shared.txt; git add -A; git commit -qm First");
        self
    }

    pub fn with_a_remote(self) -> Sandbox {
        self.sh("git clone --quiet --bare . ../remote.git && git remote add origin ../remote.git && git fetch --quiet origin");
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self.path(name).to_str().unwrap().to_owned()
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.path(name)).unwrap_or_default()).into_owned()
    }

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

    pub fn add_tool(&self, name: &str) {
        std::os::unix::fs::symlink(find(name), self.path("bin").join(name)).unwrap();
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.repo).env_clear().envs(&self.env);
        command
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        Ran::of(self.command("/bin/sh", &["-ec", script]), "").succeeded(script)
    }

    pub fn relay(&self, arguments: &[&str]) -> Ran {
        Ran::of(self.command(RELAY, arguments), "")
    }

    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        self.relay(arguments).succeeded(&arguments.join(" "))
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[arguments, &["--json"]].concat())).unwrap()
    }

    /// Returns the error.
    #[track_caller]
    pub fn fails(&self, arguments: &[&str]) -> String {
        let ran = self.relay(arguments);
        assert_eq!(ran.code, 1, "{arguments:?}: {}{}", ran.stdout, ran.stderr);
        ran.stderr.trim().to_owned()
    }

    pub fn spawn(&self, arguments: &[&str]) -> Process {
        self.spawn_command(self.command(RELAY, arguments))
    }

    pub fn spawn_command(&self, mut command: Command) -> Process {
        let (file, output) = tempfile::Builder::new()
            .suffix(".out")
            .tempfile_in(self.folder.path())
            .unwrap()
            .keep()
            .unwrap();
        command.stdin(Stdio::null()).stdout(file.try_clone().unwrap()).stderr(file);
        Process { child: command.spawn().unwrap(), output }
    }

    #[track_caller]
    pub fn wait_for_file(&self, name: &str) {
        eventually(&format!("{name} exists"), || self.path(name).exists().then_some(()));
    }
}

impl Ran {
    pub fn of(mut command: Command, input: &str) -> Ran {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).ok();
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ran { code: output.status.code().unwrap_or(-1), stdout, stderr }
    }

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

    pub fn output(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.output).unwrap_or_default()).into_owned()
    }

    #[track_caller]
    pub fn wait_for(&mut self, words: &str) -> String {
        eventually(&format!("it printed {words:?}"), || {
            let has_ended = self.child.try_wait().unwrap().is_some();
            let output = Some(self.output()).filter(|output| output.contains(words));
            assert!(output.is_some() || !has_ended, "it ended without printing {words:?}");
            output
        })
    }

    /// The first URL that it prints.
    pub fn url(&mut self) -> String {
        eventually("a whole line is printed", || {
            self.wait_for("http://").contains('\n').then_some(())
        });
        let output = self.output();
        output[output.find("http://").unwrap()..].split([' ', '\n', ',']).next().unwrap().to_owned()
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

/// An address of its own, so that no other test can take the port while a daemon restarts.
pub fn loopback() -> String {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let number = NEXT.fetch_add(1, Ordering::Relaxed);
    format!("127.{}.{}.{}:0", 1 + std::process::id() % 250, number / 250, 1 + number % 250)
}

fn find(tool: &str) -> PathBuf {
    relay::runner::sandbox::find_program(tool).unwrap_or_else(|| panic!("the tests need {tool}"))
}
