//! Deciding the next step.

use super::{ESCALATING, Graph, ONE, TWO, cases};

const FIX_LOOP: Graph =
    ("a: {}, fix: {}", "start>a a.succeeded>done a.failed>fix*2 fix.succeeded>a");
const RETRYING: Graph = ("a: {max_retries: 1}", "start>a a.succeeded>done");
const COMMITTING: Graph = (
    "a: {type: 'agent', expects_commits: true, max_retries: 1}, review: {}",
    "start>a a.succeeded>review review.succeeded>done review.failed>a",
);

cases! {
    a_run_starts_in_the_flows_stage_and_ends_in_the_next_column(TWO) "
        => at=Work working; run=running; jobs=a 1.1; active_owner=ai
        a succeeded All good => jobs=b 1.1
        claim => prior_detail=All good; findings=none; why=run_active
        b succeeded => at=Work:Review in_review; run=done; why=awaiting_review; reply~\"run_state\":\"done\""

    a_failure_with_no_edge_fails_the_run_and_the_card(ONE) "
        a failed It broke => at=Work failed; run=failed; failure~(no_route_for_outcome); timeline~It broke
        => why=run_failed; fix=relay retry RLY-1; needs_you=true"

    retries_are_spent_before_any_edge(RETRYING) "
        a failed => jobs=a 1.2
        a failed => run=failed"

    each_visit_has_its_own_retries(("a: {max_retries: 1}, fix: {}", FIX_LOOP.1)) "
        a failed
        a failed => jobs=fix 1.1
        fix succeeded => jobs=a 2.1
        a failed => jobs=a 2.2"

    a_retry_is_told_the_first_findings_and_its_own_failure((
        "a: {}, fix: {max_retries: 2}",
        FIX_LOOP.1,
    )) "
        a failed Line 3 is wrong
        claim => findings=Line 3 is wrong
        fix failed First slip
        fix failed Second slip
        claim => findings~Line 3 is wrong; findings~Second slip; findings!~First slip; session=none"

    backoff_doubles_up_to_fifteen_minutes(("a: {max_retries: 3, retry_backoff: '5m'}", ONE.1)) "
        a failed => why=waiting_to_retry
        wait 4m59s
        claim => claimed=none
        wait 1s
        a failed
        wait 9m59s
        claim => claimed=none
        wait 1s
        a failed
        wait 14m59s
        claim => claimed=none
        wait 1s
        claim => claimed=RLY-1 a"

    an_edge_is_taken_at_most_max_loops_times(FIX_LOOP) "
        a failed
        fix succeeded
        a failed
        fix succeeded
        a failed => run=failed; failure~(loop_budget_exhausted)"

    partial_takes_its_own_edge((
        "a: {}, b: {}",
        "start>a a.succeeded>done a.partial>b b.succeeded>done",
    )) "
        a partial Half of it => jobs=b 1.1
        claim => findings=Half of it"

    partial_with_no_edge_takes_the_failed_edge_and_spends_its_budget(FIX_LOOP) "
        a partial => jobs=fix 1.1
        fix succeeded
        a failed
        fix succeeded
        a partial => failure~(loop_budget_exhausted)"

    partial_is_not_retried(RETRYING) "
        a partial => failure~(no_route_for_outcome)"

    the_same_failure_three_times_trips_the_breaker_though_budget_remains((
        "a: {max_retries: 9}",
        ONE.1,
    )) "
        a failed Boom at 10:00:01 after 2.5s
        a failed Something else
        a failed Boom at 10:07:44 after 31s => run=running
        a failed Boom at 11:00:00 after 4ms => run=failed; failure~(circuit_breaker)"

    a_question_consults_no_edge_and_spends_nothing((
        "a: {type: 'agent'}, b: {}",
        "start>a a.succeeded>done a.needs_input>b b.succeeded>done",
    )) "
        a asks => at=Work needs_input; run=parked needs_input; why=blocked_on_input; because~Which one?
        a failed => history=a needs_input; jobs=
        answer The blue one => at=Work working; run=running; jobs=a 1.2
        claim => session=session of a; guidance~> Which one?; guidance~The blue one"

    asking_beats_a_declared_success(ONE) "
        a asks
        a succeeded => at=Work needs_input; history=a needs_input"

    an_answer_before_the_asker_has_exited_is_not_lost(ONE) "
        a asks
        answer Blue => run=running; jobs=a 1.1
        claim => claimed=none
        a failed => run=running; at=Work working; jobs=a 1.2
        claim => guidance~Blue; session=session of a"

    a_runner_may_report_the_question_itself(ONE) "
        a needs_input Red or blue? => at=Work needs_input; because~Red or blue?
        retry => !awaiting_answer
        answer => jobs=a 1.2"

    a_persons_question_holds_back_a_queued_job(ONE) "
        ask => run=parked needs_input
        claim => claimed=none
        answer
        a succeeded => run=done"

    an_edge_to_needs_input_parks_and_an_answer_runs_the_node_again(ESCALATING) "
        a failed No database => at=Work needs_input; run=parked needs_input; because~No database
        => fix~relay retry
        answer It is up now => jobs=a 1.2
        claim => findings~No database; guidance~It is up now"

    blocked_parks_with_its_reason_and_spends_no_retry(RETRYING) "
        a blocked Signed out => at=Work needs_input; because~The run is blocked at a. Signed out
        answer
        a blocked Signed out
        answer
        a blocked Signed out
        answer
        a failed => jobs=a 1.5"

    blocked_with_a_time_waits_three_times_and_then_parks(ONE) "
        a blocked +resume_in_1m => at=Work working; why=waiting_to_retry
        claim => claimed=none
        wait 1m
        claim => session=session of a
        a blocked +resume_in_1m
        wait 1m
        a blocked +resume_in_1m => run=running
        wait 1m
        a blocked +resume_in_1m => run=parked needs_input
        retry
        a blocked +resume_in_1m => run=running"

    a_time_that_cannot_be_read_is_dropped_not_refused(ONE) "
        a blocked +resume_soonish => run=parked needs_input"

    findings_outlast_a_blocked_attempt(FIX_LOOP) "
        a failed Line 3
        fix blocked Overloaded
        retry
        claim => findings=Line 3"

    a_gate_with_no_command_is_blocked_and_says_how_to_set_one((
        "a: {type: 'gate', run: ''}",
        ONE.1,
    )) "
        claim => claimed=none; history=a blocked; because~no test command; fix~relay settings verify_command
        settings {verify_command: 'make test'}
        retry
        claim => run_text=make test"

    an_unknown_agent_parks_the_run_and_no_runner_sees_the_job((
        "a: {type: 'agent', llm: 'Cdoex'}",
        ONE.1,
    )) "
        claim => claimed=none; at=Work needs_input; because~Did you mean \"Codex\"?"

    a_node_chooses_its_agent_model_and_effort((
        "a: {type: 'agent', llm: 'codex', model: 'big', effort: 'high'}",
        ONE.1,
    )) "
        claim => harness=codex; model=big; effort=high"

    success_without_a_commit_is_a_failure(COMMITTING) "
        a succeeded => history=a failed; details~(no_commits)
        a succeeded +commit => jobs=review 1.1"

    commits_are_measured_from_the_start_of_the_visit(COMMITTING) "
        a failed +commit
        a succeeded => jobs=review 1.1
        review failed
        a succeeded => details~(no_commits)"

    no_changes_is_believed_only_after_the_node_has_committed(COMMITTING) "
        a succeeded +no_changes => details~(no_changes_unproven)
        a succeeded +commit
        review failed
        a succeeded +no_changes => jobs=review 2.1"

    a_declared_write_must_be_on_the_card((
        "a: {writes: ['spec', 'sub_tasks'], reads: ['plan'], max_retries: 2}",
        ONE.1,
    )) "
        a succeeded => details~spec, tasks. (missing_writes)
        patch {spec: 'A spec'}
        tasks one
        a succeeded => run=done"

    send_back_with_nowhere_to_go_fails_the_run((
        "a: {}",
        "start>a a.succeeded>done a.failed>send_back",
    )) "
        a failed => run=failed; failure~(no_reject_target)"

    comments_reach_a_job_that_was_queued_before_them(ONE) "
        wait 1s
        comment Use tabs
        claim => guidance~Tester; guidance~Use tabs"

    a_run_stays_on_its_version_and_the_next_card_takes_the_new_one(TWO) "
        push work c: {} | start>c c.succeeded>done
        a succeeded => jobs=b 1.1; version=1
        2: new => jobs=c 1.1; version=2"

    an_answer_to_a_question_keeps_the_version(ESCALATING) "
        a needs_input
        push work a: {run: 'new'} | start>a a.succeeded>done
        answer => version=1"

    an_answer_to_an_escalation_moves_to_the_current_version(ESCALATING) "
        a failed
        push work a: {run: 'new'} | start>a a.succeeded>done
        answer => version=2
        claim => run_text=new"
}

#[test]
fn a_twenty_first_visit_fails_the_run() {
    let flow = crate::support::flow("a: {}", "start>a a.succeeded>done a.failed>a");
    let script = format!(
        "runner 1\nnew\n{}=> jobs=a 20.1\na failed => failure~(visit_cap_exceeded)",
        "a failed\n".repeat(19)
    );
    super::script::run(&crate::support::template_with(flow), &script);
}
