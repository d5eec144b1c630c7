//! Which card starts, and what `why` says of those that do not.

use serde_json::{Value, json};

use super::script::{shared, simple};
use super::{ONE, board_cases, one_flow};
use crate::support::{flow, template_with};

fn with_wip(limit: u32) -> Value {
    let mut template = one_flow();
    template["stages"][2]["wip_limit"] = json!(limit);
    template
}

fn ending_in_the_flows_stage() -> Value {
    json!({
        "stages": [{"name": "Next up", "type": "queue"}, {"name": "Work", "type": "work"}],
        "flows": [flow(ONE.0, ONE.1)],
    })
}

board_cases! {
    with_no_runner_a_card_is_queued_until_one_calls_in(one_flow()) "
        new => at=Next up queued; why=no_runner; fix~relay start; stoppage=RLY-1
        runner 1 => at=Work working; stoppage=none"

    a_runner_that_has_only_claimed_gets_work(one_flow()) "
        new
        offers 1 => claimed=RLY-1 a"

    cards_are_pulled_in_column_order_as_slots_come_free(one_flow()) "
        new
        new
        new
        3: top Next up
        runner 1
        3: => at=Work working
        => at=Next up queued; why=awaiting_capacity
        3: a succeeded
        => at=Work working
        2: => at=Next up queued"

    a_queued_card_is_ready_again_when_it_could_no_longer_be_pulled(one_flow()) "
        new => at=Next up queued
        take => at=Next up ready; why=owned_by_human
        release => at=Next up queued
        move Backlog => at=Backlog ready; why=no_enabled_flow; fix=relay move RLY-1 \"Next up\""

    a_runner_that_has_gone_quiet_lends_no_capacity(one_flow()) "
        runner 1
        falls silent
        wait 61s
        new => at=Next up queued; why=no_runner"

    a_parked_or_waiting_run_holds_no_slot(one_flow()) "
        runner 1
        new
        new
        new
        a needs_input
        2: a blocked +resume_in_1m
        3: => at=Work working"

    a_resumed_run_comes_before_a_fresh_pull(one_flow()) "
        runner 1
        new
        new
        new
        a needs_input
        2: claim
        answer => why=job_awaiting_slot
        2: a succeeded
        3: => at=Next up queued
        claim => claimed=RLY-1 a"

    a_rejected_card_comes_before_a_fresh_pull(one_flow()) "
        runner 1
        new
        a succeeded
        new
        new
        reject => at=Work ready; why=awaiting_capacity
        2: a succeeded
        => at=Work working; runs=2
        3: => at=Next up queued"

    the_flow_nearest_to_done_draws_first(simple()) "
        new
        new Code:Done
        runner 1
        2: => at=Ship working
        => at=Next up queued
        runner 2 => queue=RLY-2, RLY-1"

    the_two_kinds_of_slot_are_counted_apart(shared(ONE)) "
        runner 1
        new
        new
        2: => why=awaiting_capacity; because~shared_clean"

    wip_counts_the_sublanes(with_wip(1)) "
        runner 2
        new
        2: new => at=Next up ready; why=wip_full; fix~--wip-limit 2
        a succeeded
        approve => at=Work:Done ready
        2: => why=wip_full
        move Done
        2: => at=Work working"

    wip_holds_back_only_automatic_pulls(with_wip(1)) "
        runner 2
        new
        new
        2: own
        2: move Work => run=running"

    a_card_waits_for_each_blocker_to_be_in_a_top_level_done_stage(one_flow()) "
        new
        new Backlog
        patch {depends_on: ['2']}
        runner 1 => at=Next up ready; why=blocked_by_dependencies; because~RLY-2
        2: move Work:Done
        => why=blocked_by_dependencies
        2: move Done
        => at=Work working
        2: move Backlog
        a succeeded => run=done"

    a_blocked_card_does_not_hold_up_those_behind_it(with_wip(1)) "
        new
        new
        patch {depends_on: ['2']}
        2: runner 1 => at=Work working"

    a_paused_board_starts_and_hands_out_nothing_but_takes_results(one_flow()) "
        runner 3
        new
        claim
        new
        pause
        3: new => at=Next up ready; why=board_paused; fix=relay resume
        2: claim => claimed=none; why=board_paused
        a succeeded => run=done
        3: resume => at=Work working"

    a_flow_after_a_work_stage_is_paused_until_the_board_is_mended(one_flow()) "
        runner 2
        new
        add-stage {name: 'Design', type: 'work', before: 'Work'}
        new Design
        2: patch {owners: [], status: 'ready'} => why=flow_paused; because~Design, a work stage
        2: => fix~relay stage add
        a needs_input
        answer
        a succeeded => at=Work:Review in_review
        2: edit-stage Design {type: 'queue'} => at=Work working"

    a_flow_in_the_last_column_is_paused(ending_in_the_flows_stage()) "
        runner 1
        new => at=Next up ready; why=flow_paused; because~last column"

    a_run_is_never_left_in_the_last_column(simple()) "
        runner 1
        new Code:Done
        edit-stage Done {before: 'Ship'} => !in_use"

    a_disabled_flow_pulls_nothing(one_flow()) "
        disable work
        runner 1
        new => at=Next up ready; why=no_enabled_flow; fix=relay flow work --enable"

    a_job_goes_only_to_a_runner_that_has_its_harness(
        template_with(flow("a: {type: 'agent', llm: 'Codex'}", ONE.1))
    ) "
        runner 1 claude-code
        new
        claim => claimed=none; why=harness_missing; because~codex
        @b runner 1 codex
        @b claim => claimed=RLY-1 a"

    the_default_agent_is_the_first_that_a_runner_has(template_with(flow("a: {type: 'agent'}", ONE.1))) "
        runner 1 codex
        @b runner 1 claude-code codex
        new
        @b claim => harness=codex"

    a_status_set_by_hand_is_named_as_the_reason(one_flow()) "
        runner 1
        new
        a failed
        patch {status: 'working'} => why=not_eligible; fix=relay status RLY-1 ready
        patch {status: 'ready'} => runs=2"

    the_inbox_puts_the_longest_wait_first(one_flow()) "
        runner 3
        new
        new
        new
        3: a failed
        wait 1s
        a succeeded
        wait 1s
        2: a needs_input => inbox=3, 1, 2"
}
