//! A card's commits move between clones through the board, and people add to them.

use relay::board::Board;
use relay::model::access::Caller;
use relay::model::time::Time;
use relay::store::Store;
use serde_json::json;

use crate::support::sandbox::{Process, Sandbox};
use crate::support::team::Team;
use crate::support::{assert_has, eventually, flow, template_with};

const ADD_A_LINE: &str = "echo line >> count.txt; finish";

fn three_agents(is_pinned: bool) -> Team {
    let agent = "{type: 'agent', run: 'Work.'}";
    let mut flow = flow(
        &format!("a: {agent}, b: {agent}, c: {agent}"),
        "start>a a.succeeded>b b.succeeded>c c.succeeded>done",
    );
    flow["pinned"] = json!(is_pinned);
    let mut template = template_with(flow);
    template["settings"] = json!({"lease_exclusive_s": 6, "stale_after_s": 6});
    Team::serve(Sandbox::new().with_a_remote(), template)
}

const STALL_ONCE_AT_C: &str = "touch $node.txt; [ $node != c ] || [ -e $SANDBOX/c.reached ] || { touch loose.txt; hold c; }; finish";

#[test]
fn a_run_outlives_its_runner_and_clone_with_nothing_pushed() {
    let team = three_agents(false);
    let mut first = team.runner_in("one");
    let card = team.card("Move", STALL_ONCE_AT_C);
    team.wait_for_file("c.reached");
    first.kill();
    team.sh("rm -rf ../one ../one-data");

    let _second = team.runner_in("two");
    team.rests(&card, "Work:Review in_review");
    assert_eq!(team.history(&card), "a:succeeded b:succeeded c:lost c:succeeded");
    assert_eq!(team.sh("git -C ../remote.git log --all --format=%s"), "First");
    team.ok(&["checkout", &card]);
    assert_eq!(
        team.sh("git log --format=%s; ls *.txt; git branch --show-current"),
        "Work of c\nWork of b\nWork of a\nFirst\na.txt\nb.txt\nc.txt\nshared.txt"
    );
}

#[test]
fn a_pinned_run_waits_for_its_own_runner() {
    let team = three_agents(true);
    let mut first = team.runner_in("one");
    let card = team.card("Stay", STALL_ONCE_AT_C);
    team.wait_for_file("c.reached");
    first.kill();
    let _second = team.runner_in("two");
    eventually("the run has parked", || {
        team.ok(&["runs", &card]).contains("runner_gone").then_some(())
    });
    eventually("it names its runner", || team.ok(&["why", &card]).contains("one@").then_some(()));

    let _first = team.runner_in("one");
    eventually("it is in review", || {
        (team.ok(&["card", &card, "--field", "status"]) == "in_review").then_some(())
    });
    assert_has(&team.ok(&["diff", &card, "--stat"]), "loose.txt");
}

#[test]
fn a_card_returns_to_a_runner_that_held_an_older_state_with_a_persons_commit_on_it() {
    let team = Team::simple_with_a_remote();
    let card = team.card("Count", ADD_A_LINE);
    for clone in ["one", "two"] {
        let mut runner = team.runner_in(clone);
        team.rests(&card, "Code:Review in_review");
        runner.stop();
        team.ok(&["reject", &card, "One more"]);
    }
    team.sh("cd ../one; git switch -q rly-1-count; touch mine.txt; git add -A; git commit -qm Mine --author 'Person <person@example.com>'; git switch -q main");
    let _runner = team.runner_in("one");
    team.approve_and_land(&card);
    assert_eq!(
        team.sh("git -C ../remote.git show main:count.txt main:mine.txt"),
        "line\nline\nline"
    );
    assert_has(&team.ok(&["card", &card]), "Took in commits");
    assert_has(
        &team.sh("git -C ../remote.git log -1 main"),
        "Co-authored-by: Person <person@example.com>",
    );
}

#[test]
fn a_runner_that_cannot_get_the_commits_blocks_and_never_starts_again() {
    let team = Team::simple_with_a_remote();
    let (mut first, card) = (team.runner_in("one"), team.card("Count", ADD_A_LINE));
    team.rests(&card, "Code:Review in_review");
    first.stop();
    team.sh("rm $(grep -rl 'git bundle' ../data/blobs)");
    team.ok(&["reject", &card, "One more"]);
    let _second = team.runner_in("two");
    team.rests(&card, "Code needs_input");
    assert_has(&team.last_detail(&card), "cannot get the card's commits");
    assert_eq!(team.sh("git -C ../two branch --format='%(refname:short)'"), "main");
}

#[test]
fn a_commit_pushed_after_approval_voids_it_and_lands_only_after_another_review() {
    let team = Team::simple_with_a_remote();
    let _runner = team.runner_in("one");
    let card = team.card(
        "Count",
        "if told approved; then relay outcome succeeded --no-changes; else touch a.txt; finish; fi",
    );
    team.rests(&card, "Code:Review in_review");
    team.ok(&["pause"]);
    team.ok(&["approve", &card]);
    team.ok(&["checkout", &card, "--branch"]);
    team.sh("touch mine.txt; git add -A; git commit -qm Mine --author 'Person <person@example.com>'; git push -q origin HEAD");
    team.ok(&["resume"]);

    assert!(team.rests(&card, "Code:Review in_review")["approved_sha"].is_null());
    assert_eq!(team.sh("git -C ../remote.git log --format=%s main"), "First");
    assert_eq!(team.ok(&["diff", &card, "--since-review", "--stat"]), "mine.txt  +0  -0");
    team.approve_and_land(&card);
    assert_has(&team.files_on_the_remote(), "mine.txt");
}

#[test]
fn the_diff_since_a_review_leaves_out_what_came_from_the_base() {
    let team = Team::simple_with_a_remote();
    let _runner = team.runner_in("one");
    let script = "if told 'a.txt:1'; then relay git-fetch; git rebase -q origin/main; echo new > b.txt; else echo old > a.txt; fi; finish";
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
fn checkout_never_overwrites_the_persons_own_files() {
    let team = Team::simple_with_a_remote();
    let _runner = team.runner_in("one");
    let card = team.card("Count", ADD_A_LINE);
    team.rests(&card, "Code:Review in_review");
    team.sh("echo count.txt >> .git/info/exclude; echo mine > count.txt");
    assert_has(&team.fails(&["checkout", &card]), "count.txt");
    assert_eq!(team.sh("cat count.txt; git branch --show-current"), "mine\nmain");
}

#[test]
fn commits_that_point_outside_git_stay_with_their_runner() {
    let team = Team::simple_with_a_remote();
    let mut first = team.runner_in("one");
    let card = team.card("Vendor", "mkdir vendor; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),vendor; git commit -qm Vendor; relay outcome succeeded");
    team.rests(&card, "Code:Review in_review");
    first.stop();
    let mut second = team.runner_in("two");
    second.wait_for("is working for");
    team.ok(&["reject", &card, "Again"]);
    team.rests(&team.card("Later", ADD_A_LINE), "Code:Review in_review");
    assert_has(&team.ok(&["why", &card]), "one@");
    assert!(!second.output().contains("RLY-1"));
}

/// A card in review, which the person has checked out on its branch.
fn checked_out_by_a_person() -> (Team, Process, String) {
    let team = Team::simple_with_a_remote();
    let script = "if told approved; then relay outcome succeeded --no-changes; else touch secret.txt; echo one > a.txt; finish; fi";
    let (runner, card) = (team.runner_in("one"), team.card("Count", script));
    team.rests(&card, "Code:Review in_review");
    team.ok(&["checkout", &card, "--branch"]);
    team.sh("git config user.email person@example.com");
    (team, runner, card)
}

#[test]
fn what_a_person_amends_away_does_not_come_back() {
    let (team, _runner, card) = checked_out_by_a_person();
    team.sh("git rm -q secret.txt; git commit -q --amend -m Reworded; git push -qf origin HEAD");
    team.ok(&["approve", &card]);
    team.approve_and_land(&card);
    assert_eq!(team.files_on_the_remote(), "a.txt\nshared.txt\ntest.sh");
}

#[test]
fn a_rewrite_that_relay_cannot_follow_blocks_and_the_advice_works() {
    let (team, _runner, card) = checked_out_by_a_person();
    team.sh("git reset -q --soft HEAD^; git rm -qf secret.txt; git commit -qm Afresh; git push -qf origin HEAD");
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
    team.sh("echo two >> a.txt; git commit -qam Two; git switch -q main; touch theirs.txt; git add -A; git commit -qm Theirs; git push -q origin main");
    team.ok(&["settings", "verify_command", "git -C $SANDBOX/repo push -q origin rly-1-count"]);
    team.ok(&["approve", &card]);
    team.approve_and_land(&card);
    assert_eq!(team.sh("git -C ../remote.git show main:a.txt"), "one\ntwo");
}

#[test]
fn a_conflict_that_leaves_no_markers_still_shows_since_the_review() {
    let team = Team::simple_with_a_remote();
    let _runner = team.runner_in("one");
    let script = "if told conflicts; then relay git-fetch; git rebase origin/main; git add -A; git rebase --continue; relay outcome succeeded; \
                  else echo two >> shared.txt; finish; fi";
    let card = team.card("Keep it", script);
    team.rests(&card, "Code:Review in_review");
    team.sh("git rm -q shared.txt; git commit -qm Deleted; git push -q origin main");
    team.ok(&["approve", &card]);
    team.rests(&card, "Code:Review in_review");
    assert_eq!(team.ok(&["diff", &card, "--since-review", "--stat"]), "shared.txt  +2  -0");
}

/// Stops the daemon, acts on its board as of a later time, and starts it again.
fn later(team: &mut Team, minutes: u64, act: impl FnOnce(&Board)) {
    team.daemon.kill();
    let then = Time::from(jiff::Timestamp::now()) + std::time::Duration::from_secs(minutes * 60);
    act(&Board::with_clock(
        Store::open(&team.path("data")).unwrap(),
        std::sync::Arc::new(move || then),
    ));
    team.restart_the_daemon();
}

#[test]
fn a_run_that_only_a_lost_runner_could_resume_fails_after_half_an_hour() {
    let mut team = three_agents(true);
    let (mut runner, card) = (team.runner_in("one"), team.card("Stay", STALL_ONCE_AT_C));
    team.wait_for_file("c.reached");
    runner.kill();
    eventually("the run has parked", || {
        team.ok(&["runs", &card]).contains("runner_gone").then_some(())
    });
    for (minutes, status) in [(25, "parked"), (31, "failed")] {
        later(&mut team, minutes, |board| board.write(&Caller::Relay, |tx| tx.reap()).unwrap());
        assert_eq!(team.json(&["runs", &card])[0]["status"], status);
    }
}

#[test]
fn checkpoints_and_salvage_expire_for_a_landed_card_and_not_for_an_open_one() {
    let mut team = Team::simple_with_a_remote();
    let mut runner = team.runner_in("one");
    let [landed, open] =
        ["Land", "Stay"].map(|title| team.card(title, "touch $RELAY_REF.txt; finish; touch loose"));
    team.rests(&open, "Code:Review in_review");
    team.approve_and_land(&landed);
    runner.stop();
    later(&mut team, 31 * 24 * 60, |board| board.expire().unwrap());
    assert_has(&team.fails(&["diff", &landed]), "no longer keeps");
    team.ok(&["checkout", &open]);

    let salvage = || team.sh("git -C ../one for-each-ref refs/relay/salvage");
    assert_has(&salvage(), "/RLY-1/");
    team.sh(r#"sed -i 's/:"20[0-9][0-9]-/:"2000-/g' ../one-data/relay/runners/*/*/expiring.json"#);
    team.write("one/.relay/runner.json", r#"{"heartbeat_interval": 1}"#);
    let _runner = team.runner_in("one");
    eventually("the landed card's salvage has gone", || {
        (!salvage().contains("/RLY-1/")).then_some(())
    });
    assert_has(&salvage(), "/RLY-2/");
}
