//! A card's commits move between clones through the board, and are kept for a time.

use relay::board::Board;
use relay::model::board::access::Caller;
use relay::model::time::Time;
use relay::store::Store;
use serde_json::json;

use super::{ADD_A_LINE, AGENT};
use crate::support::sandbox::TestSandbox;
use crate::support::team::Team;
use crate::support::{assert_has, flow, template_with, wait_until};

fn three_agents(is_pinned: bool) -> Team {
    let mut flow = flow(
        &format!("a: {AGENT}, b: {AGENT}, c: {AGENT}"),
        "start>a a.succeeded>b b.succeeded>c c.succeeded>done",
    );
    flow["pinned"] = json!(is_pinned);
    let mut template = template_with(flow);
    template["settings"] = json!({"lease_exclusive_s": 6, "stale_after_s": 6});
    Team::serve(TestSandbox::new().with_a_remote(), template)
}

const STALL_ONCE_AT_C: &str = "
    touch $node.txt
    [ $node != c ] || [ -e $SHARED/c.reached ] || { touch loose.txt; hold c; }
    finish";

#[test]
fn a_run_outlives_its_runner_and_clone_with_nothing_pushed() {
    let team = three_agents(false);
    let mut first = team.runner_in("one");
    let card = team.card("Move", STALL_ONCE_AT_C);
    team.wait_for_file("shared/c.reached");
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
    team.wait_for_file("shared/c.reached");
    first.kill();
    let _second = team.runner_in("two");
    wait_until("the run has parked", || {
        team.json(&["runs", &card])[0]["parked_reason"] == "runner_gone"
    });
    wait_until("it names its runner", || team.ok(&["why", &card]).contains("one@"));

    let _first = team.runner_in("one");
    wait_until("it is in review", || team.ok(&["card", &card, "--field", "status"]) == "in_review");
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
    team.sh("
        cd ../one
        git switch -q rly-1-count
        touch mine.txt
        git add -A; git commit -qm Mine --author 'Person <person@example.com>'
        git switch -q main");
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
    let mut first = team.runner_in("one");
    let card = team.card("Count", ADD_A_LINE);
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
fn commits_that_point_outside_git_stay_with_their_runner() {
    let team = Team::simple_with_a_remote();
    let mut first = team.runner_in("one");
    let script = "
        mkdir vendor
        git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),vendor
        git commit -qm Vendor
        relay outcome succeeded";
    let card = team.card("Vendor", script);
    team.rests(&card, "Code:Review in_review");
    first.stop();
    let mut second = team.runner_in("two");
    second.wait_for("is working for");
    team.ok(&["reject", &card, "Again"]);
    team.rests(&team.card("Later", ADD_A_LINE), "Code:Review in_review");
    assert_has(&team.ok(&["why", &card]), "one@");
    assert_has(&second.output(), "RLY-2");
    assert!(!second.output().contains("RLY-1"));
}

/// Stops the daemon, acts on its board as of a later time, and starts it again.
pub(super) fn act_minutes_later(team: &mut Team, minutes: u64, act: impl FnOnce(&Board)) {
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
    let mut runner = team.runner_in("one");
    let card = team.card("Stay", STALL_ONCE_AT_C);
    team.wait_for_file("shared/c.reached");
    runner.kill();
    wait_until("the run has parked", || {
        team.json(&["runs", &card])[0]["parked_reason"] == "runner_gone"
    });
    for (minutes, status) in [(25, "parked"), (31, "failed")] {
        act_minutes_later(&mut team, minutes, |board| {
            board.write(&Caller::Relay, |tx| tx.reap()).unwrap()
        });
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
    act_minutes_later(&mut team, 31 * 24 * 60, |board| board.expire().unwrap());
    assert_has(&team.fails(&["diff", &landed]), "no longer keeps");
    team.ok(&["checkout", &open]);

    let salvage = || team.sh("git -C ../one for-each-ref refs/relay/salvage");
    assert_has(&salvage(), "/RLY-1/");
    team.sh(r#"sed -i 's/:"20[0-9][0-9]-/:"2000-/g' ../one-data/relay/runners/*/*/expiring.json"#);
    team.write("one/.relay/runner.json", r#"{"heartbeat_interval": 1}"#);
    let _runner = team.runner_in("one");
    wait_until("the landed card's salvage has gone", || !salvage().contains("/RLY-1/"));
    assert_has(&salvage(), "/RLY-2/");
}
