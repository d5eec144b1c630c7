//! A verdict is about the commit: not about the checkout's code, another card's tests or the machine.

use std::net::TcpListener;
use std::process::Command;

use crate::support::team::Team;
use crate::support::{assert_has, wait_until};

/// Python's own program, and not a version manager's script.
pub fn python() -> String {
    let ask = ["-c", "import sys; print(sys.executable, end='')"];
    String::from_utf8(Command::new("python3").args(ask).output().unwrap().stdout).unwrap()
}

fn with_tests(test: &str) -> Team {
    let team = Team::simple();
    team.sh(&format!("ln -s {} ../bin/python3", python()));
    team.write("repo/test.sh", test);
    team.sh("git commit -qam Tests");
    team
}

/// Tests that run this Python while they hold a fixed port. If they cannot have it, they pass and
/// say nothing.
fn with_a_server(while_it_listens: &str) -> Team {
    let team = with_tests("python3 test.py");
    let address = crate::support::sandbox::loopback();
    let host = address.split(':').next().unwrap();
    team.write(
        "repo/test.py",
        format!(
            r#"
import os, socket, sys, time
shared = os.environ["SHARED"]
try:
    server = socket.create_server(("{host}", 3000))
except OSError:
    open(shared + "/clashed", "w").close()
    raise SystemExit(0)
{while_it_listens}
raise SystemExit(os.path.exists("broken"))
"#
        ),
    );
    team.sh("git add -A; git commit -qm Server");
    team
}

#[test]
fn two_cards_whose_tests_clash_cost_no_agent_and_blame_nobody() {
    // The first to come holds the lock until the second has failed on it.
    let team = with_tests(
        "mkdir $SHARED/lock || { touch $SHARED/clashed; exit 1; }
        until [ -e $SHARED/clashed ]; do sleep 0.02; done; rm -r $SHARED/lock",
    );
    let _runner = team.runner();
    let cards = [1, 2].map(|_| team.card("Healthy", "touch $RELAY_REF.txt; finish"));
    for card in &cards {
        team.rests(card, "Code:Review in_review");
        assert_eq!(team.history(card), "implement:succeeded tests:succeeded");
    }
    assert!(team.path("shared/clashed").exists());
}

#[test]
fn tests_that_are_run_again_start_from_the_commit() {
    let team = with_tests("test -e mended || { touch mended; test ! -e broken; }");
    let _runner = team.runner();
    team.card("Beside it", "hold other");
    team.wait_for_file("shared/other.reached");
    let card = team.card(
        "Broken",
        "if [ $node = fix ]; then relay outcome failed; else touch broken; finish; fi",
    );
    team.rests(&card, "Code needs_input");
    assert_eq!(team.history(&card), "implement:succeeded tests:failed fix:failed");
    assert_has(&team.ok(&["logs", &card]), "the tests run again");
}

#[test]
fn tests_that_pass_by_reaching_another_cards_server_are_not_believed() {
    let team = with_a_server(
        r#"
if not os.path.exists(shared + "/clashed"):
    open(shared + "/listening", "w").close()
    while not os.path.exists(shared + "/release"):
        time.sleep(0.02)"#,
    );
    let _runner = team.runner();
    let healthy = team.card("Healthy", "touch a.txt; finish");
    team.wait_for_file("shared/listening");
    let broken = team.card(
        "Broken",
        "if [ $node = fix ]; then relay outcome failed; else touch broken; finish; fi",
    );
    wait_until("it waits to run alone", || {
        team.ok(&["logs", &broken]).contains("the tests run again")
    });
    team.write("shared/release", "");
    team.rests(&healthy, "Code:Review in_review");
    team.rests(&broken, "Code needs_input");
    assert_eq!(team.history(&broken), "implement:succeeded tests:failed fix:failed");
}

#[test]
fn tests_that_pass_by_reaching_an_agents_server_are_not_believed() {
    let team = with_a_server(
        r#"
open(shared + "/" + "".join(sys.argv[1:]) + ".listening", "w").close()
time.sleep(600 if sys.argv[1:] else 1)"#,
    );
    let _runner = team.runner();
    team.rests(&team.card("Healthy", "touch a.txt; finish"), "Code:Review in_review");
    let other = team.card("Server", "python3 test.py agent");
    team.wait_for_file("shared/agent.listening");
    let broken = team.card(
        "Broken",
        "if [ $node = fix ]; then relay outcome failed; else touch broken; finish; fi",
    );
    wait_until("it waits for the port", || {
        team.ok(&["logs", &broken]).contains("A port that the tests need is in use")
    });
    team.ok(&["cancel", &other]);
    team.rests(&broken, "Code needs_input");
    assert_eq!(team.history(&broken), "implement:succeeded tests:failed fix:failed");
}

#[test]
fn a_port_that_another_program_holds_is_named_and_leaves_the_base_unblamed() {
    let holder = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = holder.local_addr().unwrap().port();
    let team = with_tests(&format!(
        "test ! -e broken && python3 -c 'import socket; socket.socket().bind((\"127.0.0.1\", {port}))'"
    ));
    let _runner = team.runner();
    let card = team.card("Healthy", "touch a.txt; finish");
    team.rests(&card, "Code needs_input");
    assert_has(&team.last_detail(&card), "a port is in use. Stop the program that holds it");

    drop(holder);
    team.ok(&["retry", &card]);
    team.rests(&card, "Code:Review in_review");
    let card = team
        .card("Broken", "if [ $node = fix ]; then rm broken; else touch broken b.txt; fi; finish");
    team.rests(&card, "Code:Review in_review");
    assert_eq!(
        team.history(&card),
        "implement:succeeded tests:failed fix:succeeded tests:succeeded"
    );
}

#[test]
fn a_base_that_is_red_only_in_a_warm_tree_is_not_believed() {
    // The card's run leaves a file that counts as a build cache, and a temporary one.
    let team = with_tests(
        "if [ -e broken ]; then touch .rustc_info.json $TMPDIR/lock; fi
        test ! -e .rustc_info.json && test ! -e $TMPDIR/lock",
    );
    let _runner = team.runner();
    let card = team.card(
        "Broken",
        "if [ $node = fix ]; then relay outcome failed; else touch broken; finish; fi",
    );
    team.rests(&card, "Code needs_input");
    assert_eq!(team.history(&card), "implement:succeeded tests:failed fix:failed");
    assert_has(&team.ok(&["logs", &card]), "alone and in a new tree");
}

#[test]
fn a_missing_program_is_named_and_the_base_is_not_blamed() {
    let team = with_tests("no-such-bundler build");
    let _runner = team.runner();
    let card = team.card("Healthy", "touch a.txt; finish");
    team.rests(&card, "Code needs_input");
    assert_has(&team.last_detail(&card), "no-such-bundler is missing. Install no-such-bundler");
    assert_eq!(team.history(&card), "implement:succeeded tests:blocked");
}

#[test]
fn a_package_that_one_card_installs_for_its_user_is_not_there_for_the_next() {
    let team = with_tests("python3 uses.py");
    team.sh("touch requirements.txt uses.py; git add -A; git commit -qm Python");
    let install = "site=$(python3 -m site --user-site); mkdir -p $site
        for name in $(cat requirements.txt); do touch $site/$name.py; done";
    team.ok(&["settings", "setup_command", install]);
    let _runner = team.runner();
    let uses = "echo import extra > uses.py; finish";
    let declares = team.card("Declares it", &format!("echo extra > requirements.txt; {uses}"));
    team.rests(&declares, "Code:Review in_review");
    let card =
        team.card("Does not", &format!("[ $node = fix ] && relay outcome failed || {{ {uses}; }}"));
    team.rests(&card, "Code needs_input");
    assert_eq!(team.history(&card), "implement:succeeded tests:failed fix:failed");
}

#[test]
fn python_imports_the_cards_code_though_the_checkout_is_installed_as_editable() {
    let outer = "$SANDBOX/python/bin/python";
    for (environment, test, installed, settings) in [
        ("../python", outer, "src", r#"{"allow": {"read": ["../python"]}}"#),
        ("../python", outer, "build/__editable__.shop-1", r#"{"confine": false}"#),
        (".venv", ".venv/bin/run", "src", r#"{"copy": [".venv"]}"#),
    ] {
        let team = with_tests(&format!("{test} -c 'import shop; assert shop.OK'"));
        team.write("repo/.relay/runner.json", settings);
        team.sh(&format!(
            r#"mkdir src; echo 'OK = True' > src/shop.py; touch pyproject.toml; echo .venv > .gitignore
            git add src pyproject.toml .gitignore; git commit -qm Shop
            mkdir build; ln -s ../src build/__editable__.shop-1
            python3 -m venv --without-pip {environment}
            for folder in {environment}/lib/*/site-packages; do echo $PWD/{installed} > $folder/shop.pth; done
            printf '#!/bin/sh\nexec %s "$@"' $PWD/{environment}/bin/python > {environment}/bin/run
            chmod +x {environment}/bin/run; sh test.sh"#
        ));
        let _runner = team.runner();
        let script = "
            if [ $node = fix ]; then
                echo 'OK = 1'
            else
                echo 'OK = 0'
            fi > src/shop.py
            finish";
        let card = team.card("Break", script);
        team.rests(&card, "Code:Review in_review");
        assert_eq!(
            team.history(&card),
            "implement:succeeded tests:failed fix:succeeded tests:succeeded"
        );
        assert_has(&team.read("shared/prompts/RLY-1-fix"), "AssertionError");
    }
}
