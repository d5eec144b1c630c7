//! What can go wrong when starting. Each gets one sentence of cause, and the next step.

use crate::support::assert_has;
use crate::support::sandbox::{Sandbox, loopback};
use crate::support::team::{Team, built_in, scripted};

fn up_fails(sandbox: &Sandbox, more: &[&str]) -> String {
    sandbox.fails(&[&["up", "--listen", "127.0.0.1:0"], more].concat())
}

#[test]
fn a_repository_with_no_commit() {
    assert_eq!(
        up_fails(&Sandbox::empty_in(&std::env::temp_dir()), &[]),
        "error: This repository has no commit yet. Make one first: `git add -A && git commit -m \"First commit\"`."
    );
}

#[test]
fn a_folder_that_is_no_repository() {
    assert_eq!(
        up_fails(&Sandbox::new(), &["--repo", "/"]),
        "error: / is not in a git repository. Go to one, or run `git init`."
    );
}

#[test]
fn no_agent_cli() {
    let error = up_fails(&Sandbox::new(), &["--verify", "true"]);
    assert!(error.starts_with("error: Relay found no agent CLI on PATH (claude, codex"), "{error}");
    assert!(error.ends_with("). Install one, as with `npm install -g @anthropic-ai/claude-code`, or try `relay demo`."), "{error}");
}

#[test]
fn no_test_command_and_the_next_step_works() {
    let sandbox = Sandbox::new();
    sandbox.sh("ln -s true ../bin/codex");
    assert_eq!(
        up_fails(&sandbox, &[]),
        "error: Relay found no test command in this repository. Name it: `relay up --verify \"COMMAND\"`."
    );
    // The refusal left no board behind, so another template is still possible.
    let template = scripted(&sandbox, built_in("simple"));
    sandbox
        .spawn(&["up", "--listen", &loopback(), "--verify", "make it", "--template", &template])
        .wait_for("Tests    make it");
}

#[test]
fn a_port_in_use() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, sandbox) = (taken.local_addr().unwrap(), Sandbox::new());
    let next = address.port() + 1;
    for verb in ["up", "serve"] {
        assert_eq!(
            sandbox.fails(&[verb, "--listen", &address.to_string()]),
            format!(
                "error: {address} is already in use. Stop the program that has it, or pass --listen 127.0.0.1:{next}."
            )
        );
    }
}

#[test]
fn a_malformed_template() {
    let sandbox = Sandbox::new();
    let error = |text| {
        sandbox.write("repo/t.json", text);
        up_fails(&sandbox, &["--template", "t.json"])
    };
    assert_eq!(
        error("{\n  \"stages\": [\n    {\"name\" \"A\"}]}"),
        "error: t.json is not valid JSON: line 3, column 13: Expected colon after the string or word in object property. Correct it, and try again."
    );
    assert_eq!(
        error(r#"{"stages": [{"name": "A", "type": "work", "wip_limt": 2}]}"#),
        "error: The template t.json has 1 problem:\n  stages[0].wip_limt: Unknown key. Did you mean \"wip_limit\"?"
    );
    assert_has(
        &up_fails(&sandbox, &["--template", "simpel"]),
        "There is no template or file called \"simpel\". Give a file's path, or one of: simple",
    );
}

#[test]
fn an_unknown_stage() {
    let team = Team::simple();
    assert_eq!(
        team.fails(&["create", "A", "--stage", "Nxet up"]),
        "error: This board has no stage named \"Nxet up\". Did you mean \"Next up\"?"
    );
    team.ok(&["create", "A"]);
    assert_eq!(
        team.fails(&["move", "1", "QA"]),
        "error: This board has no stage named \"QA\". Choose from: Backlog, Next up, Code, Code:Review, Code:Done, Ship, Done."
    );
}

#[test]
fn a_data_directory_that_is_taken_or_not_this_boards() {
    let mut team = Team::simple();
    let serve = |team: &Team, more: &[&str]| {
        team.fails(&[&["serve", "--listen", "127.0.0.1:0"], more].concat())
    };
    assert_has(&serve(&team, &["--data", "../data"]), "Another Relay daemon is using it.");
    assert_has(&serve(&team, &["--data", "."]), "It holds other files and no board.");
    team.daemon.kill();
    assert_has(
        &serve(&team, &["--data", "../data", "--template", "simple"]),
        "`relay template apply TEMPLATE`",
    );
    rusqlite::Connection::open(team.path("data/relay.db"))
        .unwrap()
        .pragma_update(None, "user_version", 999)
        .unwrap();
    assert_has(&serve(&team, &["--data", "../data"]), "A newer Relay wrote it.");
}

#[test]
fn a_runner_file_with_a_mistake_and_a_second_runner() {
    let team = Team::simple();
    team.write("repo/.relay/runner.json", r#"{"capacity": {"exclusive": "two"}}"#);
    assert_has(
        &team.fails(&["start"]),
        ".relay/runner.json cannot be read: capacity.exclusive: invalid type",
    );
    team.write(
        "repo/.relay/runner.json",
        "\u{feff}// Ours\r\n{\"name\": \"büro\", \"capacity\": {\"exclusive\": 7,},}\r\n",
    );
    assert_has(&team.ok(&["start", "--dry-run"]), "7 exclusive and 3 shared slots");
    let mut first = team.runner();
    first.wait_for("Runner büro is working");
    assert_eq!(
        team.fails(&["start"]),
        "error: Relay is already running in this clone. Use that one, or stop it first."
    );
}
