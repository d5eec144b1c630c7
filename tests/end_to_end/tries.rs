//! Tries on real runners: their trees, their branches, and what lands.

use serde_json::json;

use super::real_agents::{RealCliBoard, install, point_at_the_stub};
use crate::support::team::Team;
use crate::support::{assert_has, wait_until};

#[test]
fn claude_code_and_codex_each_try_a_card_and_only_the_picked_one_lands() {
    let work = "echo $RELAY_REF > try-$RELAY_REF.txt && git add -A && git commit -qm Greet \
                && relay outcome succeeded --detail Done";
    let rules = json!([{"match": "Add a greeting", "shell": [work]}]);
    let board = RealCliBoard::prepared("claude", rules, |sandbox| {
        let url = sandbox.env["ANTHROPIC_BASE_URL"].clone();
        install(sandbox, "codex");
        point_at_the_stub(sandbox, "codex", &url);
    });
    let sandbox = &board.sandbox;
    sandbox.ok(&["create", "Add a greeting"]);
    sandbox.ok(&["try", "1", "--agents", "Claude,Codex"]);
    sandbox.rests("1", "Code:Review in_review");
    let tries = sandbox.json(&["try", "1"]);
    for (index, agent) in ["Claude", "Codex"].into_iter().enumerate() {
        let name = format!("RLY-1.{}", index + 1);
        assert_eq!(sandbox.attempts(&name)[0]["agent"], agent);
        assert_eq!(tries[index]["files"][0]["path"], format!("try-{name}.txt"));
        assert_eq!(tries[index]["evidence"]["files"], 1);
    }

    sandbox.ok(&["pick", "1", "2"]);
    let landed = sandbox.approve_and_land("1");
    assert_eq!(landed["has_an_alarm"], false);
    let files = sandbox.files_on_the_remote();
    assert_has(&files, "try-RLY-1.2.txt");
    assert!(!files.contains("try-RLY-1.1.txt"), "{files}");
    sandbox.ok(&["checkout", "1.1"]);
    assert_eq!(sandbox.sh("cat try-*").trim(), "RLY-1.1");
}

#[test]
fn a_try_that_failed_goes_on_after_its_pick_and_the_other_becomes_salvage() {
    let team = Team::simple_with_a_remote();
    team.write("repo/.relay/runner.json", r#"{"heartbeat_interval": 1}"#);
    let _runner = team.runner();
    let script = "echo $RELAY_REF >> work.txt
        case $RELAY_REF in
            *.1) git add -A && git commit -qm Half && relay outcome failed --detail Stuck;;
            *) finish;;
        esac";
    team.ok(&["create", "Work", "--description", script]);
    team.ok(&["agent", "set", "Script", "--harness", "script"]);
    team.ok(&["try", "1", "--agents", "Script,Script"]);
    team.rests("1.2", "Code ready");
    team.relay(&["wait", "1.1"]);
    team.ok(&["pick", "1", "1"]);

    team.approve_and_land("1");
    let work = team.sh("git -C ../remote.git show main:work.txt");
    assert!(work.starts_with("RLY-1.1\n") && work.trim_end().ends_with("RLY-1"), "{work}");
    wait_until("no branch of a try is left", || team.sh("git branch --list 'rly-*'").is_empty());
    let kept =
        "git show $(git for-each-ref --format='%(refname)' refs/relay/salvage/RLY-1.2):work.txt";
    assert_eq!(team.sh(kept).trim(), "RLY-1.2");
}

#[test]
fn tries_take_in_a_persons_commit_and_one_that_is_stopped_keeps_its_own() {
    let team = Team::simple_with_a_remote();
    let _runner = team.runner();
    team.ok(&["agent", "set", "Script", "--harness", "script"]);
    let script = "touch $RELAY_REF.txt
        if [ $RELAY_REF = RLY-1.1 ]; then git add -A && git commit -qm Half && hold half; fi
        finish";
    let card = team.card("Work", script);
    team.rests(&card, "Code:Review in_review");
    team.ok(&["checkout", &card, "--branch"]);
    team.sh("touch mine.txt && git add mine.txt && git commit -qm Mine && git switch -q main");
    team.ok(&["pause"]);
    team.ok(&["reject", &card, "Again"]);
    team.ok(&["try", &card, "--agents", "Script"]);
    team.ok(&["resume"]);

    wait_until("its commit shows", || team.relay(&["diff", "1.1"]).stdout.contains("RLY-1.1.txt"));
    team.ok(&["try", &card, "--stop"]);
    assert_has(&team.ok(&["diff", "1.1"]), "RLY-1.1.txt");
    team.ok(&["checkout", "1.1"]);
    assert_eq!(
        team.sh("ls RLY* mine.txt && git switch -q main"),
        "RLY-1.1.txt\nRLY-1.txt\nmine.txt"
    );

    team.ok(&["describe", &card, "touch last.txt; finish"]);
    team.ok(&["pick", &card, "1"]);
    team.approve_and_land(&card);
    for file in ["RLY-1.1.txt", "mine.txt", "last.txt"] {
        assert_has(&team.files_on_the_remote(), file);
    }
}
