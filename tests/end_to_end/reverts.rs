//! Undoing a landing.

use serde_json::json;

use crate::support::sandbox::TestSandbox;
use crate::support::team::{Team, simple_landing_with};
use crate::support::{assert_has, wait_for_text};

const ADD_A_FILE: &str = "touch $RELAY_REF.txt; finish";

fn subjects(team: &Team) -> String {
    team.sh("git -C ../remote.git log --reverse --format=%s main").replace('\n', ", ")
}

#[test]
fn a_revert_lands_first_is_tested_and_lands_once() {
    let team = Team::simple_with_a_remote();
    let verify = "ls > $SHARED/tested-$RELAY_REF; \
                  [ ! -e $SHARED/armed ] || { mv $SHARED/armed $SHARED/reached; sleep 600; }";
    team.ok(&["settings", "verify_command", verify]);
    let mut runner = team.runner_in("one");
    let script =
        "if told Midnight; then ls > $SHARED/began-with; touch mended; else touch bad; fi; finish";
    let bad = team.card("Bad", script);
    let landed = team.approve_and_land(&bad)["landed_sha"].as_str().unwrap().to_owned();
    let others = [team.card("Second", ADD_A_FILE), team.card("Third", ADD_A_FILE)];
    let blocked = team.ok(&["create", "Blocked", "--depends-on", &bad, "--field", "ref"]);
    for card in &others {
        team.rests(card, "Code:Review in_review");
    }

    // One card is in the middle of Ship, and another in line for it.
    team.sh("git pull -q origin main; git commit -q --allow-empty -m Theirs; touch theirs
        git add -A; git commit -q --amend --no-edit; git push -q origin main; touch $SHARED/armed");
    for card in &others {
        team.ok(&["approve", card]);
    }
    team.wait_for_file("shared/reached");
    runner.kill();
    let revert = team.ok(&["revert", &bad, "Midnight signs everyone out", "--field", "ref"]);
    assert_has(&team.fails(&["revert", &bad, "Again"]), "has a revert already, which is RLY-5");
    let _runner = team.runner_in("one");
    team.rests(&others[1], "Done ready");
    assert_eq!(
        subjects(&team),
        "First, RLY-1 Bad, Theirs, RLY-5 Revert RLY-1 Bad, RLY-2 Second, RLY-3 Third"
    );
    assert_eq!(team.read("shared/tested-RLY-5"), "shared.txt\ntest.sh\ntheirs\n");
    assert_eq!(team.history(&revert), "rebase:succeeded tests:succeeded land:succeeded");
    assert_has(
        &team.sh("git -C ../remote.git log main"),
        &format!("This reverts commit {landed}."),
    );

    let original = team.json(&["card", &bad]);
    assert_eq!((&original["stage"], &original["landed_sha"]), (&json!("Backlog"), &json!(null)));
    team.ok(&["move", &blocked, "Next up"]);
    assert_has(&team.ok(&["why", &blocked]), "It waits for RLY-1");
    team.ok(&["archive", &blocked]);

    team.ok(&["move", &bad, "Next up"]);
    team.approve_and_land(&bad);
    assert_has(&team.read("shared/began-with"), "bad\n");
    assert_has(&team.files_on_the_remote(), "bad\nmended");
    assert!(!team.ok(&["card", &bad]).contains("with git"));
}

#[test]
fn a_revert_that_conflicts_or_is_red_becomes_an_ordinary_card() {
    let team = Team::simple_with_a_remote();
    team.ok(&["settings", "verify_command", "[ ! -e caller ] || [ -e needed ]"]);
    let _runner = team.runner();
    let edits = team.card("Edit", "echo two > shared.txt; finish");
    let adds = team.card("Add", "touch needed; finish");
    team.approve_and_land(&edits);
    team.approve_and_land(&adds);
    team.sh("git pull -q origin main; echo three > shared.txt; touch caller
        git add -A; git commit -qm Theirs; git push -q origin main");
    let before = subjects(&team);

    // The scripted agent runs its card's description, which for a revert ends with the reason.
    let resolve = r#"
        eval "$(printf '%s' "$prompt" | grep -o 'git revert --no-edit [^`]*')"
        echo one and three > shared.txt; finish"#;
    let conflicts = team.ok(&["revert", &edits, resolve, "--field", "ref"]);
    let red = team.ok(&["revert", &adds, "git rm -q caller; finish", "--field", "ref"]);
    for card in [&conflicts, &red] {
        assert_eq!(team.rests(card, "Code:Review in_review")["approved_sha"], json!(null));
    }
    assert_has(&team.read("shared/prompts/RLY-3-implement"), "conflicts with later changes");
    assert_has(&team.history(&red), "tests:failed tests:failed implement:succeeded");
    assert_eq!(subjects(&team), before);
    assert_eq!(team.json(&["card", &edits])["stage"], "Done");

    for (revert, original) in [(&conflicts, &edits), (&red, &adds)] {
        team.approve_and_land(revert);
        assert_eq!(team.json(&["card", original])["stage"], "Backlog");
    }
    assert_eq!(team.files_on_the_remote(), "shared.txt\ntest.sh");
}

#[test]
fn every_commit_of_a_landing_that_kept_them_is_reverted() {
    let template = simple_landing_with("{relay} land --keep-commits");
    let team = Team::serve(TestSandbox::new().with_a_remote(), template);
    let _runner = team.runner();
    let stays = team.card("Stays", ADD_A_FILE);
    team.approve_and_land(&stays);
    let card = team.card("Two", "touch a; git add -A; git commit -qm A; touch b; finish");
    team.approve_and_land(&card);

    let revert = team.ok(&["revert", &card, "No", "--field", "ref"]);
    team.rests(&revert, "Done ready");
    assert_eq!(team.files_on_the_remote(), "RLY-1.txt\nshared.txt\ntest.sh");
}

#[test]
fn a_revert_that_is_made_with_git_is_noted_on_the_card() {
    let team = Team::simple_with_a_remote();
    team.write("repo/.relay/runner.json", r#"{"heartbeat_interval": 1}"#);
    let _runner = team.runner();
    let card = team.card("Bad", ADD_A_FILE);
    team.approve_and_land(&card);
    team.sh("git pull -q origin main; git revert --no-edit HEAD; git push -q origin main");
    let commit = team.sh("git rev-parse --short=7 HEAD");
    let shown = wait_for_text("with git", || team.ok(&["card", &card]));
    assert_has(&shown, &format!("Tester has reverted this card's landing with git, in {commit}"));

    let refusal = team.fails(&["revert", &card, "As was done with git"]);
    assert_has(&refusal, &format!("has been reverted with git, in {commit}"));
}

#[test]
fn a_revert_with_nothing_left_to_undo_still_sends_the_card_back() {
    let team = Team::simple_with_a_remote();
    let _runner = team.runner();
    let card = team.card("Bad", ADD_A_FILE);
    team.approve_and_land(&card);
    team.sh(
        "git pull -q origin main; git rm -q RLY-1.txt; git commit -qm Out; git push -q origin main",
    );
    let revert = team.ok(&["revert", &card, "As was done by hand", "--field", "ref"]);
    assert_eq!(team.rests(&revert, "Done ready")["landed_sha"], json!(null));
    assert_eq!(team.json(&["card", &card])["stage"], "Backlog");
}

#[test]
fn a_card_whose_parent_is_reverted_leaves_ship_with_its_approval_and_makes_room_for_it() {
    let team = Team::simple_with_a_remote();
    let verify = "[ ! -e RLY-2.txt ] || [ ! -e $SHARED/armed ] || \
                  [ \"$(relay card $RELAY_REF --field stage)\" != Ship ] || \
                  { mv $SHARED/armed $SHARED/reached; sleep 600; }";
    team.ok(&["settings", "verify_command", verify]);
    let mut runner = team.runner_in("one");
    let parent = team.card("Parent", "touch RLY-1.txt; echo more >> attempt; finish");
    let create = ["create", "Child", "--stage", "Next up", "--description", ADD_A_FILE];
    let child = team.ok(&[&create[..], &["--on", &parent, "--field", "ref"]].concat());
    team.rests(&child, "Code:Review in_review");
    team.approve_and_land(&parent);
    wait_for_text("Rebased the card on main", || team.ok(&["card", &child]));

    // The base moves, so that Ship has to run the tests.
    team.sh("git pull -q origin main; touch theirs $SHARED/armed
        git add -A; git commit -qm Theirs; git push -q origin main");
    team.ok(&["approve", &child]);
    team.wait_for_file("shared/reached");
    runner.kill();
    let revert = team.ok(&["revert", &parent, "No", "--field", "ref"]);
    let _runner = team.runner_in("one");
    team.rests(&revert, "Done ready");
    let waiting = team.json(&["card", &child]);
    assert_eq!(waiting["stage"], "Code:Done");
    assert!(waiting["approved_sha"].is_string());
    assert_has(&team.ok(&["card", &child]), "RLY-1, which this card builds on, has been reverted");

    team.ok(&["stage", "edit", "Code", "--wip-limit", "1"]);
    team.ok(&["move", &parent, "Next up"]);
    team.approve_and_land(&parent);
    team.rests(&child, "Done ready");
    assert_eq!(
        subjects(&team),
        "First, RLY-1 Parent, Theirs, RLY-3 Revert RLY-1 Parent, RLY-1 Parent, RLY-2 Child"
    );
}
