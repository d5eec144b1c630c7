//! What a reviewer is shown of part of a change: since a review, of one step, and so far.

use serde_json::json;

use super::checkpoints::act_minutes_later;
use crate::support::team::Team;
use crate::support::{assert_has, wait_for_text};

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

#[test]
fn commits_show_while_the_agent_works_and_each_step_keeps_its_own_change() {
    let mut team = Team::simple();
    team.sh("echo 'gen/** linguist-generated' > .gitattributes; git add -A; git commit -qm Rules");
    let mut runner = team.runner();
    let script = "
        if told More; then
            echo two > b.txt
            git add -A
            git commit -qm 'Add b' -m 'It was asked for.'
            hold second
            relay outcome succeeded
        else
            mkdir gen
            echo one > a.txt
            echo one > gen/made.txt
            echo 'a.txt linguist-generated' >> .gitattributes
            finish
        fi";
    let card = team.card("Two steps", script);
    let first = team.rests(&card, "Code:Review in_review")["git_sha"].clone();
    let files = team.json(&["diff", &card])["files"].clone();
    let facts = |index: usize| ["path", "bytes", "generated"].map(|name| &files[index][name]);
    assert_eq!(json!([facts(1), facts(2)]), json!([["a.txt", 4, null], ["gen/made.txt", 4, true]]));

    team.ok(&["reject", &card, "More"]);
    wait_for_text("b.txt", || team.ok(&["diff", &card, "--stat"]));
    assert_has(&team.relay(&["diff", &card]).stderr, "These are its commits so far.");
    let so_far = team.json(&["diff", &card]);
    assert_eq!(so_far["commits"][1]["message"], "Add b\n\nIt was asked for.");
    assert_eq!(team.json(&["card", &card])["git_sha"], first);
    assert_eq!(team.api().get(&format!("/api/cards/{card}/diff"))["git_sha"], first);
    assert_eq!(json!(team.sh("git rev-parse rly-1-two-steps")), first);
    team.fails(&["approve", &card, "--sha", so_far["git_sha"].as_str().unwrap()]);

    team.write("shared/second.go", "");
    assert_eq!(team.rests(&card, "Code:Review in_review")["git_sha"], so_far["git_sha"]);
    assert_eq!(team.relay(&["diff", &card]).stderr, "");
    runner.stop();
    act_minutes_later(&mut team, 2 * 24 * 60, |board| board.expire().unwrap());
    assert_eq!(team.ok(&["diff", &card, "--step", "implement", "--stat"]), "b.txt  +1  -0");
    assert_eq!(team.json(&["diff", &card, "--step", "1"])["files"], files);
    assert_has(&team.fails(&["diff", &card, "--step", "tests"]), "made no commit");
    assert_has(&team.fails(&["diff", &card, "--step", "implemnt"]), "Did you mean");
}
