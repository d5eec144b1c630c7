//! A card's commit turns up on the base. `alarm a` is a runner's notice of the commit `aaaa…`.

use super::script::simple;
use super::{ESCALATING, Graph, ONE, TWO, board_cases, cases};

const LANDING: Graph = ("a: {type: 'shell'}", "start>a a.succeeded>done");

cases! {
    a_job_at_work_keeps_its_result_and_the_next_one_waits(TWO) "
        channel []
        claim => claimed=RLY-1 a
        alarm a => inbox=1; told=needs_input; needs_you=true; why=blocked_on_input
        => because~commit aaaaaaa; because~is on main; fix~git revert aaaaaaa; fix~Protect
        => timeline~is on main
        a succeeded => history=a succeeded; jobs=b 1.1; inbox=1
        claim => claimed=none
        wait 10m => stoppage=none; told=
        acknowledge => inbox=; needs_you=false; why=run_active; timeline~Acknowledged
        b succeeded => history=a succeeded, b succeeded; at=Work:Review in_review"

    each_commit_counts_once(TWO) "
        channel []
        acknowledge => !invalid
        alarm a
        alarm a
        alarm A => told=needs_input
        alarm b => told=needs_input; inbox=1; fix~aaaaaaa; fix~bbbbbbb
        acknowledge
        alarm a => told=; inbox=
        alarm c => told=needs_input; inbox=1; because!~aaaaaaa"

    a_held_card_keeps_no_slot_from_another(ONE) "
        runner 1
        alarm a
        new
        claim => claimed=RLY-2 a"

    an_answer_does_not_close_it(ESCALATING) "
        a needs_input
        alarm a => inbox=1; because~is on main
        answer => inbox=1
        claim => claimed=none
        acknowledge
        a succeeded"

    a_retry_does_not_close_it(ESCALATING) "
        a failed
        alarm a
        restart-stalled => inbox=1
        cancel
        retry => inbox=1; because~is on main
        claim => claimed=none"

    other_trouble_shows_again_once_it_is_acknowledged(ONE) "
        a failed
        alarm a => why=blocked_on_input
        acknowledge => why=run_failed; inbox=1"

    it_outlasts_a_restart_and_reaches_a_card_that_a_person_has(ONE) "
        take
        alarm a
        restart-daemon => inbox=1; because~is on main
        acknowledge => inbox=; why=owned_by_human"

    a_card_that_finishes_meanwhile_stays_in_the_inbox(LANDING) "
        claim
        alarm a
        a succeeded +landed
        move Done => done=true; inbox=1; needs_you=true
        acknowledge => inbox=; why=done"

    a_card_that_has_landed_has_no_alarm(LANDING) "
        a succeeded +landed
        channel []
        alarm a => told=; has_an_alarm=false; timeline!~is on main
        new
        2: alarm b => told=needs_input; timeline~is on main"

    an_archived_card_is_announced_and_waits_when_it_is_restored(ONE) "
        archive
        channel []
        alarm a => told=needs_input; inbox=; why=archived
        restore => inbox=1; because~is on main"
}

board_cases! {
    a_card_in_review_says_it_and_an_approval_does_not_close_it(simple()) "
        runner 2
        new
        implement succeeded +commit
        tests succeeded => at=Code:Review in_review
        channel []
        alarm a => told=needs_input; inbox=1; because~is on main; at=Code:Review in_review
        approve => at=Code:Done ready; inbox=1; runs=1
        acknowledge => at=Ship working; inbox="

    an_approved_card_that_waits_for_ship_is_not_pulled(simple()) "
        runner 2
        new
        implement succeeded +commit
        tests succeeded
        pause
        approve
        alarm a
        resume => at=Code:Done ready; inbox=1
        acknowledge => at=Ship working"

    an_approved_card_in_ship_does_not_reach_its_landing(simple()) "
        runner 2
        new
        implement succeeded +commit
        tests succeeded
        approve
        claim => claimed=RLY-1 rebase
        alarm a
        rebase partial => jobs=land 1.1; inbox=1
        claim => claimed=none
        acknowledge
        land succeeded +landed => at=Done ready; inbox="
}
