//! Going back to an earlier attempt. Attempts are numbered from 1, in the order of their queuing.

use std::time::Duration;

use serde_json::json;

use super::script::{self, simple};
use super::{Graph, board_cases, cases};
use crate::support::world::{World, request};
use crate::support::{assert_has, flow, template_with};

const THREE: Graph = (
    "a: {type: 'agent', run: '@implement'}, b: {type: 'agent', max_retries: 2}, c: {type: 'agent'}",
    "start>a a.succeeded>b b.succeeded>c c.succeeded>done",
);
const TEST_AND_FIX: Graph = (
    "a: {type: 'agent'}, tests: {}, fix: {type: 'agent'}",
    "start>a a.succeeded>tests tests.failed>fix*3 fix.succeeded>tests tests.succeeded>done",
);
const GATES_AROUND: Graph = (
    "before: {}, a: {type: 'agent'}, tests: {}",
    "start>before before.succeeded>a a.succeeded>tests tests.failed>a*3 tests.succeeded>done",
);
const LOOP: Graph = (
    "do: {type: 'agent', foreach: 'card.tasks'}, look: {type: 'agent', role: 'check'}",
    "start>do do.succeeded>look look.succeeded?remaining>do look.succeeded?exhausted>done",
);
const PANEL: Graph = (
    "first: {}, out: {type: 'fan_out'}, x: {}, y: {}, in: {type: 'fan_in'}",
    "start>first first.succeeded>out out>x out>y x.succeeded>in y.succeeded>in in.succeeded>done",
);

cases! {
    a_card_in_review_goes_on_from_the_commit_that_the_attempt_found(THREE) "
        a succeeded +commit Wrote it
        b succeeded +commit Broke it
        c succeeded +commit Broke more => at=Work:Review in_review; commit_from=3
        rewind 2 Go gently => at=Work working; jobs=b 1.1; commit_from=1; left_behind=2, 3
        => branch=rly-1-a-card-v2; because~It was rewound to attempt 2.; reply~2 attempts, at b, c
        claim => session=none; guidance~Go gently; guidance~REWOUND; handover=none
        => earlier_work~Wrote it; earlier_work!~Broke
        b succeeded +commit
        c succeeded => at=Work:Review in_review; commit_from=4"

    the_start_has_no_commit_and_no_earlier_work(THREE) "
        a succeeded +commit
        b succeeded +commit
        rewind start => git_sha=none; jobs=a 1.1; left_behind=1, 2, 3
        claim => earlier_work=none; run_text~Implement card"

    a_second_rewind_to_the_start_leaves_the_note_of_the_first_behind(THREE) "
        a succeeded +commit
        wait 1s
        rewind start Ask nothing
        a succeeded +commit
        wait 1s
        rewind start Afresh => because~rewound to attempt 1.
        claim => guidance~Afresh; guidance!~Ask nothing; discussion~Ask nothing"

    a_job_at_work_is_stopped_first_and_its_result_does_not_count(THREE) "
        a succeeded +commit
        b succeeded +commit
        claim
        rewind 2 => why=job_awaiting_slot
        claim => claimed=none
        c succeeded +commit => !conflict; commit_from=1
        forgets
        claim => claimed=RLY-1 b"

    a_question_is_dropped_and_a_failed_run_is_left(THREE) "
        a succeeded +commit
        b needs_input Which one? => at=Work needs_input
        rewind 1 => at=Work working
        answer => !no_question
        a failed => at=Work failed
        rewind 2 => jobs=b 1.1; commit_from=1"

    a_second_attempt_began_at_the_commit_of_the_first(THREE) "
        a succeeded +commit
        b failed +commit Half done
        b failed +commit Worse
        b succeeded +commit
        rewind 3 => commit_from=2
        claim => findings~Half done; findings!~Worse"

    a_fix_gets_the_findings_that_it_had(TEST_AND_FIX) "
        a succeeded +commit
        tests failed Red first
        fix succeeded +commit
        tests failed Red again
        rewind 3 => commit_from=1
        claim => findings=Red first"

    a_rewind_can_go_to_an_attempt_that_an_earlier_one_left_behind(THREE) "
        a succeeded +commit
        b succeeded +commit First way
        c succeeded +commit
        wait 1s
        rewind 2 Try the second way
        b succeeded +commit Second way
        wait 1s
        rewind 3 => commit_from=2; left_behind=3, 4, 5; branch=rly-1-a-card-v3
        claim => earlier_work~First way; earlier_work!~Second way; guidance!~Try the second way"

    a_second_rewind_keeps_what_the_first_kept_and_its_note(THREE) "
        a succeeded +commit Wrote it
        b succeeded +commit
        wait 1s
        rewind 2 Go gently
        b succeeded +commit Gentle
        wait 1s
        rewind 5 Then stop => commit_from=4; left_behind=2, 3, 5
        claim => earlier_work~Wrote it; earlier_work~Gentle; guidance~Go gently; guidance~Then stop"

    a_rejection_of_work_that_is_left_behind_is_no_longer_guidance(THREE) "
        comment Keep it short
        a succeeded +commit
        b succeeded +commit
        c succeeded +commit
        wait 1s
        reject {note: 'Rename the flag'}
        a succeeded +commit => run_text~asks for changes
        wait 1s
        rewind 1 => rejection=none
        claim => run_text~Implement card; guidance~Keep it short; guidance!~Rename the flag
        => discussion~LEFT BEHIND; discussion~Rename the flag"

    a_rework_is_made_again_with_its_request_in_a_fresh_session(THREE) "
        a succeeded +commit
        b succeeded
        c succeeded
        wait 1s
        reject {note: 'Rename the flag'}
        a succeeded +commit => session=session of a
        b succeeded
        c succeeded => rejection=none
        wait 1s
        rewind 4 => commit_from=1
        claim => session=none; run_text~asks for changes; guidance~Rename the flag"

    a_later_rejection_is_a_rework_of_the_work_that_was_kept(THREE) "
        a succeeded +commit
        b succeeded +commit
        rewind 2
        b succeeded +commit
        c succeeded
        reject
        claim => session=none; run_text~asks for changes"

    tasks_are_open_again_and_come_back_with_their_work(LOOP) "
        tasks one two three
        answer
        do succeeded +commit
        look succeeded
        do succeeded +commit
        look succeeded
        do succeeded +commit
        look succeeded => ticks=xxx
        wait 1s
        reject
        => ticks=xxx-
        rewind 4 => ticks=x--; commit_from=3; reply~open again: “two”, “three”
        claim => task=two
        forgets
        rewind 6 => ticks=xx-; commit_from=5
        rewind start => ticks=---"

    a_branch_of_a_fan_out_goes_back_with_all_the_others(PANEL) "
        first succeeded +commit
        x succeeded +commit
        y succeeded +commit
        rewind 4 => jobs=x 1.1, y 1.1; commit_from=1; left_behind=2, 3, 4, 5
        rewind 5 => jobs=x 1.1, y 1.1; commit_from=1"

    an_attempt_must_be_the_cards_own(THREE) "
        new
        rewind 2 => !not_found
        rewind 99 => !not_found
        rewind 1 => jobs=a 1.1"

    a_note_needs_an_agent_that_will_read_it(GATES_AROUND) "
        before succeeded
        a succeeded +commit
        tests succeeded
        rewind 3 Go gently => !invalid
        rewind 3 => jobs=tests 1.1
        rewind 1 Go gently
        before succeeded
        claim => guidance~Go gently"

    an_archived_card_is_refused(THREE) "
        a succeeded +commit
        archive
        rewind 1 => !invalid
        restore
        rewind 1 => at=Work working"

    tries_are_picked_first_and_not_after(THREE) "
        try Claude,Claude
        rewind start => !conflict
        1.1: rewind start => !invalid
        pick 1
        rewind start => jobs=a 1.1; reply~other tries can no longer be picked
        cancel
        pick 2 => !conflict"

    an_alarm_must_be_seen_first(THREE) "
        a succeeded +commit
        alarm 1
        rewind 1 => !conflict
        acknowledge
        rewind 1 => at=Work working"

    a_commit_that_cannot_move_needs_its_runner(THREE) "
        a succeeded +commit
        b succeeded +commit
        c succeeded
        falls silent
        wait 10m
        rewind 2 => !runner_unavailable
        rewind start => git_sha=none
        beat
        rewind 2 => commit_from=1"

    a_node_that_the_flow_has_lost_is_refused(THREE) "
        a succeeded +commit
        b succeeded +commit
        push work a: {}, c: {} | start>a a.succeeded>c c.succeeded>done
        rewind 2 => !unknown_node
        rewind 3 => jobs=c 1.1; commit_from=2
        disable work
        rewind 1 => !no_flow"
}

board_cases! {
    an_approval_is_void_and_ship_is_no_place_to_go_back_to(simple()) "
        runner 1
        new
        implement succeeded +commit
        tests succeeded
        approve => at=Ship working
        rewind 3 => !invalid
        rewind 2 => at=Code working; approved_sha=none; reviewed_sha=none; reply~approval is void
        tests succeeded => at=Code:Review in_review; commit_from=1"

    a_card_that_may_be_landing_or_has_landed_is_refused(simple()) "
        runner 1
        new
        implement succeeded +commit
        tests succeeded
        approve
        rebase succeeded
        tests succeeded
        claim => claimed=RLY-1 land
        rewind 1 => !in_use
        land succeeded +landed => at=Done ready
        rewind 1 => !conflict
        move Next up
        implement succeeded +commit
        rewind 1 => !invalid
        rewind start => jobs=implement 1.1; left_behind=6, 7"

    a_card_that_has_not_run_has_nothing_to_rewind(simple()) "
        new Backlog
        rewind start => !not_found"
}

fn three_commits_in_review() -> World {
    let lines = "runner 1\nnew\na succeeded +commit\nb succeeded +commit\nc succeeded +commit";
    script::run(&template_with(flow(THREE.0, THREE.1)), lines)
}

fn rewind_to(world: &World, attempt: i64) -> serde_json::Value {
    json!(world.as_person(move |tx| tx.rewind("1", request(json!({"to": attempt})))).unwrap())
}

#[test]
fn an_open_card_keeps_each_commit_that_it_could_go_back_to() {
    let world = three_commits_in_review();
    let has_the_commit = |commit: &serde_json::Value| {
        world.board().read(&world.person, |tx| tx.checkpoint("1", commit.as_str())).is_ok()
    };
    let expire_after_a_year = || {
        world.pass(Duration::from_secs(365 * 24 * 60 * 60));
        world.board().expire().unwrap();
    };
    let first = rewind_to(&world, 2);
    let runs = json!(world.read(|tx| tx.runs("1")));
    let middle = &runs[1]["node_executions"][1]["git_sha"];
    expire_after_a_year();
    assert!([&first["git_sha"], middle, &first["left_sha"]].into_iter().all(has_the_commit));

    world.as_person(|tx| tx.archive("1")).unwrap();
    expire_after_a_year();
    assert!(!has_the_commit(middle));
    assert!(has_the_commit(&first["left_sha"]));
}

#[test]
fn a_rewind_asks_first_and_says_what_it_leaves() {
    let world = three_commits_in_review();
    let rewind = |confirmation: String| {
        world.as_person(move |tx| {
            tx.if_confirmed(Some(&confirmation), |tx| tx.rewind("1", request(json!({"to": 2}))))
        })
    };
    let refusal = rewind("ask".to_owned()).unwrap_err().into_refusal();
    assert_has(&refusal.message.to_string(), "It leaves behind 2 attempts, at b, c.");
    assert_eq!(world.read(|tx| tx.runs("1")).len(), 1);
    let rewound = rewind(refusal.confirmation.unwrap()).unwrap();
    assert_eq!(refusal.message.to_string(), rewound.consequences.join("\n"));
}

#[test]
fn a_commit_is_found_by_the_start_of_its_id_if_no_other_has_that() {
    let world = three_commits_in_review();
    let commit = rewind_to(&world, 2)["left_sha"].as_str().unwrap().to_owned();
    let find =
        |given: &str| world.board().read(&world.person, |tx| tx.checkpoint("1", Some(given)));
    assert_eq!(find(&commit).unwrap().git_sha.as_str(), commit);
    assert_has(&find(&commit[..8]).unwrap_err().to_string(), "Several commits of RLY-1 begin with");
}

#[test]
fn the_tabs_of_a_rewound_cards_runs_differ() {
    let world = three_commits_in_review();
    rewind_to(&world, 2);
    let page = world.read(|tx| relay::web::pages::run::page(tx, "1", None));
    assert_has(&page, "Run 1 · work · done · partly left behind");
    assert_has(&page, "Run 2 · work");
}
