//! A board in this process that answers over HTTP, and a stand-in for its runners.
//!
//! Its clock moves only when told to, and it has no timers. So what a command prints about it is the
//! same on every run.

use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use relay::model::protocol::RUNNER_VERSION;
use relay::server::Server;
use serde_json::{Value, json};

use super::http::Api;
use super::sandbox::{TestSandbox, loopback};
use super::team::{ADMIN_KEY, built_in};
use super::terminal::Terminal;
use super::world::World;
use super::{eventually, loose_json};

/// The address in the board's links. Nothing is ever sent to it.
const PUBLIC_URL: &str = "https://relay.example.com";

/// A board on a virtual clock, and a repository in which commands reach it as the admin Tester.
pub struct ServedBoard {
    pub sandbox: TestSandbox,
    pub api: Api,
    pub world: World,
    _server: Server,
}

/// Speaks the runner protocol, and runs nothing.
pub struct StandInRunner<'a> {
    board: &'a ServedBoard,
    check_in: Value,
}

/// A job that a stand-in runner has claimed.
pub struct ClaimedJob<'a> {
    runner: &'a StandInRunner<'a>,
    pub assignment: Value,
}

impl ServedBoard {
    /// The `simple` template, with a test command.
    pub fn simple() -> ServedBoard {
        let mut template = built_in("simple");
        template["settings"]["verify_command"] = json!("make test");
        ServedBoard::new(&template)
    }

    pub fn new(template: &Value) -> ServedBoard {
        ServedBoard::serve(World::new(template))
    }

    pub fn serve(world: World) -> ServedBoard {
        let listener = TcpListener::bind(loopback()).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let board = Arc::clone(world.board());
        let server = Server::start_without_timers(board, listener, PUBLIC_URL.to_owned()).unwrap();

        let mut sandbox = TestSandbox::new();
        sandbox.set("RELAY_URL", &url);
        sandbox.set("RELAY_API_KEY", ADMIN_KEY);
        let api = Api { url, key: Some(ADMIN_KEY.to_owned()) };
        ServedBoard { sandbox, api, world, _server: server }
    }

    pub fn terminal(&self) -> Terminal {
        Terminal::new(&self.sandbox).with_timers_for(self.world.board())
    }

    /// Adds a card without showing that in a transcript.
    pub fn add_card(&self, title: &str, stage: &str) {
        self.api.post("/api/cards", json!({"title": title, "stage": stage})).data();
        self.world.tick();
    }

    /// Moves the clock on, with no word from any runner.
    pub fn pass_minutes(&self, minutes: u64) {
        self.world.pass(Duration::from_secs(minutes * 60));
        self.world.tick();
    }

    /// Connects a runner that has two slots of each kind and Claude Code.
    pub fn runner(&self, name: &str) -> StandInRunner<'_> {
        self.runner_with(name, "{}")
    }

    /// Connects a runner whose check-in has these fields in place of the usual ones.
    pub fn runner_with(&self, name: &str, fields: &str) -> StandInRunner<'_> {
        let check_in = json!({
            "runner": {"name": name, "version": RUNNER_VERSION},
            "capacity": {"exclusive": 2, "shared_clean": 2},
            "harnesses": ["claude-code"],
            "sandbox": {"status": "on"},
        });
        let mut runner = StandInRunner { board: self, check_in };
        runner.says(fields);
        runner
    }
}

impl StandInRunner<'_> {
    /// Changes some fields of its check-in, and sends a heartbeat.
    pub fn says(&mut self, fields: &str) {
        set_fields(&mut self.check_in, fields);
        self.heartbeat();
    }

    pub fn heartbeat(&self) {
        self.board.api.post("/api/node-jobs/heartbeat", self.check_in.clone()).data();
        self.board.world.tick();
    }

    /// Waits for the next job, which must be at this node.
    #[track_caller]
    pub fn claim(&self, node: &str) -> ClaimedJob<'_> {
        let assignment = eventually(&format!("there is a job at {node}"), || self.try_to_claim());
        assert_eq!(assignment["node_id"], node);
        ClaimedJob { runner: self, assignment }
    }

    /// Asks once for a job.
    pub fn try_to_claim(&self) -> Option<Value> {
        let reply = self.board.api.post("/api/node-jobs/claim?wait=0", self.check_in.clone());
        self.board.world.tick();
        if reply.status == 204 { None } else { Some(reply.data()) }
    }

    /// Takes the next card through the flow `code`, to its review.
    #[track_caller]
    pub fn write_and_test(&self, commit: &str, file: &str) {
        let mut job = self.claim("implement");
        job.commit(commit, file);
        job.finish(90, &format!("{{outcome: 'succeeded', detail: 'Added {file}.', cost: 0.4}}"));
        self.claim("tests").finish(12, "{outcome: 'succeeded'}");
    }
}

impl ClaimedJob<'_> {
    /// The key that the job's own commands use.
    pub fn token(&self) -> &str {
        self.assignment["job_token"].as_str().unwrap()
    }

    /// Sends the job's whole log.
    pub fn log(&self, text: &str) {
        self.send("logs", json!({"offset": self.assignment["log_offset"], "text": text}));
    }

    /// Sends the checkpoint of a commit that adds one file. `commit` is repeated to make its id.
    pub fn commit(&mut self, commit: &str, file: &str) {
        let diff = format!(
            "diff --git a/{file} b/{file}\n--- /dev/null\n+++ b/{file}\n\
             @@ -0,0 +1,2 @@\n+One line\n+And another\n"
        );
        let git_sha = commit_id(commit);
        let branch = &self.assignment["vars"]["branch"];
        let parents_commit = self.assignment["parent"]["git_sha"].as_str();
        let base_sha = parents_commit.map_or(commit_id("ba5e"), str::to_owned);
        if self.assignment["git_sha"].is_null() {
            self.send("branch", json!({"branch": branch, "git_sha": base_sha}));
        }
        self.send(
            "checkpoint",
            json!({
                "git_sha": git_sha, "base_sha": base_sha, "diff": diff, "truncated": false,
                "files": [{"path": file, "additions": 2, "deletions": 0}],
            }),
        );
        self.assignment["git_sha"] = json!(git_sha);
    }

    /// Lets some seconds pass, and reports with these fields.
    pub fn finish(self, seconds: u64, fields: &str) {
        self.runner.board.world.pass(Duration::from_secs(seconds));
        self.runner.heartbeat();
        let mut report = json!({"git_sha": self.assignment["git_sha"]});
        set_fields(&mut report, fields);
        self.send("outcome", report);
        self.runner.board.world.tick();
    }

    fn send(&self, call: &str, mut body: Value) {
        body["lease_token"] = self.assignment["lease_token"].clone();
        let is_talk = self.assignment["kind"] == "talk";
        let jobs = if is_talk { "talk/turns" } else { "node-jobs" };
        let id = self.assignment["id"].as_str().unwrap();
        self.runner.board.api.post(&format!("/api/{jobs}/{id}/{call}"), body).data();
    }
}

/// A full commit id, made by repeating a few hex digits.
pub fn commit_id(digits: &str) -> String {
    digits.chars().cycle().take(40).collect()
}

fn set_fields(object: &mut Value, fields: &str) {
    for (name, value) in loose_json(fields).as_object().unwrap() {
        object[name] = value.clone();
    }
}
