//! What a reviewer is shown once the base has moved under a card.

use crate::support::assert_has;
use crate::support::team::Team;

#[test]
fn the_diff_since_a_review_leaves_out_what_came_from_the_base() {
    let team = Team::simple_with_a_remote();
    let _runner = team.runner_in("one");
    let script = "
        if told 'a.txt:1'; then
            relay git-fetch
            git rebase -q origin/main
            echo new > b.txt
        else
            echo old > a.txt
        fi
        finish";
    let card = team.card("Two rounds", script);
    team.rests(&card, "Code:Review in_review");
    team.sh("echo theirs >> shared.txt; git commit -qam Theirs; git push -q origin main");
    team.ok(&["reject", &card, "See the comment", "--comment", "a.txt:1:Add b too"]);
    team.rests(&card, "Code:Review in_review");
    assert_eq!(team.ok(&["diff", &card, "--since-review", "--stat"]), "b.txt  +1  -0");
    assert_eq!(team.ok(&["diff", &card, "--stat"]), "a.txt  +1  -0\nb.txt  +1  -0");

    let other = team.card("Overlap", "echo other > b.txt; touch c.txt; finish");
    team.rests(&other, "Code:Review in_review");
    assert_eq!(team.relay(&["diff", &card]).stderr, "RLY-2 also changes b.txt.\n");
    assert_has(&team.ok(&["card", &other]), "RLY-1 also changes b.txt.");
}

#[test]
fn a_conflict_that_leaves_no_markers_still_shows_since_the_review() {
    let team = Team::simple_with_a_remote();
    let _runner = team.runner_in("one");
    let script = "
        if told conflicts; then
            relay git-fetch
            git rebase origin/main
            git add -A
            git rebase --continue
            relay outcome succeeded
        else
            echo two >> shared.txt
            finish
        fi";
    let card = team.card("Keep it", script);
    team.rests(&card, "Code:Review in_review");
    team.sh("git rm -q shared.txt; git commit -qm Deleted; git push -q origin main");
    team.ok(&["approve", &card]);
    team.rests(&card, "Code:Review in_review");
    assert_eq!(team.ok(&["diff", &card, "--since-review", "--stat"]), "shared.txt  +2  -0");
}
