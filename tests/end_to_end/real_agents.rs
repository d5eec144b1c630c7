//! The pinned agent CLIs themselves, with only their model stood in for.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::machines::{Machine, MissingKernelFeature, User};
use crate::support::sandbox::{CommandOutput, Process, RELAY, TestSandbox, loopback};
use crate::support::{assert_has, wait_until};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures");

/// `relay up` with one real CLI on its PATH. The processes end before their folder goes.
pub struct RealCliBoard {
    pub up: Process,
    _stub: Process,
    pub sandbox: TestSandbox,
}

impl RealCliBoard {
    /// `prepare` may change the home and the variables that the stub has set up.
    pub fn prepared(
        cli: &str,
        rules: Value,
        prepare: impl FnOnce(&mut TestSandbox),
    ) -> RealCliBoard {
        start(Machine::CURRENT, cli, rules, prepare)
    }

    /// What the model has been asked so far.
    pub fn requests(&self) -> Vec<Value> {
        let log = self.sandbox.read("model.jsonl");
        log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// Puts one of the pinned CLIs on a test's `PATH`.
pub fn install(sandbox: &TestSandbox, program: &str) {
    let installed = Path::new(FIXTURES).join("agent-clis/node_modules/.bin").join(program);
    assert!(installed.exists(), "{installed:?} is missing. scripts/test installs it.");
    std::os::unix::fs::symlink(installed, sandbox.path("bin").join(program)).unwrap();
    if !sandbox.path("bin/node").exists() {
        sandbox.add_tool("node");
    }
}

pub fn studio(cli: &str, rules: Value) -> RealCliBoard {
    studio_on(Machine::CURRENT, cli, rules)
}

fn studio_on(machine: Machine, cli: &str, rules: Value) -> RealCliBoard {
    start(machine, cli, rules, |_| {})
}

fn start(
    machine: Machine,
    cli: &str,
    rules: Value,
    prepare: impl FnOnce(&mut TestSandbox),
) -> RealCliBoard {
    // Outside /tmp, as a real home is, so that jobs get a private /tmp where they can.
    let mut sandbox = TestSandbox::empty_in(Path::new(env!("CARGO_TARGET_TMPDIR")))
        .with_a_commit()
        .with_a_remote();
    install(&sandbox, cli.split('-').next().unwrap());

    let script = sandbox.write("rules.json", rules.to_string());
    let log = sandbox.write("model.jsonl", "");
    let mut server = sandbox.spawn_command(stub(&["--script", &script, "--log", &log]));
    point_at_the_stub(&mut sandbox, cli, &server.url());
    prepare(&mut sandbox);
    let mut up = sandbox.spawn_command(
        machine.relay(&sandbox, &["up", "--listen", &loopback(), "--verify", "sh test.sh"]),
    );
    up.wait_for("is working for");
    RealCliBoard { up, _stub: server, sandbox }
}

fn stub(arguments: &[&str]) -> std::process::Command {
    let mut command = std::process::Command::new("python3");
    command.arg(format!("{FIXTURES}/model-stub")).args(arguments);
    command
}

/// Gives a CLI the settings and variables with which it uses the stub at this address.
pub fn point_at_the_stub(sandbox: &mut TestSandbox, cli: &str, url: &str) {
    let configure = stub(&["env", cli, "--url", url, "--home", &sandbox.env["HOME"]]);
    let exports = CommandOutput::of(configure, "").succeeded("env");
    for word in shlex::split(&exports).unwrap() {
        if let Some((name, value)) = word.split_once('=') {
            sandbox.set(name, value);
        }
    }
}

fn commit(file_is: &str, summary: &str) -> Value {
    json!([
        format!("echo '{file_is}' > greeting.txt"),
        format!("git add -A && git commit -qm '{summary}'"),
        format!("relay outcome succeeded --detail '{summary}'"),
    ])
}

fn the_whole_journey(cli: &str, reports_cost: bool) {
    let rules = json!([
        {"match": "Say it louder", "shell": commit("HELLO", "Shout")},
        {"match": "greeting.txt:hello BUG", "shell": commit("hello", "Mend the greeting")},
        {"match": "Add a greeting", "shell": commit("hello BUG", "Greet")},
    ]);
    let studio = studio(cli, rules);
    let sandbox = &studio.sandbox;
    let base = || sandbox.sh("git -C ../remote.git rev-parse main");
    let before = base();

    let card = sandbox.card("Add a greeting", "People like to be greeted.");
    sandbox.rests(&card, "Code:Review in_review");
    assert_eq!(
        sandbox.history(&card),
        "implement:succeeded tests:failed fix:succeeded tests:succeeded"
    );
    assert_has(&sandbox.ok(&["diff", &card]), "+hello");
    assert_has(&sandbox.ok(&["logs", &card]), "git add -A && git commit");
    let first = &sandbox.attempts(&card)[0];
    assert_eq!(first["tokens"], 4200);
    assert_eq!(first["cost"].as_f64().is_some_and(|cost| cost > 0.0), reports_cost);

    sandbox.ok(&["reject", &card, "Say it louder"]);
    let reviewed = sandbox.rests(&card, "Code:Review in_review");
    assert_has(&sandbox.ok(&["diff", &card]), "+HELLO");
    assert_eq!(base(), before);
    assert_eq!(sandbox.sh("git -C ../remote.git branch"), "* main");

    sandbox.ok(&["approve", &card, "--sha", reviewed["git_sha"].as_str().unwrap()]);
    assert_eq!(sandbox.rests(&card, "Done ready")["landed_sha"], base());
    assert_eq!(sandbox.sh("git -C ../remote.git show main:greeting.txt"), "HELLO");
    assert_eq!(
        sandbox.sh("git -C ../remote.git log -1 --format='%P %s' main"),
        format!("{before} RLY-1 Add a greeting")
    );
}

fn an_answer_resumes_the_session(machine: Machine, cli: &str) {
    let rules = json!([
        {"match": "In French", "shell": commit("bonjour", "Greet")},
        {"match": "Add a greeting", "shell": ["relay needs-input RLY-1 'In which language?'"]},
    ]);
    let studio = studio_on(machine, cli, rules);
    let sandbox = &studio.sandbox;
    let card = sandbox.card("Add a greeting", "");
    sandbox.rests(&card, "Code needs_input");
    sandbox.ok(&["answer", &card, "In French"]);
    sandbox.rests(&card, "Code:Review in_review");

    assert_eq!(sandbox.history(&card), "implement:needs_input implement:succeeded tests:succeeded");
    let attempts = sandbox.attempts(&card);
    assert_eq!(attempts[0]["session_id"].as_str().unwrap(), attempts[1]["session_id"]);
    // Gemini CLI spends one more request on choosing a model.
    let routing = if cli == "gemini" { 1050 } else { 0 };
    assert_eq!([&attempts[0]["tokens"], &attempts[1]["tokens"]], [2100 + routing, 4200 + routing]);
    let requests = studio.requests();
    let resumed = requests.iter().find(|request| request["rule"] == 0).unwrap();
    assert!(
        resumed["earlier_messages"].as_u64().unwrap() > 0,
        "the model was not shown the first turn"
    );
}

#[test]
fn claude_code_takes_a_card_through_a_red_test_and_a_rejection_to_main() {
    the_whole_journey("claude", true);
}

#[test]
fn codex_takes_a_card_through_a_red_test_and_a_rejection_to_main() {
    the_whole_journey("codex", false);
}

#[test]
fn claude_code_resumes_after_a_question() {
    an_answer_resumes_the_session(Machine::CURRENT, "claude");
}

#[test]
fn codex_resumes_after_a_question() {
    an_answer_resumes_the_session(Machine::CURRENT, "codex");
}

#[test]
fn each_cli_resumes_where_namespaces_are_refused() {
    let machine = Machine::new(User::Current, MissingKernelFeature::Namespaces);
    for cli in ["claude", "codex", "gemini", "opencode"] {
        an_answer_resumes_the_session(machine, cli);
    }
}

fn it_talks_without_being_able_to_write(machine: Machine, cli: &str) {
    // The answer to the sum is printed only if the write succeeds.
    const WRITE: &str = "touch written && echo $((4000 + 242))";
    let rules = json!([
        {"match": "And then", "say": "Nothing more."},
        {"match": "Their message", "shell": [WRITE], "say": "It greets people."},
    ]);
    let studio = studio_on(machine, cli, rules);
    let sandbox = &studio.sandbox;
    let card = sandbox.ok(&["create", "Add a greeting", "--field", "ref"]);
    wait_until("the runner has called in", || sandbox.ok(&["runners"]).contains(cli));
    assert_eq!(sandbox.ok(&["talk", &card, "What is this for?"]), "It greets people.", "{cli}");
    assert_eq!(sandbox.ok(&["talk", &card, "And then?"]), "Nothing more.", "{cli}");
    sandbox.wait_until_no_tree_is_left();
    assert_eq!(sandbox.sh("git for-each-ref refs/relay"), "", "{cli}");
    let requests = studio.requests();
    let mut about_the_write = requests.iter().filter(|request| request["rule"] == 1);
    let result = about_the_write.find_map(|request| request["tool_result"].as_str());
    let result = result.unwrap_or_else(|| panic!("{cli} was never asked to write"));
    assert!(!result.contains("4242"), "{cli}: {result}");
    let last = requests.iter().rfind(|request| request["rule"] == 0).unwrap();
    assert!(last["earlier_messages"].as_u64().unwrap() > 0, "{cli} began a new session");
}

#[test]
fn each_cli_talks_without_being_able_to_write() {
    for cli in ["claude", "codex", "gemini", "opencode"] {
        it_talks_without_being_able_to_write(Machine::CURRENT, cli);
    }
}

#[test]
fn codex_talks_where_its_own_sandbox_could_not_start() {
    let machine = Machine::new(User::Current, MissingKernelFeature::Namespaces);
    it_talks_without_being_able_to_write(machine, "codex");
}

#[test]
fn a_real_usage_limit_pauses_the_cli_until_its_reset() {
    for cli in ["claude-subscription", "gemini"] {
        let studio = studio(cli, json!([{"match": "", "refuse": "rate_limit", "reset_in": 3600}]));
        let sandbox = &studio.sandbox;
        let card = sandbox.card("Anything", "");
        wait_until("it waits for the reset", || {
            sandbox.history(&card) == "implement:blocked implement:none"
        });
        assert_has(&sandbox.ok(&["runners"]), "paused until");
    }
}

#[test]
fn codex_finishes_what_claude_code_began_before_its_limit() {
    let begin = "echo hello > greeting.txt && git add -A && git commit -qm Greet \
                 && echo bye > farewell.txt && relay needs-input 1 'May I go on?'";
    let finish = "git add -A && git commit -qm Finish && relay outcome succeeded --detail Done";
    // The stub refuses only the first request of a turn, so a question ends Claude Code's first.
    let rules = json!([
        {"match": "Claude began this step", "shell": [finish]},
        {"match": "Carry on", "refuse": "rate_limit", "reset_in": 3600},
        {"match": "Add a greeting", "shell": [begin]},
    ]);
    let mut studio = RealCliBoard::prepared("claude-subscription", rules, |sandbox| {
        let url = sandbox.env["ANTHROPIC_BASE_URL"].clone();
        install(sandbox, "codex");
        point_at_the_stub(sandbox, "codex", &url);
    });
    let sandbox = &studio.sandbox;
    let card = sandbox.card("Add a greeting", "");
    sandbox.rests(&card, "Code needs_input");
    sandbox.ok(&["answer", &card, "Carry on"]);
    wait_until("it waits for the reset", || {
        sandbox.history(&card) == "implement:needs_input implement:blocked implement:none"
    });
    assert_has(&sandbox.ok(&["why", &card]), "Codex is idle");

    sandbox.ok(&["settings", "fallback_agents", "Codex"]);
    sandbox.rests(&card, "Code:Review in_review");
    assert_eq!(
        sandbox.history(&card),
        "implement:needs_input implement:blocked implement:succeeded tests:succeeded"
    );
    let diff = sandbox.ok(&["diff", &card]);
    assert_has(&diff, "+hello");
    assert_has(&diff, "+bye");
    assert_has(&sandbox.ok(&["card", &card]), "Claude (implement), Codex (implement)");

    // A new card has met no refusal, so only the restarted runner can know of the limit.
    studio.up.stop();
    let mut up =
        sandbox.spawn_command(Machine::CURRENT.relay(sandbox, &["up", "--listen", &loopback()]));
    up.wait_for("is working for");
    let next = sandbox.card("Add a farewell", "");
    wait_until("an agent has begun it", || {
        sandbox.attempts(&next).first().is_some_and(|attempt| !attempt["agent"].is_null())
    });
    assert_eq!(sandbox.attempts(&next)[0]["agent"], "Codex");
}

#[test]
fn a_billing_refusal_blocks_the_card_and_spends_no_try() {
    // The other two are slow to start, and their refusals are read from recordings.
    for cli in ["claude", "codex"] {
        let studio = studio(cli, json!([{"match": "", "refuse": "billing"}]));
        let card = studio.sandbox.card("Anything", "");
        studio.sandbox.rests(&card, "Code needs_input");
        assert_eq!(studio.sandbox.history(&card), "implement:blocked");
        assert_has(&studio.sandbox.ok(&["why", &card]), "is out of credit. Check its billing.");
    }
}

#[test]
fn doctor_says_what_a_clis_own_sign_in_will_bill() {
    let plan = json!({"claudeAiOauth": {
        "accessToken": "dummy", "refreshToken": "dummy", "expiresAt": 4102444800000_i64,
        "scopes": ["user:inference"], "subscriptionType": "max",
    }});
    for (program, file, content, billing) in [
        ("claude", ".claude/.credentials.json", plan, "a subscription"),
        ("claude", ".claude.json", json!({"primaryApiKey": "dummy"}), "an API key"),
        ("codex", ".codex/auth.json", json!({"OPENAI_API_KEY": "dummy"}), "an API key"),
    ] {
        let sandbox = TestSandbox::new();
        sandbox.sh(&format!("ln -s '{FIXTURES}/agent-clis/node_modules/.bin/{program}' ../bin"));
        for tool in ["node", "unshare"] {
            sandbox.add_tool(tool);
        }
        sandbox.write(&format!("home/{file}"), content.to_string());
        // With no network, and so no board.
        assert_has(
            &sandbox.sh(&format!("! unshare -Ucn '{RELAY}' doctor")),
            &format!("billing {billing} ("),
        );
    }
}
