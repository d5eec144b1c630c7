//! A runner is lost in the middle of a job, and another takes over.

use rustix::process::Signal;

use crate::support::sandbox::{Process, TestSandbox};
use crate::support::team::{Team, built_in};
use crate::support::web::RecordingProxy;
use crate::support::{assert_has, wait_until};

/// The agent's script. The first attempt ignores SIGTERM and never ends. The second looks for it.
const SCRIPT: &str = r#"
if [ ! -e $SHARED/first.pid ]; then
    trap '' TERM; echo $$ > $SHARED/first.pid
    touch abandoned.txt; git add -A; git commit -qm Abandoned; touch loose.txt; hold first
else
    [ -e /proc/$(cat $SHARED/first.pid) ] && touch $SHARED/overlap
    echo second >> $SHARED/finished; touch kept.txt; finish
fi"#;

/// Checks that a job goes to a second runner when the first is lost, and that it runs only once.
fn is_taken_over(
    lose: impl FnOnce(&mut Process, &RecordingProxy),
    come_back: impl FnOnce(&Team, Process, &RecordingProxy) -> Process,
) {
    let mut template = built_in("simple");
    template["settings"] = serde_json::json!({"lease_exclusive_s": 8, "stale_after_s": 8});
    let team = Team::serve(TestSandbox::new().with_a_remote(), template);
    let proxy = RecordingProxy::to(&team.url);
    let mut first = team.runner_through("one", &proxy.url);
    let card = team.card("Survive", SCRIPT);
    team.wait_for_file("shared/first.reached");
    let _second = team.runner_in("two");
    lose(&mut first, &proxy);

    team.rests(&card, "Code:Review in_review");
    let _first = come_back(&team, first, &proxy);
    wait_until("the first runner has given up its tree", || {
        team.sh("git -C ../one worktree list").lines().count() == 1
    });
    assert_has(&team.ok(&["card", &card]), "set aside (loose.txt)");
    team.approve_and_land(&card);
    assert!(!team.path("shared/overlap").exists());
    assert_eq!(team.read("shared/finished"), "second\n");
    assert_eq!(team.history(&card).matches("implement:succeeded").count(), 1);
    assert_eq!(team.files_on_the_remote(), "kept.txt\nshared.txt\ntest.sh");
    assert_has(&team.sh("git -C ../one log --all --format=%s"), "Abandoned");
}

#[test]
fn a_killed_runners_job_is_taken_over() {
    is_taken_over(|runner, _| runner.kill(), |team, _, _| team.runner_in("one"));
}

#[test]
fn a_frozen_runners_job_is_taken_over() {
    is_taken_over(
        |runner, _| runner.signal(Signal::STOP),
        |_, runner, _| {
            runner.signal(Signal::CONT);
            runner
        },
    );
}

#[test]
fn a_cut_off_runners_job_is_taken_over() {
    is_taken_over(
        |_, proxy| proxy.set_cut(true),
        |_, runner, proxy| {
            proxy.set_cut(false);
            runner
        },
    );
}

#[test]
fn one_signal_drains_and_a_second_hands_the_job_back_unspent() {
    let team = Team::simple();
    let mut runner = team.runner();
    let card =
        team.card("Drain", "if [ -e half.txt ]; then finish; else touch half.txt; hold first; fi");
    team.wait_for_file("shared/first.reached");
    assert_has(&team.fails(&["start", "--name", "another"]), "already running in this clone");
    runner.signal(Signal::TERM);
    runner.wait_for("Waiting for RLY-1 implement to finish. Press Ctrl-C again");
    assert_eq!(runner.stop(), Some(0));
    assert_has(&team.ok(&["runners"]), "stopped");
    assert_has(&team.ok(&["why", &team.card("Next", "exit")]), "No runner is connected");
    team.ok(&["archive", "2"]);

    let _runner = team.runner();
    team.rests(&card, "Code:Review in_review");
    assert_eq!(team.history(&card), "implement:succeeded tests:succeeded");
}
