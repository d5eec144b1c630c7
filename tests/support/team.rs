//! A daemon and its runners as real processes, with a scripted agent.

use std::ops::Deref;

use serde_json::{Value, json};

use super::http::Api;
use super::sandbox::{Process, RELAY, TestSandbox, loopback};

use super::{template_with, wait_until};

pub const ADMIN_KEY: &str = "admin-key-for-the-tests";

/// The scripted agent, which runs its card's description as a shell script.
///
/// That script has the node's key in `$node` and the prompt in `$prompt`, which is also kept as
/// `shared/prompts/REF-NODE`. It may use these functions:
///
/// - `told WORDS` succeeds if the prompt's findings or guidance have the words.
/// - `hold NAME` makes `shared/NAME.reached`, and waits for the test to make `shared/NAME.go`.
/// - `finish` commits everything, and declares success.
const AGENT: &str = r#"
node=$(basename "$(dirname "$RELAY_NODE_OUTCOME")")
prompt=$(cat)
mkdir -p "$SHARED/prompts"
printf '%s' "$prompt" > "$SHARED/prompts/$RELAY_REF-$node"
told() {
    case $(printf '%s' "$prompt" | sed '/^# Card /,/^# Where you work/d') in
        *Findings*"$1"* | *Guidance*"$1"*) true;;
        *) false;;
    esac
}
hold() {
    touch "$SHARED/$1.reached"
    until [ -e "$SHARED/$1.go" ]; do sleep 0.02; done
}
finish() {
    git add -A && git commit -qm "Work of $node" && relay outcome succeeded --detail "Did $node."
}
eval "$(relay card "$RELAY_REF" --field description)"
"#;

/// A team's board: a real daemon, and a repository in which commands reach it as the admin.
pub struct Team {
    pub daemon: Process,
    pub url: String,
    pub sandbox: TestSandbox,
}

/// A built-in template, as JSON that a test may change.
pub fn built_in(name: &str) -> Value {
    json!(relay::model::board::builtin::template(name).unwrap())
}

/// The template `simple`, with another shell line in the node that lands a card.
pub fn simple_landing_with(line: &str) -> Value {
    let mut template = built_in("simple");
    let land = &mut template["flows"][1]["nodes"][2];
    assert_eq!(land["key"], "land");
    land["run"] = json!(line);
    template
}

/// Writes a template to a file, with the scripted agent and a test command, and returns its path.
pub fn scripted(sandbox: &TestSandbox, mut template: Value) -> String {
    let command = format!("sh {}", sandbox.write("shared/agent.sh", AGENT));
    if template["harnesses"].as_array().is_none_or(Vec::is_empty) {
        template["harnesses"] = json!([{"key": "script", "command": command}]);
    }
    if template["settings"].get("verify_command").is_none() {
        template["settings"]["verify_command"] = json!("sh test.sh");
    }
    sandbox.write("template.json", template.to_string())
}

impl Team {
    pub fn simple() -> Team {
        Team::serve(TestSandbox::new(), built_in("simple"))
    }

    pub fn simple_with_a_remote() -> Team {
        Team::serve(TestSandbox::new().with_a_remote(), built_in("simple"))
    }

    pub fn with_flow(flow: Value) -> Team {
        Team::serve(TestSandbox::new(), template_with(flow))
    }

    /// Starts a daemon on a new board, which has the scripted agent.
    pub fn serve(mut sandbox: TestSandbox, template: Value) -> Team {
        sandbox.set("RELAY_ADMIN_KEY", ADMIN_KEY);
        let template = scripted(&sandbox, template);
        Team::start(sandbox, &["--template", &template])
    }

    /// Starts a daemon on the board that is already in the folder `data`.
    pub fn reopen(sandbox: TestSandbox) -> Team {
        Team::start(sandbox, &[])
    }

    /// Starts a daemon whose data is on a file system of that size, which only the daemon sees.
    pub fn on_a_disk_of(size: &str) -> Team {
        let mut sandbox = TestSandbox::new();
        for tool in ["unshare", "nsenter", "mount"] {
            sandbox.add_tool(tool);
        }
        sandbox.set("RELAY_ADMIN_KEY", ADMIN_KEY);
        let template = scripted(&sandbox, built_in("simple"));
        let listen = loopback();
        let script = format!(
            "mkdir ../disk
            mount -t tmpfs -o size={size} tmpfs ../disk
            exec '{RELAY}' serve --data ../disk/data --listen {listen} --template {template}"
        );
        let daemon =
            sandbox.spawn_command(sandbox.command("unshare", &["-Urm", "sh", "-ec", &script]));
        Team::signed_in_to(sandbox, daemon)
    }

    fn start(sandbox: TestSandbox, flags: &[&str]) -> Team {
        let daemon = sandbox
            .spawn(&[&["serve", "--data", "../data", "--listen", &loopback()], flags].concat());
        Team::signed_in_to(sandbox, daemon)
    }

    fn signed_in_to(mut sandbox: TestSandbox, mut daemon: Process) -> Team {
        let url = daemon.url();
        sandbox.set("RELAY_URL", &url);
        sandbox.set("RELAY_API_KEY", ADMIN_KEY);
        Team { daemon, url, sandbox }
    }

    /// Kills the daemon, if it is running, and starts it again at the same address.
    pub fn restart_the_daemon(&mut self) {
        self.daemon.kill();
        self.daemon = self.spawn(&["serve", "--data", "../data", "--listen", self.address()]);
        self.daemon.url();
    }

    /// As [`Team::restart_the_daemon`], under a limit such as `-n 512`.
    pub fn restart_the_daemon_under_ulimit(&mut self, limit: &str) {
        self.daemon.kill();
        let address = self.address();
        let serve =
            format!("ulimit {limit}; exec '{RELAY}' serve --data ../data --listen {address}");
        self.daemon = self.spawn_command(self.command("/bin/sh", &["-ec", &serve]));
        self.daemon.url();
    }

    /// The daemon's host and port.
    pub fn address(&self) -> &str {
        self.url.trim_start_matches("http://")
    }

    /// Starts a runner in the repository.
    pub fn runner(&self) -> Process {
        self.allow_the_shared_folder(&self.repo);
        self.spawn(&["start"])
    }

    /// Starts a runner in a clone of the remote, as if on a machine of its own.
    pub fn runner_in(&self, clone: &str) -> Process {
        self.runner_through(clone, &self.url)
    }

    /// As [`Team::runner_in`], for a runner that reaches the board at another URL.
    pub fn runner_through(&self, clone: &str, url: &str) -> Process {
        if !self.path(clone).exists() {
            self.sh(&format!("git clone --quiet $SANDBOX/remote.git ../{clone}"));
        }
        self.allow_the_shared_folder(&self.path(clone));
        let mut command = self.command(RELAY, &["start"]);
        command
            .current_dir(self.path(clone))
            .env("RELAY_URL", url)
            .env("XDG_DATA_HOME", self.path(&format!("{clone}-data")));
        self.spawn_command(command)
    }

    /// The API, with the admin's key.
    pub fn api(&self) -> Api {
        Api { url: self.url.clone(), key: Some(ADMIN_KEY.to_owned()) }
    }
}

impl Deref for Team {
    type Target = TestSandbox;

    fn deref(&self) -> &TestSandbox {
        &self.sandbox
    }
}

impl TestSandbox {
    /// Puts a card in Next up whose description is what the scripted agent does.
    #[track_caller]
    pub fn card(&self, title: &str, script: &str) -> String {
        self.ok(&["create", title, "--stage", "Next up", "--description", script, "--field", "ref"])
    }

    /// Waits until the card is done or needs a person, and checks which: `Code:Review in_review`.
    #[track_caller]
    pub fn rests(&self, card: &str, expected: &str) -> Value {
        let waited = self.relay(&["wait", card, "--timeout", "120", "--json"]);
        let Ok(view) = serde_json::from_str::<Value>(&waited.stdout) else {
            panic!(
                "{card} never reached {expected}. {}{}",
                waited.stderr,
                self.ok(&["logs", card])
            );
        };
        let place =
            format!("{} {}", view["stage"].as_str().unwrap(), view["status"].as_str().unwrap());
        assert_eq!(place, expected, "\n{}\n{}", self.ok(&["card", card]), self.ok(&["logs", card]));
        view
    }

    /// Waits for the review, approves it, and waits until the card is done.
    #[track_caller]
    pub fn approve_and_land(&self, card: &str) -> Value {
        self.rests(card, "Code:Review in_review");
        self.ok(&["approve", card]);
        self.rests(card, "Done ready")
    }

    /// Every attempt of every run, oldest first.
    pub fn attempts(&self, card: &str) -> Vec<Value> {
        let runs = self.json(&["runs", card]);
        let mut attempts = Vec::new();
        for run in runs.as_array().unwrap().iter().rev() {
            attempts.extend_from_slice(run["node_executions"].as_array().unwrap());
        }
        attempts
    }

    /// Each attempt and its outcome, such as `implement:succeeded tests:failed`.
    pub fn history(&self, card: &str) -> String {
        let step = |attempt: &Value| {
            format!(
                "{}:{}",
                attempt["node_key"].as_str().unwrap(),
                attempt["outcome"].as_str().unwrap_or("none")
            )
        };
        self.attempts(card).iter().map(step).collect::<Vec<_>>().join(" ")
    }

    /// The names at the top of the remote's `main`, one on each line.
    #[track_caller]
    pub fn files_on_the_remote(&self) -> String {
        self.sh("git -C ../remote.git ls-tree --name-only main")
    }

    /// What the card's last attempt reported.
    pub fn last_detail(&self, card: &str) -> String {
        self.attempts(card).last().unwrap()["detail"].as_str().unwrap_or_default().to_owned()
    }

    /// Whether the scripted agent has been started for any card.
    pub fn has_run_an_agent(&self) -> bool {
        self.path("shared/prompts").exists()
    }

    /// Waits until no card has a tree in the repository.
    #[track_caller]
    pub fn wait_until_no_tree_is_left(&self) {
        wait_until("the worktrees are gone", || self.sh("git worktree list").lines().count() == 1);
    }
}
