//! Retry, cancel, take-over and hand-back.

use super::{ESCALATING, ONE, TWO, cases};

cases! {
    retry_revives_the_same_run_at_the_node_that_failed(TWO) "
        a succeeded
        b failed It broke
        retry => run=running; runs=1; at=Work working; jobs=b 1.2; failure=none; reply~\"retries\":1
        claim => findings~It broke; session=none"

    retry_at_a_node_begins_a_new_visit_there(TWO) "
        a succeeded
        b failed It broke
        retry nowhere => !unknown_node; run=failed
        retry a => jobs=a 2.1
        claim => findings=It broke"

    each_retry_adds_one_to_the_loop_budget((
        "a: {}, fix: {}",
        "start>a a.succeeded>done a.partial>fix*1 fix.succeeded>a",
    )) "
        a partial
        fix succeeded
        a partial => run=failed
        retry
        a partial => jobs=fix 2.1
        fix succeeded
        a partial => run=failed"

    each_retry_adds_one_to_the_breaker_and_the_nodes_retries(("a: {max_retries: 1}", ONE.1)) "
        a failed Same
        a failed Same => failure~(no_route_for_outcome)
        retry a
        a failed Same => jobs=a 2.2
        a failed Same => failure~(circuit_breaker)"

    retry_opens_an_escalation_but_not_a_question(ESCALATING) "
        a failed
        retry => run=running; at=Work working
        a needs_input
        retry => !awaiting_answer"

    retry_refuses_a_run_that_is_going_or_done_and_a_card_that_never_ran(ONE) "
        retry => !not_failed
        a succeeded
        retry => !not_failed
        new Backlog
        2: retry => !not_found"

    retry_moves_to_the_current_version_and_never_guesses_where(ONE) "
        a failed
        push work b: {} | start>b b.succeeded>done => fix~--at NODE
        retry => !unknown_node
        retry b => version=2; jobs=b 1.1"

    an_answer_stays_on_the_old_version_if_its_node_is_gone(ESCALATING) "
        a failed
        push work b: {} | start>b b.succeeded>done
        answer => version=1; jobs=a 1.2"

    a_card_that_is_sent_back_again_and_again_stops_for_a_person((
        "a: {}",
        "start>a a.succeeded>done a.partial>send_back",
    )) "
        edit-stage Work {reject_to: 'Done'} => !invalid
        edit-stage Work {reject_to: 'Next up'}
        comment Go
        a partial
        a partial
        a partial => runs=4
        a partial => at=Work failed; failure~(send_back_limit)
        retry
        a partial => runs=5"

    retry_adopts_the_flow_that_replaced_a_deleted_one(ONE) "
        a failed
        delete-flow work
        retry => !no_flow
        push other b: {}, a: {} | start>b b.succeeded>a a.succeeded>done
        retry => runs=1; jobs=b 1.1"

    a_run_under_way_outlives_its_flow(TWO) "
        delete-flow work
        a succeeded
        b succeeded => at=Work:Review in_review"

    retry_refuses_a_card_that_has_left_the_stage(ONE) "
        a failed
        move Backlog => at=Backlog ready
        retry => !no_flow"

    restart_stalled_revives_failures_and_escalations_only((
        "a: {}",
        "start>a a.succeeded>done a.partial>needs_input",
    )) "
        a failed
        new
        2: a partial
        new
        3: a needs_input
        new
        4: a failed
        4: move Done
        new
        5: a failed
        5: take
        restart-stalled => reply={\"status\":\"ok\",\"restarted\":2,\"refused\":1}; run=running
        2: => run=running
        3: => run=parked needs_input
        4: => at=Done ready"

    cancel_revokes_the_job_and_leaves_the_card_where_it_is(ONE) "
        claim
        beat => reply~\"revoked\":[]
        cancel Wrong idea => run=cancelled; at=Work failed; timeline~Cancelled the run: Wrong idea
        => reply~\"previous_status\":\"running\"
        beat => reply!~\"revoked\":[]; reply~\"status\":\"cancelled\"
        a succeeded => !conflict; history=a none
        cancel => !no_active_run"

    a_parked_run_can_be_cancelled(ONE) "
        a needs_input
        cancel => run=cancelled; at=Work failed
        move Work:Review => at=Work:Review in_review"

    retry_after_a_cancel_starts_a_new_run_once_the_old_job_has_stopped(ONE) "
        claim
        cancel
        retry => runs=2; jobs=a 1.1; why=job_awaiting_slot
        claim => claimed=none
        forgets
        claim => claimed=RLY-1 a"

    a_revoked_job_whose_runner_is_silent_holds_the_card_until_its_lease_ends(ONE) "
        claim
        cancel
        retry
        falls silent
        wait 9m59s => because~not yet been seen to stop
        wait 1s => because!~not yet been seen to stop"

    taking_over_parks_the_run_and_handing_back_starts_a_fresh_session(TWO) "
        a succeeded
        claim
        beat
        take => run=parked claimed; at=Work working; jobs=; why=owned_by_human; fix=relay own RLY-1
        b succeeded => !conflict
        retry => !not_failed
        forgets
        own => run=running; jobs=b 1.2
        claim => session=none"

    taking_over_a_question_leaves_the_run_to_the_hand_back(ONE) "
        a needs_input
        take => run=parked claimed; at=Work working
        ask => at=Work needs_input; run=parked claimed
        answer => at=Work working; run=parked claimed
        release => run=running; active_owner=ai"

    a_card_cannot_be_moved_away_from_its_run(ONE) "
        move Backlog => !would_strand_run
        move Work:Review => !would_strand_run
        patch {status: 'ready'} => !would_strand_run
        top Work => at=Work working; run=running"

    moving_to_the_last_stage_cancels_the_run_and_never_calls_it_done(ONE) "
        a needs_input
        move Done => run=cancelled; at=Done ready; done=true; why=done
        answer => !no_question"

    archiving_cancels_the_run_and_restoring_does_not_revive_it(ONE) "
        a needs_input
        archive => run=cancelled; why=archived; inbox=
        beat => reply~\"ref\":\"RLY-1\",\"status\":\"cancelled\"
        retry => !invalid
        restore => run=cancelled; runs=1; at=Work failed"

    a_tree_is_released_only_when_its_run_has_ended(ONE) "
        a needs_input
        beat => reply~\"release_held\":[]
        answer
        a failed => reply~\"release\":{\"ref\":\"RLY-1\",\"status\":\"failed\""
}
