//! For each of the audit's checks, a history that trips it and one that only nearly does.

use super::{Graph, ONE, cases};

const CARELESS: Graph = (
    "a: {foreach: 'card.tasks'}, review: {}, note: {}",
    "start>a a.succeeded>review review.succeeded>note review.failed>note
    note.succeeded?remaining>a note.succeeded?exhausted>done",
);
const CAREFUL: Graph = (
    "a: {foreach: 'card.tasks'}, review: {}",
    "start>a a.succeeded>review review.failed>a review.succeeded?remaining>a review.succeeded?exhausted>done",
);
const RETRYING: Graph = (
    "a: {}, tests: {type: 'gate', max_retries: 1}",
    "start>a a.succeeded>tests tests.succeeded>done tests.failed>a",
);

cases! {
    a_loop_that_moves_past_a_failed_review_drops_its_findings(CARELESS) "
        tasks One Two
        answer
        a succeeded
        review failed => audit=
        note succeeded
        => audit=findings_dropped review"

    so_does_a_person_who_advances_past_one((
        CAREFUL.0,
        "start>a a.succeeded>review review.succeeded?remaining>a review.succeeded?exhausted>done",
    )) "
        tasks One Two
        answer
        a succeeded
        review failed => audit=
        advance => audit=findings_dropped review"

    a_review_that_passes_its_task_later_drops_nothing(CAREFUL) "
        tasks One Two
        answer
        a succeeded
        review failed
        a succeeded +commit
        review succeeded
        a succeeded
        review succeeded => at=Work:Review in_review; audit="

    a_retry_that_passes_at_the_same_commit_is_a_flipped_verdict(RETRYING) "
        a succeeded +commit
        tests failed
        tests succeeded => audit=verdict_flipped tests"

    one_that_passes_at_a_new_commit_or_on_another_visit_is_not(RETRYING) "
        a succeeded +commit
        tests failed
        tests failed
        a succeeded
        tests failed
        tests succeeded +commit => at=Work:Review in_review; audit="

    tasks_that_come_from_headings_are_one_finding_for_the_flow(CAREFUL) "
        patch {plan: '## Task 1: One'}
        answer
        new
        2: patch {plan: '## Task 1: One'}
        2: answer => audit=planner_not_migrated none"

    a_plan_with_headings_beside_real_tasks_is_none(CAREFUL) "
        patch {plan: '## Task 1: One'}
        tasks One
        answer => at=Work working; audit="

    three_attempts_of_one_visit_with_no_outcome_are_a_finding_and_two_are_not(ONE) "
        claim
        take
        forgets
        own
        claim
        falls silent
        @b runner 1
        wait 11m
        @b claim => history=a none, a lost; audit=
        take => audit=outcomeless_attempts a"
}
