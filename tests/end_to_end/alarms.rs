//! A card's own commit turns up on the base, and Relay did not land it.

use crate::support::sandbox::TestSandbox;
use crate::support::team::{Team, simple_landing_with};
use crate::support::{assert_has, wait_until};

fn wait_for_the_alarm(team: &Team, card: &str) {
    wait_until("the alarm is raised", || team.json(&["card", card])["has_an_alarm"] == true);
    assert_has(&team.ok(&["inbox"]), card);
}

#[test]
fn an_agent_that_gets_a_commit_onto_the_base_is_found_out_and_its_diff_still_shows_it() {
    let team = Team::simple_with_a_remote();
    team.write("repo/.relay/runner.json", r#"{"confine": false}"#);
    let _runner = team.runner();
    let script = "
        touch a.txt
        finish
        git send-pack $SANDBOX/remote.git HEAD:refs/heads/main
        relay git-fetch";
    let card = team.card("Push", script);
    wait_for_the_alarm(&team, &card);
    let commit = team.sh("git -C ../remote.git rev-parse --short=8 main");
    assert_has(&team.ok(&["why", &card]), &commit);

    team.ok(&["acknowledge", &card]);
    team.rests(&card, "Code:Review in_review");
    assert_eq!(team.ok(&["diff", &card, "--stat"]), "a.txt  +0  -0");
}

#[test]
fn a_commit_that_gets_there_while_the_card_is_in_review_is_found_too() {
    let team = Team::simple_with_a_remote();
    team.write("repo/.relay/runner.json", r#"{"heartbeat_interval": 1}"#);
    let _runner = team.runner();
    let card = team.card("Wait", "touch a.txt; finish");
    team.rests(&card, "Code:Review in_review");
    team.sh("git send-pack ../remote.git rly-1-wait:refs/heads/main");
    wait_for_the_alarm(&team, &card);
}

#[test]
fn a_rebase_on_a_newer_base_and_a_landing_with_kept_commits_raise_none() {
    let template = simple_landing_with("relay land --keep-commits");
    let team = Team::serve(TestSandbox::new().with_a_remote(), template);
    let _runner = team.runner();
    let script = "touch a.txt; git add -A; git commit -qm One; hold first
        relay git-fetch && git rebase -q origin/main && cp theirs.txt b.txt && finish";
    let card = team.card("Rebase", script);
    team.wait_for_file("shared/first.reached");
    team.sh("
        touch theirs.txt
        git add -A; git commit -qm Theirs
        git send-pack ../remote.git main
        touch $SHARED/first.go");
    let landed = team.approve_and_land(&card);
    assert_eq!(landed["has_an_alarm"], false);
    assert_eq!(
        team.sh("git -C ../remote.git log --format=%s main"),
        "Work of implement\nOne\nTheirs\nFirst"
    );
}
