//! What `relay up` and `relay start` work out for themselves: commands, the base, and the board.

use super::up::up;
use crate::support::sandbox::{Process, TestSandbox, loopback};
use crate::support::team::{Team, built_in};
use crate::support::web::serve_the_remote;
use crate::support::{assert_has, command_in, eventually};

/// Starts with no template, so that nothing is set that could be guessed.
fn plain_up(sandbox: &TestSandbox, more: &[&str]) -> Process {
    let mut up = sandbox.spawn(&[&["up", "--listen", &loopback()], more].concat());
    up.wait_for("is working for");
    up
}

#[test]
fn started_in_one_part_of_a_monorepo_it_covers_them_all_and_names_what_is_missing() {
    let mut sandbox = TestSandbox::new();
    sandbox.write("repo/apps/web/package.json", r#"{"scripts": {"test": "vitest"}}"#);
    sandbox.write("repo/apps/web/bun.lock", "");
    sandbox.write("repo/apps/admin/package.json", "{}");
    sandbox.write("repo/server/Cargo.toml", "[workspace]");
    sandbox.sh("
        git add -A; git commit -qm Parts
        ln -s true ../bin/codex
        ln -s true ../bin/cargo");
    sandbox.repo = sandbox.path("repo/apps/web");
    let output = plain_up(&sandbox, &[]).output();
    for words in [
        "whole repository at ",
        "/repo, not only on apps/web. Set-up and the tests run at its top.",
        "Tests    (cd server && cargo test --workspace) && (cd apps/web && bun run test)\n",
        "No tests were found in apps/admin.",
        "Set-up   (cd apps/web && rm -rf node_modules && bun install --frozen-lockfile)\n",
        "need bun, which is not on PATH. Install it with `npm install -g bun`.",
    ] {
        assert_has(&output, words);
    }
    assert!(!output.contains("need cargo"), "{output}");
}

#[test]
fn an_app_with_no_tests_is_still_set_up_and_gets_the_agent_that_is_signed_in() {
    let sandbox = TestSandbox::new();
    sandbox.write("repo/package.json", r#"{"scripts": {"build": "vite build"}}"#);
    sandbox.sh("touch package-lock.json; git add -A; git commit -qm App");
    let harnesses = r#"[
        {"key": "unchecked", "command": "true"},
        {"key": "signed-out", "command": "true", "signed_in_check": "false"},
        {"key": "signed-in", "command": "true", "signed_in_check": "true"}
    ]"#;
    let mut template = built_in("simple");
    template["harnesses"] = serde_json::from_str(harnesses).unwrap();
    let template = sandbox.write("template.json", template.to_string());

    let refusal = sandbox.fails(&["up", "--listen", &loopback(), "--template", &template]);
    assert_has(&refusal, "To go by the build alone, name `npm run build`.");
    let up = plain_up(&sandbox, &["--template", &template, "--verify", "npm run build"]);
    assert_has(&up.output(), "Set-up   npm ci\n");
    assert!(!up.output().contains("whole repository"));
    let agent = eventually("an agent is chosen", || {
        sandbox.json(&["settings"])["default_agent"].as_str().map(str::to_owned)
    });
    assert_eq!(agent, "signed-in");
}

#[test]
fn the_base_follows_the_remotes_default_branch_unless_it_is_named() {
    let sandbox = TestSandbox::new().with_a_remote();
    let make_the_default = |branch: &str| {
        sandbox.sh(&format!(
            "cd ../remote.git
            git branch {branch} main
            git symbolic-ref HEAD refs/heads/{branch}"
        ))
    };
    sandbox.sh("git remote set-head origin main");
    make_the_default("next");
    sandbox.write("repo/.relay/runner.json", r#"{"base": "origin/main"}"#);
    assert_has(&up(&sandbox, &[]).output(), "Base     origin/main;");

    sandbox.write("repo/.relay/runner.json", r#"{"heartbeat_interval": 1}"#);
    let mut running = up(&sandbox, &[]);
    assert_has(&running.output(), "default branch is now next");
    assert_has(&running.output(), "Base     origin/next;");

    make_the_default("later");
    running.wait_for("Base     origin/later;");
    let card = sandbox.card("Add a file", "echo new > new.txt; finish");
    sandbox.approve_and_land(&card);
    let holders = "git -C ../remote.git branch --contains later --format '%(refname:short)'";
    assert_eq!(sandbox.sh(holders), "later");
    assert_eq!(running.stop(), Some(0));

    sandbox.sh("mv ../remote.git ../away.git");
    assert_has(&up(&sandbox, &[]).output(), "Base     origin/later;");
}

#[test]
fn a_copy_gets_a_board_of_its_own_and_a_fresh_clone_is_told_of_the_old_one() {
    let mut sandbox = TestSandbox::new().with_a_remote();
    let mut original = up(&sandbox, &[]);
    let card = sandbox.card("Add a file", "echo new > new.txt; finish");
    sandbox.rests(&card, "Code:Review in_review");

    sandbox.sh("cp -a . ../copy");
    sandbox.repo = sandbox.path("copy");
    let mut copy = up(&sandbox, &[]);
    assert_has(&copy.output(), "This folder is a copy of ");
    assert_has(&copy.output(), "/repo has a board with 1 card. Run `relay up` there");
    assert_eq!(sandbox.json(&["board"])["cards"], serde_json::json!([]));
    copy.stop();
    sandbox.repo = sandbox.path("repo");
    sandbox.rests(&card, "Code:Review in_review");
    original.stop();

    sandbox.sh("cd ..; rm -rf repo; git clone --quiet remote.git repo");
    let output = up(&sandbox, &[]).output();
    assert_has(&output, "/repo left a board with 1 card.");
    // The release kept no record of where a clone was.
    sandbox.sh("rm $HOME/.local/share/relay/runners/*/clone.json");
    let output = up(&sandbox, &[]).output();
    assert_has(&output, "This board is empty. Another clone named repo has a board with 1 card.");

    let (_, data) = command_in(&output, "relay up --data").rsplit_once(' ').unwrap();
    let fresh = up(&sandbox, &["--data", data]);
    assert!(!fresh.output().contains("This board is empty"));
    sandbox.approve_and_land(&card);
    assert_eq!(sandbox.sh("git -C ../remote.git show main:new.txt"), "new");
}

#[test]
fn up_and_start_both_warn_of_a_remote_that_anyone_can_push_to() {
    const WARNING: &str = "origin takes a push with no credential";
    let team = Team::simple_with_a_remote();
    serve_the_remote(&team);
    let dry_run = team.relay(&["start", "--dry-run"]);
    assert_eq!(dry_run.code, 0);
    assert!(!dry_run.stderr.contains(WARNING));

    team.sh("git -C ../remote.git config daemon.receivepack true");
    assert_has(&team.relay(&["start", "--dry-run"]).stderr, WARNING);
    up(&team, &[]).wait_for(WARNING);
}
