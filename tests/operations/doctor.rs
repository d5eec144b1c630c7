//! Each check: break the thing, see its line, do what the line says, and see it pass.

use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixListener;

use serde_json::{Value, json};

use crate::support::github::{Fault, GitHubStandIn};
use crate::support::machines::{Machine, MissingKernelFeature, User};
use crate::support::sandbox::{CommandOutput, RELAY, TestSandbox};
use crate::support::team::{ADMIN_KEY, Team, built_in};
use crate::support::web::{Receiver, rewriting_proxy, serve_the_remote};
use crate::support::{assert_has, flow, template_with, wait_until};

impl TestSandbox {
    /// Runs `relay doctor`, and returns its line for one check.
    fn doctor_line(&self, check: &str) -> Value {
        self.install_relay();
        let doctor = CommandOutput::of(self.command("relay", &["doctor", "--deep", "--json"]), "");
        let lines: Vec<Value> = serde_json::from_str(&doctor.stdout).expect(&doctor.stderr);
        let has_a_failure = lines.iter().any(|line| line["status"] == "fail");
        assert_eq!(doctor.code, i32::from(has_a_failure));
        let line = lines.into_iter().find(|line| line["check"] == check);
        line.unwrap_or_else(|| panic!("no {check} in {}", doctor.stdout))
    }

    /// Checks the status of a check and some words of its detail, and returns its fix.
    #[track_caller]
    pub(super) fn doctor_says(&self, check: &str, status: &str, detail: &str) -> String {
        let line = self.doctor_line(check);
        assert_eq!(line["status"], status, "{line}");
        assert_has(line["detail"].as_str().unwrap(), detail);
        line["fix"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub(super) fn wait_until_doctor_passes(&self, check: &str) {
        wait_until(&format!("{check} passes"), || self.doctor_line(check)["status"] == "ok");
    }

    /// Runs the command in a fix, and waits until the check passes.
    #[track_caller]
    fn follow_the_fix(&self, check: &str, fix: &str) {
        self.sh(fix.split('`').nth(1).unwrap_or(fix));
        self.wait_until_doctor_passes(check);
    }

    /// Checks what a check says, and that its fix works as it is written.
    #[track_caller]
    fn assert_the_fix_works(&self, check: &str, status: &str, detail: &str) {
        self.follow_the_fix(check, &self.doctor_says(check, status, detail));
    }
}

#[test]
fn it_changes_nothing_and_outside_a_repository_checks_only_the_board() {
    let team = Team::simple();
    let everything = || (team.sh("ls -AR . $HOME"), team.api().get("/api/changes?wait=0"));
    let before = everything();
    assert_has(&team.ok(&["doctor"]), "ok    identity");
    assert_eq!(everything(), before);
    let mut elsewhere = team.command(RELAY, &["doctor"]);
    elsewhere.current_dir(team.path("home"));
    let said = CommandOutput::of(elsewhere, "").succeeded("doctor");
    assert!(said.contains("versions"), "{said}");
    assert!(!said.contains("identity"), "{said}");
}

#[test]
fn the_board_and_the_key() {
    let mut team = Team::simple();
    team.daemon.kill();
    assert_has(&team.doctor_says("board", "fail", &team.url), "relay serve");
    team.restart_the_daemon();
    team.wait_until_doctor_passes("board");

    team.sandbox.set("RELAY_API_KEY", "not-a-key");
    assert_has(&team.doctor_says("key", "fail", "key"), "relay login");
    team.sandbox.env.remove("RELAY_API_KEY");
    team.sh(&format!("echo {ADMIN_KEY} | relay login {}", team.url));
    team.wait_until_doctor_passes("key");
}

#[test]
fn versions_and_clocks() {
    let mut team = Team::simple();
    team.another_build();
    team.assert_the_fix_works(
        "versions",
        "warn",
        concat!("and this is ", env!("CARGO_PKG_VERSION"), " (x"),
    );

    let ahead = rewriting_proxy(&team.url, |path, reply| {
        if path == "/api/time" {
            *reply = json!({"data": jiff::Timestamp::now() + std::time::Duration::from_secs(630)})
                .to_string()
                .into();
        }
    });
    team.sandbox.set("RELAY_URL", &ahead);
    assert_has(&team.doctor_says("clocks", "warn", "this one are 10m"), "time sync");
    team.sandbox.set("RELAY_URL", &team.url.clone());
    team.wait_until_doctor_passes("clocks");
}

#[test]
fn the_backup_and_a_damaged_database() {
    let mut team = Team::simple();
    team.assert_the_fix_works("backup", "warn", "never been backed up");
    team.daemon.kill();
    let database = rusqlite::Connection::open(team.path("data/relay.db")).unwrap();
    let query = "SELECT (rootpage - 1) * page_size FROM sqlite_schema, pragma_page_size
        WHERE name = 'attachments'";
    let offset: u32 = database.query_row(query, [], |row| row.get(0)).unwrap();
    drop(database);
    std::fs::File::options()
        .write(true)
        .open(team.path("data/relay.db"))
        .unwrap()
        .write_all_at(&[7; 64], offset.into())
        .unwrap();
    team.restart_the_daemon();
    assert_has(
        &team.doctor_says("integrity", "fail", "damaged"),
        "relay restore-backup FILE --data NEW",
    );
    team.daemon.kill();
    team.sh("mv ../data ../damaged; relay restore-backup relay-backup.tar --data ../data");
    team.restart_the_daemon();
    team.wait_until_doctor_passes("integrity");
}

#[test]
fn a_pause_a_budget_and_work_that_has_stopped() {
    let team = Team::simple();
    team.ok(&["pause"]);
    team.assert_the_fix_works("admission", "warn", "paused");
    team.ok(&["settings", "daily_run_limit", "0"]);
    assert_has(&team.doctor_says("admission", "warn", "run"), "relay settings daily_run_limit");
    team.ok(&["settings", "daily_run_limit", "none"]);
    team.wait_until_doctor_passes("admission");

    team.card("Wait", "hold work");
    assert_has(&team.doctor_says("work", "warn", "stopped at RLY-1"), "relay start");
    assert_has(&team.doctor_says("agents", "warn", "No runner is connected"), "relay start");
    let _runner = team.runner();
    for check in ["work", "agents"] {
        team.wait_until_doctor_passes(check);
    }
}

#[test]
fn undelivered_notifications() {
    let team = Team::simple();
    let broken = Receiver::answering(&["404"; 20]);
    let working = Receiver::answering(&[]);
    team.ok(&["notify", "set", "team", "slack", &broken.url, "--events", "in_review", "failed"]);
    team.ok(&["create", "Look", "--stage", "Code"]);
    team.ok(&["move", "1", "Code:Review"]);
    wait_until("it is noted", || team.doctor_line("notifications")["status"] == "warn");
    assert_has(&team.doctor_says("notifications", "warn", "404"), "relay notify set");
    team.ok(&["notify", "set", "team", "slack", &working.url]);
    team.ok(&["notify", "test", "team"]);
    team.wait_until_doctor_passes("notifications");
}

#[test]
fn flows_gates_and_ci() {
    let team = Team::simple();
    team.ok(&["stage", "add", "Triage", "--after", "Next up"]);
    assert_has(&team.doctor_says("flows", "fail", "code is paused"), "relay stage");
    team.ok(&["stage", "rm", "Triage"]);
    team.wait_until_doctor_passes("flows");

    team.ok(&["settings", "verify_command", ""]);
    let fix = team.doctor_says("gates", "warn", "none is set");
    team.follow_the_fix("gates", &fix.replace("COMMAND", "sh test.sh"));
    team.write(
        "repo/.github/workflows/ci.yml",
        "on: push\njobs:\n  ci:\n    steps:\n      - run: cargo clippy\n",
    );
    let fix = team.doctor_says("ci", "warn", "`cargo clippy`");
    team.follow_the_fix("ci", &fix.replace("COMMAND", "sh test.sh && cargo clippy"));
}

#[test]
fn a_sub_agent_that_no_runner_has() {
    let mut template =
        template_with(flow("a: {type: 'agent', agent: 'critic'}", "start>a a.succeeded>done"));
    template["harnesses"] =
        json!([{"key": "own", "command": "true", "finds": {"agents": [".claude/agents"]}}]);
    let team = Team::serve(TestSandbox::new(), template);
    team.write("repo/.relay/runner.json", r#"{"heartbeat_interval": 1}"#);
    let _runner = team.runner();
    wait_until("it is noted", || {
        team.doctor_line("agents")["detail"].to_string().contains("lacks")
    });
    assert_has(
        &team.doctor_says("agents", "warn", "lacks the sub-agent critic"),
        "Supply that on a runner",
    );
    team.write("repo/.claude/agents/critic.md", "---\nname: critic\n---\n");
    team.wait_until_doctor_passes("agents");
}

#[test]
fn git_and_the_repository() {
    let team = Team::simple_with_a_remote();
    team.sh("mv ../bin/git ../git");
    assert_has(&team.doctor_says("git", "fail", "git"), "nstall");
    team.sh("mv ../git ../bin/git");
    team.wait_until_doctor_passes("git");

    team.sh("git commit -q --allow-empty -m Ahead");
    team.assert_the_fix_works("repository", "warn", "1 commit ahead");
    team.sh("mv ../remote.git ../moved.git");
    assert_has(
        &team.doctor_says("fetch", "fail", "origin cannot be reached"),
        "git remote get-url origin",
    );
    team.sh("git remote set-url origin ../moved.git");
    team.wait_until_doctor_passes("fetch");

    team.write("home/.gitconfig", "[user]\nuseConfigOnly = true\n");
    team.assert_the_fix_works("identity", "fail", "no name or email");
    team.sh("git config commit.gpgSign true; git config gpg.program false");
    team.assert_the_fix_works("signing", "fail", "cannot be signed");
}

#[test]
fn the_config_its_hooks_and_relays_files() {
    let team = Team::simple();
    team.write("repo/.relay/runner.json", r#"{"capacty": {}}"#);
    assert_has(&team.doctor_says("config", "fail", "capacity"), "Correct it");
    team.write("repo/.relay/runner.json", r#"{"capacity": {}}"#);
    team.wait_until_doctor_passes("config");

    team.sh("relay init; chmod -x .relay/prepare-worktree.sh; echo old >> relay.md");
    team.assert_the_fix_works("hooks", "fail", "prepare-worktree.sh");
    team.assert_the_fix_works("files", "warn", "relay.md");
}

#[test]
fn a_sandbox_that_does_not_work() {
    let team = Team::simple();
    team.wait_until_doctor_passes("confinement");
    let without_landlock = Machine::new(User::Current, MissingKernelFeature::Landlock);
    let line = || {
        let ran = CommandOutput::of(without_landlock.relay(&team, &["doctor", "--json"]), "");
        let lines: Vec<Value> = serde_json::from_str(&ran.stdout).expect(&ran.stderr);
        lines.into_iter().find(|line| line["check"] == "confinement").unwrap()
    };
    assert_eq!(line()["status"], "fail");
    assert_has(line()["fix"].as_str().unwrap(), r#""confine": false"#);
    team.write("repo/.relay/runner.json", r#"{"confine": false}"#);
    assert_eq!(line()["status"], "ok");
}

#[test]
fn a_socket_that_is_allowed() {
    let team = Team::simple();
    let _socket = UnixListener::bind(team.path("docker.sock")).unwrap();
    let config = json!({"allow": {"sockets": [team.path("docker.sock")]}});
    team.write("repo/.relay/runner.json", config.to_string());
    assert_has(&team.doctor_says("socket", "warn", "undoes the sandbox"), "take it out");
}

#[test]
fn a_remote_that_takes_a_push_from_anyone() {
    let team = Team::serve(TestSandbox::new().with_a_remote(), built_in("simple"));
    serve_the_remote(&team);
    team.wait_until_doctor_passes("fetch");
    assert!(!team.ok(&["doctor"]).contains("no credential"));

    team.sh("git -C ../remote.git config daemon.receivepack true");
    assert_has(
        &team.doctor_says("push", "warn", "takes a push with no credential"),
        "protect main",
    );
    assert_eq!(team.sh("git -C ../remote.git branch --format '%(refname:short)'"), "main");
}

#[test]
fn an_agent_cli_that_is_missing_or_signed_out() {
    let mut template = built_in("simple");
    template["harnesses"] = json!([{
        "key": "own",
        "command": "own-cli",
        "signed_in_check": "own-cli status",
        "sign_in": "own-cli login",
    }]);
    let team = Team::serve(TestSandbox::new(), template);
    assert_has(&team.doctor_says("cli", "warn", "No agent CLI"), "npm install");
    let cli = "#!/bin/sh
        case $1 in
            login) touch $SHARED/in;;
            status) test -e $SHARED/in;;
            *) echo 4.2;;
        esac";
    team.write("bin/own-cli", cli);
    team.sh("chmod +x ../bin/own-cli");
    team.assert_the_fix_works("cli:own", "warn", "not signed in (4.2)");
}

#[test]
fn leftover_trees_and_undelivered_results() {
    let mut team = Team::simple();
    let mut runner = team.runner();
    let card = team.card("Work", "pwd > $SHARED/tree; hold work; touch b.txt; finish");
    team.wait_for_file("shared/work.reached");
    team.sh("mkdir \"$(cat $SHARED/tree)/../it's left\"");
    team.assert_the_fix_works("worktrees", "warn", "1 folder that no runner knows of");

    team.daemon.kill();
    team.write("shared/work.go", "");
    wait_until("it is kept", || team.doctor_line("results")["status"] == "warn");
    runner.kill();
    team.restart_the_daemon();
    assert_has(&team.doctor_says("results", "warn", "1 result has not reached"), "relay start");
    let _runner = team.runner();
    team.wait_until_doctor_passes("results");
    team.rests(&card, "Code:Review in_review");
}

#[test]
fn gh_is_checked_on_a_board_that_ships_by_pull_request() {
    let mut sandbox = TestSandbox::new().with_a_remote();
    let github = GitHubStandIn::start_for(&mut sandbox);
    let team = Team::serve(sandbox, built_in("simple"));
    team.wait_until_doctor_passes("fetch");
    assert!(github.state().requests.is_empty());

    team.ok(&["template", "apply", "pull-request", "--yes"]);
    team.wait_until_doctor_passes("gh");
    github.state().fault = Some(Fault::BadCredentials);
    assert_has(&team.doctor_says("gh", "fail", "may have expired"), "gh auth login");
    github.state().fault = None;
    github.state().roles.clear();
    team.doctor_says("gh", "fail", "robin, who may not write to github.localhost/acme/shop");
    github.state().faults_at.push(("/check-runs", Fault::NeedsPermission("checks=read")));
    team.doctor_says("gh:checks", "warn", "only those of Actions");
}
