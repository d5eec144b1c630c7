//! SIGKILL in the middle of things.

use super::up::up;
use crate::support::sandbox::TestSandbox;
use crate::support::team::Team;
use crate::support::{assert_has, command_in, flow, wait_for_text, wait_until};

const ONE_PASS: &str =
    "implement:succeeded tests:succeeded rebase:succeeded tests:succeeded land:succeeded";

#[test]
fn a_job_works_on_through_the_daemons_death_and_runs_once() {
    let mut team = Team::simple();
    let _runner = team.runner();
    let script = "
        echo run >> $SHARED/runs
        echo before
        hold first
        echo during
        touch $SHARED/printed
        relay comment $RELAY_REF 'Said while it was down'
        touch a.txt
        finish";
    let card = team.card("Survive", script);
    team.wait_for_file("shared/first.reached");
    team.ok(&["comment", &card, "Acknowledged just before"]);
    team.daemon.kill();
    team.write("shared/first.go", "");
    team.wait_for_file("shared/printed");
    team.restart_the_daemon();

    team.approve_and_land(&card);
    assert_eq!(team.history(&card), ONE_PASS);
    assert_eq!(team.read("shared/runs"), "run\n");
    assert_has(&team.ok(&["logs", &card, "--all"]), "before\nduring\n");
    for comment in ["Acknowledged just before", "Said while it was down"] {
        assert_eq!(team.ok(&["card", &card, "--field", "timeline"]).matches(comment).count(), 1);
    }
}

#[test]
fn a_card_lands_once_though_the_daemon_dies_at_every_step() {
    let mut team = Team::simple();
    let mut runner = team.runner();
    let card = team.card("Survive", "touch a.txt; finish");
    for step in [
        "implement: started",
        "tests: started",
        "tests: succeeded",
        "rebase: started",
        "land: started",
    ] {
        if step.starts_with("rebase") {
            team.rests(&card, "Code:Review in_review");
            team.ok(&["approve", &card]);
        }
        // The reply to a report may be what the kill cuts off, so the step is seen from the runner.
        runner.wait_for(step);
        team.restart_the_daemon();
    }
    team.rests(&card, "Done ready");
    assert_eq!(team.history(&card), ONE_PASS);
    assert_eq!(team.sh("git log --format=%s"), "RLY-1 Survive\nFirst");
}

#[test]
fn killing_up_stops_its_agent_and_the_next_start_goes_on_with_its_edits() {
    let sandbox = TestSandbox::new();
    let mut first = up(&sandbox, &[]);
    let script = "
        if [ -e half.txt ]; then
            kill -0 $(cat $SHARED/pid) && touch overlap.txt
            finish
        else
            echo $$ > $SHARED/pid
            echo half > half.txt
            hold first
        fi";
    let card = sandbox.card("Survive", script);
    sandbox.wait_for_file("shared/first.reached");
    first.kill();

    let _second = up(&sandbox, &[]);
    sandbox.approve_and_land(&card);
    assert_eq!(sandbox.history(&card), ONE_PASS);
    assert_eq!(sandbox.sh("ls *.txt"), "half.txt\nshared.txt");
}

fn finish_while_the_daemon_is_down(team: &mut Team) {
    team.wait_for_file("shared/first.reached");
    team.daemon.kill();
    team.write("shared/first.go", "");
    let saved = || team.sh("ls $HOME/.local/share/relay/runners/*/*/outbox").contains(".json");
    wait_until("the result is on disk", saved);
}

#[test]
fn a_result_outlasts_the_daemon_and_then_the_runner() {
    let mut team = Team::simple();
    let mut runner = team.runner();
    let card = team.card("Survive", "echo run >> $SHARED/runs; hold first; touch a.txt; finish");
    finish_while_the_daemon_is_down(&mut team);
    runner.kill();

    let _runner = team.runner();
    team.restart_the_daemon();
    team.rests(&card, "Code:Review in_review");
    assert_eq!(team.read("shared/runs"), "run\n");
    assert_has(&team.ok(&["diff", &card, "--stat"]), "a.txt");
}

#[test]
fn the_work_behind_a_refused_result_is_kept() {
    let mut team = Team::simple();
    let mut runner = team.runner();
    let card = team.card("Too late", "hold first; echo kept > a.txt; finish");
    finish_while_the_daemon_is_down(&mut team);
    runner.kill();
    team.restart_the_daemon();
    team.ok(&["cancel", &card]);

    let _runner = team.runner();
    let page = wait_for_text("git switch", || team.ok(&["card", &card]));
    let command = command_in(&page, "git switch");
    assert_eq!(team.sh(&format!("{command}; cat a.txt")), "kept");
}

/// A child shares its parent's locks between its fork and its exec.
#[test]
fn a_board_reopens_while_its_process_is_starting_others() {
    let mut world = crate::support::world::World::new(&crate::support::team::built_in("simple"));
    let (_working, finished) = crossbeam_channel::bounded::<()>(0);
    std::thread::spawn(move || {
        while finished.try_recv().is_err_and(|error| error.is_empty()) {
            std::process::Command::new("true").status().unwrap();
        }
    });
    for _ in 0..200 {
        world.restart();
    }
    assert_eq!(world.read(|tx| Ok(tx.info().name.clone())), "Test");
}

#[test]
fn a_supervisor_that_dies_while_git_holds_a_lock_leaves_none_behind() {
    let team = Team::simple();
    let hook = "#!/bin/sh
        [ $1 = prepared ] && [ $DIES ] && grep -q refs/heads/rly || exit 0
        kill -9 $DIES
        sleep 60";
    team.write("repo/.git/hooks/reference-transaction", hook);
    team.write("repo/.relay/runner.json", r#"{"confine": false}"#);
    team.sh("chmod +x .git/hooks/*");
    let _runner = team.runner();
    let card = team.card("Locked", "mkdir $SHARED/once && export DIES=$PPID; touch a.txt; finish");
    team.rests(&card, "Code:Review in_review");
    assert_eq!(team.history(&card), "implement:succeeded tests:succeeded");
    assert_has(&team.ok(&["logs", &card, "--all"]), "supervisor");
}

#[test]
fn an_old_lock_on_the_cards_branch_does_not_stop_the_next_commit() {
    let lock = "$(git rev-parse --git-common-dir)/refs/heads/$RELAY_BRANCH.lock";
    let leave_a_lock = format!("touch -d '1 minute ago' {lock}");
    let commit = "touch a.txt && git add -A && git commit -qm Work";
    let team = Team::with_flow(flow(
        &format!("a: {{run: {leave_a_lock:?}}}, b: {{run: {commit:?}}}"),
        "start>a a.succeeded>b b.succeeded>done",
    ));
    let _runner = team.runner();
    let card = team.card("Locked", "");
    team.rests(&card, "Work:Review in_review");
    assert_eq!(team.history(&card), "a:succeeded b:succeeded");
    assert_has(&team.ok(&["diff", &card, "--stat"]), "a.txt");
}

#[test]
fn the_tree_in_which_a_killed_runner_was_testing_the_base_is_removed() {
    let team = Team::simple();
    let hang_in_the_cold_tree = "[ $(basename $PWD) = base ] && touch $SHARED/base && sleep 600";
    team.ok(&["settings", "verify_command", hang_in_the_cold_tree]);
    let mut runner = team.runner();
    let card = team.card("Red", "touch a.txt; finish");
    team.wait_for_file("shared/base");
    runner.kill();
    assert_has(&team.sh("git worktree list"), "/base ");
    team.ok(&["cancel", &card]);
    let _runner = team.runner();
    wait_until("it is gone", || !team.sh("git worktree list").contains("/base "));
}
