//! Branches that run side by side, and their join.

use super::{Graph, cases};

const EDGES: &str =
    "start>first first.succeeded>out out>x out>y out>z x.succeeded>in y.succeeded>in z.succeeded>in
                     x.partial>needs_input in.succeeded>done in.failed>first*1";
const PANEL: Graph = (
    "first: {}, out: {type: 'fan_out'}, x: {}, y: {}, z: {max_retries: 1}, in: {type: 'fan_in'}",
    EDGES,
);
const TWO_AT_A_TIME: Graph = (
    "first: {}, out: {type: 'fan_out', max_parallel: 2}, x: {}, y: {}, z: {}, in: {type: 'fan_in'}",
    EDGES,
);
const IN_A_LOOP: Graph = (
    "out: {type: 'fan_out', foreach: 'card.tasks'}, x: {}, y: {}, in: {type: 'fan_in'}",
    "start>out out>x out>y x.succeeded>in y.succeeded>in in.succeeded?remaining>out in.succeeded?exhausted>done",
);

cases! {
    every_branch_starts_at_once_in_one_slot_and_the_last_one_joins(PANEL) "
        runner 1
        first succeeded Ready => jobs=x 1.1, y 1.1, z 1.1; current_node=out
        z succeeded Fine by z => prior_detail=Ready
        x succeeded
        y succeeded => run=done; history~in succeeded; details~## z: succeeded"

    a_failed_branch_fails_the_join_and_not_the_run(PANEL) "
        first succeeded
        x failed Too slow => run=running; jobs=y 1.1, z 1.1
        y succeeded Tidy
        z succeeded => jobs=first 2.1
        claim => findings~## x: failed; findings~Too slow; findings~## y: succeeded"

    a_second_round_has_fresh_branches_with_fresh_budgets(PANEL) "
        first succeeded
        z failed Same
        z failed Same
        x succeeded
        y succeeded
        first succeeded => jobs=x 2.1, y 2.1, z 2.1
        z failed Same => jobs=x 2.1, y 2.1, z 2.2"

    branches_that_fail_alike_do_not_trip_each_others_breaker(PANEL) "
        first succeeded
        x failed Same
        y failed Same
        z failed Same => jobs=z 1.2"

    a_branch_that_waited_for_room_is_told_the_same(TWO_AT_A_TIME) "
        first succeeded Ready => jobs=x 1.1, y 1.1
        y succeeded Not this => jobs=x 1.1, z 1.1
        claim => claimed=RLY-1 z; prior_detail=Ready"

    a_branch_parks_while_its_siblings_go_on(PANEL) "
        first succeeded
        x asks
        x failed => run=parked needs_input; jobs=y 1.1, z 1.1
        z failed => jobs=y 1.1, z 1.2
        z succeeded
        y succeeded => run=parked needs_input; at=Work needs_input; history!~in succeeded
        answer => jobs=x 1.2
        claim => session=session of x
        x succeeded => run=done; history~in succeeded"

    no_further_branch_starts_while_one_is_parked(TWO_AT_A_TIME) "
        first succeeded
        x partial
        y succeeded => jobs=
        retry => jobs=x 1.2, z 1.1"

    an_answer_leaves_a_running_sibling_alone(PANEL) "
        first succeeded
        y asks
        y failed
        x needs_input Which colour? => because~Which one? And: Which colour?
        answer => jobs=z 1.1, x 1.2, y 1.2"

    cancel_ends_every_branch(PANEL) "
        first succeeded
        y succeeded
        cancel => jobs=
        x succeeded => !conflict"

    hand_back_gives_each_unfinished_branch_another_attempt(PANEL) "
        first succeeded
        x succeeded
        take => jobs=
        own => jobs=y 1.2, z 1.2"

    retry_at_a_branch_or_the_join_opens_the_fan_out_afresh(PANEL) "
        first succeeded
        x partial
        retry y => jobs=x 2.1, y 2.1, z 2.1
        x partial
        retry in => jobs=x 3.1, y 3.1, z 3.1"

    a_retry_in_mid_fan_out_stays_on_its_version(PANEL) "
        first succeeded
        x partial
        push work other: {} | start>other other.succeeded>done
        retry => version=1; jobs=y 1.1, z 1.1, x 1.2"

    siblings_go_only_to_the_runner_that_has_the_tree(PANEL) "
        @b runner 2
        first succeeded
        @b claim => claimed=none"

    a_fan_out_runs_once_for_each_task(IN_A_LOOP) "
        tasks one two
        answer => jobs=x 1.1, y 1.1
        x succeeded
        y succeeded => task=one; ticks=x-
        x succeeded
        y succeeded => task=two; ticks=xx; run=done"

    retry_after_a_failed_join_runs_the_branches_again_on_the_same_task(IN_A_LOOP) "
        tasks one two
        answer
        x succeeded
        y failed => run=failed
        retry => jobs=x 2.1, y 2.1
        claim => task=one; findings~## y: failed"

    advance_abandons_the_branches_of_the_task_in_hand(IN_A_LOOP) "
        tasks one two
        answer
        x needs_input
        advance => jobs=x 2.1, y 2.1; ticks=x-"
}
