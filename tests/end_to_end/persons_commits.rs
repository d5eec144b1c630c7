//! A person checks a card out, and adds to its commits or rewrites them.

use super::ADD_A_LINE;
use crate::support::sandbox::Process;
use crate::support::team::Team;
use crate::support::{assert_has, assert_null};

#[test]
fn a_commit_pushed_after_approval_voids_it_and_lands_only_after_another_review() {
    let team = Team::simple_with_a_remote();
    let _runner = team.runner_in("one");
    let script = "
        if told approved; then
            relay outcome succeeded --no-changes
        else
            touch a.txt
            finish
        fi";
    let card = team.card("Count", script);
    team.rests(&card, "Code:Review in_review");
    team.ok(&["pause"]);
    team.ok(&["approve", &card]);
    team.ok(&["checkout", &card, "--branch"]);
    team.sh("
        touch mine.txt
        git add -A; git commit -qm Mine --author 'Person <person@example.com>'
        git push -q origin HEAD");
    team.ok(&["resume"]);

    assert_null(&team.rests(&card, "Code:Review in_review"), "approved_sha");
    assert_eq!(team.sh("git -C ../remote.git log --format=%s main"), "First");
    assert_eq!(team.ok(&["diff", &card, "--since-review", "--stat"]), "mine.txt  +0  -0");
    team.approve_and_land(&card);
    assert_has(&team.files_on_the_remote(), "mine.txt");
}

#[test]
fn checkout_never_overwrites_the_persons_own_files() {
    let team = Team::simple_with_a_remote();
    let _runner = team.runner_in("one");
    let card = team.card("Count", ADD_A_LINE);
    team.rests(&card, "Code:Review in_review");
    team.sh("echo count.txt >> .git/info/exclude; echo mine > count.txt");
    assert_has(&team.fails(&["checkout", &card]), "count.txt");
    assert_eq!(team.sh("cat count.txt; git branch --show-current"), "mine\nmain");
}

/// A card in review, which the person has checked out on its branch.
fn checked_out_by_a_person() -> (Team, Process, String) {
    let team = Team::simple_with_a_remote();
    let script = "
        if told approved; then
            relay outcome succeeded --no-changes
        else
            touch secret.txt
            echo one > a.txt
            finish
        fi";
    let runner = team.runner_in("one");
    let card = team.card("Count", script);
    team.rests(&card, "Code:Review in_review");
    team.ok(&["checkout", &card, "--branch"]);
    team.sh("git config user.email person@example.com");
    (team, runner, card)
}

#[test]
fn what_a_person_amends_away_does_not_come_back() {
    let (team, _runner, card) = checked_out_by_a_person();
    team.sh("
        git rm -q secret.txt
        GIT_COMMITTER_DATE=2040-01-01T00:00:00Z git commit -q --amend -m Reworded
        git push -qf origin HEAD");
    team.ok(&["approve", &card]);
    team.approve_and_land(&card);
    assert_eq!(team.files_on_the_remote(), "a.txt\nshared.txt\ntest.sh");
}

#[test]
fn a_persons_commit_of_the_same_second_is_not_taken_for_an_amend() {
    const AT_ONCE: &str =
        "export GIT_AUTHOR_DATE=2030-01-01T00:00:00Z GIT_COMMITTER_DATE=2030-01-01T00:00:00Z";
    let team = Team::simple_with_a_remote();
    let script = format!(
        "if told More; then
            {AT_ONCE}
            hold more
            touch more.txt
        else
            touch a.txt
        fi
        finish"
    );
    let _runner = team.runner_in("one");
    let card = team.card("Count", &script);
    team.rests(&card, "Code:Review in_review");
    team.ok(&["checkout", &card, "--branch"]);
    team.ok(&["reject", &card, "More"]);
    team.wait_for_file("shared/more.reached");
    team.sh(&format!(
        "{AT_ONCE}; touch mine.txt; git add -A; git commit -qm Mine; git push -q origin HEAD"
    ));
    team.write("shared/more.go", "");
    team.approve_and_land(&card);
    assert_eq!(team.files_on_the_remote(), "a.txt\nmine.txt\nmore.txt\nshared.txt\ntest.sh");
}

#[test]
fn a_rewrite_that_relay_cannot_follow_blocks_and_the_advice_works() {
    let (team, _runner, card) = checked_out_by_a_person();
    team.sh("
        git reset -q --soft HEAD^
        git rm -qf secret.txt
        git commit -qm Afresh
        git push -qf origin HEAD");
    team.ok(&["approve", &card]);
    team.rests(&card, "Ship needs_input");
    let detail = team.last_detail(&card);
    team.sh(&format!(
        "{}; git push -q origin HEAD",
        detail.split('`').find(|part| part.contains("-s ours")).unwrap()
    ));
    team.ok(&["retry", &card]);
    team.approve_and_land(&card);
    assert!(!team.files_on_the_remote().contains("secret"));
}

#[test]
fn a_persons_commit_on_the_card_as_it_was_before_a_rebase_is_replayed() {
    let (team, _runner, card) = checked_out_by_a_person();
    team.sh("
        echo two >> a.txt
        git commit -qam Two
        git switch -q main
        touch theirs.txt
        git add -A; git commit -qm Theirs
        git push -q origin main");
    let wait = "touch $SHARED/testing; until [ -e $SHARED/pushed ]; do sleep 0.02; done";
    team.ok(&["settings", "verify_command", wait]);
    team.ok(&["approve", &card]);
    team.wait_for_file("shared/testing");
    team.sh("git push -q origin rly-1-count; touch $SHARED/pushed");
    team.approve_and_land(&card);
    assert_eq!(team.sh("git -C ../remote.git show main:a.txt"), "one\ntwo");
}
