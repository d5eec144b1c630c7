//! `relay up` and `relay demo`.

use rustix::process::Signal;

use crate::support::assert_has;
use crate::support::sandbox::{CommandOutput, Process, RELAY, TestSandbox, loopback};
use crate::support::team::{built_in, scripted};

/// Starts `relay up` with the scripted agent, and waits until its runner is at work.
pub fn up(sandbox: &TestSandbox, more: &[&str]) -> Process {
    let template = scripted(sandbox, built_in("simple"));
    let flags = ["up", "--listen", &loopback(), "--template", &template, "--allow", "$SHARED"];
    let mut up = sandbox.spawn(&[&flags, more].concat());
    up.wait_for("is working for");
    up
}

#[test]
fn the_demo_lands_its_cards_from_a_binary_on_its_own() {
    let mut sandbox = TestSandbox::empty_in(&std::env::temp_dir());
    sandbox.sh(&format!("cp {RELAY} ../installed; mkdir ../tmp; rm -r ../home"));
    sandbox.repo = sandbox.path("tmp");
    sandbox.set("TMPDIR", sandbox.path("tmp").to_str().unwrap());
    let output =
        CommandOutput::of(sandbox.command(sandbox.path("installed"), &["demo", "--exit"]), "")
            .succeeded("demo");
    assert_has(&output, "scripted stand-in");
    assert_has(&output, "2 cards landed on main");
    assert_eq!(sandbox.sh("ls -A"), "");
    assert!(!sandbox.path("home").exists());
}

#[test]
fn the_demo_waits_for_a_person_uses_no_real_agent_and_leaves_no_login_behind() {
    let mut sandbox = TestSandbox::new();
    sandbox.sh("printf '#!/bin/sh\n' > ../bin/claude; chmod +x ../bin/claude");
    sandbox.repo = sandbox.path("home");
    let mut demo = sandbox.spawn(&["demo"]);
    demo.wait_for("RLY-1 needs you");
    assert_has(&sandbox.ok(&["runners"]), "claude");
    sandbox.approve_and_land("RLY-1");
    demo.signal(Signal::INT);
    assert_eq!(demo.exit_code(), Some(0));
    assert_has(&sandbox.fails(&["board"]), "You are not signed in");
}

#[test]
fn up_says_what_it_found_and_writes_nothing_into_the_checkout() {
    let sandbox = TestSandbox::new().with_a_remote();
    sandbox.sh("
        printf '.env\\n.npmrc\\n' > .gitignore
        git add -A; git commit -qm Ignore
        git push -q origin main");
    sandbox.sh("
        echo API_KEY=hunter2hunter2 > .env
        touch .npmrc
        git commit -q --allow-empty -m Unpushed");
    let before = sandbox.sh("ls -A; git status --short --ignored; cat .git/config");
    let up = up(&sandbox, &["--copy", ".env"]);
    for words in [
        "origin/main; approved work is pushed to main on origin",
        "Tests    sh test.sh",
        "Agent    script",
        "will not have .npmrc;",
        "signed in as Tester",
        "/join/rly_link_",
        "relay create \"What you want done\" --stage \"Next up\"",
        "main is 1 commit ahead of origin/main",
    ] {
        assert_has(&up.output(), words);
    }
    let card = sandbox.card("Use the setting", "cat .env; cp .env seen.txt; finish");
    sandbox.approve_and_land(&card);
    assert_eq!(sandbox.sh("git show origin/main:seen.txt"), "API_KEY=hunter2hunter2");
    assert_has(&sandbox.ok(&["logs", &card, "--all"]), "API_KEY=[masked]");
    assert_eq!(sandbox.sh("ls -A; git status --short --ignored; cat .git/config"), before);
}

#[test]
fn up_finds_its_board_and_its_trees_after_the_repository_has_moved() {
    let mut sandbox = TestSandbox::new();
    let mut first = up(&sandbox, &[]);
    let script = "
        if told ANSWER; then
            finish
        else
            echo kept > loose.txt
            relay needs-input $RELAY_REF Sure?
        fi";
    let card = sandbox.card("Ask", script);
    sandbox.rests(&card, "Code needs_input");
    first.kill();

    sandbox.sh("mv ../repo '../moved é'");
    sandbox.repo = sandbox.path("moved é");
    let _second = up(&sandbox, &[]);
    sandbox.ok(&["answer", &card, "Yes"]);
    sandbox.approve_and_land(&card);
    assert_eq!(sandbox.sh("cat loose.txt"), "kept");
}

#[test]
fn each_repository_talks_to_its_own_board() {
    let first = TestSandbox::new();
    let mut second = TestSandbox::new();
    second.set("HOME", &first.env["HOME"]);
    let _ups = [up(&first, &[]), up(&second, &[])];
    first.ok(&["create", "In the first"]);
    assert_eq!(second.ok(&["create", "In the second", "--field", "ref"]), "RLY-1");
    assert_eq!(first.ok(&["card", "1", "--field", "title"]), "In the first");
    let mut third = TestSandbox::new();
    third.set("HOME", &first.env["HOME"]);
    assert_has(&third.fails(&["create", "In neither"]), "Run `relay up` in this repository");
    assert_has(&third.fails(&["repo", "add"]), "Go to the one whose board you mean");
}
