//! A card with a base of its own.

use crate::support::assert_has;
use crate::support::sandbox::TestSandbox;
use crate::support::team::{Team, built_in};

const FIX: &str = "ls > $SHARED/$RELAY_REF.saw; touch $RELAY_REF.txt; finish";

fn team_with_a_release() -> Team {
    Team::serve(TestSandbox::new().with_a_remote().with_a_release_branch(), built_in("simple"))
}

fn subjects(team: &Team, branch: &str) -> String {
    team.sh(&format!("git -C ../remote.git log --format=%s {branch}")).replace('\n', ", ")
}

#[test]
fn a_hotfix_lands_on_its_release_branch_and_nowhere_else() {
    let team = team_with_a_release();
    let mut runner = team.runner();
    let hotfix = team.card("Hotfix", FIX);
    team.rests(&hotfix, "Code:Review in_review");
    assert_has(&team.fails(&["base", &hotfix, "release/2.2"]), "Work on RLY-1 has begun");
    team.ok(&["archive", &hotfix]);

    let flags = ["--stage", "Next up", "--description", FIX, "--base", "origin/release/2.2"];
    team.ok(&[&["create", "Hotfix"], &flags[..]].concat());
    let feature = team.card("Feature", FIX);
    team.rests("RLY-2", "Code:Review in_review");
    assert_eq!(team.read("shared/RLY-2.saw"), "shared.txt\ntest.sh\nversion.txt\n");
    assert_eq!(team.json(&["diff", "RLY-2"])["files"].as_array().unwrap().len(), 1);

    // Another runner, whose own base is main too, lands it.
    runner.stop();
    let _other = team.runner_in("other");
    team.approve_and_land("RLY-2");
    team.approve_and_land(&feature);
    assert_eq!(subjects(&team, "release/2.2"), "RLY-2 Hotfix, Release 2.2, First");
    assert_eq!(subjects(&team, "main"), "RLY-3 Feature, Newer, First");
}

#[test]
fn a_base_that_does_not_exist_can_be_corrected() {
    let team = team_with_a_release();
    let card = team.card("Hotfix", FIX);
    team.ok(&["base", &card, "relase/2.2"]);
    let _runner = team.runner();
    team.rests(&card, "Code needs_input");
    assert_has(&team.last_detail(&card), "origin has no branch relase/2.2");
    assert_has(&team.last_detail(&card), "`relay base RLY-1 BRANCH`");
    assert!(!team.has_run_an_agent());

    team.ok(&["base", &card, "release/2.2"]);
    team.ok(&["retry", &card]);
    team.approve_and_land(&card);
    assert_eq!(subjects(&team, "release/2.2"), "RLY-1 Hotfix, Release 2.2, First");
}

#[test]
fn a_branch_that_was_cut_from_a_release_is_not_taken_to_main_unasked() {
    let team = team_with_a_release();
    team.sh("
        git fetch --quiet origin
        git switch --quiet --create hotfix origin/release/2.2
        touch begun.txt; git add -A; git commit -qm Begun
        git switch --quiet main");
    let card = team.card("Hotfix", FIX);
    let said = team.ok(&["branch", &card, "hotfix"]);
    assert_has(&said, "hotfix has 2 commits that origin/main lacks");
    assert_has(&said, "--base");

    let _runner = team.runner();
    team.rests(&card, "Code needs_input");
    assert_has(
        &team.last_detail(&card),
        "2 commits that origin/main lacks, of which release/2.2 has 1",
    );
    assert_has(&team.last_detail(&card), "--base release/2.2");
    for command in [&["retry", &card][..], &["restart-stalled"], &["answer", &card, "No"]] {
        team.ok(command);
        team.rests(&card, "Code needs_input");
    }
    assert!(!team.has_run_an_agent());

    team.ok(&["base", &card, "release/2.2"]);
    team.ok(&["retry", &card]);
    team.approve_and_land(&card);
    assert_has(
        &team.ok(&["card", &card]),
        "adopts hotfix, with 1 commit that origin/release/2.2 lacks",
    );
    assert_eq!(subjects(&team, "release/2.2"), "RLY-1 Hotfix, Release 2.2, First");
    assert_eq!(subjects(&team, "main"), "Newer, First");
}

#[test]
fn a_card_that_is_given_a_release_branch_after_its_work_is_led_back_to_one_of_its_own() {
    let team = team_with_a_release();
    let _runner = team.runner();
    let script = "if [ -e work.txt ]; then relay outcome succeeded --no-changes --detail Same; \
                  else touch work.txt; finish; fi";
    let card = team.card("Feature", script);
    team.rests(&card, "Code:Review in_review");
    team.ok(&["branch", &card, "release/2.2"]);
    team.ok(&["approve", &card]);
    team.rests(&card, "Ship needs_input");
    assert_has(&team.last_detail(&card), "`relay branch RLY-1 \"\"`");

    team.ok(&["cancel", &card]);
    team.ok(&["branch", &card, ""]);
    team.ok(&["retry", &card]);
    team.approve_and_land(&card);
    assert_eq!(subjects(&team, "main"), "RLY-1 Feature, Newer, First");
    assert_eq!(subjects(&team, "release/2.2"), "Release 2.2, First");
}

#[test]
fn naming_the_base_takes_a_releases_commits_there_on_purpose() {
    let team = team_with_a_release();
    team.sh("git fetch --quiet origin; git branch forward origin/release/2.2");
    let card = team.card("Merge forward", FIX);
    team.ok(&["branch", &card, "forward"]);
    let _runner = team.runner();
    team.rests(&card, "Code needs_input");
    assert_has(&team.last_detail(&card), "run `relay base RLY-1 main`");

    team.ok(&["base", &card, "main"]);
    team.ok(&["retry", &card]);
    team.approve_and_land(&card);
    assert_eq!(subjects(&team, "main"), "RLY-1 Merge forward, Newer, First");
}
