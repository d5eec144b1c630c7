//! The loop over a card's tasks.

use super::{Graph, ONE, cases};

const LOOP: Graph = (
    "prepare: {}, do: {foreach: 'card.tasks'}, review: {}, last: {}",
    "start>prepare prepare.succeeded>do do.succeeded>review review.failed>do*1
     review.succeeded?remaining>do review.succeeded?exhausted>last last.succeeded>done",
);

cases! {
    a_card_with_no_tasks_asks_for_them_and_starts_no_run(LOOP) "
        => at=Work needs_input; runs=0; why=blocked_on_input; fix~relay tasks add RLY-1
        answer => at=Work needs_input; runs=0
        tasks one
        answer => run=running"

    tasks_come_from_the_plans_headings_once(LOOP) "
        patch {plan: '## Task 1: Parse\\nRead it\\n### Task 2 - Print'}
        answer => ticks=--
        prepare succeeded
        claim => task=Parse; task_body=Read it
        check 1
        cancel
        retry => ticks=x-"

    each_task_is_checked_off_as_the_loop_moves_on(LOOP) "
        tasks one two
        answer
        claim => task=none
        prepare succeeded
        do succeeded => task=one
        review succeeded => task=one; ticks=x-
        do succeeded => task=two
        review succeeded => ticks=xx; jobs=last 1.1
        claim => task=none"

    a_failed_review_stays_on_its_task_whatever_was_ticked(LOOP) "
        tasks one two
        answer
        prepare succeeded
        do succeeded
        check 1
        review failed Off by one
        claim => task=one; findings=Off by one"

    a_task_that_a_person_unticks_is_done_again(LOOP) "
        tasks one two
        answer
        prepare succeeded
        do succeeded
        review succeeded
        uncheck 1
        do succeeded
        review succeeded
        claim => task=one"

    each_task_has_its_own_loop_budget(LOOP) "
        tasks one two
        answer
        prepare succeeded
        do succeeded
        review failed
        do succeeded
        review succeeded
        do succeeded
        review failed => run=running
        do succeeded
        review failed => failure~(loop_budget_exhausted)"

    the_breaker_counts_across_tasks(LOOP) "
        tasks one two
        answer
        prepare succeeded
        do succeeded
        review failed Same
        do succeeded
        review succeeded
        do succeeded
        review failed Same
        do failed Same => failure~(circuit_breaker)"

    a_guarded_edge_beats_an_unguarded_one((
        "do: {foreach: 'card.sub_tasks'}",
        "start>do do.succeeded>done do.succeeded?remaining>do",
    )) "
        tasks one two
        answer
        do succeeded => jobs=do 2.1
        do succeeded => run=done; ticks=xx"

    a_retry_keeps_the_task_in_hand(LOOP) "
        tasks one two
        answer
        prepare succeeded
        do failed
        check 1
        retry review
        claim => task=one"

    a_rejection_adds_one_task_that_holds_its_notes(LOOP) "
        tasks one
        answer
        prepare succeeded
        do succeeded
        review succeeded
        last succeeded
        reject {note: 'Rename it', comments: [{path: 'a.rs', line: 3, body: 'Here'}]} => ticks=x-
        prepare succeeded
        claim => task_body~Rename it; task_body~a.rs:3: Here"

    advance_moves_on_from_a_failure_or_a_question(LOOP) "
        tasks one two
        answer
        prepare failed
        advance => !not_bound
        retry
        advance => !not_advanceable
        prepare succeeded
        do needs_input
        advance => ticks=x-; at=Work working
        claim => claimed=RLY-1 do; task=two
        do blocked
        advance => ticks=xx; jobs=last 1.1"

    a_refused_advance_writes_nothing((
        "do: {foreach: 'card.tasks'}",
        "start>do do.succeeded>done do.succeeded?remaining>do",
    )) "
        tasks one
        answer
        do failed
        advance => !no_exhausted_edge; ticks=-; run=failed
        cancel => !no_active_run"

    a_retry_into_a_new_loop_needs_tasks_and_takes_the_first(ONE) "
        a failed
        push work a: {foreach: 'card.tasks'} | start>a a.succeeded>done
        retry => !invalid; fix~relay tasks add
        tasks one
        retry
        claim => task=one"

    advance_needs_a_loop(ONE) "
        a failed
        advance => !no_foreach"

    no_changes_is_judged_task_by_task((
        "do: {foreach: 'card.tasks', expects_commits: true}",
        "start>do do.succeeded?remaining>do do.succeeded?exhausted>done",
    )) "
        tasks one two
        answer
        do succeeded +commit
        do succeeded +no_changes => details~(no_changes_unproven)"
}

#[test]
fn the_visit_cap_counts_for_each_task() {
    let flow = crate::support::flow(
        "do: {foreach: 'card.tasks'}",
        "start>do do.succeeded?remaining>do do.succeeded?exhausted>done",
    );
    let script = format!(
        "new\ntasks {}\nrunner 1\n{}=> run=done",
        "task ".repeat(25),
        "do succeeded\n".repeat(25)
    );
    super::script::run(&crate::support::template_with(flow), &script);
}
