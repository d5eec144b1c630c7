//! Runners that go quiet, come back, or lose a job.

use super::script::shared;
use super::{ONE, TWO, board_cases, cases};

cases! {
    heartbeats_keep_a_job_for_as_long_as_it_takes(ONE) "
        claim
        wait 1h => run=running; jobs=a 1.1
        a succeeded => run=done"

    an_outage_shorter_than_the_lease_costs_nothing(ONE) "
        claim
        falls silent
        wait 9m59s => run=running; because~silent since
        beat => reply~\"revoked\":[]
        a succeeded => history=a succeeded"

    the_daemons_own_downtime_is_held_against_no_runner(ONE) "
        claim
        falls silent
        downtime 8h => run=running
        wait 9m
        beat => reply~\"revoked\":[]"

    a_run_whose_runner_is_gone_parks_once_and_says_so(ONE) "
        claim
        falls silent
        wait 10m => run=parked runner_gone; at=Work working; why=resume_refused; fix~relay start
        retry => !not_failed"

    a_late_result_counts_until_the_job_is_claimed_again(TWO) "
        claim
        falls silent
        wait 11m
        a succeeded => run=running; history=a succeeded; jobs=b 1.1"

    a_runner_that_comes_back_goes_on_in_the_same_attempt_and_session(ONE) "
        claim
        beat
        falls silent
        wait 11m
        forgets
        claim => run=running; jobs=a 1.1; session=session of a"

    a_job_that_a_restarted_runner_no_longer_lists_is_offered_again_at_once(ONE) "
        claim
        forgets
        claim => claimed=RLY-1 a; jobs=a 1.1"

    a_result_that_is_sent_again_changes_nothing(TWO) "
        a succeeded +reply_lost
        a failed => history=a succeeded; jobs=b 1.1"

    a_question_stands_when_its_askers_lease_ends(ONE) "
        a asks
        forgets => run=parked needs_input; history=a needs_input
        claim => claimed=none
        answer => jobs=a 1.2"
}

board_cases! {
    a_shared_job_goes_to_another_runner_and_only_that_result_counts(shared(("a: {max_retries: 1}", ONE.1))) "
        runner 1
        new
        claim
        falls silent
        @b runner 1
        wait 2m59s
        @b claim => claimed=none
        wait 1s => run=running
        @b claim => jobs=a 1.2; history=a lost; session=none
        a succeeded => !conflict
        @b a failed => jobs=a 1.3"
}

#[test]
fn lost_attempts_need_no_person_until_there_are_ten_in_a_row() {
    let two_losses = "claim => run=running\nforgets\n@b claim => run=running\n@b forgets\n";
    let script = format!(
        "runner 1
        @b runner 1
        new
        {}
        claim => claimed=none; at=Work needs_input; because~10 times in a row
        retry
        a succeeded => run=done",
        two_losses.repeat(5)
    );
    super::script::run(&shared(ONE), &script);
}

#[test]
fn a_job_that_keeps_bringing_its_runner_down_is_given_to_a_person() {
    let script = format!(
        "runner 1\nnew\n{}claim => claimed=none; because~10 times",
        "claim\nforgets\n".repeat(10)
    );
    super::script::run(&shared(ONE), &script);
}
