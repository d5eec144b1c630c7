//! A daemon and its runners as real processes, with a scripted agent.

use std::ops::Deref;

use serde_json::{Value, json};

use super::http::Api;
use super::sandbox::{Process, RELAY, Sandbox, loopback};
use super::world::World;
use super::{eventually, template_with};

pub const ADMIN_KEY: &str = "admin-key-for-the-tests";

/// Runs the card's description as a shell script, with these helpers. `$node` is the node's key,
/// and the prompt is in `$prompt`, and in the sandbox as `prompts/REF-NODE`.
const AGENT: &str = r#"
node=$(basename "$(dirname "$RELAY_NODE_OUTCOME")")
prompt=$(cat)
mkdir -p "$SHARED/prompts"
printf '%s' "$prompt" > "$SHARED/prompts/$RELAY_REF-$node"
told() { case $prompt in *Findings*"$1"* | *Guidance*"$1"*) true;; *) false;; esac; }
hold() { touch "$SHARED/$1.reached"; until [ -e "$SHARED/$1.go" ]; do sleep 0.02; done; }
finish() { git add -A && git commit -qm "Work of $node" && relay outcome succeeded --detail "Did $node."; }
eval "$(relay card "$RELAY_REF" --field description)"
"#;

pub struct Team {
    pub daemon: Process,
    pub url: String,
    pub sandbox: Sandbox,
}

pub fn built_in(name: &str) -> Value {
    json!(relay::model::board::builtin::template(name).unwrap())
}

/// Writes the template into the sandbox with the scripted agent and a test command.
pub fn scripted(sandbox: &Sandbox, mut template: Value) -> String {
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
        Team::serve(Sandbox::new(), built_in("simple"))
    }

    pub fn simple_with_a_remote() -> Team {
        Team::serve(Sandbox::new().with_a_remote(), built_in("simple"))
    }

    pub fn with_flow(flow: Value) -> Team {
        Team::serve(Sandbox::new(), template_with(flow))
    }

    pub fn serve(mut sandbox: Sandbox, template: Value) -> Team {
        sandbox.set("RELAY_ADMIN_KEY", ADMIN_KEY);
        let template = scripted(&sandbox, template);
        Team::start(sandbox, &["--template", &template])
    }

    /// The board that is already in the sandbox's `data`.
    pub fn reopen(sandbox: Sandbox) -> Team {
        Team::start(sandbox, &[])
    }

    /// A copy of a board that was made in this process.
    pub fn serve_a_copy_of(world: &World) -> Team {
        let sandbox = Sandbox::new();
        sandbox.sh(&format!("cp -r {} ../data", world.folder.path().display()));
        Team::reopen(sandbox)
    }

    /// Its data is on a file system of that size, which only the daemon sees.
    pub fn on_a_disk_of(size: &str) -> Team {
        let mut sandbox = Sandbox::new();
        ["unshare", "nsenter", "mount"].iter().for_each(|tool| sandbox.add_tool(tool));
        sandbox.set("RELAY_ADMIN_KEY", ADMIN_KEY);
        let (template, listen) = (scripted(&sandbox, built_in("simple")), loopback());
        let script = format!(
            "mkdir ../disk && mount -t tmpfs -o size={size} tmpfs ../disk && exec '{RELAY}' serve --data ../disk/data --listen {listen} --template {template}"
        );
        let daemon =
            sandbox.spawn_command(sandbox.command("unshare", &["-Urm", "sh", "-c", &script]));
        Team::around(sandbox, daemon)
    }

    fn start(sandbox: Sandbox, flags: &[&str]) -> Team {
        let daemon = sandbox
            .spawn(&[&["serve", "--data", "../data", "--listen", &loopback()], flags].concat());
        Team::around(sandbox, daemon)
    }

    fn around(mut sandbox: Sandbox, mut daemon: Process) -> Team {
        let url = daemon.url();
        sandbox.set("RELAY_URL", &url);
        sandbox.set("RELAY_API_KEY", ADMIN_KEY);
        Team { daemon, url, sandbox }
    }

    pub fn restart_the_daemon(&mut self) {
        self.daemon.kill();
        self.daemon = self.spawn(&[
            "serve",
            "--data",
            "../data",
            "--listen",
            self.url.trim_start_matches("http://"),
        ]);
        self.daemon.url();
    }

    pub fn runner(&self) -> Process {
        self.allow_the_shared_folder(&self.repo);
        self.spawn(&["start"])
    }

    /// In a clone of the remote, which is made if need be, as if on a machine of its own.
    pub fn runner_in(&self, clone: &str) -> Process {
        self.runner_through(clone, &self.url)
    }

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

    pub fn api(&self) -> Api {
        Api { url: self.url.clone(), key: Some(ADMIN_KEY.to_owned()) }
    }
}

impl Deref for Team {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Sandbox {
    /// Puts a card in Next up whose description is what the scripted agent does.
    #[track_caller]
    pub fn card(&self, title: &str, script: &str) -> String {
        self.ok(&["create", title, "--stage", "Next up", "--description", script, "--field", "ref"])
    }

    /// Waits until the card is done or needs a person, and checks which: `Code:Review in_review`.
    #[track_caller]
    pub fn rests(&self, card: &str, expected: &str) -> Value {
        let view: Value =
            serde_json::from_str(&self.relay(&["wait", card, "--timeout", "120", "--json"]).stdout)
                .unwrap_or_default();
        let place = format!(
            "{} {}",
            view["stage"].as_str().unwrap_or("?"),
            view["status"].as_str().unwrap_or("?")
        );
        assert_eq!(place, expected, "\n{}\n{}", self.ok(&["card", card]), self.ok(&["logs", card]));
        view
    }

    #[track_caller]
    pub fn approve_and_land(&self, card: &str) -> Value {
        self.rests(card, "Code:Review in_review");
        self.ok(&["approve", card]);
        self.rests(card, "Done ready")
    }

    /// Every attempt of every run, oldest first.
    pub fn attempts(&self, card: &str) -> Vec<Value> {
        let runs = self.json(&["runs", card]);
        runs.as_array()
            .unwrap()
            .iter()
            .rev()
            .flat_map(|run| run["node_executions"].as_array().unwrap().clone())
            .collect()
    }

    /// Such as `implement:succeeded tests:failed`.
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

    pub fn last_detail(&self, card: &str) -> String {
        self.attempts(card).last().unwrap()["detail"].as_str().unwrap_or_default().to_owned()
    }

    #[track_caller]
    pub fn wait_until_no_tree_is_left(&self) {
        eventually("the worktrees are gone", || {
            (self.sh("git worktree list").lines().count() == 1).then_some(())
        });
    }
}
